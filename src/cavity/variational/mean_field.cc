// For any product distribution q,  ln Z >= Σ_a E_q ln ψ_a + Σ_i H(q_i),  and each update maximises that over
// one q_i. A hard zero within the support of q makes the bound -infinity, and with it every update. So one
// start treats zeros as penalties that it raises, and another is a likely assignment, whose support then
// spreads.

#include <algorithm>

#include "cavity/base/costs.h"
#include "cavity/base/fail.h"
#include "cavity/base/philox.h"
#include "cavity/graph/bayesian_network.h"
#include "cavity/variational/dual_descent.h"

namespace cavity::variational {

namespace {

constexpr size_t kMostMeanFieldSweeps = 2000;
constexpr size_t kAnnealingSweeps = 60;
constexpr size_t kDualSweepsForAStart = 30;
constexpr size_t kSearchesForAStart = 50;
/// Smaller weights are dropped, so that the product of those of a table's variables does not underflow.
constexpr double kLeastLogWeightProduct = -690;

class ProductDistribution {
  public:
    ProductDistribution(const NodeModel& model, Budget& budget)
        : q(model.graph.cardinalities(), 0), model_(model), budget_(budget) {
        size_t arity = 1;
        for (const FactorId factor : model.couplings)
            arity = std::max(arity, model.graph.scope(factor).size());
        least_log_weight_ = kLeastLogWeightProduct / arity;
    }

    void start_at(std::span<const State> assignment) {
        std::ranges::fill(q.values, 0);
        for (VariableId variable = 0; variable < q.size(); ++variable) q[variable][assignment[variable]] = 1;
    }

    /// Cools from nearly uniform, with zeros as a penalty that rises past every finite term.
    void anneal(RandomStream random) {
        for (double& weight : q.values) weight = 1 + 0.1 * random.uniform();
        for (VariableId variable = 0; variable < q.size(); ++variable) graph::normalise_row(q[variable]);
        const double typical_range = 1 + model_.tables.log_range / (model_.graph.factor_count() + 1);
        for (size_t step = 1; step <= kAnnealingSweeps && has_time_; ++step) {
            const double progress = 1.0 * step / kAnnealingSweeps;
            sweep(std::pow(4 * typical_range, progress - 1), -typical_range * std::pow(1e3, progress));
        }
    }

    /// Fills in `converged`, `iterations`, `residuals` and `log_z`.
    Answer ascend(const BpOptions& options) {
        Answer answer{.method = Method::mean_field};
        while (answer.iterations < options.max_iter.value_or(kMostMeanFieldSweeps) && has_time_ &&
               !(answer.converged && options.tol > 0)) {
            answer.residuals.push_back(sweep(1, kLogZero));
            answer.converged = has_time_ && answer.residuals.back() <= options.tol;
            ++answer.iterations;
        }
        answer.log_z = bound();
        return answer;
    }

    RaggedArray q;

  private:
    auto means(const NodeModel::Slot& slot, auto states, double floor) {
        return kernels_.means(slot, states, floor, [&](size_t, VariableId other) { return q[other].data(); });
    }

    /// Returns the largest change. A variable whose every state meets a zero stays as it is.
    double update(VariableId variable, auto states, double inverse_temperature, double floor) {
        auto field = copy_row(model_.unary[variable].data(), states, field_);
        for (const auto& slot : model_.slots[variable]) {
            const auto row = means(slot, states, floor);
            for (size_t i = 0; i < states; ++i) field[i] += row[i];
        }
        const double largest = std::ranges::max(field);
        if (largest == kLogZero) return 0;
        const double least = std::min(least_log_weight_ + std::log(static_cast<double>(states)), -1.0);
        double total = 0, change = 0;
        for (double& entry : field) {
            entry = inverse_temperature * (entry - largest);
            total += entry = entry < least ? 0 : std::exp(entry);
        }
        double* weights = q[variable].data();
        for (size_t i = 0; i < states; ++i) {
            const double weight = field[i] / total;
            change = std::max(change, std::abs(weight - std::exchange(weights[i], weight)));
        }
        return change;
    }

    double sweep(double inverse_temperature, double floor) {
        const double work = Costs::kMeansPerMaxima * model_.work_per_variable;
        double change = 0;
        for (VariableId variable = 0; variable < q.size() && (has_time_ = budget_.tick(work)); ++variable) {
            with_states(q[variable].size(), [&](auto states) {
                change = std::max(change, update(variable, states, inverse_temperature, floor));
            });
        }
        return change;
    }

    double bound() {
        long double sum = 0;
        for (VariableId variable = 0; variable < q.size(); ++variable) {
            for (size_t i = 0; i < q[variable].size(); ++i) {
                if (const double p = q[variable][i]; p > 0)
                    sum += p * (model_.unary[variable][i] - std::log(p));
            }
            for (const auto& slot : model_.slots[variable]) {
                if (slot.place > 0) continue;  // A table's term goes with its first variable.
                const auto weights = q[variable];
                const auto row = means(slot, weights.size(), kLogZero);
                for (size_t i = 0; i < row.size(); ++i) sum += weights[i] > 0 ? weights[i] * row[i] : 0;
            }
        }
        return static_cast<double>(sum);
    }

    const NodeModel& model_;
    Budget& budget_;
    double least_log_weight_;
    bool has_time_ = true;
    SlotKernels kernels_{model_.graph};
    std::vector<double> field_;
};

std::vector<State> likely_assignment(const NodeModel& model, Budget& budget) {
    const double kept = 0.7 * budget.seconds_left();
    DualDescent descent(model, budget);
    for (size_t i = 0; i < kDualSweepsForAStart && budget.seconds_left() > kept && descent.sweep(); ++i) {
    }
    std::vector<State> assignment = descent.decode();
    for (size_t i = 1;
         i < kSearchesForAStart && model.graph.log_value(assignment) == kLogZero && !budget.exhausted(); ++i)
        assignment = descent.decode();
    return assignment;
}

}  // namespace

Answer mean_field(const FactorGraph& model, const Evidence& evidence, const VariationalOptions& options,
                  Budget& budget) {
    const Stopwatch stopwatch;
    if (options.task == Task::map)
        fail("the method 'mean-field' gives marginals and log Z; for the task map use 'trw' or 'auto'");
    const NodeModel nodes(model, evidence, Reduction::sum, options, budget);
    ProductDistribution product(nodes, budget);
    product.start_at(likely_assignment(nodes, budget));
    Answer answer = product.ascend(options);
    RaggedArray best = product.q;
    if (!budget.exhausted()) {
        product.anneal(RandomStream(options.seed, 0));
        if (Answer other = product.ascend(options); *other.log_z > *answer.log_z) {
            answer = std::move(other);
            best = std::move(product.q);
        }
    }
    answer.converged = answer.converged && *answer.log_z > kLogZero;
    *answer.log_z += nodes.tables.log_constant - nodes.tables.rounding_slack(*answer.log_z);
    answer.log_z_lower = answer.log_z;
    if (options.task == Task::marginals) answer.marginals = nodes.tables.expand_marginals(best);
    answer.seconds = stopwatch.seconds();
    return answer;
}

}  // namespace cavity::variational
