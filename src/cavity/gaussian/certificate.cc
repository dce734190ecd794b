#include "cavity/gaussian/certificate.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "cavity/gaussian/elimination/analysis.h"
#include "cavity/gaussian/elimination/forecast.h"
#include "cavity/gaussian/growth_rate.h"
#include "cavity/gaussian/leaves.h"
#include "cavity/gaussian/mean_operator.h"
#include "cavity/gaussian/walk_radius.h"
#include "cavity/schedule/spectral_bounds.h"

namespace cavity::gaussian {

namespace {

/// The relative error allowed for in the gains, which come from a fixed point found in floating point.
constexpr double kGainError = 1e-11;
constexpr std::array kDampings = {0.1, 0.2, 0.35, 0.5, 0.7, 0.85, 0.95, 0.99, 0.998, 0.9999};

Judgement judge_radius(const SpectralBounds& radius, std::string_view iteration) {
    const auto reason = [&](const char* side) {
        return fmt::format("the precisions converge, and the spectral radius of {} is {}", iteration, side);
    };
    if (radius.upper < 1) return {Verdict::converges, reason("below 1")};
    if (radius.lower > 1) return {Verdict::diverges, reason("above 1")};
    return {Verdict::undecided, reason("too near 1 to tell")};
}

class Certifier {
  public:
    Certifier(const SymmetricMatrix& a, const CertificateOptions& options)
        : a_(a), options_(options), reporter_(options.progress), walk_(a, options) {}

    Certificate run() {
        out_.rows = a_.size();
        out_.non_zeros = a_.size() + 2 * a_.edge_count();
        out_.dominance = a_.dominance();
        out_.diagonally_dominant = a_.dominance() * (1 + (a_.largest_degree() + 2) * 0x1p-53) < 1;
        out_.walk_radius = walk_.bounds;
        if (!straddles_one(walk_.bounds)) out_.walk_summable = walk_.bounds.upper < 1;
        examine_factor();
        examine_messages();
        if (out_.walk_summable == true) {
            out_.precisions_converge = true;
            out_.damping = options_.damping.value_or(0);
            judge_all(Verdict::converges, out_.forest                ? "the graph has no cycle"
                                          : out_.diagonally_dominant ? "the matrix is diagonally dominant"
                                                                     : "the matrix is walk-summable");
        }
        return out_;
    }

  private:
    void judge_all(Verdict verdict, const char* reason) {
        out_.synchronous = out_.damped = out_.asynchronous = {verdict, reason};
    }

    void examine_factor() {
        constexpr double kMostNanoseconds = 2e9;
        out_.forest = prune_forest(a_).has_value();
        if (out_.walk_summable == true) out_.positive_definite = true;
        const Analysis analysis;
        if (!analysis.takes_under(kMostNanoseconds, a_)) return;
        const std::shared_ptr<const FrontTree> tree = analysis.tree(a_, reporter_);
        out_.factor_entries = tree->entries;
        out_.factor_bytes = MemoryForecast(*tree, Decomposition::cholesky, a_.edge_count(), true).bytes();
        if (!out_.positive_definite && tree->factoring_cost < kMostNanoseconds &&
            out_.factor_bytes <= automatic_memory(options_.memory_limit)) {
            try {
                const FrontFactor factor(tree, a_, 1, reporter_);
                out_.positive_definite = true;
            } catch (const NotPositiveDefinite&) {
                out_.positive_definite = false;
            }
        }
    }

    void examine_messages() {
        const double sweeps =
            std::clamp(2e8 / (out_.non_zeros + 1), 100.0, 1.0 * SolveOptions::kDefaultMaxIter);
        const Precisions precisions(a_, sweeps, reporter_);
        if (precisions.status != Status::unfinished)
            out_.precisions_converge = precisions.status == Status::converged;
        if (out_.positive_definite == false || precisions.is_indefinite()) {
            out_.positive_definite = false;
            return judge_all(Verdict::diverges, "the matrix is not positive definite");
        }
        if (precisions.status == Status::diverged)
            return judge_all(Verdict::diverges,
                             "the precision messages have no fixed point, which no damping repairs");
        if (precisions.status == Status::unfinished)
            return judge_all(Verdict::undecided,
                             "the precision messages neither settle nor fail in the time allowed");
        MeanOperator g(a_, precisions);
        judge_asynchronous(g);
        out_.mean_radius = bound_damped(g, 0, 0);
        out_.synchronous = judge_radius(*out_.mean_radius, "the means' iteration");
        if (options_.damping) return judge_damping(g, *options_.damping);
        if (out_.synchronous.verdict == Verdict::converges || out_.walk_summable == true)
            return judge_damping(g, 0);
        search_damping(g);
    }

    void judge_asynchronous(MeanOperator& g) {
        const Buffer<double> start =
            out_.walk_summable == true ? g.messages_of(walk_.witness) : Buffer<double>();
        const auto multiply = [&](std::span<const double> in, std::span<double> out) {
            reporter_.report({"products", static_cast<double>(++products_), 0});
            g.multiply_absolute(in, out);
        };
        const size_t products = std::clamp(2e7 / (g.size() + 1), 16.0, 2000.0);
        out_.absolute_radius = schedule::bound_spectral_radius(g.size(), multiply,
                                                               {.tolerance = 1e-7,
                                                                .threshold = 1,
                                                                .max_products = products,
                                                                .rounding = kGainError,
                                                                .start = start});
        out_.asynchronous = judge_radius(*out_.absolute_radius, "the means' iteration without its signs");
        if (out_.asynchronous.verdict != Verdict::diverges) return;
        out_.asynchronous.verdict = Verdict::undecided;
        out_.asynchronous.reason += ", so it depends on the order of the updates";
    }

    SpectralBounds bound_damped(MeanOperator& g, double damping, double tolerance) {
        if (g.size() == 0) return {damping, damping};
        const auto mix = [=](double radius) { return (1 - damping) * radius + damping; };
        const SpectralBounds known{g.is_non_negative() ? mix(out_.absolute_radius->lower) : 0,
                                   mix(out_.absolute_radius->upper)};
        const auto multiply = [&](std::span<const double> in, std::span<double> out) {
            g.multiply(damping, in, out);
        };
        return bound_growth_rate(g.size(), multiply, {tolerance, known, options_.seed}, reporter_);
    }

    void judge_damping(MeanOperator& g, double damping) {
        out_.damping = damping;
        out_.damped_radius = damping == 0 ? *out_.mean_radius : bound_damped(g, damping, 0);
        out_.damped = judge_radius(*out_.damped_radius,
                                   fmt::format("the means' iteration with the damping {}", damping));
    }

    /// Stops at the first rise, since the radius is convex in the damping (and 1 at a damping of 1).
    void search_damping(MeanOperator& g) {
        std::optional<double> best;
        double least = 1;
        for (const double damping : kDampings) {
            const SpectralBounds radius = bound_damped(g, damping, 1e-2 * (1 - damping));
            if (radius.upper < least) {
                least = radius.upper;
                best = damping;
            } else if (best) {
                break;
            }
            // With s = 1 - d, an eigenvalue z of G gives
            // |1 + s (z - 1)|^2 = 1 + 2 s Re(z - 1) + s^2 |z - 1|^2.
            if (radius.lower > std::hypot(1, (1 - damping) * (out_.mean_radius->upper + 1))) {
                out_.damped = {Verdict::diverges,
                               "the means' iteration has an eigenvalue whose real part is above 1, which no "
                               "damping repairs"};
                return;
            }
        }
        if (best) return judge_damping(g, *best);
        out_.damped = {Verdict::undecided,
                       fmt::format("no damping up to {} was shown to work", kDampings.back())};
    }

    const SymmetricMatrix& a_;
    const CertificateOptions& options_;
    ProgressReporter reporter_;
    WalkRadius walk_;
    Certificate out_;
    size_t products_ = 0;
};

}  // namespace

Certificate certify(const SymmetricMatrix& a, const CertificateOptions& options) {
    options.check();
    return Certifier(a, options).run();
}

}  // namespace cavity::gaussian
