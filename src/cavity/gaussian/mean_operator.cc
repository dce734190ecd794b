#include "cavity/gaussian/mean_operator.h"

#include <algorithm>
#include <cmath>

#include "cavity/gaussian/leaves.h"

namespace cavity::gaussian {

MeanOperator::MeanOperator(const SymmetricMatrix& a, const Precisions& precisions) : totals_(a.size()) {
    const PrunedLeaves leaves(a);
    Buffer<uint8_t> is_pruned(a.size(), 0);
    for (const uint32_t node : leaves.order) is_pruned[node] = 1;
    const Buffer<double> values = a.unit_values();
    a.for_each_edge([&](size_t e, uint32_t i, uint32_t j) {
        if (is_pruned[i] || is_pruned[j]) return;
        edges_.push_back({i, j, values[e], precisions.gains.to_row[e], precisions.gains.to_column[e]});
    });
}

bool MeanOperator::is_non_negative() const {
    return std::ranges::all_of(edges_, [](const Edge& edge) { return edge.value <= 0; });
}

void MeanOperator::multiply(double damping, std::span<const double> in, std::span<double> out) {
    std::ranges::fill(totals_, 0);
    for (size_t e = 0; e < edges_.size(); ++e) {
        totals_[edges_[e].row] += in[2 * e];
        totals_[edges_[e].column] += in[2 * e + 1];
    }
    for (size_t e = 0; e < edges_.size(); ++e) {
        const Edge& edge = edges_[e];
        const double to_row = in[2 * e], to_column = in[2 * e + 1];
        out[2 * e] = (1 - damping) * edge.to_row * (totals_[edge.column] - to_column) + damping * to_row;
        out[2 * e + 1] = (1 - damping) * edge.to_column * (totals_[edge.row] - to_row) + damping * to_column;
    }
}

void MeanOperator::multiply_absolute(std::span<const double> in, std::span<double> out) {
    // A cavity is what came along the earlier edges, plus what came along the later ones.
    const auto pass = [&](size_t e) {
        const Edge& edge = edges_[e];
        out[2 * e] += std::abs(edge.to_row) * totals_[edge.column];
        out[2 * e + 1] += std::abs(edge.to_column) * totals_[edge.row];
        totals_[edge.row] += in[2 * e];
        totals_[edge.column] += in[2 * e + 1];
    };
    std::ranges::fill(out, 0);
    std::ranges::fill(totals_, 0);
    for (size_t e = 0; e < edges_.size(); ++e) pass(e);
    std::ranges::fill(totals_, 0);
    for (size_t e = edges_.size(); e-- > 0;) pass(e);
}

Buffer<double> MeanOperator::messages_of(std::span<const double> means) const {
    Buffer<double> messages;
    messages.reserve(size());
    for (const Edge& edge : edges_) {
        const double row = means[edge.row], column = means[edge.column];
        messages.push_back(std::abs(edge.value) * (column - std::abs(edge.to_row) * row));
        messages.push_back(std::abs(edge.value) * (row - std::abs(edge.to_column) * column));
    }
    return messages;
}

}  // namespace cavity::gaussian
