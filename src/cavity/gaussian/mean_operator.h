#pragma once

#include <vector>

#include "cavity/gaussian/gabp.h"

namespace cavity::gaussian {

/// G, the matrix of one flooding sweep of the mean messages, on the edges that remain when leaves are pruned
/// again and again. The other edges add only eigenvalues of zero. A vector has two entries for each edge.
class MeanOperator {
  public:
    MeanOperator(const SymmetricMatrix& a, const Precisions& precisions);

    size_t size() const { return 2 * edges_.size(); }
    bool is_non_negative() const;

    /// `out` = ((1 - damping) G + damping I) `in`.
    void multiply(double damping, std::span<const double> in, std::span<double> out);
    /// `out` = |G| `in`, with no subtraction, so that even its least entries are accurate.
    void multiply_absolute(std::span<const double> in, std::span<double> out);

    /// Returns the messages whose beliefs have these means. If |R| (see walk_radius.h) shrinks `means`, then
    /// |G| shrinks the result.
    Buffer<double> messages_of(std::span<const double> means) const;

  private:
    struct Edge {
        uint32_t row, column;
        double value, to_row, to_column;
    };
    std::vector<Edge> edges_;
    Buffer<double> totals_;
};

}  // namespace cavity::gaussian
