// Power iteration would take millions of steps to tell a radius of 0.999999 from 1. Inverse iteration takes a
// few: for s above the radius, x = (s I - |R|)^-1 1 is positive and |R| x < s x. The bounds are measured on x
// itself, so they owe nothing to the accuracy of that solve.

#include "cavity/gaussian/walk_radius.h"

#include <algorithm>
#include <cmath>

#include "cavity/gaussian/solver.h"
#include "cavity/schedule/spectral_bounds.h"

namespace cavity::gaussian {

namespace {

class WalkSearch {
  public:
    WalkSearch(const SymmetricMatrix& a, const CertificateOptions& options, WalkRadius& out)
        : a_(a), options_(options), reporter_(options.progress), magnitudes_(a.unit_values()), out_(out) {
        for (double& value : magnitudes_) value = std::abs(value);
    }

    void run() {
        const double entries = a_.size() + a_.edge_count();
        // The vector sqrt(A_ii) gives the same bound as diagonal dominance.
        for (const double entry : a_.diagonal()) roots_.push_back(std::sqrt(entry));
        learn_from(roots_, 1);
        learn_from(Buffer<double>(a_.size(), 1.0), std::clamp(1e7 / entries, 10.0, 100.0));

        const SpectralBounds& bounds = out_.bounds;
        const int solves_once_decided = std::min(5e6 / entries, 25.0);
        double too_low = 0;
        bool aims_low = true;
        for (int solves = 0; solves < (straddles_one(bounds) ? 25 : solves_once_decided); ++solves) {
            const double low = std::max(too_low, bounds.lower), width = bounds.upper - bounds.lower;
            const double enough = std::min(1e-7 * bounds.upper, 1e-3 * std::abs(1 - bounds.upper));
            if (!(width > std::max(enough, 1e-14) && std::isfinite(width))) return;
            // The radius is usually nearer the lower bound, so try a shift just above that. After a failure,
            // use one above the upper bound, which is sure to exceed the radius.
            double shift = aims_low ? low + (bounds.upper - low) / 30 : bounds.upper + enough / 10;
            if (solves == 0 && straddles_one(bounds)) shift = 1;
            const bool is_above = try_shift(shift);
            if (!is_above && !aims_low) return;
            if (!is_above) too_low = shift;
            aims_low = is_above;
        }
    }

  private:
    void multiply(std::span<const double> x, std::span<double> product) {
        reporter_.report({"products", static_cast<double>(++products_), 0});
        std::ranges::fill(product, 0);
        a_.for_each_edge([&](size_t e, size_t i, size_t j) {
            product[i] += magnitudes_[e] * x[j];
            product[j] += magnitudes_[e] * x[i];
        });
    }

    void learn_from(const Buffer<double>& x, size_t products) {
        const double rounding = (a_.largest_degree() + 10) * 0x1p-53;
        const auto multiply_and_weigh = [&](std::span<const double> in, std::span<double> product) {
            multiply(in, product);
            // Since |R| is symmetric, a Rayleigh quotient bounds the radius from below.
            long double form = 0, square = 0;
            for (size_t i = 0; i < in.size(); ++i) {
                form += in[i] * product[i];
                square += in[i] * in[i];
            }
            const double slack = rounding + a_.size() * std::numeric_limits<long double>::epsilon();
            if (square > 1e-200)
                out_.bounds.lower = std::max<double>(out_.bounds.lower, form / square * (1 - slack));
        };
        const SpectralBounds found = schedule::bound_spectral_radius(
            a_.size(), multiply_and_weigh,
            {.tolerance = 1e-9, .threshold = 1, .max_products = products, .rounding = rounding, .start = x});
        out_.bounds.lower = std::max(out_.bounds.lower, found.lower);
        if (found.upper >= out_.bounds.upper) return;
        out_.bounds.upper = found.upper;
        out_.witness = x;
    }

    /// Returns whether `shift` proved to be above the radius.
    bool try_shift(double shift) {
        // Solved in A's own scale, where a dominant matrix stays dominant.
        Buffer<double> diagonal = a_.diagonal();
        LowerTriangle lower = a_.lower();
        for (double& entry : diagonal) entry *= shift;
        for (double& entry : lower.values) entry = -std::abs(entry);
        const SolveOptions options{.tol = 1e-3 / std::sqrt(a_.size()),
                                   .memory_limit = options_.memory_limit,
                                   .progress = options_.progress};
        try {
            Buffer<double> x = solve({std::move(diagonal), std::move(lower)}, roots_, options).x;
            for (size_t i = 0; i < x.size(); ++i) x[i] *= roots_[i];
            learn_from(x, 1);
        } catch (const InputError&) {
            return false;
        }
        return out_.bounds.upper < shift;
    }

    const SymmetricMatrix& a_;
    const CertificateOptions& options_;
    ProgressReporter reporter_;
    Buffer<double> magnitudes_, roots_;
    WalkRadius& out_;
    size_t products_ = 0;
};

}  // namespace

WalkRadius::WalkRadius(const SymmetricMatrix& a, const CertificateOptions& options) {
    if (a.edge_count() == 0) {
        bounds = {0, 0};
    } else {
        WalkSearch(a, options, *this).run();
    }
}

}  // namespace cavity::gaussian
