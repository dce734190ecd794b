#include "cavity/infer/candidates.h"

#include <fmt/core.h>

#include <algorithm>

#include "cavity/base/options.h"

namespace cavity {

namespace {

/// An exact answer would be about 0.8 standard errors from the samples, and one as wrong as they are 1.1.
/// Chains that disagree are biased as well as noisy, so they must be further off to win.
constexpr double kExplainedByNoise = 1.2, kExplainedByDisagreement = 1.6;
/// Larger regions are nearly always better, so BP must be this much nearer to the samples than converged GBP
/// is.
constexpr double kHandicapOfBp = 1.25;

/// The largest of `size_at(i)` over each variable's states, summed over the variables.
template <typename Size>
double sum_of_largest(const RaggedArray& rows, const Size& size_at) {
    double sum = 0;
    for (size_t row = 0; row < rows.size(); ++row) {
        double largest = 0;
        for (size_t i = rows.starts[row]; i < rows.starts[row + 1]; ++i)
            largest = std::max(largest, size_at(i));
        sum += largest;
    }
    return sum;
}

double noise_of(const Answer& sampled) {
    return sum_of_largest(sampled.standard_errors,
                          [&](size_t i) { return sampled.standard_errors.values[i]; });
}

double distance_between(const Answer& a, const Answer& b) {
    return sum_of_largest(a.marginals,
                          [&](size_t i) { return std::abs(a.marginals.values[i] - b.marginals.values[i]); });
}

Answer& best_marginals(Candidates& found) {
    Answer* judge = found.gibbs ? &*found.gibbs : nullptr;
    if (found.importance && found.importance->log_z &&
        (judge == nullptr || (found.importance->converged && noise_of(*found.importance) < noise_of(*judge))))
        judge = &*found.importance;
    const bool trusts_gbp = found.gbp && (found.gbp->converged || !found.bp.converged);
    if (judge == nullptr || (judge->method == Method::importance && !judge->converged))
        return trusts_gbp ? *found.gbp : found.bp;

    Answer* passing = &found.bp;
    if (found.gbp && distance_between(*found.gbp, *judge) <=
                         (trusts_gbp ? kHandicapOfBp : 1) * distance_between(found.bp, *judge))
        passing = &*found.gbp;
    const double explained =
        (judge->converged ? kExplainedByNoise : kExplainedByDisagreement) * noise_of(*judge);
    const bool passing_wins =
        (passing->converged || !judge->converged) && distance_between(*passing, *judge) < explained;
    return passing_wins ? *passing : *judge;
}

/// An estimate from importance samples that cannot be trusted is seldom much too high, but often far too low.
Answer& best_log_z(Candidates& found, double lower, double upper) {
    Answer* sampled = found.importance && found.importance->log_z ? &*found.importance : nullptr;
    if (sampled != nullptr && sampled->converged) return *sampled;
    if (sampled != nullptr) lower = std::max(lower, *sampled->log_z - 3 * *sampled->log_z_standard_error);
    const auto is_plausible = [&](const Answer& answer) {
        return answer.converged && *answer.log_z >= lower && *answer.log_z <= upper;
    };
    if (found.gbp && is_plausible(*found.gbp)) return *found.gbp;
    if (is_plausible(found.bp)) return found.bp;
    return sampled != nullptr ? *sampled : found.gbp ? *found.gbp : found.bp;
}

}  // namespace

Answer Candidates::choose() && {
    double lower = kLogZero, upper = HUGE_VAL;
    for (const auto* bounding : {&mean_field, &importance}) {
        if (!*bounding) continue;
        lower = std::max(lower, (*bounding)->log_z_lower.value_or(kLogZero));
        upper = std::min(upper, (*bounding)->log_z_upper.value_or(HUGE_VAL));
    }
    Answer& for_log_z = best_log_z(*this, lower, upper);
    Answer& best = bp.marginals.size() > 0 ? best_marginals(*this) : for_log_z;
    const auto add_detail = [&](const std::string& detail) {
        best.details += (best.details.empty() ? "" : "; ") + detail;
    };
    if (best.method == Method::bp) add_detail("message passing");
    if (&for_log_z != &best) add_detail(fmt::format("log Z from {}", name_of(for_log_z.method)));
    if (gibbs && !gibbs->converged && &best != &*gibbs) {
        add_detail(
            fmt::format("Gibbs chains disagreed (R-hat {:.3g}), so they could not check it", *gibbs->r_hat));
        best.r_hat = gibbs->r_hat;
    }
    best.log_z = std::min(std::max(*for_log_z.log_z, lower), upper);
    best.log_z_standard_error = for_log_z.log_z_standard_error;
    if (lower > kLogZero) best.log_z_lower = lower;
    if (upper < HUGE_VAL) best.log_z_upper = upper;
    return std::move(best);
}

}  // namespace cavity
