#include "cavity/exact/forest.h"

#include <algorithm>
#include <numeric>

#include "cavity/base/float_environment.h"
#include "cavity/factors/single_factor.h"
#include "cavity/graph/factor_beliefs.h"

namespace cavity {

namespace {

/// The two passes in the semiring S. After the first, `beliefs_[v]` is the weight of the subtree below v.
template <typename S>
class ForestPasses {
  public:
    ForestPasses(const FactorGraph& model, const TreeOrder& order, const Evidence& evidence,
                 const ProgressCallback& progress)
        : model_(model),
          order_(order),
          evidence_(evidence),
          progress_(progress),
          beliefs_(model.cardinalities(), S::one()) {}

    /// Nothing if the semiring's range was too narrow.
    std::optional<Answer> sum(Task task, bool with_factor_beliefs) {
        Answer answer;
        answer.log_z = collect(task == Task::marginals);
        if (out_of_range()) return std::nullopt;
        if (answer.log_z == kLogZero) evidence_.fail_as_impossible();
        if (task == Task::log_z) return answer;

        std::optional<FactorBeliefs> factor_beliefs;
        if (with_factor_beliefs) factor_beliefs.emplace(model_);
        distribute(factor_beliefs);
        if (out_of_range()) return std::nullopt;
        for (double& p : beliefs_.values) p = rescale(p, S::kScale, Scale::linear);
        answer.marginals = std::move(beliefs_);
        if (factor_beliefs) factor_beliefs->finish(evidence_, answer);
        return answer;
    }

    Answer maximise() {
        if (collect(false) == kLogZero) evidence_.fail_as_impossible();
        Answer answer;
        std::vector<State>& x = answer.assignment;
        x.resize(model_.variable_count());
        for (const VariableId root : order_.roots)
            x[root] = std::ranges::max_element(beliefs_[root]) - beliefs_[root].begin();
        std::vector<State> best;
        for (size_t step = order_.steps.size(); step-- > 0;) {
            begin_step(step, false);
            const auto [factor, parent] = order_.steps[step];
            const auto scope = model_.scope(factor);
            if (scope.size() == 1) continue;
            const std::span<double> from_parent = kernel_.in(load(step));
            std::ranges::fill(from_parent, S::zero());
            from_parent[x[parent]] = S::one();
            best.resize(scope.size());
            kernel_.find_best(best);
            for (size_t slot = 0; slot < scope.size(); ++slot) x[scope[slot]] = best[slot];
        }
        answer.log_value = model_.log_value(x) + evidence_.log_value(x);
        return answer;
    }

  private:
    static constexpr size_t kStretch = 64;

    bool out_of_range() const { return S::kScale == Scale::linear && range_.tripped(); }

    /// On entering a stretch of steps, reports progress and fetches their data. On an irregular tree that is
    /// scattered in memory, and only short loops let the processor wait for many places at once.
    void begin_step(size_t step, bool ascending) {
        if (step % kStretch != (ascending ? 0 : kStretch - 1)) return;
        steps_done_ += kStretch;
        progress_.report({"messages", 1.0 * steps_done_, 2.0 * order_.steps.size()});
        const size_t first = step - step % kStretch;
        const auto stretch =
            std::span(order_.steps).subspan(first, std::min(kStretch, order_.steps.size() - first));
        if (stretch.back().link - stretch.front().link + kStretch <= 2 * kStretch)
            return;  // In order anyway.
        for (const auto& later : stretch) __builtin_prefetch(model_.scope(later.link).data());
        for (const auto& later : stretch) __builtin_prefetch(model_.potential(later.link).values.data());
        for (const auto& later : stretch) {
            for (const VariableId variable : model_.scope(later.link))
                __builtin_prefetch(beliefs_[variable].data());
        }
    }

    /// Gives the kernel a step's factor and the beliefs of its children. Returns the parent's slot.
    size_t load(size_t step) {
        const auto [factor, parent] = order_.steps[step];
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

    /// Multiplies `belief` by `message`, if any, and scales it to a total of one. Returns the total that it
    /// had.
    static double absorb(std::span<double> belief, std::span<const double> message) {
        for (size_t state = 0; state < message.size(); ++state)
            belief[state] = S::mul(belief[state], message[state]);
        const double total = std::accumulate(belief.begin() + 1, belief.end(), belief[0], S::add);
        if (total != S::zero()) {
            for (double& weight : belief) weight = S::div(weight, total);
        }
        return total;
    }

    /// The pass to the roots. Returns the logarithm of the total weight.
    double collect(bool keep_messages) {
        LogProduct total;
        const auto account = [&](double weight) { Divisor{weight, S::kScale}.multiply_into(total); };
        for (const auto& [variable, observed] : evidence_.observations) {
            for (State state = 0; state < model_.cardinality(variable); ++state) {
                if (state != observed) beliefs_[variable][state] = S::zero();
            }
        }
        for (auto [variable, weights] : evidence_.likelihoods) {
            for (double& weight : weights) weight = rescale(weight, Scale::linear, S::kScale);
            account(absorb(beliefs_[variable], weights));
        }
        for (FactorId factor = 0; factor < model_.factor_count(); ++factor) {
            if (model_.scope(factor).empty()) total.add_log(model_.potential(factor).at({}, Scale::log));
        }
        if (keep_messages) {
            size_t size = 0;
            for (const auto& step : order_.steps) size += model_.cardinality(step.parent);
            messages_.reserve(size);
        }
        const auto receive = [&](VariableId variable, std::span<const double> message) {
            account(absorb(beliefs_[variable], message));
            for (size_t state = 0; keep_messages && state < message.size(); ++state)
                messages_.push_back(message[state]);
        };
        for (size_t step = 0; step < order_.steps.size(); ++step) {
            begin_step(step, true);
            const auto [factor, parent] = order_.steps[step];
            if (const PotentialView unary = model_.potential(factor);
                unary.arity() == 1 && unary.kind == PotentialKind::table && unary.scale == Scale::linear &&
                S::kScale == Scale::linear) {
                receive(parent, unary.values);
                continue;
            }
            const size_t slot = load(step);
            const double log_divisor =
                S::kReduction == Reduction::max ? kernel_.send_maxima(slot) : kernel_.send_sums(S::kScale);
            if (log_divisor != 0) total.add_log(log_divisor);
            receive(parent, kernel_.out(slot));
        }
        for (const VariableId root : order_.roots) account(absorb(beliefs_[root], {}));
        return total.log();
    }

    /// The pass back, which turns the beliefs into marginals.
    void distribute(std::optional<FactorBeliefs>& factor_beliefs) {
        size_t first = messages_.size();
        for (size_t step = order_.steps.size(); step-- > 0;) {
            begin_step(step, false);
            const auto [factor, parent] = order_.steps[step];
            const auto scope = model_.scope(factor);
            first -= model_.cardinality(parent);
            if (scope.size() == 1 && !factor_beliefs) continue;
            // The parent's message is its marginal without this factor. Where the factor sent zero, any value
            // serves.
            const std::span<double> from_parent = kernel_.in(load(step));
            for (size_t state = 0; state < from_parent.size(); ++state) {
                const double sent = messages_[first + state];
                from_parent[state] = sent == S::zero() ? sent : S::div(beliefs_[parent][state], sent);
            }
            if (factor_beliefs) {
                if (out_of_range()) return;
                factor_beliefs->set(factor, [&](size_t slot, std::span<double> message) {
                    std::ranges::transform(kernel_.in(slot), message.begin(),
                                           [](double n) { return rescale(n, S::kScale, Scale::log); });
                });
            }
            kernel_.send_sums(S::kScale);
            for (size_t slot = 0; slot < scope.size(); ++slot) {
                if (scope[slot] != parent) absorb(beliefs_[scope[slot]], kernel_.out(slot));
            }
        }
    }

    const FactorGraph& model_;
    const TreeOrder& order_;
    const Evidence& evidence_;
    ProgressReporter progress_;
    size_t steps_done_ = 0;
    RaggedArray beliefs_;
    Buffer<double> messages_;  // Upwards, in the order of the steps.
    SingleFactor kernel_;
    std::optional<PotentialId> loaded_;
    RangeWatch range_;
};

}  // namespace

std::optional<Forest> Forest::compile(const FactorGraph& model) {
    auto order = order_forest(model.variable_count(), model.factor_count(),
                              [&](FactorId a) { return model.scope(a); });
    if (!order) return std::nullopt;
    return Forest(model, std::move(*order));
}

ExactCost Forest::cost(const FactorGraph& model) {
    constexpr double kOperationsToStartAFactor = 300;
    constexpr double kOperationsPerValue = 10;
    ExactCost cost{.cliques = model.factor_count()};
    double numbers = std::accumulate(model.cardinalities().begin(), model.cardinalities().end(),
                                     1.0 * model.variable_count());
    for (FactorId factor = 0; factor < model.factor_count(); ++factor) {
        const PotentialView potential = model.potential(factor);
        if (potential.arity() == 0) continue;
        const double states = std::accumulate(potential.shape.begin(), potential.shape.end(), 0.0);
        cost.width = std::max(cost.width, potential.arity() - 1);
        cost.largest_clique = std::max(cost.largest_clique, potential.table_size());
        cost.operations +=
            kOperationsToStartAFactor + kOperationsPerValue * (potential.values.size() + states);
        numbers += 1 + std::ranges::max(potential.shape);
    }
    cost.bytes = numbers * sizeof(double);
    return cost;
}

Answer Forest::answer(const Evidence& evidence, Task task, bool factor_beliefs,
                      const ProgressCallback& progress) const {
    const Stopwatch stopwatch;
    evidence.check(*model_);
    std::optional<Answer> answer;
    if (task == Task::map) answer = ForestPasses<MaxSum>(*model_, order_, evidence, progress).maximise();
    if (!answer)
        answer = ForestPasses<SumProduct>(*model_, order_, evidence, progress).sum(task, factor_beliefs);
    if (!answer)
        answer = ForestPasses<LogSumExp>(*model_, order_, evidence, progress).sum(task, factor_beliefs);
    answer->method = Method::bp;
    answer->exact = answer->converged = true;
    answer->iterations = 1;
    answer->seconds = stopwatch.seconds();
    return std::move(*answer);
}

}  // namespace cavity
