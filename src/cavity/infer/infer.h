#pragma once

#include "cavity/graph/answer.h"
#include "cavity/graph/evidence.h"
#include "cavity/loopy/bp_options.h"

namespace cavity {

struct InferOptions : BpOptions {
    Task task = Task::marginals;
    Method method = Method::automatic;
    /// The variables whose marginals are wanted; all if empty.
    std::vector<VariableId> query;

    template <typename Visit>
    void describe(const Visit& visit) {
        visit("task", task, "What to compute");
        visit("method", method, "How to compute it");
        BpOptions::describe(visit);
    }
};

/// Answers one query. `Answer::exact` and `Answer::converged` say how far the result can be trusted.
Answer infer(const FactorGraph& model, const Evidence& evidence = {}, const InferOptions& options = {});

}  // namespace cavity
