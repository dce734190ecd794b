#include "cavity/infer/case_solver.h"

#include "cavity/base/fail.h"
#include "cavity/exact/exact_answer.h"
#include "cavity/graph/same_structure.h"
#include "cavity/infer/anytime.h"

namespace cavity {

using namespace inference;

CaseSolver::CaseSolver(const FactorGraph& model, std::vector<VariableId> columns, Evidence shared,
                       InferOptions options)
    : CaseSolver(model, std::move(columns), std::move(shared), std::move(options), nullptr) {}

CaseSolver CaseSolver::with_values(const FactorGraph& model) const {
    graph::check_same_structure(model_, model);
    return {model, columns_, shared_, options_, this};
}

CaseSolver::CaseSolver(const FactorGraph& model, std::vector<VariableId> columns, Evidence shared,
                       InferOptions options, const CaseSolver* earlier)
    : model_(model),
      columns_(std::move(columns)),
      shared_(std::move(shared)),
      options_(std::move(options)),
      is_forest_(earlier != nullptr && earlier->is_forest_) {
    options_.check();
    options_.as_query().check_for_cases(model, columns_);
    shared_.check(model);
    if (earlier != nullptr && earlier->bp_) bp_ = earlier->bp_->with_values(model);
    if (options_.method != Method::automatic && options_.method != Method::exact) return;
    try {
        tree_ = earlier != nullptr && earlier->tree_
                    ? earlier->tree_->with_values(model, options_.progress)
                    : JunctionTree(model, columns_, options_.as_query(), shared_, options_.exact_options());
    } catch (const LimitError&) {
        // A case's own evidence may yet bring it within the limits, and on a forest BP is exact anyway.
        if (bp_ || options_.task == Task::mmap) return;
        bp_ = BeliefPropagation::on_a_forest(model, options_.task, options_);
        is_forest_ = bp_.has_value();
    }
}

Answer CaseSolver::answer_one(const Evidence& evidence) const {
    // The default for the likeliest assignment, or on a large model, ends by itself. Samplers use all their
    // time.
    const bool may_sample = options_.task == Task::mmap ||
                            (options_.task != Task::map &&
                             affords_more_than_bp(model_, options_, InferOptions::kDefaultWorkSeconds));
    if (options_.has_limit() || options_.method != Method::automatic || !may_sample)
        return infer(model_, evidence, options_);
    try {
        return exact_answer(model_, evidence, options_.as_query(), options_.exact_options());
    } catch (const LimitError&) {
        InferOptions brief = options_;
        brief.work_limit = kDefaultWorkSecondsOfACase;
        return infer(model_, evidence, brief);
    }
}

void CaseSolver::answer_each(const Cases& cases, CaseAnswers& answers) {
    ProgressReporter progress(options_.progress);
    for (size_t row = 0; row < cases.rows; ++row) {
        try {
            const Answer answer = answer_one(cases.evidence(row, shared_));
            answers.set(row, answer);
            if (why_not_exact_.empty()) why_not_exact_ = answer.why_not_exact;
        } catch (const ImpossibleEvidence&) {
            answers.set_impossible(row);
        } catch (const LimitError& error) {
            fail<LimitError>("row {}: {}", rows_before_ + row + 1, error.what());
        }
        progress.report({"rows", row + 1.0, 1.0 * cases.rows});
    }
}

void CaseSolver::answer_by_bp(const Cases& cases, CaseAnswers& answers) {
    if (!bp_) bp_.emplace(model_, options_.task, options_);
    bp_->run_batch(
        cases.rows, [&](size_t row) { return cases.evidence(row, shared_); },
        [&](size_t row, const std::optional<Answer>& answer) {
            answer ? answers.set(row, *answer) : answers.set_impossible(row);
        });
}

CaseAnswers CaseSolver::answer(std::span<const int32_t> states, size_t rows) {
    if (tree_) return tree_->query_batch(states, rows, options_.threads, options_.progress);
    const Cases cases{columns_, states, rows};
    cases.check(model_);
    CaseAnswers answers(model_, options_.task, options_.as_query().variables_or_all(model_), rows);
    options_.method == Method::bp || is_forest_ ? answer_by_bp(cases, answers) : answer_each(cases, answers);
    rows_before_ += rows;
    return answers;
}

}  // namespace cavity
