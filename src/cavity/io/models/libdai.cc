// libDAI's .fg: each factor lists its variables' labels, their sizes, and its nonzero entries by index.
// The first variable runs fastest there and the last here, so a scope is reversed in both directions.

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "cavity/base/limits.h"
#include "cavity/io/models/model_formats.h"
#include "cavity/io/models/weights.h"

namespace cavity::io {

namespace {

struct DaiFactor {
    size_t position = 0;
    std::vector<int64_t> labels;
    std::vector<State> shape;
    uint64_t table_size = 0;
    std::vector<uint64_t> indices;
    Weights weights;
};

struct DaiVariable {
    State states;
    VariableId id;
};

void read_dai_factor(Tokenizer& in, DaiFactor& factor) {
    factor.position = in.position();
    const size_t arity = in.integer("a factor's number of variables", kMaxTableArity);
    factor.labels.resize(arity);
    factor.shape.resize(arity);
    for (size_t i = arity; i-- > 0;) factor.labels[i] = in.signed_integer("a variable's label");
    factor.table_size = 1;
    for (size_t i = arity; i-- > 0;) {
        const size_t position = in.position();
        factor.shape[i] = in.integer("a variable's number of states", kMaxStates);
        if (factor.shape[i] == 0) in.fail_at(position, "a variable needs at least one state");
        if (__builtin_mul_overflow(factor.table_size, factor.shape[i], &factor.table_size)) {
            in.fail_at(position, "this factor's entries cannot be numbered in 64 bits");
        }
    }
    factor.indices.clear();
    factor.weights.clear();
    for (uint64_t left = in.integer("the number of listed entries", factor.table_size); left > 0; --left) {
        factor.indices.push_back(in.integer("an entry's index", factor.table_size - 1));
        factor.weights.read(in);
    }
}

/// A dense table is made only where its size is in proportion to the entries listed.
void add_dai_factor(FactorGraph& model, std::span<const VariableId> scope, const DaiFactor& factor) {
    std::vector<uint64_t> sorted = factor.indices;
    std::ranges::sort(sorted);
    if (const auto twice = std::ranges::adjacent_find(sorted); twice != sorted.end()) {
        throw InputError(fmt::format("this factor lists entry {} twice", *twice));
    }
    const Weights& weights = factor.weights;
    if (factor.table_size <= 16 * (factor.indices.size() + 4)) {
        std::vector<double> table(factor.table_size, weights.zero());
        for (size_t i = 0; i < factor.indices.size(); ++i) table[factor.indices[i]] = weights.values[i];
        model.add_table(scope, table, weights.scale);
        return;
    }
    std::vector<State> states(factor.indices.size() * scope.size());
    for (size_t i = 0; i < factor.indices.size(); ++i) {
        uint64_t index = factor.indices[i];
        for (size_t axis = scope.size(); axis-- > 0; index /= factor.shape[axis]) {
            states[i * scope.size() + axis] = index % factor.shape[axis];
        }
    }
    model.add_factor(scope, Potential::sparse(factor.shape, states, weights.values, weights.scale));
}

void write_dai_factor(Output& out, std::span<const VariableId> scope, const PotentialView& potential) {
    const size_t arity = scope.size();
    out << '\n' << arity << '\n';
    for (size_t i = arity; i-- > 0;) out << scope[i] << (i == 0 ? "" : " ");
    out << '\n';
    for (size_t i = arity; i-- > 0;) out << potential.shape[i] << (i == 0 ? "" : " ");
    const bool sparse = potential.kind == PotentialKind::sparse;
    const Weights weights = sparse
                                ? Weights{{potential.values.begin(), potential.values.end()}, potential.scale}
                                : Weights::table_of(potential);
    out << '\n' << weights.values.size() - std::ranges::count(weights.values, weights.zero()) << '\n';
    for (size_t i = 0; i < weights.values.size(); ++i) {
        if (weights.values[i] == weights.zero()) continue;
        out << (sparse ? table_index(potential.states.subspan(i * arity, arity), potential.shape) : i) << ' ';
        weights.write(out, i, 1, "");
        out << '\n';
    }
}

}  // namespace

FactorGraph read_libdai(std::string_view text, const std::string& name) {
    Tokenizer in(text, name, {.line_comment = "#"});
    const uint64_t factor_count = in.integer("the number of factors", kMaxEdges);
    const size_t first_factor = in.position();

    // Variables are numbered in the order of their labels, which takes a first pass over the file.
    std::unordered_map<int64_t, DaiVariable> variables;
    DaiFactor factor;
    for (uint64_t left = factor_count; left > 0; --left) {
        read_dai_factor(in, factor);
        for (size_t i = 0; i < factor.labels.size(); ++i) {
            const State states =
                variables.try_emplace(factor.labels[i], DaiVariable{factor.shape[i]}).first->second.states;
            if (states == factor.shape[i]) continue;
            in.fail_at(factor.position,
                       fmt::format("variable {} has {} states in this factor, but {} in an earlier one",
                                   factor.labels[i], factor.shape[i], states));
        }
    }
    in.expect_end();

    FactorGraph model;
    std::vector<int64_t> labels;
    labels.reserve(variables.size());
    for (const auto& labelled : variables) labels.push_back(labelled.first);
    std::ranges::sort(labels);
    for (const int64_t label : labels) {
        DaiVariable& variable = variables.at(label);
        const bool is_index = std::cmp_equal(label, model.variable_count());
        variable.id = model.add_variable(variable.states, is_index ? "" : std::to_string(label));
    }
    in.seek(first_factor);
    std::vector<VariableId> scope;
    for (uint64_t left = factor_count; left > 0; --left) {
        read_dai_factor(in, factor);
        scope.clear();
        for (const int64_t label : factor.labels) scope.push_back(variables.at(label).id);
        in.blame(factor.position, [&] { add_dai_factor(model, scope, factor); });
    }
    return model;
}

void write_libdai(const FactorGraph& model, Output& out) {
    // The format knows a variable only through a factor, so one in no factor gets a table of ones.
    std::vector<bool> isolated(model.variable_count(), true);
    for (FactorId factor = 0; factor < model.factor_count(); ++factor) {
        for (const VariableId variable : model.scope(factor)) isolated[variable] = false;
    }
    out << model.factor_count() + std::count(isolated.begin(), isolated.end(), true) << '\n';
    for (FactorId factor = 0; factor < model.factor_count(); ++factor) {
        write_dai_factor(out, model.scope(factor), model.potential(factor));
    }
    for (VariableId variable = 0; variable < model.variable_count(); ++variable) {
        if (!isolated[variable]) continue;
        const State states = model.cardinality(variable);
        write_dai_factor(out, {&variable, 1}, Potential::table({states}, std::vector<double>(states, 1)));
    }
}

}  // namespace cavity::io
