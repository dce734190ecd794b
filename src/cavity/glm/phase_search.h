#pragma once

#include "cavity/glm/sign_search.h"

namespace cavity::glm {

/// What the searches on one matrix share, whatever their magnitudes.
struct PhaseMatrix {
    /// Normalises the columns of `design`.
    PhaseMatrix(Design& design, const RunOptions& options, ProgressReporter& progress);

    Design& design;
    const RunOptions& options;
    ProgressReporter& progress;
    const std::span<const double> column_units;
    const size_t m;
    const size_t n;  ///< The number of columns that are not empty.
    NarrowSweeper* const sweeper;
    std::optional<SignSearch> sign_search;  ///< Made when it is first needed.
};

/// The stage of a search that found the right signs.
enum class Finder { none, messages, tabu_search };

/// Searches for an x with |A x| = y, each time from a new random start, and keeps the best fit. y has a mean
/// square of 1, and so have the entries of the signal in the columns' units. Results are for the matrix as it
/// was given.
class PhaseSearch {
  public:
    /// Judges an estimate of A x, of which only the signs count.
    using SignTest = FunctionRef<bool(std::span<const double>)>;

    PhaseSearch(PhaseMatrix& matrix, std::span<const double> y, uint64_t seed);

    void try_without_noise();
    /// Each `attempt` has its own first guess at the noise, and its own damping.
    void try_with_noise(size_t attempt);
    /// Runs the searches without and with noise once each, and stops as soon as the signs pass the test.
    Finder find_signs(SignTest are_right);

    /// Empty until some search has come to rest.
    const std::optional<Estimate>& best() const { return best_; }
    bool is_exact() const { return best_ && *best_->misfit <= exact_misfit(); }
    bool is_over() const { return is_exact() || monitor_.iterations() == options_.max_iter; }
    /// Returns the best fit, or else the iterate of least change, with the history of all searches.
    Estimate finish(Status status);

  private:
    double exact_misfit() const { return std::max(10 * options_.tol, 1e-12); }
    void restart(double v0);
    bool is_informative() const;
    bool search_without_noise(FunctionRef<bool()> may_stop);
    bool search_with_noise(double& noise, Damping damping, FunctionRef<bool()> may_stop);
    double misfit_of(std::span<const double> x) const;
    double noise_of(double misfit) const;
    Estimate measured(Estimate iterate, std::optional<double> learnt_noise) const;
    Estimate fitted(std::vector<double> x) const;
    bool descend(std::vector<double>& x) const;
    void consider(const Estimate& found, bool is_fixed_point);

    PhaseMatrix& matrix_;
    Design& design_;
    const RunOptions& options_;
    const size_t m_, n_;
    const uint64_t seed_;
    Nodes nodes_;
    const std::unique_ptr<Iteration> iteration_;
    Monitor monitor_;
    SignSearch::Best best_signs_;
    std::optional<Estimate> best_;
};

}  // namespace cavity::glm
