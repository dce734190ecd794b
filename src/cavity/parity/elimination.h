#pragma once

#include "cavity/parity/cluster.h"

namespace cavity::parity {

/// Solves H e = target over GF(2), taking a sparse matrix a column at a time.
///
/// The rows that the columns so far tie together form a `Cluster`, which is eliminated by itself. Time and
/// memory therefore follow the clusters' sizes, however many rows H has.
class Elimination {
  public:
    using Image = Cluster::Image;
    static constexpr uint32_t kNone = Cluster::kNone;

    explicit Elimination(size_t row_count) : places_(row_count) {}

    /// Forgets all columns. Each row of `target`, whose rows must be distinct, starts a cluster.
    void reset(std::span<const uint32_t> target = {});
    /// Joins the clusters of `rows`. Makes the column a pivot, and returns true, unless it is a sum of
    /// earlier ones.
    bool add_column(uint32_t column, std::span<const uint32_t> rows);

    size_t rank() const { return rank_; }
    /// How many rows are in clusters.
    size_t rows_met() const { return rows_met_; }
    /// Whether the target is a sum of the columns so far.
    bool solved() const { return unsolved_ == 0; }
    /// Replaces `columns` by the pivots whose sum is the target, once it is solved.
    void find_solution(Support& columns) const;

    /// Includes the empty clusters that others have absorbed.
    std::span<const Cluster> clusters() const { return std::span(clusters_).first(clusters_used_); }
    /// An index into `clusters()`, or `kNone` for a row that has not been met.
    uint32_t cluster_of(uint32_t row) const { return places_[row].cluster; }
    /// The column that is a row's pivot, or `kNone`.
    uint32_t pivot_of(uint32_t row) const {
        return cluster_of(row) == kNone ? kNone : clusters_[cluster_of(row)].pivot_of(places_[row].slot);
    }

    /// Finds the image of a vector whose rows, at least one, are all in one cluster.
    void find_image(std::span<const uint32_t> rows, Image& image) const;
    /// Visits the rows in which the image of `row`'s unit vector has ones.
    template <typename Visit>
    void for_each_in_image(uint32_t row, const Visit& visit) const {
        if (cluster_of(row) == kNone) return visit(row);
        const Cluster& cluster = clusters_[cluster_of(row)];
        for (size_t w = 0; const uint64_t word : cluster.unit_image(places_[row].slot)) {
            for_each_one(word, [&](uint32_t bit) { visit(cluster.rows()[64 * w + bit]); });
            ++w;
        }
    }

  private:
    struct Place {
        uint32_t cluster = kNone, slot = 0;
    };

    uint32_t open_cluster();
    uint32_t join_clusters(std::span<const uint32_t> rows);
    void note_places(uint32_t cluster, size_t first_slot);

    std::vector<Place> places_;
    std::vector<Cluster> clusters_;  ///< Those past `clusters_used_` are kept for their memory.
    size_t clusters_used_ = 0;
    size_t rank_ = 0, rows_met_ = 0, unsolved_ = 0;
    Image column_;
};

}  // namespace cavity::parity
