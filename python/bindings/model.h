#pragma once

#include <memory>

#include "cavity/graph/evidence.h"
#include "common.h"

namespace cavity::python {

/// A model as Python holds it. A plan keeps a snapshot, so later changes, from any thread, do not reach it.
class Model {
  public:
    explicit Model(FactorGraph graph = {}) : graph_(std::make_shared<FactorGraph>(std::move(graph))) {}

    const FactorGraph& read() const { return *graph_; }
    std::shared_ptr<const FactorGraph> snapshot() const { return graph_; }
    FactorGraph& edit() {
        if (graph_.use_count() > 1) graph_ = std::make_shared<FactorGraph>(*graph_);
        return *graph_;
    }

  private:
    std::shared_ptr<FactorGraph> graph_;
};

/// A variable from its name or its index.
VariableId to_variable(const FactorGraph& model, nb::handle key);
/// From one variable, or from several.
std::vector<VariableId> to_scope(const FactorGraph& model, nb::handle keys);
/// The same, except that a tuple which names a variable is that one.
std::vector<VariableId> to_variables(const FactorGraph& model, nb::handle keys);

/// A cell of a table of cases: a state as in evidence, or `kUnobserved` for a blank or a word such as "NA".
int32_t to_case_state(const FactorGraph& model, VariableId variable, nb::handle cell);

/// From None, or a mapping of variables to a state (its name or its index) or to a sequence of likelihoods.
Evidence to_evidence(const FactorGraph& model, nb::handle evidence);

}  // namespace cavity::python
