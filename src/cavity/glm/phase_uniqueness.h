#pragma once

// Whether the magnitudes leave room for an x that is far from a fit, and fits as well.

#include "cavity/glm/phase_search.h"

namespace cavity::glm {

class PhaseUniqueness {
  public:
    /// Takes three products with random vectors.
    explicit PhaseUniqueness(const PhaseMatrix& matrix);

    /// Whether there are too many distinct rows for wrong signs to leave so small a misfit. With 2N - 1 in
    /// general position, no two signals have the same magnitudes (Balan, Casazza and Edidin, 2006).
    bool has_enough_rows(double misfit) const;
    /// Whether a cheap test finds rows not in general position: parallel ones, or zeros in a sample.
    bool shows_structure() const;
    /// Whether some of the rows span a space that meets the others' in 0 alone, so that their signs can be
    /// flipped together. That is so if A A^+ is block diagonal. It takes a fit by least squares, or a few.
    bool has_free_signs() const;

  private:
    size_t distinct_rows(double resolution) const;
    double row_size(size_t row) const {
        return std::hypot(probes_[0][row], probes_[1][row], probes_[2][row]);
    }

    const PhaseMatrix& matrix_;
    std::array<std::vector<double>, 3> probes_;
};

/// A x for a random x in the columns' units, scaled to a mean square of 1.
std::vector<double> random_image(const PhaseMatrix& matrix, uint64_t stream);

}  // namespace cavity::glm
