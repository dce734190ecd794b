#include "cavity/loopy/certificate.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "cavity/factors/message_rule.h"
#include "cavity/graph/domains.h"
#include "cavity/graph/structure.h"
#include "cavity/schedule/spectral_bounds.h"

namespace cavity {

namespace {

/// A factor whose exact strengths would take more steps gets one bound for them all.
constexpr double kMostStepsForStrengths = 1e7;
constexpr double kStepsOfRadiusSearch = 2e9;
/// This margin covers the rounding of the logarithms in a strength.
constexpr double kStrengthSlack = 1e-12;

/// The factors that have two free variables or more, with their N.
class Influences {
  public:
    Influences(const FactorGraph& model, const graph::Domains& domains, ProgressReporter& progress)
        : model_(model), domains_(domains) {
        std::unordered_map<PotentialId, size_t> known;
        for (FactorId factor = 0; factor < model.factor_count(); ++factor) {
            Factor entry{targets_.size(), 0, strengths_.size()};
            bool is_whole = true;
            for (const VariableId variable : model.scope(factor)) {
                is_whole &= domains.count(variable) == model.cardinality(variable);
                if (domains.count(variable) > 1) targets_.push_back(variable);
            }
            entry.arity = targets_.size() - entry.first_message;
            if (entry.arity < 2) {
                targets_.resize(entry.first_message);
                continue;
            }
            const auto place =
                is_whole ? known.try_emplace(model.potential_id(factor), factors_.size()).first : known.end();
            if (place != known.end() && place->second < factors_.size()) {
                entry.first_strength = factors_[place->second].first_strength;
                entry.is_uniform = factors_[place->second].is_uniform;
            } else {
                entry.is_uniform = !add_exact_strengths(factor, entry.arity);
                if (entry.is_uniform) strengths_.push_back(bound_strength(model.potential(factor)));
                progress.report({"factors", 1.0 * factor, 1.0 * model.factor_count()});
            }
            factors_.push_back(entry);
        }
    }

    size_t message_count() const { return targets_.size(); }

    /// Sums leave a term out by adding those before it and those after, since a subtraction would cancel.
    void multiply(std::span<const double> in, std::span<double> out) {
        others_.resize(in.size());
        sums_.assign(model_.variable_count(), 0);
        for (size_t i = 0; i < in.size(); ++i)
            others_[i] = std::exchange(sums_[targets_[i]], sums_[targets_[i]] + in[i]);
        std::ranges::fill(sums_, 0);
        for (size_t i = in.size(); i-- > 0;)
            others_[i] += std::exchange(sums_[targets_[i]], sums_[targets_[i]] + in[i]);
        for (const auto& [first, arity, first_strength, is_uniform] : factors_) {
            const double* heard = &others_[first];
            const double* strength = &strengths_[first_strength];
            if (is_uniform) {
                double before = 0, after = 0;
                for (size_t i = 0; i < arity; before += heard[i++]) out[first + i] = before;
                for (size_t i = arity; i-- > 0; after += heard[i])
                    out[first + i] = *strength * (out[first + i] + after);
            } else {
                for (size_t i = 0; i < arity; ++i)
                    out[first + i] = std::inner_product(heard, heard + arity, strength + i * arity, 0.0);
            }
        }
    }

  private:
    struct Factor {
        size_t first_message, arity, first_strength;
        bool is_uniform = false;  ///< It has one strength, rather than a matrix.
    };

    static double strength_of(double log_cross_ratio) {
        return std::min(1.0, std::tanh(log_cross_ratio / 4) * (1 + kStrengthSlack));
    }

    static double bound_strength(const PotentialView& potential) {
        if (is_truncated(potential.kind)) {
            const double furthest = factors::distance(potential.kind, potential.shape[0] - 1);
            return strength_of(2 * std::min(potential.values[0] * furthest, potential.values[1]));
        }
        const bool lists_all =
            potential.kind == PotentialKind::table || potential.kind == PotentialKind::potts;
        if (!lists_all || potential.may_be_zero()) return 1;
        const auto [least, largest] = std::ranges::minmax(potential.values);
        return strength_of(2 * (rescale(largest, potential.scale, Scale::log) -
                                rescale(least, potential.scale, Scale::log)));
    }

    /// Writes the factor's logarithms, on the states that are possible, to `table_`.
    void tabulate(FactorId factor) {
        const auto scope = model_.scope(factor);
        const PotentialView potential = model_.potential(factor);
        std::vector<std::vector<State>> states(scope.size());
        std::vector<State> counts(scope.size()), choice(scope.size(), 0), assignment(scope.size());
        for (size_t slot = 0; slot < scope.size(); ++slot) {
            const auto possible = domains_.possible(scope[slot]);
            for (State state = 0; state < possible.size(); ++state) {
                if (possible[state] != 0) states[slot].push_back(state);
            }
            counts[slot] = states[slot].size();
        }
        table_.clear();
        do {
            for (size_t slot = 0; slot < scope.size(); ++slot) assignment[slot] = states[slot][choice[slot]];
            table_.push_back(potential.at(assignment, Scale::log));
        } while (next_assignment(choice, counts));
    }

    bool add_exact_strengths(FactorId factor, size_t arity) {
        const PotentialKind kind = model_.potential(factor).kind;
        std::vector<State> shape;
        for (const VariableId variable : model_.scope(factor)) {
            if (domains_.count(variable) > 1) shape.push_back(domains_.count(variable));
        }
        const double steps =
            PotentialView{.shape = shape}.table_size() * arity * std::reduce(shape.begin(), shape.end(), 0.0);
        if (steps > kMostStepsForStrengths || kind == PotentialKind::potts) return false;
        tabulate(factor);
        strengths_.resize(strengths_.size() + arity * arity, 0);
        const std::span<double> matrix = std::span(strengths_).last(arity * arity);
        for (size_t i = arity, stride = 1; i-- > 0; stride *= shape[i]) {
            const State states = std::exchange(shape[i], 1);
            for (State a = 0; a < states; ++a) {
                for (State other = 0; other < a; ++other)
                    compare_states(shape, i, states, stride, a, other, matrix.subspan(i * arity, arity));
            }
            shape[i] = states;
        }
        for (double& entry : matrix) entry = strength_of(entry);
        return true;
    }

    /// Raises `row[j]` to the largest log cross-ratio that states `a` and `other` of variable i have with two
    /// states of j. `shape` has 1 in the place of i.
    void compare_states(std::span<const State> shape, size_t i, State states, size_t stride, State a,
                        State other, std::span<double> row) {
        ranges_.assign(std::reduce(shape.begin(), shape.end()), {HUGE_VAL, -HUGE_VAL});
        choice_.assign(shape.size(), 0);
        for (size_t rest = 0; rest < table_.size() / states; ++rest, next_assignment(choice_, shape)) {
            const double* column = &table_[rest / stride * stride * states + rest % stride];
            if (column[a * stride] == kLogZero && column[other * stride] == kLogZero) continue;
            const double ratio = std::clamp(column[a * stride] - column[other * stride], -1e300, 1e300);
            for (size_t j = 0, first = 0; j < shape.size(); first += shape[j++]) {
                auto& [low, high] = ranges_[first + choice_[j]];
                low = std::min(low, ratio);
                high = std::max(high, ratio);
            }
        }
        for (size_t j = 0, first = 0; j < shape.size(); first += shape[j++]) {
            double lowest = HUGE_VAL, highest = -HUGE_VAL;
            for (const auto& [low, high] : std::span(ranges_).subspan(first, j == i ? 0 : shape[j])) {
                row[j] = std::max({row[j], high - lowest, highest - low});
                lowest = std::min(lowest, low);
                highest = std::max(highest, high);
            }
        }
    }

    const FactorGraph& model_;
    const graph::Domains& domains_;
    std::vector<Factor> factors_;
    std::vector<VariableId> targets_;  ///< The variable that each message goes to.
    std::vector<double> strengths_, others_, sums_, table_;
    std::vector<std::pair<double, double>> ranges_;
    std::vector<State> choice_;
};

}  // namespace

BpCertificate certify_bp(const FactorGraph& model, const Evidence& evidence,
                         const ProgressCallback& progress) {
    evidence.check(model);
    graph::Domains domains(model);
    domains.apply(evidence);
    if (!domains.propagate()) evidence.fail_as_impossible();
    if (Structure(model).independent_cycles == 0) return {{0, 0}};
    ProgressReporter reporter(progress);
    Influences influences(model, domains, reporter);
    const size_t size = influences.message_count();
    const schedule::SpectralSearch search{
        .tolerance = 1e-3,
        .threshold = 1,
        .max_products = std::clamp<size_t>(kStepsOfRadiusSearch / (20 * size + 1), 30, 2000)};
    size_t products = 0;
    const auto multiply = [&](std::span<const double> in, std::span<double> out) {
        influences.multiply(in, out);
        reporter.report({"products", 1.0 * ++products, 1.0 * search.max_products});
    };
    return {schedule::bound_spectral_radius(size, multiply, search)};
}

}  // namespace cavity
