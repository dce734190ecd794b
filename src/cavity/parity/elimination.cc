#include "cavity/parity/elimination.h"

#include <algorithm>

namespace cavity::parity {

void Elimination::reset(std::span<const uint32_t> target) {
    for (Cluster& cluster : std::span(clusters_).first(clusters_used_)) {
        for (const uint32_t row : cluster.rows()) places_[row] = {};
        cluster.clear();
    }
    clusters_used_ = rank_ = 0;
    rows_met_ = unsolved_ = target.size();
    for (const uint32_t row : target) {
        places_[row] = {open_cluster(), 0};
        clusters_[cluster_of(row)].add_row(row, true);
    }
}

uint32_t Elimination::open_cluster() {
    if (clusters_used_ == clusters_.size()) clusters_.emplace_back();
    return clusters_used_++;
}

void Elimination::note_places(uint32_t cluster, size_t first_slot) {
    const std::span<const uint32_t> rows = clusters_[cluster].rows();
    for (uint32_t slot = first_slot; slot < rows.size(); ++slot) places_[rows[slot]] = {cluster, slot};
}

/// The largest cluster absorbs the others, so that a row moves at most log n times.
uint32_t Elimination::join_clusters(std::span<const uint32_t> rows) {
    uint32_t largest = cluster_of(rows[0]);
    if (largest != kNone &&
        std::ranges::all_of(rows, [&](uint32_t row) { return cluster_of(row) == largest; }))
        return largest;
    for (const uint32_t row : rows) {
        const uint32_t own = cluster_of(row);
        if (own != kNone && (largest == kNone || clusters_[own].size() > clusters_[largest].size()))
            largest = own;
    }
    if (largest == kNone) largest = open_cluster();
    Cluster& joined = clusters_[largest];
    for (const uint32_t row : rows) {
        const uint32_t own = cluster_of(row);
        if (own == largest) continue;
        const size_t first_slot = joined.size();
        if (own == kNone) {
            joined.add_row(row, false);
            ++rows_met_;
        } else {
            unsolved_ -= !joined.solved() && !clusters_[own].solved();
            joined.absorb(clusters_[own]);
        }
        note_places(largest, first_slot);
    }
    return largest;
}

bool Elimination::add_column(uint32_t column, std::span<const uint32_t> rows) {
    if (rows.empty()) return false;
    Cluster& cluster = clusters_[join_clusters(rows)];
    if (cluster.has_full_rank()) return false;
    find_image(rows, column_);
    if (cluster.spans(column_)) return false;
    const bool was_solved = cluster.solved();
    cluster.add_pivot(column, column_);
    ++rank_;
    unsolved_ -= !was_solved && cluster.solved();
    return true;
}

void Elimination::find_image(std::span<const uint32_t> rows, Image& image) const {
    const Cluster& cluster = clusters_[cluster_of(rows[0])];
    const std::span<const uint64_t> first = cluster.unit_image(places_[rows[0]].slot);
    image.assign(first.begin(), first.end());
    for (const uint32_t row : rows.subspan(1)) add_words(image.data(), cluster.unit_image(places_[row].slot));
}

void Elimination::find_solution(Support& columns) const {
    columns.clear();
    for (const Cluster& cluster : clusters()) cluster.add_columns_of(cluster.target_image(), columns);
}

}  // namespace cavity::parity
