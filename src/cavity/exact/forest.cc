#include "cavity/exact/forest.h"

#include <algorithm>

#include "cavity/base/float_environment.h"
#include "cavity/factors/single_factor.h"
#include "cavity/factors/wide_table.h"
#include "cavity/graph/bayesian_network.h"
#include "cavity/graph/factor_beliefs.h"
#include "cavity/graph/same_structure.h"

namespace cavity::exact {

namespace {

bool is_table_of_weights(const PotentialView& potential) {
    return potential.kind == PotentialKind::table && potential.scale == Scale::linear;
}

/// A small table of weights on two variables, seen from one of them. It is the commonest factor, and needs a
/// message in one direction only, which takes less time than loading a `SingleFactor`.
struct PairTable {
    static bool suits(const PotentialView& potential) {
        return is_table_of_weights(potential) && potential.arity() == 2 &&
               potential.shape[0] < factors::kWideTable && potential.shape[1] < factors::kWideTable;
    }
    PairTable(const PotentialView& potential, bool from_last)
        : values(potential.values.data()),
          own_stride(from_last ? 1 : potential.shape[1]),
          other_stride(from_last ? potential.shape[1] : 1) {}

    double operator()(size_t own, size_t other) const {
        return values[own * own_stride + other * other_stride];
    }

    template <typename S>
    double message(size_t own, std::span<const double> from_other) const {
        double sum = S::mul((*this)(own, 0), from_other[0]);
        for (size_t other = 1; other < from_other.size(); ++other)
            sum = S::mul_add((*this)(own, other), from_other[other], sum);
        return sum;
    }

    State best_other(State own, std::span<const double> from_other) const {
        State best = 0;
        double most = 0;
        for (State other = 0; other < from_other.size(); ++other) {
            const double weight = (*this)(own, other) * from_other[other];
            best = weight > most ? other : best;
            most = std::max(most, weight);
        }
        return best;
    }

    const double* values;
    size_t own_stride, other_stride;
};

/// The two passes in the semiring S. After the first, `beliefs_[v]` is the weight of the subtree below v.
/// `kBinary` promises that every variable has two states, which unrolls the loops over them.
template <typename S, bool kBinary>
class ForestPasses {
  public:
    ForestPasses(const FactorGraph& model, const schedule::TreeOrder& order, const Evidence& evidence,
                 const ProgressCallback& progress)
        : model_(model),
          order_(order),
          evidence_(evidence),
          progress_(progress),
          beliefs_(model.cardinalities(), S::one()) {}

    /// Nothing if the semiring does not suit: its range is too narrow, or a factor's maxima need logarithms.
    std::optional<Answer> run(Task task, bool with_factor_beliefs) {
        const std::optional<double> log_total = collect(task == Task::marginals);
        if (!log_total || out_of_range()) return std::nullopt;
        if (log_total == kLogZero) evidence_.fail_as_impossible();
        if constexpr (kMaximises) return best_assignment();
        Answer answer{.log_z = log_total};
        if (task == Task::log_z) return answer;

        std::optional<graph::FactorBeliefs> factor_beliefs;
        if (with_factor_beliefs) factor_beliefs.emplace(model_);
        distribute(factor_beliefs);
        if (out_of_range()) return std::nullopt;
        for (double& p : beliefs_.values) p = rescale(p, S::kScale, Scale::linear);
        answer.marginals = std::move(beliefs_);
        if (!factor_beliefs) return answer;
        for (FactorId factor = 0; factor < model_.factor_count(); ++factor) {
            if (const auto scope = model_.scope(factor); scope.size() == 1)
                factor_beliefs->set_belief(factor, answer.marginals[scope[0]]);
        }
        factor_beliefs->finish(evidence_, answer);
        return answer;
    }

  private:
    static constexpr bool kOnWeights = S::kScale == Scale::linear,
                          kMaximises = S::kReduction == Reduction::max;
    static constexpr size_t kStretch = 64;

    bool out_of_range() const { return kOnWeights && range_.tripped(); }

    std::span<double> belief_of(size_t variable) {
        return kBinary ? std::span(&beliefs_.values[2 * variable], 2) : beliefs_[variable];
    }

    void count_stretch() {
        steps_done_ += kStretch;
        progress_.report({"messages", 1.0 * steps_done_, 1.0 * model_.factor_count() + order_.steps.size()});
    }

    /// On entering a stretch of steps, reports progress and fetches their data. On an irregular tree that is
    /// scattered in memory, and only short loops let the processor wait for many places at once.
    void begin_step(size_t step, bool ascending) {
        if (step % kStretch != (ascending ? 0 : kStretch - 1)) return;
        count_stretch();
        const size_t first = step - step % kStretch;
        const auto stretch =
            std::span(order_.steps).subspan(first, std::min(kStretch, order_.steps.size() - first));
        for (const auto& later : stretch) __builtin_prefetch(belief_of(later.parent).data());
        const bool is_in_order = stretch.back().link - stretch.front().link + 2 * kStretch <= 4 * kStretch;
        if (kBinary && is_in_order) return;
        for (const auto& later : stretch) __builtin_prefetch(model_.scope(later.link).data());
        for (const auto& later : stretch) {
            const auto values = model_.potential(later.link).values;
            for (size_t i = 0; i < std::min<size_t>(values.size(), 64); i += 8)
                __builtin_prefetch(&values[i]);
        }
        if (is_in_order) return;
        for (const auto& later : stretch) {
            for (const VariableId variable : model_.scope(later.link))
                __builtin_prefetch(belief_of(variable).data());
        }
    }

    /// Gives the kernel a factor and the beliefs of its children. Returns the parent's slot.
    size_t load(FactorId factor, VariableId parent) {
        const auto scope = model_.scope(factor);
        const PotentialId id = model_.potential_id(factor);
        kernel_.load(model_.potentials()[id], std::exchange(loaded_, id) == id);
        size_t parent_slot = 0;
        for (size_t slot = 0; slot < scope.size(); ++slot) {
            if (scope[slot] == parent) parent_slot = slot;
            const std::span<const double> belief = beliefs_[scope[slot]];
            double* in = kernel_.in(slot).data();
            for (size_t state = 0; state < belief.size(); ++state)
                in[state] = scope[slot] == parent ? S::one() : belief[state];
        }
        return parent_slot;
    }

    /// Multiplies a belief by `message(state)` and scales it to a total of one. Returns the total that it
    /// had.
    double absorb(VariableId variable, const auto& message) {
        const std::span<double> belief = belief_of(variable);
        double total = belief[0] = S::mul(belief[0], message(0));
        for (size_t state = 1; state < belief.size(); ++state)
            total = S::add(total, belief[state] = S::mul(belief[state], message(state)));
        if (total != S::zero()) {
            for (double& weight : belief) weight = S::div(weight, total);
        }
        return total;
    }

    void receive(VariableId variable, const auto& message) {
        factors::Divisor{absorb(variable, message), S::kScale}.multiply_into(total_);
    }

    /// Sends a factor's message to its parent, and writes it to `kept` unless that is null. False if the
    /// semiring cannot take the factor.
    [[gnu::always_inline]] bool send_up(FactorId factor, VariableId parent, double* kept) {
        const PotentialView potential = model_.potential(factor);
        const auto deliver = [&](const auto& message) {
            receive(parent, [&](size_t x) { return kept != nullptr ? kept[x] = message(x) : message(x); });
            return true;
        };
        if (kOnWeights && PairTable::suits(potential)) {
            const auto scope = model_.scope(factor);
            const PairTable table(potential, scope[1] == parent);
            const std::span<const double> from_child = belief_of(scope[0] ^ scope[1] ^ parent);
            return deliver([&](size_t x) { return table.message<S>(x, from_child); });
        }
        if (kOnWeights && potential.arity() == 1 && is_table_of_weights(potential))
            return deliver([&](size_t x) { return potential.values[x]; });
        if (kOnWeights && kMaximises) return false;
        const size_t slot = load(factor, parent);
        const double log_divisor = kMaximises ? kernel_.send_maxima(slot) : kernel_.send_sums(S::kScale);
        if (log_divisor != 0) total_.add_log(log_divisor);
        return deliver([out = kernel_.out(slot)](size_t x) { return out[x]; });
    }

    void receive_evidence() {
        for (const auto& [variable, observed] : evidence_.observations) {
            for (State state = 0; state < model_.cardinality(variable); ++state) {
                if (state != observed) beliefs_[variable][state] = S::zero();
            }
        }
        for (const Evidence::Likelihood& soft : evidence_.likelihoods)
            receive(soft.variable,
                    [&](size_t x) { return rescale(soft.weights[x], Scale::linear, S::kScale); });
    }

    /// The pass to the roots. Returns the logarithm of the total weight, unless it gives up.
    std::optional<double> collect(bool keep_messages) {
        receive_evidence();
        size_t unary = 0;
        for (FactorId factor = 0; factor < model_.factor_count(); ++factor) {
            const auto scope = model_.scope(factor);
            if (scope.empty()) total_.add_log(model_.potential(factor).at({}, Scale::log));
            if (scope.size() != 1) continue;
            if (++unary % kStretch == 0) count_stretch();
            if (!send_up(factor, scope[0], nullptr)) return std::nullopt;
        }
        if (keep_messages) {
            size_t size = 0;
            for (const auto& step : order_.steps) size += kBinary ? 2 : model_.cardinality(step.parent);
            messages_.resize(size);
        }
        double* kept = keep_messages ? messages_.data() : nullptr;
        for (size_t step = 0; step < order_.steps.size(); ++step) {
            begin_step(step, true);
            const auto [factor, parent] = order_.steps[step];
            if (!send_up(factor, parent, kept)) return std::nullopt;
            if (keep_messages) kept += belief_of(parent).size();
        }
        for (const VariableId root : order_.roots) receive(root, [](size_t) { return S::one(); });
        return total_.log();
    }

    /// The pass back, which turns the beliefs into marginals.
    void distribute(std::optional<graph::FactorBeliefs>& factor_beliefs) {
        double* sent = messages_.data() + messages_.size();
        for (size_t step = order_.steps.size(); step-- > 0;) {
            begin_step(step, false);
            const auto [factor, parent] = order_.steps[step];
            const auto scope = model_.scope(factor);
            // The parent's message is its marginal without this factor. Where the factor sent zero, any value
            // serves.
            const std::span<const double> marginal = belief_of(parent);
            const std::span<double> from_parent(sent -= marginal.size(), marginal.size());
            for (size_t state = 0; state < marginal.size(); ++state) {
                if (sent[state] != S::zero()) from_parent[state] = S::div(marginal[state], sent[state]);
            }
            if (const PotentialView potential = model_.potential(factor);
                kOnWeights && !factor_beliefs && PairTable::suits(potential)) {
                const PairTable table(potential, scope[0] == parent);
                absorb(scope[0] ^ scope[1] ^ parent,
                       [&](size_t x) { return table.message<S>(x, from_parent); });
                continue;
            }
            std::ranges::copy(from_parent, kernel_.in(load(factor, parent)).begin());
            if (factor_beliefs) {
                if (out_of_range()) return;
                factor_beliefs->set(factor, [&](size_t slot, std::span<double> message) {
                    std::ranges::transform(kernel_.in(slot), message.begin(),
                                           [](double n) { return rescale(n, S::kScale, Scale::log); });
                });
            }
            kernel_.send_sums(S::kScale);
            for (size_t slot = 0; slot < scope.size(); ++slot) {
                const std::span<const double> out = kernel_.out(slot);
                if (scope[slot] != parent) absorb(scope[slot], [&](size_t x) { return out[x]; });
            }
        }
    }

    /// The pass back for a maximum.
    Answer best_assignment() {
        Answer answer;
        std::vector<State>& x = answer.assignment;
        x.resize(model_.variable_count());
        for (const VariableId root : order_.roots)
            x[root] = std::ranges::max_element(beliefs_[root]) - beliefs_[root].begin();
        std::vector<State> best;
        LogProduct chosen;  // On weights, the tables are read while they are in the cache.
        for (size_t step = order_.steps.size(); step-- > 0;) {
            begin_step(step, false);
            const auto [factor, parent] = order_.steps[step];
            const auto scope = model_.scope(factor);
            if constexpr (kOnWeights) {
                const VariableId child = scope[0] ^ scope[1] ^ parent;
                const PairTable table(model_.potential(factor), scope[1] == parent);
                x[child] = table.best_other(x[parent], belief_of(child));
                chosen.multiply(table(x[parent], x[child]));
                continue;
            }
            const std::span<double> from_parent = kernel_.in(load(factor, parent));
            std::ranges::fill(from_parent, S::zero());
            from_parent[x[parent]] = S::one();
            best.resize(scope.size());
            kernel_.find_best(best);
            for (size_t slot = 0; slot < scope.size(); ++slot) x[scope[slot]] = best[slot];
        }
        for (FactorId factor = 0; kOnWeights && factor < model_.factor_count(); ++factor) {
            const auto scope = model_.scope(factor);
            if (scope.empty()) chosen.add_log(model_.potential(factor).at({}, Scale::log));
            if (scope.size() == 1) chosen.multiply(model_.potential(factor).values[x[scope[0]]]);
        }
        answer.log_value = (kOnWeights ? chosen.log() : model_.log_value(x)) + evidence_.log_value(x);
        return answer;
    }

    const FactorGraph& model_;
    const schedule::TreeOrder& order_;
    const Evidence& evidence_;
    ProgressReporter progress_;
    size_t steps_done_ = 0;
    RaggedArray beliefs_;
    Buffer<double> messages_;  // Upwards, in the order of the steps.
    LogProduct total_;         // All that the beliefs were divided by on the way up.
    factors::SingleFactor kernel_;
    std::optional<PotentialId> loaded_;
    RangeWatch range_;
};

}  // namespace

std::optional<Forest> Forest::compile(const FactorGraph& model) {
    auto order = schedule::order_forest(model.variable_count(), model.factor_count(),
                                        [&](FactorId a) { return model.scope(a); });
    if (!order) return std::nullopt;
    return Forest(model, std::move(*order));
}

Forest Forest::with_values(const FactorGraph& model) const {
    graph::check_same_structure(*model_, model);
    return {model, order_};
}

Answer Forest::answer(const Evidence& evidence, Task task, bool factor_beliefs,
                      const ProgressCallback& progress) const {
    const Stopwatch stopwatch;
    evidence.check(*model_);
    const auto run_in = [&]<typename S, bool kBinary>(S, std::bool_constant<kBinary>) {
        return ForestPasses<S, kBinary>(*model_, order_, evidence, progress).run(task, factor_beliefs);
    };
    const auto run_on = [&](auto weights, auto logs) {
        const bool is_binary = std::ranges::all_of(model_->cardinalities(), [](State n) { return n == 2; });
        auto answer = is_binary ? run_in(weights, std::true_type()) : run_in(weights, std::false_type());
        return answer ? std::move(answer) : run_in(logs, std::false_type());
    };
    auto answer = task == Task::map ? run_on(MaxProduct(), MaxSum()) : run_on(SumProduct(), LogSumExp());
    answer->method = Method::bp;
    answer->exact = answer->converged = true;
    answer->iterations = 1;
    graph::snap_log_z(*model_, evidence, *answer);
    answer->seconds = stopwatch.seconds();
    return std::move(*answer);
}

}  // namespace cavity::exact
