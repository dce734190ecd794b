// For any product distribution q,  ln Z >= Σ_a E_q ln ψ_a + Σ_i H(q_i),  and each update maximises that over
// one q_i. A hard zero within the support of q makes the bound -infinity, and with it every update. So one
// start treats zeros as penalties that it raises, and another is a likely assignment, whose support then
// spreads.

#include <algorithm>

#include "cavity/base/fail.h"
#include "cavity/base/philox.h"
#include "cavity/graph/bayesian_network.h"
#include "cavity/variational/dual_descent.h"

namespace cavity {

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
        : q(model.graph.cardinalities(), 0), model_(model), meter_(model, 1.5, budget) {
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
        for (VariableId variable = 0; variable < q.size(); ++variable) normalise_row(q[variable]);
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
    void send(FactorId factor, size_t place, double floor) {
        const auto scope = model_.graph.scope(factor);
        row_.resize(q[scope[place]].size());
        kernels_.send_means(
            model_.graph.potential(factor), floor, place,
            [&](size_t other) { return q[scope[other]].data(); }, row_.data());
    }

    /// Returns the largest change. A variable whose every state meets a zero stays as it is.
    double sweep(double inverse_temperature, double floor) {
        double change = 0;
        for (VariableId variable = 0; variable < q.size() && (has_time_ = meter_.step()); ++variable) {
            field_.assign(model_.unary[variable].begin(), model_.unary[variable].end());
            for (const auto [factor, place] : model_.slots[variable]) {
                send(factor, place, floor);
                for (size_t i = 0; i < row_.size(); ++i) field_[i] += row_[i];
            }
            const double largest = std::ranges::max(field_);
            if (largest == kLogZero) continue;
            const double least = std::min(least_log_weight_ + std::log(field_.size()), -1.0);
            for (double& entry : field_) {
                entry = inverse_temperature * (entry - largest);
                entry = entry < least ? 0 : std::exp(entry);
            }
            normalise_row(field_);
            for (size_t i = 0; i < field_.size(); ++i)
                change = std::max(change, std::abs(field_[i] - std::exchange(q[variable][i], field_[i])));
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
        }
        for (const FactorId factor : model_.couplings) {
            send(factor, 0, kLogZero);
            const auto first = q[model_.graph.scope(factor)[0]];
            for (size_t i = 0; i < first.size(); ++i) sum += first[i] > 0 ? first[i] * row_[i] : 0;
        }
        return static_cast<double>(sum);
    }

    const NodeModel& model_;
    SweepMeter meter_;
    double least_log_weight_;
    bool has_time_ = true;
    TableKernels kernels_;
    std::vector<double> field_, row_;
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

}  // namespace cavity
