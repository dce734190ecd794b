#pragma once

#include <optional>

#include "cavity/parity/binary_matrix.h"

namespace cavity::parity {

/// A check matrix laid out for sweeps. Rows are checks, columns are variables, and edges are numbered by
/// check.
///
/// Checks that share a variable have different *levels*, and a sweep updates the lower one first. Every order
/// that keeps to this gives the same result: a GPU takes a whole level at once, and a processor stays as near
/// to the matrix's own order as it can. It keeps the variables' numbers in *cells*, in the order in which a
/// sweep first needs them, so that it reads memory in sequence.
class TannerGraph {
  public:
    /// A sweep goes through the checks a strip at a time. It prepares each variable just before the first
    /// strip that uses it and decides it just after the last, so that a belief is fetched from memory only
    /// once. Each field is where the strip's share of a list ends.
    struct Strip {
        uint32_t checks_end;
        uint32_t opened_end;
        uint32_t closed_end;
    };

    explicit TannerGraph(BinaryMatrix checks);

    size_t check_count() const { return by_variable_.row_count(); }
    size_t variable_count() const { return by_variable_.column_count(); }
    size_t edge_count() const { return by_variable_.entry_count(); }
    size_t max_check_degree() const { return max_check_degree_; }
    size_t max_variable_degree() const { return max_variable_degree_; }

    std::span<const uint32_t> checks_of(size_t variable) const { return by_variable_.column(variable); }
    std::span<const uint32_t> variables_of(size_t check) const { return by_check_.column(check); }
    const BinaryMatrix& matrix() const { return by_variable_; }
    const BinaryMatrix& transpose() const { return by_check_; }

    std::span<const uint32_t> levels() const { return levels_; }
    std::span<const uint32_t> check_order() const { return check_order_; }
    /// Column t holds the cells of the t-th check in that order. A sweep keeps its messages so too.
    const BinaryMatrix& by_turn() const { return by_turn_; }
    uint32_t cell_of(size_t variable) const { return cells_[variable]; }
    uint32_t variable_in(size_t cell) const { return opened_[cell]; }
    std::span<const Strip> strips() const { return strips_; }
    /// The cells, in the order in which the strips decide them.
    std::span<const uint32_t> closing_order() const { return closed_; }

    /// If the graph has no cycle, a number of sweeps after which BP is exact on any schedule.
    std::optional<size_t> sweeps_to_exactness() const;

  private:
    void choose_levels();
    void order_checks();
    void cut_strips();
    void number_cells();

    BinaryMatrix by_variable_;
    BinaryMatrix by_check_;
    BinaryMatrix by_turn_;
    size_t max_check_degree_ = 0;
    size_t max_variable_degree_ = 0;
    std::vector<uint32_t> levels_;
    std::vector<uint32_t> check_order_;
    std::vector<Strip> strips_;
    std::vector<uint32_t> opened_;
    std::vector<uint32_t> cells_;
    std::vector<uint32_t> closed_;
};

}  // namespace cavity::parity
