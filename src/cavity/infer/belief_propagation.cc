#include "cavity/infer/belief_propagation.h"

#include <atomic>

#include "cavity/base/fail.h"
#include "cavity/base/mutex.h"
#include "cavity/base/parallel.h"
#include "cavity/exact/forest.h"
#include "cavity/graph/same_structure.h"
#include "cavity/loopy/loopy_run.h"

namespace cavity {

struct BeliefPropagation::Parts {
    const FactorGraph& model;
    Task task;
    BpOptions options;
    std::optional<exact::Forest> forest;
    std::unique_ptr<loopy::LoopyPlan> plan;
    Guarded<std::unique_ptr<loopy::LoopyRun>> warm;

    Answer run(const Evidence& evidence, const BpOptions& chosen) const {
        if (forest) return forest->answer(evidence, task, chosen.factor_beliefs, chosen.progress);
        return loopy::LoopyRun(*plan, task, chosen).answer(evidence);
    }
};

BeliefPropagation::BeliefPropagation(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {
    parts_->options.check();
    if (parts_->task == Task::mmap)
        fail("belief propagation does not answer the task 'mmap'; use infer or a junction tree");
}

std::optional<BeliefPropagation> BeliefPropagation::on_a_forest(const FactorGraph& model, Task task,
                                                                BpOptions options) {
    BeliefPropagation engine(std::make_unique<Parts>(Parts{model, task, std::move(options)}));
    engine.parts_->forest = exact::Forest::compile(model);
    return engine.parts_->forest ? std::optional(std::move(engine)) : std::nullopt;
}

BeliefPropagation::BeliefPropagation(const FactorGraph& model, Task task, BpOptions options)
    : BeliefPropagation(std::make_unique<Parts>(Parts{model, task, std::move(options)})) {
    parts_->forest = exact::Forest::compile(model);
    if (parts_->forest) return;
    parts_->plan =
        std::make_unique<loopy::LoopyPlan>(model, parts_->options.threads, parts_->options.schedule);
}

BeliefPropagation::BeliefPropagation(BeliefPropagation&&) noexcept = default;
BeliefPropagation& BeliefPropagation::operator=(BeliefPropagation&&) noexcept = default;
BeliefPropagation::~BeliefPropagation() = default;

BeliefPropagation BeliefPropagation::with_values(const FactorGraph& model) const {
    const BpOptions& options = parts_->options;
    auto parts = std::make_unique<Parts>(Parts{model, parts_->task, options});
    if (parts_->forest) {
        parts->forest = parts_->forest->with_values(model);
    } else {
        graph::check_same_structure(parts_->model, model);
        parts->plan =
            std::make_unique<loopy::LoopyPlan>(model, options.threads, options.schedule, parts_->plan.get());
    }
    return BeliefPropagation(std::move(parts));
}

Answer BeliefPropagation::run(const Evidence& evidence) const {
    return parts_->run(evidence, parts_->options);
}

Answer BeliefPropagation::update(const Evidence& evidence) {
    if (parts_->forest) return run(evidence);
    return parts_->warm.with([&](std::unique_ptr<loopy::LoopyRun>& run) {
        if (!run) run = std::make_unique<loopy::LoopyRun>(*parts_->plan, parts_->task, parts_->options);
        return run->answer(evidence);
    });
}

void BeliefPropagation::run_batch(std::span<const int32_t> states, size_t rows,
                                  FunctionRef<void(size_t, std::optional<Answer>&&)> receive,
                                  std::optional<size_t> threads) const {
    const size_t variables = parts_->model.variable_count();
    if (states.size() != rows * variables) {
        fail("{} rows of {} variables need {} states, but got {}", rows, variables, rows * variables,
             states.size());
    }
    run_batch(
        rows,
        [&](size_t row) {
            return Evidence::from_row(parts_->model, states.subspan(row * variables, variables));
        },
        receive, threads);
}

void BeliefPropagation::run_batch(size_t rows, FunctionRef<Evidence(size_t)> evidence_of,
                                  FunctionRef<void(size_t, std::optional<Answer>&&)> receive,
                                  std::optional<size_t> threads) const {
    ProgressReporter progress(parts_->options.progress);
    std::atomic<size_t> done = 0;
    const auto report = [&] { progress.report({"rows", 1.0 * done, 1.0 * rows}); };
    BpOptions options = parts_->options;
    const size_t workers = thread_count(threads.value_or(options.threads));
    options.threads = rows >= workers ? 1 : workers;
    options.progress = [&](const Progress&) { report(); };
    // The rows of a piece share the memory of one run. Its size changes no answer.
    constexpr size_t kPiecesPerWorker = 64;
    parallel_for(workers, rows, 1 + rows / (kPiecesPerWorker * workers), [&](size_t begin, size_t end) {
        std::optional<loopy::LoopyRun> run;
        if (parts_->plan) run.emplace(*parts_->plan, parts_->task, options);
        for (size_t row = begin; row < end; ++row) {
            std::optional<Answer> answer;
            try {
                if (run) run->forget();
                answer = run ? run->answer(evidence_of(row)) : parts_->run(evidence_of(row), options);
            } catch (const ImpossibleEvidence&) {
                answer = std::nullopt;
            } catch (const InputError& error) {
                fail("row {}: {}", row, error.what());
            }
            receive(row, std::move(answer));
            ++done;
            report();
        }
    });
}

}  // namespace cavity
