#pragma once

#include <memory>

#include "cavity/graph/evidence.h"
#include "common.h"

namespace cavity::python {

struct KeyedGraph : FactorGraph {
    /// The user knows the variables by numbers that are not their indices, so a number could mean either.
    bool refuses_numbers = false;
};

/// A model as Python holds it. A plan keeps a snapshot, so later changes, from any thread, do not reach it.
class Model {
  public:
    explicit Model(FactorGraph graph = {})
        : graph_(std::make_shared<KeyedGraph>(KeyedGraph{std::move(graph)})) {}

    const KeyedGraph& read() const { return *graph_; }
    std::shared_ptr<const KeyedGraph> snapshot() const { return graph_; }
    KeyedGraph& edit() {
        if (graph_.use_count() > 1) graph_ = std::make_shared<KeyedGraph>(*graph_);
        return *graph_;
    }

  private:
    std::shared_ptr<KeyedGraph> graph_;
};

/// A variable from its name or its index, as the package gives them.
VariableId known_variable(const FactorGraph& model, nb::handle key);
/// The same as a user gives them.
VariableId to_variable(const KeyedGraph& model, nb::handle key);
/// From one variable, or from several.
std::vector<VariableId> to_scope(const KeyedGraph& model, nb::handle keys);
/// The same, except that a tuple which names a variable is that one.
std::vector<VariableId> to_variables(const KeyedGraph& model, nb::handle keys);

/// A cell of a table of cases: a state as in evidence, or `kUnobserved` for a blank or a word such as "NA".
int32_t to_case_state(const FactorGraph& model, VariableId variable, nb::handle cell);

/// From None, or a mapping of variables to a state (its name or its index) or to a sequence of likelihoods.
Evidence to_evidence(const KeyedGraph& model, nb::handle evidence);

}  // namespace cavity::python
