#include "cavity/schedule/spectral_bounds.h"

#include <algorithm>
#include <cmath>

#include "cavity/base/buffer.h"

namespace cavity::schedule {

namespace {

/// The least entry of a vector whose largest is about 1. It keeps the parts of a reducible matrix that grow
/// slowest from vanishing.
constexpr double kLeastEntry = 1e-140;
/// Covers the terms of a ratio that underflowed, such as 1e-170 * kLeastEntry.
constexpr double kUnderflowSlack = 1e-155;

/// Power iteration on M + shift I, where the shift prevents periodic cycling, restricted to the entries that
/// are not zero. An entry whose row is zero there lies on no cycle, so it is dropped without changing the
/// radius.
struct PerronVector {
    Buffer<double> x, product;
    double least_ratio = 0, mean_ratio = 0, largest_ratio = 0;

    /// Returns false if the product is not finite.
    bool measure(NonNegativeOperator multiply) {
        product.resize(x.size());
        multiply(x, product);
        double least = std::numeric_limits<double>::infinity(), largest = 0, before = 0, after = 0;
        for (size_t i = 0; i < x.size(); ++i) {
            if (x[i] == 0 || product[i] == 0) continue;
            least = std::min(least, product[i] / x[i]);
            largest = std::max(largest, product[i] / x[i]);
            before += x[i];
            after += product[i];
        }
        bool has_empty_row = false;
        for (size_t i = 0; i < x.size(); ++i) has_empty_row |= x[i] > 0 && product[i] == 0;
        least_ratio = has_empty_row ? 0 : std::min(least, largest);
        largest_ratio = largest;
        mean_ratio = before > 0 ? after / before : 0;
        total_ = after + shift() * before;
        return std::isfinite(total_);
    }

    void advance() {
        const double own = shift();
        for (size_t i = 0; i < x.size(); ++i) {
            const bool stays = x[i] > 0 && product[i] > 0;
            x[i] = stays ? std::max((product[i] + own * x[i]) / total_, kLeastEntry) : 0;
        }
    }

  private:
    double shift() const { return mean_ratio / 3; }

    double total_ = 0;
};

class RadiusSearch {
  public:
    RadiusSearch(size_t size, NonNegativeOperator multiply, const SpectralSearch& search)
        : multiply_(multiply),
          search_(search),
          slack_(search.rounding.value_or(size * kEpsilon) + 4 * kEpsilon) {
        whole_.x.assign(size, 1.0);
        double largest = 0;
        for (const double entry : search.start) largest = std::max(largest, std::abs(entry));
        if (search.start.size() != size || largest == 0 || !std::isfinite(largest)) return;
        for (size_t i = 0; i < size; ++i)
            whole_.x[i] = std::max(kLeastEntry, std::abs(search.start[i]) / largest);
    }

    SpectralBounds run() {
        for (size_t step = 1, next_look = 8; !is_done() && measure(whole_); ++step) {
            bounds_.upper = std::min(bounds_.upper, whole_.largest_ratio * (1 + slack_) + kUnderflowSlack);
            if (whole_.largest_ratio == 0) break;
            const size_t left = search_.max_products - products_;
            if (step == next_look || left == search_.max_products / 8) {
                follow_fastest_part(std::min(step / 2, left));
                next_look = 2 * step;
            }
            whole_.advance();
        }
        return bounds_;
    }

  private:
    static constexpr double kEpsilon = std::numeric_limits<double>::epsilon();

    bool is_done() const {
        if (products_ >= search_.max_products) return true;
        if (!std::isfinite(bounds_.upper)) return false;
        const double width = bounds_.upper - bounds_.lower;
        if (width <= 4 * slack_ * bounds_.upper) return true;
        const bool straddles =
            search_.threshold && bounds_.lower < *search_.threshold && *search_.threshold <= bounds_.upper;
        return !straddles && width <= search_.tolerance * bounds_.upper;
    }

    bool measure(PerronVector& vector) {
        ++products_;
        if (!vector.measure(multiply_)) return false;
        bounds_.lower = std::max(bounds_.lower, vector.least_ratio * (1 - slack_) - kUnderflowSlack);
        return true;
    }

    /// The least ratio belongs to the part of M that grows slowest. A principal submatrix has no larger a
    /// radius than M, so the lower bound may leave such parts out.
    void follow_fastest_part(size_t steps) {
        const double spread = std::max(whole_.largest_ratio - whole_.mean_ratio, slack_ * whole_.mean_ratio);
        const double cut = std::max(whole_.mean_ratio - 2 * spread, (whole_.mean_ratio + bounds_.lower) / 2);
        part_.x = whole_.x;
        for (size_t i = 0; i < part_.x.size(); ++i) {
            if (whole_.product[i] < cut * whole_.x[i]) part_.x[i] = 0;
        }
        for (; steps > 0 && !is_done() && measure(part_) && part_.largest_ratio > bounds_.lower; --steps)
            part_.advance();
    }

    NonNegativeOperator multiply_;
    const SpectralSearch& search_;
    double slack_;
    PerronVector whole_, part_;
    SpectralBounds bounds_;
    size_t products_ = 0;
};

}  // namespace

SpectralBounds bound_spectral_radius(size_t size, NonNegativeOperator multiply,
                                     const SpectralSearch& search) {
    if (size == 0) return {0, 0};
    return RadiusSearch(size, multiply, search).run();
}

}  // namespace cavity::schedule
