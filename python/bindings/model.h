#pragma once

#include <memory>

#include "cavity/graph/evidence.h"
#include "common.h"

namespace cavity::python {

struct KeyedGraph : FactorGraph {
    /// Set if the variables' names are numbers other than their indices, so that a number is ambiguous.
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

/// Finds a variable by name or index, for calls from the package itself. A number is always an index.
VariableId known_variable(const FactorGraph& model, nb::handle key);
/// Finds a variable by a user's key. A number is refused if the model `refuses_numbers`.
VariableId to_variable(const KeyedGraph& model, nb::handle key);
/// Converts one key, or a sequence of keys, to variables.
std::vector<VariableId> to_scope(const KeyedGraph& model, nb::handle keys);
/// Like `to_scope`, except that a tuple which is a variable's name means that variable.
std::vector<VariableId> to_variables(const KeyedGraph& model, nb::handle keys);

/// A cell of a table of cases: a state as in evidence, or `kUnobserved` for a blank or a word such as "NA".
int32_t to_case_state(const FactorGraph& model, VariableId variable, nb::handle cell);

/// Converts None, or a mapping of variables to a state (its name or its index) or to a sequence of
/// likelihoods.
Evidence to_evidence(const KeyedGraph& model, nb::handle evidence);

}  // namespace cavity::python
