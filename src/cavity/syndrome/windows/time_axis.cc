#include "cavity/syndrome/windows/time_axis.h"

#include <algorithm>

namespace cavity::syndrome {

namespace {

/// A coordinate is not time if a mechanism spans more of its values. It may just number the detectors.
constexpr uint32_t kLongestSpanOfTime = 4;

/// Replaces each value by the number of distinct values below it.
Support ranks_of(const std::vector<double>& values) {
    std::vector<double> distinct = values;
    std::ranges::sort(distinct);
    distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
    Support ranks;
    for (const double value : values)
        ranks.push_back(std::ranges::lower_bound(distinct, value) - distinct.begin());
    return ranks;
}

/// The steps that a stream could take with these rounds: their number, over the rounds that it must wait for
/// a mechanism to end and for a late detector to come. It is 0 if they cannot be time.
double merit_as_time(const BinaryMatrix& checks, const Support& rounds) {
    uint32_t latest = 0, lag = 0, span = 1;
    for (const uint32_t round : rounds) {
        latest = std::max(latest, round);
        lag = std::max(lag, latest - round);
    }
    for (size_t j = 0; j < checks.column_count() && span <= kLongestSpanOfTime; ++j) {
        if (checks.column(j).empty()) continue;
        const auto [first, last] =
            std::ranges::minmax(checks.column(j), {}, [&](uint32_t detector) { return rounds[detector]; });
        span = std::max(span, rounds[last] - rounds[first]);
    }
    // A coordinate that every mechanism may span whole, such as a basis or a colour, orders nothing.
    if (span > kLongestSpanOfTime || latest < 2 || (lag > 0 && latest <= 2 * span)) return 0;
    return 1.0 * latest / (span + lag);
}

}  // namespace

Support rounds_from_coordinates(const BinaryMatrix& checks, std::span<const std::vector<double>> axes) {
    Support best;
    double best_merit = 0;
    for (const std::vector<double>& axis : axes) {
        Support rounds = ranks_of(axis);
        if (const double merit = merit_as_time(checks, rounds); merit > best_merit) {
            best = std::move(rounds);
            best_merit = merit;
        }
    }
    return best;
}

}  // namespace cavity::syndrome
