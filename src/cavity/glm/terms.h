#pragma once

#include "cavity/glm/iteration.h"
#include "cavity/glm/penalty.h"

namespace cavity::glm {

/// The energy as one sum, H(x) = sum_k f_k([K x]_k), where K is A with the identity below it. The first M
/// terms are the losses, and the other N the regularisers.
class Terms {
  public:
    /// The terms of one kind.
    struct Part {
        const Penalty& penalty;
        size_t begin, end;
    };

    /// Copies the entries of a small operator, so that it can be factorised.
    explicit Terms(const Nodes& nodes);

    const Nodes& nodes() const { return nodes_; }
    const Matrix& matrix() const { return copy_ ? *copy_ : nodes_.design.matrix(); }
    size_t size() const { return m + n; }
    std::array<Part, 2> parts() const {
        return {{{nodes_.loss.penalty(), 0, m}, {nodes_.regularizer.penalty(), m, m + n}}};
    }
    /// y, and then zeros.
    std::span<const double> targets() const { return targets_; }
    /// The size of each term's argument under an x that gives each column an equal share of a unit A x.
    std::span<const double> units() const { return units_; }
    /// The length of x, with each entry times its column's norm.
    double length(const double* x) const;

    /// Sets `image` to K x. The rounding of each entry is about `kEpsilon` times its magnitude.
    void multiply(const double* x, Buffer<double>& image, Buffer<double>& magnitudes) const;
    /// K^T `values`.
    Buffer<double> multiply_transposed(std::span<const double> values) const;
    /// Evaluates the proximal map of every term. `length` is a typical `length(x)`.
    void evaluate(Temperature temperature, std::span<const double> centres, std::span<const double> variances,
                  double length, std::span<Proximal> out) const;

    const size_t m, n;

  private:
    const Nodes& nodes_;
    Buffer<double> entries_;
    std::optional<DenseMatrix> copy_;
    Buffer<double> targets_, units_;
};

}  // namespace cavity::glm
