#include "cavity/syndrome/learning/prior_fitter.h"

#include <algorithm>
#include <cmath>

namespace cavity::syndrome {

namespace {

/// The priors that a fit starts from count as this many errors, which keeps a mechanism that is never seen
/// possible.
constexpr double kWeightOfStart = 0.5;
/// Distant copies count for this share of what close ones do.
constexpr double kShareOfDistantCopies = 0.1;

struct ErrorTally {
    double errors = 0, shots = 0;

    /// The rate after adding shots of the rate `guess`, until its rarer outcome has come `weight` times.
    /// Their number is limited, so that a guess that is far too small can be left.
    double shrunk_to(double guess, double weight) const {
        const double added = weight * std::min(1 / std::min(guess, 1 - guess), 2 * shots);
        return (errors + added * guess) / (shots + added);
    }
};

}  // namespace

PriorFitter::PriorFitter(const ErrorModel& start, double pooling)
    : start_(start), pooling_(pooling), copies_(start.checks) {
    for (uint32_t j = 0; j < start.priors.size(); ++j) {
        if (start.priors[j] > 0 && start.priors[j] < 1 && !start.checks.column(j).empty()) free_.push_back(j);
    }
}

double PriorFitter::fit(const ExpectedErrors& expected, double share, std::vector<double>& priors) const {
    const auto shots = static_cast<double>(expected.shots);
    std::vector<ErrorTally> all(priors.size()), close(priors.size());
    for (const uint32_t j : free_) {
        for (ErrorTally* pool : {&all[copies_.all[j]], &close[copies_.close[j]]}) {
            pool->errors += expected.counts[j];
            pool->shots += shots;
        }
    }
    // Copies whose rates spread by a share s about their mean count for no more than 1 / s^2 errors.
    double excess = 0, scale = 0;
    for (const uint32_t j : free_) {
        const double members = close[copies_.close[j]].shots / shots,
                     mean = close[copies_.close[j]].errors / members;
        if (members == 1) continue;
        const double rarer = std::min(mean, shots - mean), deviation = expected.counts[j] - mean;
        excess += deviation * deviation * members / (members - 1) - rarer;
        scale += rarer * rarer;
    }
    const double pooling = excess * pooling_ > scale ? scale / excess : pooling_;

    double squares = 0;
    for (const uint32_t j : free_) {
        const ErrorTally own{expected.counts[j], shots};
        const ErrorTally &distant = all[copies_.all[j]], &near = close[copies_.close[j]];
        double rate = (pooling_ > 0 ? distant : own).shrunk_to(start_.priors[j], kWeightOfStart);
        if (pooling_ > 0 && near.shots < distant.shots)
            rate = near.shrunk_to(rate, kShareOfDistantCopies * pooling);
        if (pooling_ > 0 && own.shots < near.shots) rate = own.shrunk_to(rate, pooling);
        const double move = share * (rate - priors[j]);
        squares += move * move / ((rate * (1 - rate) + 1 / shots) / shots);
        priors[j] += move;
    }
    return std::sqrt(squares / std::max<double>(1, free_.size()));
}

}  // namespace cavity::syndrome
