// With each table's probability ρ_a of being in a forest, a variable's update is
//
//     m_ai = Σ ψ_a^(1 / ρ_a) Π_{j ≠ i} n_aj,     b_i = ψ_i Π_a m_ai^ρ_a,     n_ai = b_i / m_ai.
//
// For any n, ln p = Σ_a ρ_a ln(ψ_a^(1 / ρ_a) Π n_ai) + Σ_i (ln ψ_i - Σ_a ρ_a ln n_ai). The entropy bound of
// `ForestWeights` lets each term be maximised on its own, which gives, exactly and converged or not,
//
//     ln Z <= Σ_i root_i ln Σ_x exp((ln ψ_i + Σ_a (parent_ai ln(m_ai n_ai) - ρ_a ln n_ai)) / root_i).
//
// At a fixed point this is the tree-reweighted free energy.

#include <algorithm>

#include "cavity/base/costs.h"
#include "cavity/graph/bayesian_network.h"
#include "cavity/loopy/oscillation_control.h"
#include "cavity/variational/forest_weights.h"
#include "cavity/variational/slot_kernels.h"

namespace cavity::variational {

namespace {

constexpr size_t kMostReweightedSweeps = 100'000;

class ReweightedMessages {
  public:
    ReweightedMessages(const NodeModel& model, Budget& budget)
        : beliefs(model.graph.cardinalities(), 1),
          model_(model),
          weights_(model, budget),
          budget_(budget),
          messages_(model.edge_rows()),
          log_beliefs_(model.graph.cardinalities(), 0) {
        for (VariableId variable = 0; variable < beliefs.size(); ++variable)
            graph::normalise_row(beliefs[variable]);
        for (const double appearance : weights_.appearance) powers_.push_back(1 / appearance);
    }

    /// Returns the largest disagreement between a table's belief and a variable's, or nothing if the budget
    /// ran out.
    std::optional<double> sweep(bool is_backward, double damping) {
        double residual = 0;
        for (size_t i = 0; i < beliefs.size(); ++i) {
            const VariableId variable = is_backward ? beliefs.size() - 1 - i : i;
            with_states(beliefs[variable].size(), [&](auto states) {
                residual = std::max(residual, update(variable, states, damping));
            });
            if (!budget_.tick(Costs::kSumsPerMaxima * model_.work_per_variable)) return std::nullopt;
        }
        return residual;
    }

    double bound() {
        long double sum = 0;
        for (VariableId variable = 0; variable < beliefs.size(); ++variable) {
            field_.assign(model_.unary[variable].begin(), model_.unary[variable].end());
            const double* row =
                with_states(field_.size(), [&](auto states) { return send(variable, states); });
            for (const auto& slot : model_.slots[variable]) {
                const double parent = weights_.parent[slot.edge];
                const double own = parent - weights_.appearance[slot.factor];
                const auto message = messages_[slot.edge];
                for (size_t i = 0; i < field_.size(); ++i, ++row)
                    field_[i] += message[i] == kLogZero ? kLogZero
                                                        : own * message[i] + (parent > 0 ? parent * *row : 0);
            }
            sum += model_.subtract_largest(field_);
            budget_.tick(Costs::kSumsPerMaxima * model_.work_per_variable);
            const double root = weights_.root[variable];
            if (root == 0) continue;
            double total = 0;
            for (const double entry : field_) total += std::exp(entry / root);
            sum += root * std::log(total);
        }
        return static_cast<double>(sum);
    }

    RaggedArray beliefs;

  private:
    /// ln m, a row for each of the variable's slots.
    double* send(VariableId variable, auto states) {
        return kernels_.sums(model_.slots[variable], states, powers_,
                             [&](size_t edge, VariableId) { return messages_[edge].data(); });
    }

    double update(VariableId variable, auto states, double damping) {
        const auto slots = model_.slots[variable];
        double* const log_belief = log_beliefs_[variable].data();
        double* const belief = beliefs[variable].data();
        double* const rows = send(variable, states);
        auto field = copy_row(model_.unary[variable].data(), states, field_);
        for (size_t j = 0; j < slots.size(); ++j) {
            double* row = rows + j * states;
            const double* message = messages_[slots[j].edge].data();
            const double appearance = weights_.appearance[slots[j].factor];
            for (size_t i = 0; i < states; ++i) {
                row[i] = message[i] == kLogZero
                             ? kLogZero
                             : (1 - damping) * row[i] + damping * (log_belief[i] - message[i]);
                field[i] += appearance * row[i];
            }
        }
        model_.subtract_largest(field);
        double total = 0, residual = 0;
        for (size_t i = 0; i < states; ++i) total += field[i] = std::exp(log_belief[i] = field[i]);
        for (size_t i = 0; i < states; ++i) {
            const double weight = field[i] / total;
            residual = std::max(residual, std::abs(weight - std::exchange(belief[i], weight)));
        }
        for (size_t j = 0; j < slots.size(); ++j) {
            double* message = messages_[slots[j].edge].data();
            auto row = copy_row(rows + j * states, states, field_);
            for (size_t i = 0; i < states; ++i)
                row[i] = log_belief[i] == kLogZero ? kLogZero : log_belief[i] - row[i];
            model_.subtract_largest(row);
            // To first order, a change of ln n moves the table's belief by b times its excess over the mean.
            double mean = 0;
            for (size_t i = 0; i < states; ++i) {
                const double next = row[i] == kLogZero ? kLogZero : std::max(row[i], floor_);
                row[i] = next == kLogZero ? 0 : next - message[i];
                message[i] = next;
                mean += belief[i] * row[i];
            }
            for (size_t i = 0; i < states; ++i)
                residual = std::max(residual, belief[i] * std::abs(row[i] - mean));
        }
        return std::min(residual / (1 - damping), 1.0);
    }

    const NodeModel& model_;
    ForestWeights weights_;
    Budget& budget_;
    RaggedArray messages_, log_beliefs_;
    /// Keeps messages that run away round hard constraints from swamping the bound in rounding errors.
    double floor_ = -100 * (model_.tables.log_range + 10);
    SlotKernels kernels_{model_.graph};
    std::vector<double> powers_, field_;
};

}  // namespace

Answer tree_reweighted(const FactorGraph& model, const Evidence& evidence, const VariationalOptions& options,
                       Budget& budget) {
    const Stopwatch stopwatch;
    const NodeModel nodes(model, evidence, Reduction::sum, options, budget);
    const double closing = Costs::kSumsPerMaxima * nodes.sweep_work / Budget::kWorkPerSecond;
    ReweightedMessages messages(nodes, budget);
    Answer answer{.method = Method::trw};
    loopy::OscillationControl control;
    double bound = HUGE_VAL;
    for (size_t next_bound = 1, quiet_sweeps = 0, goes_on = 1; goes_on != 0;) {
        const auto residual =
            messages.sweep(answer.iterations % 2 == 1, options.damping.value_or(control.remedy().damping));
        answer.residuals.push_back(residual.value_or(1));
        quiet_sweeps = residual && *residual <= options.tol ? quiet_sweeps + 1 : 0;
        answer.converged = quiet_sweeps >= 2;
        goes_on = ++answer.iterations < options.max_iter.value_or(kMostReweightedSweeps) && residual &&
                  budget.seconds_left() > closing && !(answer.converged && options.tol > 0);
        if (answer.iterations < next_bound && goes_on != 0) continue;
        // Slow progress is usual and damping only slows it, so a rise of the bound is what calls for some.
        const double latest = messages.bound();
        if (latest > bound + 1 && !control.stronger()->double_loop) control.strengthen();
        bound = std::min(bound, latest);
        next_bound += 4 + next_bound / 4;
    }
    answer.log_z = answer.log_z_upper =
        bound + nodes.tables.log_constant + nodes.tables.rounding_slack(bound);
    if (options.task == Task::marginals) answer.marginals = nodes.tables.expand_marginals(messages.beliefs);
    answer.seconds = stopwatch.seconds();
    return answer;
}

}  // namespace cavity::variational
