#pragma once

#include <memory>

#include "cavity/base/function_ref.h"
#include "cavity/graph/answer.h"
#include "cavity/graph/evidence.h"
#include "cavity/loopy/bp_options.h"

namespace cavity {

/// Belief propagation on one model, compiled once: two exact passes if it has no cycle, loopy sweeps
/// otherwise.
///
/// The model must outlive this object and stay unchanged. Any number of threads may call the const members at
/// once.
class BeliefPropagation {
  public:
    explicit BeliefPropagation(const FactorGraph& model, Task task = Task::marginals, BpOptions options = {});
    /// Nothing if the model has a cycle.
    static std::optional<BeliefPropagation> on_a_forest(const FactorGraph& model, Task task,
                                                        BpOptions options);
    BeliefPropagation(BeliefPropagation&&) noexcept;
    BeliefPropagation& operator=(BeliefPropagation&&) noexcept;
    ~BeliefPropagation();

    /// An engine with the same task and options for a model that differs in its potentials alone. It answers
    /// exactly as one compiled for that model would, and needs neither this engine nor the old model.
    ///
    /// The layout of the messages is shared, unless the new values change which factors are Potts, sparse or
    /// widely shared tables. The messages of `update` are not carried over. Throws `InputError`, naming the
    /// first difference, if the variables, their states, the names or the scopes differ.
    BeliefPropagation with_values(const FactorGraph& model) const;

    /// Starts from uniform messages. Throws `ImpossibleEvidence` where hard zeros show that it is.
    Answer run(const Evidence& evidence = {}) const;

    /// Starts from the messages of the last `update`, which takes fewer sweeps when the evidence has changed
    /// little. Threads take turns.
    Answer update(const Evidence& evidence = {});

    /// Calls `receive(row, answer)` once for each row, from any thread, with nothing for an impossible row.
    /// `states` holds a state, or `kUnobserved`, for each variable of each row. A row's answer is that of
    /// `run`.
    void run_batch(std::span<const int32_t> states, size_t rows,
                   FunctionRef<void(size_t, std::optional<Answer>&&)> receive,
                   std::optional<size_t> threads = {}) const;
    /// The same with any evidence, which `evidence_of(row)` gives on any thread.
    void run_batch(size_t rows, FunctionRef<Evidence(size_t)> evidence_of,
                   FunctionRef<void(size_t, std::optional<Answer>&&)> receive,
                   std::optional<size_t> threads = {}) const;

  private:
    struct Parts;
    explicit BeliefPropagation(std::unique_ptr<Parts> parts);

    std::unique_ptr<Parts> parts_;
};

}  // namespace cavity
