// The format of the UAI inference competitions: a header, the scopes, then a table for each scope.

#include <algorithm>
#include <utility>

#include "cavity/base/fail.h"
#include "cavity/base/limits.h"
#include "cavity/io/models/model_formats.h"
#include "cavity/io/models/uai_order.h"
#include "cavity/io/models/weights.h"

namespace cavity::io {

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

bool reverses_parents(ModelFormat dialect) {
    return dialect == ModelFormat::uai_pgmpy || dialect == ModelFormat::uai_pyagrum;
}

bool has_one_conditional_per_variable(const FactorGraph& model) {
    std::vector<bool> is_child(model.variable_count());
    for (FactorId factor = 0; factor < model.factor_count(); ++factor) {
        if (!model.is_conditional(factor) || is_child[model.scope(factor).back()]) return false;
        is_child[model.scope(factor).back()] = true;
    }
    return model.factor_count() == model.variable_count();
}

/// pyAgrum lists a Markov factor's variables in arbitrary order. The table's order, fastest variable first,
/// follows the number of entries, as in "24 # {2, 0, 1}".
void read_pyagrum_scope(Tokenizer& in, size_t position, std::span<VariableId> scope) {
    Tokenizer comment(in.rest_of_line(), "", {.separators = "#{},"});
    std::vector<VariableId> listed;
    for (std::optional<double> id; (id = comment.try_number()) && *id >= 0 && *id < kMaxVariables;)
        listed.push_back(static_cast<VariableId>(*id));
    if (listed.size() != scope.size() || !std::ranges::is_permutation(listed, scope))
        in.fail_at(position, "expected pyAgrum's comment with the order of the table's variables");
    std::ranges::reverse_copy(listed, scope.begin());
}

/// Here the dialect `uai` means the standard order; nothing is detected.
FactorGraph read_uai_as(ModelFormat dialect, std::string_view text, const std::string& name) {
    Tokenizer in(text, name, {.line_comment = "#"});
    const bool bayes = in.accept("BAYES");
    if (!bayes && !in.accept("MARKOV")) in.fail_expecting("'MARKOV' or 'BAYES'");
    FactorGraph model;
    read_uai_variables(in, model);
    UaiScopes scopes = read_uai_scopes(in, model);
    const double most_entries = static_cast<double>(in.remaining().size()) / 2;
    model.reserve(scopes.arities.size(), scopes.variables.size(), std::min(scopes.entries, most_entries));

    Weights weights;
    VariableId* next_scope = scopes.variables.data();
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
        if (dialect == ModelFormat::uai_pyagrum && !bayes) read_pyagrum_scope(in, position, scope);
        if (dialect == ModelFormat::lg) {
            weights.read_logarithms(in, count);
        } else {
            weights.clear();
            for (size_t i = 0; i < count; ++i) weights.read(in);
        }
        if (bayes && reverses_parents(dialect)) reverse_parents(scope);
        if (bayes && arity > 0 && dialect == ModelFormat::uai_pgmpy)
            weights.values = transposed_table(weights.values, model.cardinality(scope.back()));
        const FactorId factor = model.add_table(scope, weights.values, weights.scale);
        if (bayes && arity > 0) model.mark_conditional(factor);
    }
    in.expect_end();
    return model;
}

/// pgmpy writes a line for each table, one blank line above them all, and no line end after the last.
bool has_layout_of_pgmpy(std::string_view text, size_t factors) {
    return !text.ends_with('\n') && std::cmp_equal(std::ranges::count(text, '\n'), 4 + 3 * factors);
}

}  // namespace

FactorGraph read_uai(std::string_view text, const std::string& name, ModelFormat dialect) {
    if (dialect == ModelFormat::uai && text.substr(0, 64).find("# nbr Nodes") != std::string_view::npos)
        dialect = ModelFormat::uai_pyagrum;
    FactorGraph model = read_uai_as(dialect, text, name);
    if (dialect != ModelFormat::uai || !has_one_conditional_per_variable(model)) return model;
    const OrderBySums order = order_by_sums(model);
    if (order == OrderBySums::either && has_layout_of_pgmpy(text, model.factor_count())) {
        fail(
            "{}: the rows sum to 1 both in the standard order and in pgmpy's, which differ; say which with "
            "--model-format uai-standard or uai-pgmpy (format= in Python)",
            name);
    }
    // What cavity wrote is in the standard order, whatever its rows sum to.
    if (order != OrderBySums::pgmpy ||
        text == written_by([&](Output& out) { write_uai(model, out, dialect); }))
        return model;
    return read_uai_as(ModelFormat::uai_pgmpy, text, name);
}

void write_uai(const FactorGraph& model, Output& out, ModelFormat dialect) {
    const bool bayes = has_one_conditional_per_variable(model);
    if (!bayes && dialect == ModelFormat::uai_pyagrum)
        fail("the format uai-pyagrum holds only Bayesian networks; in Python, to_pyagrum takes any model");
    out << (bayes ? "BAYES\n" : "MARKOV\n") << model.variable_count() << '\n';
    for (VariableId variable = 0; variable < model.variable_count(); ++variable) {
        out << (variable == 0 ? "" : " ") << model.cardinality(variable);
    }
    out << '\n' << model.factor_count() << '\n';
    std::vector<VariableId> scope;
    for (FactorId factor = 0; factor < model.factor_count(); ++factor) {
        scope.assign(model.scope(factor).begin(), model.scope(factor).end());
        if (bayes && reverses_parents(dialect)) reverse_parents(scope);
        out << scope.size();
        for (const VariableId variable : scope) out << ' ' << variable;
        out << '\n';
    }
    for (FactorId factor = 0; factor < model.factor_count(); ++factor) {
        const PotentialView potential = model.potential(factor);
        Weights table = Weights::table_of(potential);
        const size_t row = potential.shape.empty() ? 1 : potential.shape.back();
        if (bayes && dialect == ModelFormat::uai_pgmpy)
            table.values = transposed_table(table.values, table.values.size() / row);
        out << '\n' << table.values.size() << '\n';
        for (size_t first = 0; first < table.values.size(); first += row) {
            table.write(out, first, row, " ");
            out << '\n';
        }
    }
}

}  // namespace cavity::io
