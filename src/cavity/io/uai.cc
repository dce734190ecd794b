// The format of the UAI inference competitions: a header, the scopes, then a table for each scope.

#include <fmt/format.h>

#include <algorithm>

#include "cavity/base/limits.h"
#include "cavity/io/model_formats.h"
#include "cavity/io/weights.h"

namespace cavity {

namespace {

struct UaiScopes {
    Buffer<unsigned char> arities;
    Buffer<VariableId> variables;
    double entries = 0;  ///< In all their tables.
};

void read_uai_variables(Tokenizer& in, FactorGraph& model) {
    for (uint64_t left = in.integer("the number of variables", kMaxVariables); left > 0; --left) {
        const size_t position = in.position();
        const State states = in.integer("a variable's number of states", kMaxStates);
        in.blame(position, [&] { model.add_variables(1, states); });
    }
}

UaiScopes read_uai_scopes(Tokenizer& in, const FactorGraph& model) {
    UaiScopes scopes;
    for (uint64_t left = in.integer("the number of factors", kMaxEdges); left > 0; --left) {
        const size_t arity = in.integer("a factor's number of variables", kMaxTableArity);
        double entries = 1;
        for (size_t i = 0; i < arity; ++i) {
            const size_t position = in.position();
            const uint64_t variable = in.integer("a variable's index");
            if (variable >= model.variable_count())
                in.blame(position, [&] { model.check_variable(variable); });
            for (size_t back = 1; back <= i; ++back) {
                if (scopes.variables.end()[-back] != variable) continue;
                in.fail_at(position, fmt::format("variable {} appears twice in one factor", variable));
            }
            scopes.variables.push_back(variable);
            entries *= model.cardinality(variable);
        }
        scopes.arities.push_back(arity);
        scopes.entries += entries;
    }
    return scopes;
}

bool has_one_conditional_per_variable(const FactorGraph& model) {
    std::vector<bool> is_child(model.variable_count());
    for (FactorId factor = 0; factor < model.factor_count(); ++factor) {
        if (!model.is_conditional(factor) || is_child[model.scope(factor).back()]) return false;
        is_child[model.scope(factor).back()] = true;
    }
    return model.factor_count() == model.variable_count();
}

}  // namespace

FactorGraph read_uai(std::string_view text, const std::string& name) {
    Tokenizer in(text, name, {.line_comment = "#"});
    const bool bayes = in.accept("BAYES");
    if (!bayes && !in.accept("MARKOV")) in.fail_expecting("'MARKOV' or 'BAYES'");
    FactorGraph model;
    read_uai_variables(in, model);
    const UaiScopes scopes = read_uai_scopes(in, model);
    const double most_entries = static_cast<double>(in.remaining().size()) / 2;
    model.reserve(scopes.arities.size(), scopes.variables.size(), std::min(scopes.entries, most_entries));

    Weights weights;
    const VariableId* next_scope = scopes.variables.data();
    for (const size_t arity : scopes.arities) {
        const std::span scope(next_scope, arity);
        next_scope += arity;
        double entries = 1;
        for (const VariableId variable : scope) entries *= model.cardinality(variable);
        const size_t position = in.position();
        const uint64_t count = in.integer("a table's number of entries", kMaxTableEntries);
        if (count != entries) {
            in.fail_at(position,
                       fmt::format("the scope of factor {} needs {} entries, but its table claims {}",
                                   model.factor_count(), entries, count));
        }
        weights.clear();
        for (size_t i = 0; i < count; ++i) weights.read(in);
        const FactorId factor = model.add_table(scope, weights.values, weights.scale);
        if (bayes && arity > 0) model.mark_conditional(factor);
    }
    in.expect_end();
    return model;
}

void write_uai(const FactorGraph& model, Output& out) {
    out << (has_one_conditional_per_variable(model) ? "BAYES\n" : "MARKOV\n") << model.variable_count()
        << '\n';
    for (VariableId variable = 0; variable < model.variable_count(); ++variable) {
        out << (variable == 0 ? "" : " ") << model.cardinality(variable);
    }
    out << '\n' << model.factor_count() << '\n';
    for (FactorId factor = 0; factor < model.factor_count(); ++factor) {
        out << model.scope(factor).size();
        for (const VariableId variable : model.scope(factor)) out << ' ' << variable;
        out << '\n';
    }
    for (FactorId factor = 0; factor < model.factor_count(); ++factor) {
        const PotentialView potential = model.potential(factor);
        const Weights table = Weights::table_of(potential);
        const size_t row = potential.shape.empty() ? 1 : potential.shape.back();
        out << '\n' << table.values.size() << '\n';
        for (size_t first = 0; first < table.values.size(); first += row) {
            table.write(out, first, row, " ");
            out << '\n';
        }
    }
}

}  // namespace cavity
