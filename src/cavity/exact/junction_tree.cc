#include "cavity/exact/junction_tree.h"

#include "cavity/base/error.h"
#include "cavity/base/parallel.h"
#include "cavity/exact/case_lanes.h"
#include "cavity/exact/exact_answer.h"

namespace cavity {

namespace {

/// The operations that a thread takes on at once.
constexpr double kWorkPerTask = 1e8;

/// Returns false where the shared plan, which had a longer search, turns out to be the better one.
bool answer_on_own_plan(const CasePlan& shared, const Cases& cases, size_t row, size_t threads,
                        WorkMeter& meter, CaseAnswers& answers) {
    const ExactCost& cost = shared.plan.cost;
    const ExactOptions options{.memory_limit = static_cast<size_t>(cost.bytes) + 1,
                               .work_limit = cost.seconds(),
                               .gives_up_early = true,
                               .seed = shared.options.seed,
                               .threads = threads,
                               .progress = [&](const Progress&) { meter.add(0); }};
    try {
        const Answer answer =
            exact_answer(shared.plan.model, cases.evidence(row, shared.evidence), shared.query, options);
        if (!answer.log_z && !answer.log_value) return false;
        answers.set(row, answer);
        return true;
    } catch (const ImpossibleEvidence&) {
        answers.set_impossible(row);
        return true;
    } catch (const LimitError&) {
        return false;
    }
}

}  // namespace

JunctionTree::JunctionTree(const FactorGraph& model, std::vector<VariableId> columns, const Query& query,
                           const Evidence& shared, const ExactOptions& options) {
    shared.check(model);
    query.check_for_cases(model, columns);
    WorkMeter meter(options.progress);
    plan_ = std::make_shared<const CasePlan>(model, std::move(columns), query, shared, options, meter);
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
        if (const uint32_t parent = plan.tree->cliques[i].parent; parent != CliqueTree::kRoot)
            cliques[i].parent = parent;
    }
    return cliques;
}

CaseAnswers JunctionTree::query_batch(std::span<const int32_t> states, size_t rows, size_t threads,
                                      const ProgressCallback& progress) const {
    const CasePlan& shared = *plan_;
    const FactorGraph& model = shared.plan.model;
    const Cases cases{shared.columns, states, rows};
    cases.check(model);
    CaseAnswers answers(model, shared.query.task, shared.query.variables_or_all(model), rows);

    // Work of any size wakes the callback, which always speaks of rows.
    std::atomic<size_t> rows_done = 0;
    const ProgressCallback in_rows = [&](const Progress&) {
        if (progress) progress({"rows", static_cast<double>(rows_done), static_cast<double>(rows)});
    };
    WorkMeter meter(in_rows);

    // Threads take rows of their own where memory allows and rows are short, and otherwise share each clique.
    const double groups_per_task = kWorkPerTask / (cost().operations * shared.lanes + 1);
    const size_t grain = shared.lanes * static_cast<size_t>(std::clamp(groups_per_task, 1.0, 64.0));
    const bool share_rows = rows > grain && groups_per_task > 0.05 && shared.threads_that_fit() > 1;
    const size_t row_threads = share_rows ? std::min(shared.threads_that_fit(), thread_count(threads)) : 1;
    const size_t clique_threads = share_rows ? 1 : threads;

    parallel_for(row_threads, rows, grain, [&](size_t begin, size_t end) {
        std::optional<CaseLanes> lanes;
        std::vector<size_t> group;
        for (size_t row = begin; row < end; ++row) {
            if (shared.deserves_own_plan(cases.row(row)) &&
                answer_on_own_plan(shared, cases, row, clique_threads, meter, answers)) {
                ++rows_done;
                meter.add(0);
            } else {
                group.push_back(row);
            }
            if (group.empty() || (group.size() < shared.lanes && row + 1 < end)) continue;
            if (!lanes) lanes.emplace(shared, cases, answers, clique_threads, meter);
            lanes->answer(group);
            rows_done += group.size();
            meter.add(0);
            group.clear();
        }
    });
    return answers;
}

}  // namespace cavity
