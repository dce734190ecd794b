#include "cavity/exact/junction_tree.h"

#include <numeric>

#include "cavity/base/fail.h"
#include "cavity/base/limits.h"
#include "cavity/base/parallel.h"
#include "cavity/exact/case_lanes.h"
#include "cavity/exact/exact_answer.h"
#include "cavity/graph/factor_beliefs.h"
#include "cavity/graph/same_structure.h"
#include "cavity/graph/structure.h"

namespace cavity {

using namespace exact;

namespace {

/// The operations that a thread takes on at once.
constexpr double kWorkPerTask = 1e8;
/// The sums that tasks hand in may take this many bytes for each thread, if one task's do not take more.
constexpr double kBytesOfWaitingSums = 1 << 20;
/// With this many tasks for each thread between two additions of their sums, threads seldom wait.
constexpr double kMostWaitingTasks = 32;

/// One pass over a table of cases, cut into tasks that do not depend on the threads.
class CaseBatch {
  public:
    CaseBatch(const CasePlan& shared, const Cases& cases, CaseAnswers& answers, size_t threads,
              const ProgressCallback& progress)
        : shared_(shared),
          cases_(cases),
          answers_(answers),
          // Work of any size wakes the callback, which always speaks of rows.
          in_rows_([this, &progress](const Progress&) {
              if (progress)
                  progress({"rows", static_cast<double>(rows_done_), static_cast<double>(cases_.rows)});
          }),
          budget_(Budget::all_or_nothing(in_rows_)) {
        // Threads take rows of their own where memory allows and rows are short, and otherwise share each
        // clique.
        const double groups_per_task = kWorkPerTask / (shared.plan.cost.operations * shared.lanes + 1);
        grain_ = shared.lanes * static_cast<size_t>(std::clamp(groups_per_task, 1.0, 64.0));
        const bool share_rows =
            cases.rows > grain_ && groups_per_task > 0.05 && shared.threads_that_fit() > 1;
        row_threads_ = share_rows ? std::min(shared.threads_that_fit(), thread_count(threads)) : 1;
        clique_threads_ = share_rows ? 1 : threads;
    }

    void answer() {
        parallel_for(row_threads_, cases_.rows, grain_,
                     [&](size_t begin, size_t end) { run_task(begin, end, nullptr); });
    }

    /// Answers the rows, and returns the sums of their beliefs. Each task has sums of its own, which are
    /// added in the order of the rows. The tasks run in rounds, so that memory does not grow with the rows.
    RaggedArray sum_beliefs(std::span<const double> weights) {
        const double largest = weights.empty() ? 1 : std::ranges::max(weights);
        BeliefSums total{weights, largest > 0 ? std::scalbn(1.0, std::ilogb(largest)) : 1,
                         graph::FactorBeliefs::rows_for(shared_.plan.model, 0)};
        Buffer<double>& sums = total.sums.values;
        const double bytes = 1.0 * (sums.size() + total.sums.starts.size()) * sizeof(double);
        const auto tasks_per_thread =
            static_cast<size_t>(std::clamp(kBytesOfWaitingSums / bytes, 1.0, kMostWaitingTasks));
        const size_t threads =
            std::clamp<size_t>(shared_.threads_that_fit(tasks_per_thread * bytes), 1, row_threads_);
        require_memory(bytes * (1 + threads * tasks_per_thread), "the expected counts");
        const size_t rows_per_round = grain_ * threads * tasks_per_thread;
        for (size_t first = 0; first < cases_.rows; first += rows_per_round) {
            const size_t rows = std::min(rows_per_round, cases_.rows - first);
            std::vector<BeliefSums> parts((rows + grain_ - 1) / grain_, total);
            parallel_for(threads, rows, grain_, [&](size_t begin, size_t end) {
                BeliefSums& part = parts[begin / grain_];
                std::ranges::fill(part.sums.values, 0);
                run_task(first + begin, first + end, &part);
            });
            for (const BeliefSums& part : parts)
                std::ranges::transform(sums, part.sums.values, sums.begin(), std::plus());
        }
        for (double& sum : sums) sum *= total.unit;
        return std::move(total.sums);
    }

  private:
    void run_task(size_t begin, size_t end, BeliefSums* beliefs) {
        std::optional<CaseLanes> lanes;
        std::vector<size_t> group;
        for (size_t row = begin; row < end; ++row) {
            if (shared_.deserves_own_plan(cases_.row(row)) && answer_on_own_plan(row, beliefs)) {
                ++rows_done_;
                budget_.advance();
            } else {
                group.push_back(row);
            }
            if (group.empty() || (group.size() < shared_.lanes && row + 1 < end)) continue;
            if (!lanes) lanes.emplace(shared_, cases_, answers_, beliefs, clique_threads_, budget_);
            lanes->answer(group);
            rows_done_ += group.size();
            budget_.advance();
            group.clear();
        }
        if (lanes) lanes->finish();
    }

    /// Returns false where the shared plan, which had a longer search, turns out to be the better one.
    bool answer_on_own_plan(size_t row, BeliefSums* beliefs) {
        const ExactCost& cost = shared_.plan.cost;
        const ExactOptions options{.memory_limit = static_cast<size_t>(cost.bytes) + 1,
                                   .work_limit = cost.seconds(),
                                   .gives_up_early = true,
                                   .seed = shared_.options.seed,
                                   .threads = clique_threads_,
                                   .progress = [&](const Progress&) { budget_.advance(); }};
        const Query query{.task = answers_.task, .variables = shared_.query.variables};
        try {
            const Answer answer = exact_answer(shared_.plan.model, cases_.evidence(row, shared_.evidence),
                                               beliefs != nullptr ? shared_.query : query, options);
            if (!answer.log_z && !answer.log_value) return false;
            answers_.set(row, answer);
            for (FactorId factor = 0; factor < answer.factor_beliefs.size(); ++factor)
                beliefs->add(factor, answer.factor_beliefs[factor], beliefs->weight_of(row));
            return true;
        } catch (const ImpossibleEvidence&) {
            answers_.set_impossible(row);
            return true;
        } catch (const LimitError&) {
            return false;
        }
    }

    const CasePlan& shared_;
    const Cases& cases_;
    CaseAnswers& answers_;
    std::atomic<size_t> rows_done_ = 0;
    ProgressCallback in_rows_;
    Budget budget_;
    size_t grain_, row_threads_, clique_threads_;
};

void check_row_weights(std::span<const double> weights, size_t rows) {
    if (!weights.empty() && weights.size() != rows)
        fail("{} cases need as many weights, but got {}", rows, weights.size());
    for (size_t row = 0; row < weights.size(); ++row) {
        if (!std::isfinite(weights[row]) || weights[row] < 0)
            fail("row {}: a weight must be finite and not negative, but is {}", row, weights[row]);
    }
    if (std::isinf(std::accumulate(weights.begin(), weights.end(), 0.0)))
        fail("the sum of the weights is too large for a float64");
}

/// ln Z with the shared evidence alone, which is the value of a row that observes nothing.
double log_z_of_blank_row(const CasePlan& shared, size_t threads, const ProgressCallback& progress) {
    if (shared.evidence.empty() && !why_not_bayesian(shared.plan.model)) return 0;
    const std::vector<int32_t> blank(shared.columns.size(), kUnobserved);
    const Cases cases{shared.columns, blank, 1};
    CaseAnswers answers(shared.plan.model, Task::log_z, {}, 1);
    CaseBatch(shared, cases, answers, threads, progress).answer();
    return answers.log_values[0];
}

}  // namespace

JunctionTree::JunctionTree(const FactorGraph& model, std::vector<VariableId> columns, const Query& query,
                           const Evidence& shared, const ExactOptions& options) {
    shared.check(model);
    query.check(model);
    Query for_each_row = query;
    for_each_row.factor_beliefs = false;  // They are only ever summed.
    for_each_row.check_for_cases(model, columns);
    Budget budget = Budget::all_or_nothing(options.progress);
    plan_ = std::make_shared<const CasePlan>(model, std::move(columns), query, shared, options, budget);
}

JunctionTree JunctionTree::with_values(const FactorGraph& model, const ProgressCallback& progress) const {
    const CasePlan& old = *plan_;
    graph::check_same_structure(old.plan.model, model);
    Budget budget = Budget::all_or_nothing(progress);
    return JunctionTree(std::make_shared<const CasePlan>(model, old.columns, old.query, old.evidence,
                                                         old.options, budget, &old.plan));
}

const ExactCost& JunctionTree::cost() const {
    return plan_->plan.cost;
}

std::vector<JunctionTree::Clique> JunctionTree::cliques() const {
    const ExactPlan& plan = plan_->plan;
    std::vector<VariableId> original(plan.reduced.cardinalities.size(), kNoVariable);
    for (VariableId variable = 0; variable < plan.model.variable_count(); ++variable) {
        if (const VariableId free = plan.reduced.free_variable(variable); free != kNoVariable)
            original[free] = variable;
    }
    std::vector<Clique> cliques(plan.tree->size());
    for (size_t i = 0; i < cliques.size(); ++i) {
        for (const VariableId free : plan.tree->variables[i]) {
            if (original[free] != kNoVariable) cliques[i].variables.push_back(original[free]);
        }
        std::ranges::sort(cliques[i].variables);
        if (const uint32_t parent = plan.tree->cliques[i].parent; parent != junction::CliqueTree::kRoot)
            cliques[i].parent = parent;
    }
    return cliques;
}

CaseAnswers JunctionTree::query_batch(std::span<const int32_t> states, size_t rows, size_t threads,
                                      const ProgressCallback& progress) const {
    const FactorGraph& model = plan_->plan.model;
    const Cases cases{plan_->columns, states, rows};
    cases.check(model);
    CaseAnswers answers(model, plan_->query.task, plan_->query.variables_or_all(model), rows);
    CaseBatch(*plan_, cases, answers, threads, progress).answer();
    return answers;
}

ExpectedCounts JunctionTree::expected_counts(std::span<const int32_t> states, size_t rows,
                                             std::span<const double> weights, size_t threads,
                                             const ProgressCallback& progress) const {
    if (!plan_->query.factor_beliefs)
        fail("expected counts need a junction tree that was compiled with factor_beliefs");
    const FactorGraph& model = plan_->plan.model;
    const Cases cases{plan_->columns, states, rows};
    cases.check(model);
    check_row_weights(weights, rows);

    ExpectedCounts result;
    result.log_z = plan_->log_z.get([&] { return log_z_of_blank_row(*plan_, threads, progress); });
    CaseAnswers answers(model, Task::log_z, {}, rows);
    result.counts = CaseBatch(*plan_, cases, answers, threads, progress).sum_beliefs(weights);
    for (size_t row = 0; row < rows; ++row) {
        if (!answers.possible(row)) continue;
        answers.log_values[row] -= result.log_z;
        result.total_weight += weights.empty() ? 1 : weights[row];
    }
    result.log_likelihoods = std::move(answers.log_values);
    return result;
}

}  // namespace cavity
