#pragma once

// Whether Gaussian BP converges, known before it is run. A is scaled to a unit diagonal. Node i sends its
// neighbour j the precision w_ij = -A_ij^2 / Q_ij, where Q_ij = 1 + sum_{k != j} w_ki.
//
// A is walk-summable if |I - A| has a spectral radius below 1, and BP then converges under every schedule.
// Su and Wu's conditions are weaker, and necessary too. Synchronous BP converges if and only if
//
//   1. the precision messages, from zero, keep every Q_ij positive and so reach a fixed point;
//   2. the matrix G of the mean messages' iteration, G_{ij,ki} = -A_ij / Q_ij for k != j, has a radius
//      below 1;
//   3. no belief has a precision of zero.
//
// The damping d puts (1 - d) G + d I in the place of G. With |G| there, they suffice for any order of
// updates.

#include <string>

#include "cavity/gaussian/options.h"
#include "cavity/gaussian/symmetric_matrix.h"

namespace cavity::gaussian {

enum class Verdict { converges, diverges, undecided };
constexpr auto names_of(Verdict) {
    return std::array{"converges", "diverges", "undecided"};
}

struct Judgement {
    Verdict verdict = Verdict::undecided;
    std::string reason;
};

struct CertificateOptions {
    std::optional<double> damping;
    std::optional<ByteCount> memory_limit;
    uint64_t seed = 0;
    ProgressCallback progress;

    template <typename Visit>
    void describe(const Visit& visit) {
        visit("damping", damping, "Judge this damping (default: look for one that works)");
        visit("memory_limit", memory_limit, "Most memory for elimination, which tightens the bounds");
        visit("seed", seed, "Seed of the vector whose growth bounds the radius of a large G");
    }
    void check() const { check_sweep_settings(damping, {}, 0); }
};

/// The findings of `certify`. A field is empty if it is undecided, or undefined as the precisions diverge.
struct Certificate {
    size_t rows = 0, non_zeros = 0;
    bool forest = false;
    double dominance = 0;              ///< See `SymmetricMatrix::dominance`.
    bool diagonally_dominant = false;  ///< Strictly, in every row.
    SpectralBounds walk_radius;
    std::optional<bool> walk_summable, positive_definite, precisions_converge;
    std::optional<SpectralBounds> mean_radius;      ///< The spectral radius of G.
    std::optional<SpectralBounds> absolute_radius;  ///< The spectral radius of |G|.
    std::optional<double> damping;                  ///< The damping given, or else one that works.
    std::optional<SpectralBounds> damped_radius;
    Judgement synchronous, damped, asynchronous;
    /// What elimination, and so exact variances, would take.
    std::optional<size_t> factor_entries, factor_bytes;

    template <typename Visit>
    void describe(const Visit& visit) const {
        visit("rows", rows);
        visit("non_zeros", non_zeros);
        visit("forest", forest);
        visit("factor_entries", factor_entries);
        visit("factor_bytes", factor_bytes);
        visit("positive_definite", positive_definite);
        visit("dominance", dominance);
        visit("diagonally_dominant", diagonally_dominant);
        visit("walk_radius", walk_radius);
        visit("walk_summable", walk_summable);
        visit("precisions_converge", precisions_converge);
        visit("mean_radius", mean_radius);
        visit("verdict", synchronous.verdict);
        visit("reason", synchronous.reason);
        visit("damping", damping);
        visit("damped_radius", damped_radius);
        visit("damped_verdict", damped.verdict);
        visit("damped_reason", damped.reason);
        visit("absolute_radius", absolute_radius);
        visit("asynchronous_verdict", asynchronous.verdict);
        visit("asynchronous_reason", asynchronous.reason);
    }
};

/// Judges whether Gaussian BP converges on `a`, which may be indefinite. The work is limited to a few
/// seconds, or to that of a few solves if A is large.
Certificate certify(const SymmetricMatrix& a, const CertificateOptions& options = {});

}  // namespace cavity::gaussian
