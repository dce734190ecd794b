#pragma once

// Self-normalised estimates from draws with weights w, and their errors by the delta method:
//
//     mean f = Σ w f / Σ w          variance = Σ w² (f - mean f)² / (Σ w)²

#include <span>
#include <vector>

#include "cavity/factors/potential.h"

namespace cavity::graph {

/// The largest possible standard error of a frequency, reported when nothing is known.
constexpr double kUnknownError = 0.5;

/// Turns the variances of frequencies into standard errors. A frequency p that is a sum of independent lumps
/// of size ℓ has the variance ℓ p (1 - p). A rare state may have met no lump yet, and then shows no variance
/// at all. So each error also allows for one more lump, of the largest size that any of the frequencies
/// shows. That size is kept between 1 / (`independent` `counted`) and 1 / `independent`, for so many
/// independent samples that each count so many things.
std::vector<double> errors_of_frequencies(std::span<const double> means, std::vector<double> variances,
                                          double independent, double counted);

class WeightedMeans {
  public:
    static constexpr size_t kBytesPerQuantity = 5 * sizeof(double);

    explicit WeightedMeans(size_t quantities) : sums_(quantities) {}

    /// Rescales the sums. Call it first, with a log weight at least as large as those of the draws to come.
    void make_room_for(double log_weight);
    /// Counts a draw, and returns the weight with which to `add` its quantities. Those not added are zero.
    double add_draw(double log_weight);
    void add(size_t quantity, double weight, double value) {
        Sums& sums = sums_[quantity];
        const double weighted = weight * value;
        sums.wf += weighted;
        sums.wwf += weight * weighted;
        sums.wwff += weighted * weighted;
    }

    size_t draws() const { return draws_; }
    /// ln Σ w.
    double log_total() const { return log_unit_ + std::log(w_); }
    /// (Σ w)² / Σ w².
    double effective_draws() const { return w_ > 0 ? w_ * w_ / ww_ : 0; }
    /// The standard error of `log_total`.
    double log_total_error() const;
    std::vector<double> means() const;
    /// For quantities that are frequencies among `counted` things in each draw.
    std::vector<double> standard_errors(double counted) const;

  private:
    struct Sums {
        double wf = 0, wwf = 0, wwff = 0;
    };

    std::vector<Sums> sums_;
    size_t draws_ = 0;
    double log_unit_ = kLogZero;  ///< ln of the unit in which the weights are summed.
    double w_ = 0, ww_ = 0;
};

}  // namespace cavity::graph
