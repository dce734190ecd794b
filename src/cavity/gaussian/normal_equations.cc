#include "cavity/gaussian/normal_equations.h"

#include <algorithm>

#include "cavity/base/limits.h"
#include "cavity/gaussian/elimination/dense.h"

namespace cavity::gaussian {

BlockGraph graph_of_variables(const LinearModel& model) {
    double links = 0;
    for (size_t f = 0; f < model.factor_count(); ++f)
        links += model.scope(f).size() * (model.scope(f).size() - 1);
    require_edge_count(links / 2);
    BlockGraph graph{{model.offsets().begin(), model.offsets().end()}};
    auto& [starts, items] = graph.neighbours =
        Lists<uint32_t, uint32_t>::grouped(model.variable_count(), [&](const auto& add) {
            for (size_t f = 0; f < model.factor_count(); ++f) {
                for (const uint32_t one : model.scope(f)) {
                    for (const uint32_t other : model.scope(f)) {
                        if (one != other) add(one, other);
                    }
                }
            }
        });
    // Several factors may join the same two variables.
    Buffer<uint32_t> last_seen_by(graph.size(), graph.size());
    uint32_t kept = 0;
    for (uint32_t v = 0, k = 0; v < graph.size(); starts[++v] = kept) {
        for (; k < starts[v + 1]; ++k) {
            items[kept] = items[k];
            kept += std::exchange(last_seen_by[items[k]], v) != v;
        }
    }
    items.resize(kept);
    return graph;
}

Buffer<double> squared_column_norms(const LinearModel& model) {
    Buffer<double> squares(model.size(), 0.0);
    std::vector<double> own;
    const double* summed = nullptr;
    for (size_t f = 0; f < model.factor_count(); ++f) {
        const WhitenedFactor factor = model.factor(f);
        if (std::exchange(summed, factor.jacobian) != factor.jacobian) {
            own.assign(factor.columns, 0);
            for (const double* row = summed; row != summed + factor.rows * factor.columns;
                 row += factor.columns) {
                for (size_t j = 0; j < factor.columns; ++j) own[j] += row[j] * row[j];
            }
        }
        model.for_each_column(factor, [&](size_t j, size_t row) { squares[row] += own[j]; });
    }
    if (const auto zero = std::ranges::find(squares, 0.0); zero != squares.end())
        model.fail_as_undetermined(zero - squares.begin());
    return squares;
}

namespace {

/// The product of two of a factor's columns, or of one and its value.
double column_product(const WhitenedFactor& factor, size_t column, const double* other, size_t other_stride) {
    double sum = 0;
    for (size_t r = 0; r < factor.rows; ++r)
        sum += factor.jacobian[r * factor.columns + column] * other[r * other_stride];
    return sum;
}

/// Adds a factor's part of J^T J to the band of the variable `v`.
void add_to_band(const LinearModel& model, const WhitenedFactor& factor, uint32_t v,
                 std::span<const uint32_t> place_in_band, const Block& band) {
    size_t own = 0, first = 0;
    for (const uint32_t* u = factor.scope.data(); *u != v; ++u) own += model.dimension(*u);
    for (const uint32_t u : factor.scope) {
        const size_t width = model.dimension(u);
        for (size_t i = 0; u <= v && i < band.rows; ++i) {
            double* sums = band.row(i) + place_in_band[u];
            for (size_t j = 0; j < (u == v ? i + 1 : width); ++j)
                sums[j] += column_product(factor, own + i, factor.jacobian + first + j, factor.columns);
        }
        first += width;
    }
}

}  // namespace

SymmetricMatrix precision_matrix(const LinearModel& model) {
    const std::vector<uint32_t>& offsets = model.offsets();
    const BlockGraph graph = graph_of_variables(model);
    const FactorsOfVariables factors_of = model.factors_of_variables();
    size_t edges = 0;
    for (uint32_t v = 0; v < graph.size(); ++v) {
        edges += model.dimension(v) * (model.dimension(v) - 1) / 2;
        for (const uint32_t u : graph.neighbours[v])
            edges += u < v ? model.dimension(u) * model.dimension(v) : 0;
    }
    require_edge_count(edges);
    require_memory(12.0 * edges, "the sum of the factors");
    Buffer<double> diagonal(model.size());
    LowerTriangle lower{Buffer<uint32_t>(model.size() + 1), Buffer<uint32_t>(edges), Buffer<double>(edges)};
    lower.starts[0] = 0;
    // The rows of one variable are summed as a dense band, on the columns of its earlier neighbours and its
    // own.
    Buffer<uint32_t> place_in_band(graph.size());
    std::vector<uint32_t> earlier, columns;
    std::vector<double> band;
    for (uint32_t v = 0; v < graph.size(); ++v) {
        earlier.assign(1, v);
        std::ranges::copy_if(graph.neighbours[v], std::back_inserter(earlier),
                             [&](uint32_t u) { return u < v; });
        std::ranges::sort(earlier);
        columns.clear();
        for (const uint32_t u : earlier) {
            place_in_band[u] = columns.size();
            for (uint32_t j = offsets[u]; j < offsets[u + 1]; ++j) columns.push_back(j);
        }
        band.assign(model.dimension(v) * columns.size(), 0);
        const Block rows(band.data(), model.dimension(v), columns.size(), columns.size());
        for (const uint32_t f : factors_of[v]) add_to_band(model, model.factor(f), v, place_in_band, rows);
        for (uint32_t k = 0; k < rows.rows; ++k) {
            const uint32_t i = offsets[v] + k, start = lower.starts[i], count = place_in_band[v] + k;
            for (uint32_t j = 0; j < count; ++j)
                lower.columns[start + j] = columns[j], lower.values[start + j] = rows(k, j);
            lower.starts[i + 1] = start + count;
            diagonal[i] = rows(k, count);
            if (diagonal[i] == 0) model.fail_as_undetermined(i);
        }
    }
    return {std::move(diagonal), std::move(lower)};
}

Lists<double> information_of_factors(const LinearModel& model) {
    size_t total = 0;
    for (const WhitenedBatch& batch : model.batches())
        total += batch.count * batch.columns * (batch.columns + 1);
    require_memory(8.0 * total, "passing messages on these factors");
    Lists<double> information;
    information.items.resize(total);
    double* next = information.items.data();
    for (size_t f = 0; f < model.factor_count(); ++f) {
        const WhitenedFactor factor = model.factor(f);
        for (size_t i = 0; i < factor.columns; ++i, next += factor.columns + 1) {
            for (size_t j = 0; j < factor.columns; ++j)
                next[j] = column_product(factor, i, factor.jacobian + j, factor.columns);
            next[factor.columns] = column_product(factor, i, factor.value, 1);
        }
        information.starts.push_back(next - information.items.data());
    }
    return information;
}

}  // namespace cavity::gaussian
