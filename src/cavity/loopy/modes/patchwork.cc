#include "cavity/loopy/modes/patchwork.h"

#include <map>

#include "cavity/base/costs.h"
#include "cavity/base/fail.h"
#include "cavity/factors/single_factor.h"
#include "cavity/graph/factor_beliefs.h"
#include "cavity/loopy/modes/cohesive_parts.h"

namespace cavity::loopy {

namespace {

constexpr std::string_view kWeighing = "weighing the fixed points";

/// Beliefs that differ by less are the same. The Bethe estimate is stationary, so it moves by the square.
constexpr double kLeastVariation = 1e-3;
/// Two fixed points are in different modes of a patch if Σ_i (1 - Σ √(b_i b'_i)) reaches this, so that their
/// distributions hardly overlap, and also this share of the largest such distance there. Less than that is
/// the trace of a neighbour's mode, or a run that stopped short.
constexpr double kLeastDistance = 2, kLeastShareOfDistance = 0.2;
/// A variable that only follows a factor, as on a dangling tree, is tied by this share of its variation.
constexpr double kTieOfAFollower = 0.01;
/// Messages are raised to this, so that products of a few ratios stay finite.
constexpr double kLeastWeight = 1e-60;
constexpr double kMostCoarseEntries = 1 << 16;
constexpr size_t kRoundsOfFitting = 50;

/// The nats that it costs to cut an edge between two modes. With m = b / n for the factor's message,
///
///     ln (m·n) (m'·n') / ((m·n') (m'·n)),     where m·n = m'·n' = 1.
double cost_of_cut(std::span<const double> belief, std::span<const double> message,
                   std::span<const double> other_belief, std::span<const double> other_message) {
    double forth = 0, back = 0;
    for (size_t state = 0; state < belief.size(); ++state) {
        const double ratio = other_message[state] / message[state];
        forth += belief[state] * ratio;
        back += other_belief[state] / ratio;
    }
    return std::abs(std::log(forth * back));
}

}  // namespace

Patchwork::Patchwork(const LoopyPlan& plan, const Layout& layout, const Evidence& evidence,
                     std::vector<const FixedPoint*> points, float most_nats_to_turn, Budget& budget)
    : plan_(plan),
      model_(plan.model()),
      evidence_(evidence),
      points_(std::move(points)),
      addresses_(layout.addresses_by_edge(plan.catalog())),
      patches_(model_.variable_count(), kNoVariable) {
    const std::vector<VariableId> differing = differing_variables(budget);
    if (differing.empty()) return;
    const std::vector<uint32_t> part_of = find_parts(differing, most_nats_to_turn, budget);
    const auto parts = Lists<VariableId>::grouped(std::ranges::max(part_of) + 1, [&](const auto& add) {
        for (size_t node = 0; node < differing.size(); ++node) add(part_of[node], differing[node]);
    });
    for (size_t part = 0; part < parts.size(); ++part) {
        const std::vector<PointId> modes = distinct_modes(parts[part], budget);
        if (modes.size() == 1) continue;
        modes_.push_back(modes);
        const VariableId patch = coarse_.add_variable(modes.size());
        for (const VariableId variable : parts[part]) patches_[variable] = patch;
    }
    add_terms(budget);
}

void Patchwork::read_message(const FixedPoint& point, size_t edge, VariableId variable,
                             std::span<double> message) const {
    const auto belief = point.belief(variable);
    if (addresses_[edge] == Layout::kNoAddress) {  // The variable has one state.
        message[0] = 1;
        return;
    }
    point.to_factors.read(addresses_[edge], message);
    const Scale scale = scale_of(point.to_factors.precision());
    for (size_t state = 0; state < message.size(); ++state)
        message[state] =
            std::max(belief[state] == 0 ? 0 : rescale(message[state], scale, Scale::linear), kLeastWeight);
}

// A variable that is pulled both ways has the same belief in two mirrored modes, but not the same messages.
std::vector<VariableId> Patchwork::differing_variables(Budget& budget) const {
    std::vector<bool> differs(model_.variable_count());
    std::vector<double> message, other;
    for (const FixedPoint* point : std::span(points_).subspan(1)) {
        budget.require(Costs::kComparedState * point->answer.marginals.values.size(), kWeighing);
        for (VariableId variable = 0; variable < differs.size(); ++variable) {
            if (!differs[variable])
                differs[variable] =
                    variation(point->belief(variable), points_[0]->belief(variable)) >= kLeastVariation;
        }
    }
    for (FactorId factor = 0; factor < model_.factor_count(); ++factor) {
        const auto scope = model_.scope(factor);
        for (size_t slot = 0; slot < scope.size(); ++slot) {
            const VariableId variable = scope[slot];
            const size_t edge = model_.first_edge(factor) + slot;
            if (differs[variable] || addresses_[edge] == Layout::kNoAddress) continue;
            message.resize(model_.cardinality(variable));
            other.resize(message.size());
            read_message(*points_[0], edge, variable, message);
            differs[variable] = std::any_of(points_.begin() + 1, points_.end(), [&](const FixedPoint* point) {
                read_message(*point, edge, variable, other);
                return variation(message, other) >= kLeastVariation;
            });
            budget.require(Costs::kReadState * points_.size() * message.size(), kWeighing);
        }
    }
    std::vector<VariableId> differing;
    for (VariableId variable = 0; variable < differs.size(); ++variable) {
        if (differs[variable]) differing.push_back(variable);
    }
    return differing;
}

// A factor ties each of its variables to the one whose edge costs most to cut. A variable's cohesion is half
// of its costs less the largest, which is nothing on a chain.
std::vector<uint32_t> Patchwork::find_parts(std::span<const VariableId> variables, float most_nats_to_turn,
                                            Budget& budget) const {
    std::vector<uint32_t> nodes(model_.variable_count(), kNoVariable);
    for (uint32_t node = 0; node < variables.size(); ++node) nodes[variables[node]] = node;
    std::vector<float> cohesion(variables.size(), 0), largest_costs(variables.size(), 0);
    std::vector<Tie> ties;
    std::vector<double> message, other;
    std::vector<std::pair<float, uint32_t>> ends;
    for (FactorId factor = 0; factor < model_.factor_count(); ++factor) {
        const auto scope = model_.scope(factor);
        if (std::ranges::count_if(scope, [&](VariableId v) { return nodes[v] != kNoVariable; }) < 2) continue;
        ends.clear();
        for (size_t edge = model_.first_edge(factor); const VariableId variable : scope) {
            const size_t own_edge = edge++;
            const uint32_t node = nodes[variable];
            if (node == kNoVariable) continue;
            const auto belief = points_[0]->belief(variable);
            message.resize(belief.size());
            other.resize(belief.size());
            read_message(*points_[0], own_edge, variable, message);
            float cost = 0, following = 0;
            for (const FixedPoint* point : std::span(points_).subspan(1)) {
                read_message(*point, own_edge, variable, other);
                cost = std::max<float>(cost, cost_of_cut(belief, message, point->belief(variable), other));
                following = std::max<float>(following, variation(belief, point->belief(variable)));
            }
            cohesion[node] += cost / 2;
            largest_costs[node] = std::max(largest_costs[node], cost);
            ends.emplace_back(cost + kTieOfAFollower * following, node);
            budget.require(Costs::kReadState * points_.size() * belief.size(), kWeighing);
        }
        const uint32_t centre = std::ranges::max(ends).second;
        for (const auto& [weight, node] : ends) {
            if (node != centre) ties.push_back({centre, node, weight});
        }
    }
    for (size_t node = 0; node < cohesion.size(); ++node)
        cohesion[node] = std::max(cohesion[node] - largest_costs[node], 0.0F);
    return cohesive_parts(cohesion, ties, most_nats_to_turn, budget);
}

std::vector<Patchwork::PointId> Patchwork::distinct_modes(std::span<const VariableId> patch,
                                                          Budget& budget) const {
    const auto distance = [&](PointId a, PointId b) {
        double sum = patch.size();
        for (const VariableId variable : patch) {
            const auto p = points_[a]->belief(variable), q = points_[b]->belief(variable);
            for (size_t state = 0; state < p.size(); ++state) sum -= std::sqrt(p[state] * q[state]);
            budget.require(Costs::kComparedState * p.size(), kWeighing);
        }
        return sum;
    };
    double least = kLeastDistance;
    for (PointId point = 1; point < points_.size(); ++point)
        least = std::max(least, kLeastShareOfDistance * distance(0, point));
    std::vector<PointId> modes{0};
    for (PointId point = 1; point < points_.size(); ++point) {
        if (std::ranges::all_of(modes, [&](PointId mode) { return distance(mode, point) >= least; }))
            modes.push_back(point);
    }
    return modes;
}

// Each edge brings along the factor b_i(x_i) of its variable. A factor that sends no messages is a part of φ.
double Patchwork::term_of(FactorId factor, std::span<const FixedPoint* const> by_slot) const {
    const auto scope = model_.scope(factor);
    if (plan_.catalog().rule_of(model_.potential_id(factor)) == Catalog::kNoMessages) {
        std::vector<State> states(scope.size());
        for (size_t slot = 0; slot < scope.size(); ++slot)
            states[slot] = by_slot[slot]->likeliest(scope[slot]);
        return model_.potential(factor).at(states, Scale::log);
    }
    thread_local factors::SingleFactor kernel;
    kernel.load(model_.potential(factor));
    for (size_t slot = 0; slot < scope.size(); ++slot) {
        const FixedPoint& point = *by_slot[slot];
        read_message(point, model_.first_edge(factor) + slot, scope[slot], kernel.in(slot));
        const State state = point.likeliest(scope[slot]);
        const double scale = point.belief(scope[slot])[state] / kernel.in(slot)[state];
        for (double& weight : kernel.in(slot)) weight *= scale;
    }
    const double log_divisor = kernel.send_sums(Scale::linear);
    const double sum =
        std::inner_product(kernel.in(0).begin(), kernel.in(0).end(), kernel.out(0).begin(), 0.0);
    return log_divisor + std::log(std::max(sum, std::numeric_limits<double>::min()));
}

void Patchwork::add_terms(Budget& budget) {
    std::map<std::vector<VariableId>, std::vector<double>> tables;
    std::vector<VariableId> touched;
    std::vector<State> shape, modes;
    std::vector<const FixedPoint*> by_slot;
    // Adds a term to each entry of the table of the patches that a scope touches.
    const auto add = [&](std::span<const VariableId> scope, double work, const auto& term) {
        touched.clear();
        for (const VariableId variable : scope) {
            if (patches_[variable] != kNoVariable) touched.push_back(patches_[variable]);
        }
        if (touched.empty()) return;
        std::ranges::sort(touched);
        touched.erase(std::unique(touched.begin(), touched.end()), touched.end());
        shape.clear();
        for (const VariableId patch : touched) shape.push_back(modes_[patch].size());
        const double size = std::accumulate(shape.begin(), shape.end(), 1.0, std::multiplies());
        if (size > kMostCoarseEntries) fail<LimitError>("a factor joins {} patches", touched.size());
        std::vector<double>& table = tables[touched];
        table.resize(static_cast<size_t>(size));
        modes.assign(touched.size(), 0);
        double first = 0;
        for (double& entry : table) {
            by_slot.clear();
            for (const VariableId variable : scope) {
                const VariableId patch = patches_[variable];
                const size_t axis = std::ranges::find(touched, patch) - touched.begin();
                by_slot.push_back(patch == kNoVariable ? points_[0] : &point_of(patch, modes[axis]));
            }
            const double value = term();
            if (&entry == table.data()) first = value;
            entry += value - first;
            next_assignment(modes, shape);
        }
        budget.require(work * size, kWeighing);
    };

    for (FactorId factor = 0; factor < model_.factor_count(); ++factor) {
        const PotentialView potential = model_.potential(factor);
        const double states = std::accumulate(potential.shape.begin(), potential.shape.end(), 0.0);
        add(model_.scope(factor),
            Costs::kBetheTerm + Costs::kReadState * states + Costs::kBetheEntry * potential.values.size(),
            [&] { return term_of(factor, by_slot); });
    }
    for (VariableId variable = 0; variable < model_.variable_count(); ++variable) {
        add({&variable, 1}, Costs::kBetheTerm / 4,
            [&] { return -std::log(std::ranges::max(by_slot[0]->belief(variable))); });
    }
    for (const Evidence::Likelihood& likelihood : evidence_.likelihoods) {
        add({&likelihood.variable, 1}, Costs::kBetheTerm / 4,
            [&] { return std::log(likelihood.weights[by_slot[0]->likeliest(likelihood.variable)]); });
    }
    for (const auto& [scope, table] : tables) coarse_.add_table(scope, table, Scale::log);
}

void Patchwork::mix_row(const Answer& weights, VariableId patch, std::span<double> mixture,
                        FunctionRef<std::span<const double>(const Answer&)> row_of) const {
    if (patch == kNoVariable) return;
    std::ranges::fill(mixture, 0);
    for (State mode = 0; mode < modes_[patch].size(); ++mode) {
        const auto row = row_of(point_of(patch, mode).answer);
        for (size_t i = 0; i < row.size(); ++i) mixture[i] += weights.marginals[patch][mode] * row[i];
    }
}

Answer Patchwork::mix(const Answer& weights) const {
    Answer answer = points_[0]->answer;
    *answer.log_z += *weights.log_z;
    for (VariableId variable = 0; variable < model_.variable_count(); ++variable) {
        mix_row(weights, patches_[variable], answer.marginals[variable],
                [&](const Answer& own) { return own.marginals[variable]; });
    }
    if (answer.factor_beliefs.size() > 0) mix_factor_beliefs(weights, answer);
    return answer;
}

// Iterative proportional fitting.
RaggedArray Patchwork::fitted_messages(FactorId factor, const RaggedArray& marginals) const {
    const auto scope = model_.scope(factor);
    RaggedArray messages(model_.potential(factor).shape, 0);
    factors::SingleFactor kernel;
    kernel.load(model_.potential(factor));
    for (size_t step = 0; step < kRoundsOfFitting * scope.size(); ++step) {
        for (size_t slot = 0; slot < scope.size(); ++slot)
            std::ranges::copy(messages[slot], kernel.in(slot).begin());
        kernel.send_sums(Scale::log);
        const size_t slot = step % scope.size();
        std::ranges::transform(
            marginals[scope[slot]], kernel.out(slot), messages[slot].begin(),
            [](double p, double heard) { return heard > kLogZero ? std::log(p) - heard : kLogZero; });
    }
    return messages;
}

// A factor within one patch has the mixture of its beliefs. Any other has the belief that the Bethe free
// energy gives it at the mixed marginals.
void Patchwork::mix_factor_beliefs(const Answer& weights, Answer& answer) const {
    graph::FactorBeliefs beliefs(model_);
    const auto patch_of = [&](VariableId variable) { return patches_[variable]; };
    for (FactorId factor = 0; factor < model_.factor_count(); ++factor) {
        const auto scope = model_.scope(factor);
        if (scope.empty()) continue;
        const VariableId patch = patch_of(std::ranges::min(scope, {}, patch_of));
        const auto is_elsewhere = [&](VariableId v) {
            return patch_of(v) != patch && patch_of(v) != kNoVariable;
        };
        const std::span<double> belief = answer.factor_beliefs[factor];
        if (belief.empty() || std::ranges::any_of(scope, is_elsewhere)) {
            std::optional<RaggedArray> messages;  // A huge table has no belief, and asks for none.
            beliefs.set(factor, [&](size_t slot, std::span<double> message) {
                if (!messages) messages = fitted_messages(factor, answer.marginals);
                std::ranges::copy((*messages)[slot], message.begin());
            });
            continue;
        }
        mix_row(weights, patch, belief, [&](const Answer& own) { return own.factor_beliefs[factor]; });
        beliefs.set_belief(factor, belief);
    }
    beliefs.finish(evidence_, answer);
}

}  // namespace cavity::loopy
