#include "cavity/infer/candidates.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "cavity/base/options.h"
#include "cavity/graph/weighted_means.h"
#include "cavity/sampling/gibbs.h"

namespace cavity::inference {

namespace {

/// An exact answer would be about 0.8 standard errors from the samples, and one as wrong as they are 1.1.
/// Chains that disagree are biased as well as noisy, so against them it is enough to be as near as one chain
/// is.
constexpr double kExplainedByNoise = 1.2, kExplainedByDisagreement = 3;
/// Larger regions are nearly always better, so BP must be this much nearer to the samples than converged GBP
/// is.
constexpr double kHandicapOfBp = 1.25;
constexpr double kErrorsThatRefute = 4;
/// Importance samples worth this many are still better than chains that disagree.
constexpr double kSamplesToBeatStuckChains = 4;

/// The error of a rare state mostly allows for weight that was not met, which is no noise in its estimate.
double noise_of(const Answer& sampled) {
    return std::inner_product(sampled.standard_errors.values.begin(), sampled.standard_errors.values.end(),
                              sampled.marginals.values.begin(), 0.0, std::plus(), [](double error, double p) {
                                  return error < graph::kUnknownError ? std::min({error, p, 1 - p}) : error;
                              });
}

double distance_between(const Answer& a, const Answer& b) {
    return std::inner_product(a.marginals.values.begin(), a.marginals.values.end(),
                              b.marginals.values.begin(), 0.0, std::plus(),
                              [](double p, double q) { return std::abs(p - q); });
}

/// Compares two estimates by importance sampling. One that found clearly less weight has missed some.
bool is_sounder(const Answer& a, const Answer& b) {
    const double lead = *a.log_z - *b.log_z;
    const bool is_clear =
        std::abs(lead) > kErrorsThatRefute * std::hypot(*a.log_z_standard_error, *b.log_z_standard_error);
    return is_clear ? lead > 0 : *a.effective_samples > *b.effective_samples;
}

/// `is_plausible` says whether an answer has converged, to a log Z that the bounds and the samples allow.
template <typename Plausible>
Answer& best_marginals(Candidates& found, const Plausible& is_plausible) {
    Answer* judge = found.gibbs ? &*found.gibbs : nullptr;
    if (Answer* weighted = found.importance && found.importance->log_z ? &*found.importance : nullptr) {
        const bool beats_chains =
            judge != nullptr && noise_of(*weighted) < noise_of(*judge) &&
            (weighted->converged ||
             (!judge->converged && *weighted->effective_samples >= kSamplesToBeatStuckChains));
        if (beats_chains || (judge == nullptr && (weighted->converged || !is_plausible(found.bp))))
            judge = weighted;
    }
    const bool trusts_gbp = found.gbp && (found.gbp->converged || !found.bp.converged);
    if (judge == nullptr) return trusts_gbp ? *found.gbp : found.bp;

    Answer* passing = &found.bp;
    if (found.gbp && distance_between(*found.gbp, *judge) <=
                         (trusts_gbp ? kHandicapOfBp : 1) * distance_between(found.bp, *judge))
        passing = &*found.gbp;
    const bool outranks = !judge->converged && is_plausible(*passing);
    const double explained = (outranks ? kExplainedByDisagreement : kExplainedByNoise) * noise_of(*judge);
    const bool passing_wins =
        (passing->converged || !judge->converged) && distance_between(*passing, *judge) < explained;
    return passing_wins ? *passing : *judge;
}

template <typename Plausible>
Answer& best_log_z(Candidates& found, const Plausible& is_plausible) {
    Answer* sampled = found.importance && found.importance->log_z ? &*found.importance : nullptr;
    if (sampled != nullptr && sampled->converged) return *sampled;
    if (found.gbp && is_plausible(*found.gbp)) return *found.gbp;
    if (is_plausible(found.bp)) return found.bp;
    return sampled != nullptr ? *sampled : found.gbp ? *found.gbp : found.bp;
}

}  // namespace

Answer Candidates::choose() && {
    double lower = kLogZero, upper = HUGE_VAL;
    for (const auto* bounding : {&mean_field, &importance, &gibbs, &annealed}) {
        if (!*bounding) continue;
        lower = std::max(lower, (*bounding)->log_z_lower.value_or(kLogZero));
        upper = std::min(upper, (*bounding)->log_z_upper.value_or(HUGE_VAL));
    }
    if (annealed && annealed->log_z &&
        (!importance || !importance->log_z || is_sounder(*annealed, *importance)))
        importance = std::move(annealed);
    if (importance && importance->log_z &&
        *importance->log_z + kErrorsThatRefute * *importance->log_z_standard_error + 1e-6 < lower)
        importance.reset();  // It has certainly missed some of the weight.
    // An estimate from importance samples may be far too low, but is seldom much too high.
    const double least =
        importance && importance->log_z
            ? std::max(lower, *importance->log_z - kErrorsThatRefute * *importance->log_z_standard_error)
            : lower;
    const auto is_plausible = [&](const Answer& answer) {
        return answer.converged && *answer.log_z >= least && *answer.log_z <= upper;
    };
    Answer& for_log_z = best_log_z(*this, is_plausible);
    Answer& best = bp.marginals.size() > 0 ? best_marginals(*this, is_plausible) : for_log_z;
    const auto add_detail = [&](const std::string& detail) {
        best.details += (best.details.empty() ? "" : "; ") + detail;
    };
    if (best.method == Method::bp) add_detail("message passing");
    if (&for_log_z != &best) add_detail(fmt::format("log Z from {}", name_of(for_log_z.method)));
    if (gibbs && *gibbs->r_hat > sampling::kLargestAgreeingRHat && &best != &*gibbs) {
        add_detail(fmt::format("Gibbs chains disagreed (R-hat {:.3g})", *gibbs->r_hat));
        best.r_hat = gibbs->r_hat;
    }
    best.log_z = std::min(std::max(*for_log_z.log_z, lower), upper);
    best.log_z_standard_error = for_log_z.log_z_standard_error;
    if (lower > kLogZero) best.log_z_lower = lower;
    if (upper < HUGE_VAL) best.log_z_upper = upper;
    return std::move(best);
}

}  // namespace cavity::inference
