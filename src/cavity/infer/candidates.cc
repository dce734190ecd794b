#include "cavity/infer/candidates.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "cavity/base/options.h"
#include "cavity/graph/weighted_means.h"
#include "cavity/sampling/gibbs.h"
#include "cavity/sampling/populations.h"

namespace cavity::inference {

namespace {

using sampling::kErrorsThatRefute;

/// An exact answer would be about 0.8 standard errors from the samples, and one as wrong as they are 1.1.
/// Chains that disagree are biased as well as noisy, so against them it is enough to be as near as one chain
/// is.
constexpr double kExplainedByNoise = 1.2, kExplainedByDisagreement = 3;
/// Larger regions are nearly always better, so BP must be this much nearer to the samples than converged GBP
/// is.
constexpr double kHandicapOfBp = 1.25;
/// Importance samples worth this many are still better than chains that disagree.
constexpr double kSamplesToBeatStuckChains = 4;
/// Chains whose marginals are this uncertain on average are stuck in modes, and say nothing of their weights.
constexpr double kNoiseOfStuckChains = 0.02;
constexpr double kLargestSettledResidual = 1e-3;
/// Under hard zeros, samples support an estimate of ln Z if its standard error is at most this. It is about 1
/// where one population has nearly all the weight.
constexpr double kLargestSupportingError = 0.5;
/// Under hard zeros, message passing can converge to a log Z that is off by a third. Samples or bounds
/// confirm it if they are within so many nats, and this share of the width of the bounds.
constexpr double kConfirmingNats = 3, kConfirmingShare = 0.02;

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

    const bool is_stuck =
        !judge->converged &&
        (judge->method == Method::gibbs || *judge->effective_samples < kSamplesToBeatStuckChains) &&
        noise_of(*judge) > 2 * kNoiseOfStuckChains * judge->marginals.size();
    if (is_stuck && found.has_modes && !found.may_be_frustrated && found.bp.converged) return found.bp;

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

/// Nothing if no estimate has support.
template <typename Plausible>
Answer* best_log_z(Candidates& found, const Plausible& is_plausible, double lower, double upper) {
    Answer* sampled = found.importance && found.importance->log_z ? &*found.importance : nullptr;
    Answer* gbp = found.gbp ? &*found.gbp : nullptr;
    if (sampled != nullptr && sampled->converged) return sampled;
    const double width = upper - lower,
                 near = kConfirmingNats + (width < HUGE_VAL ? kConfirmingShare * width : 0);
    const bool needs_support = found.has_zeros && width > near;
    const auto has_support = [&](const Answer* passing) {
        return passing != nullptr && *passing->log_z >= lower && *passing->log_z <= upper &&
               (!needs_support ||
                (sampled != nullptr && std::abs(*passing->log_z - *sampled->log_z) <= near));
    };
    for (Answer* passing : {gbp, &found.bp}) {
        if (has_support(passing) && is_plausible(*passing)) return passing;
    }
    if (sampled != nullptr && (!needs_support || *sampled->log_z_standard_error <= kLargestSupportingError))
        return sampled;
    for (Answer* passing : {gbp, &found.bp}) {
        if (has_support(passing)) return passing;
    }
    return nullptr;
}

}  // namespace

bool is_settled(const Answer& answer) {
    return answer.converged ||
           (!answer.residuals.empty() && answer.residuals.back() <= kLargestSettledResidual);
}

double mean_variation(const Answer& a, const Answer& b) {
    return distance_between(a, b) / (2 * a.marginals.size());
}

Answer Candidates::choose() && {
    double lower = kLogZero, upper = HUGE_VAL;
    for (const auto* bounding : {&mean_field, &importance, &gibbs, &annealed, &constrained}) {
        if (!*bounding) continue;
        lower = std::max(lower, (*bounding)->log_z_lower.value_or(kLogZero));
        upper = std::min(upper, (*bounding)->log_z_upper.value_or(HUGE_VAL));
    }
    const auto takes_over = [&](std::optional<Answer>& sampled) {
        const bool is_best =
            sampled && sampled->log_z &&
            (!importance || !importance->log_z || sampling::is_sounder(*sampled, *importance));
        if (is_best) importance = std::move(sampled);
        return is_best;
    };
    takes_over(annealed);
    const bool is_constrained = takes_over(constrained);
    if (importance && importance->log_z &&
        *importance->log_z + kErrorsThatRefute * *importance->log_z_standard_error + 1e-6 < lower)
        importance.reset();  // It has certainly missed some of the weight.

    // An estimate from importance samples may be far too low, but is seldom much too high. Where the zeros
    // defeat mini-buckets, message passing is the more likely to be far off.
    double least = lower, most = upper;
    if (importance && importance->log_z) {
        const double error = *importance->log_z_standard_error;
        least = std::max(lower, *importance->log_z - kErrorsThatRefute * error);
        if (is_constrained && error <= kLargestSupportingError)
            most = std::min(upper, *importance->log_z + kErrorsThatRefute * error);
    }
    const auto is_plausible = [&](const Answer& answer) {
        return answer.converged && *answer.log_z >= least && *answer.log_z <= most;
    };
    // Generalised BP starts from uniform messages too, and describes one mode.
    const bool is_judged = (importance && importance->converged) || (gibbs && gibbs->converged);
    if (has_modes && bp.converged && !is_judged) gbp.reset();

    Answer* for_log_z = best_log_z(*this, is_plausible, lower, upper);
    Answer& best = bp.marginals.size() > 0 ? best_marginals(*this, is_plausible)
                   : for_log_z != nullptr  ? *for_log_z
                                           : bp;
    const auto add_detail = [&](const std::string& detail) {
        best.details += (best.details.empty() ? "" : "; ") + detail;
    };
    if (best.method == Method::bp && best.details.empty()) add_detail("message passing");
    if (for_log_z != nullptr && for_log_z != &best)
        add_detail(fmt::format("log Z from {}", name_of(for_log_z->method)));
    if (gibbs && *gibbs->r_hat > sampling::kLargestAgreeingRHat && &best != &*gibbs) {
        add_detail(fmt::format("Gibbs chains disagreed (R-hat {:.3g})", *gibbs->r_hat));
        best.r_hat = gibbs->r_hat;
    }
    if (for_log_z != nullptr) {
        best.log_z = std::clamp(*for_log_z->log_z, std::min(lower, upper), upper);
        best.log_z_standard_error = for_log_z->log_z_standard_error;
    } else {
        best.log_z = NAN;
        best.log_z_standard_error.reset();
        best.converged = best.converged && best.marginals.size() > 0;
    }
    if (lower > kLogZero) best.log_z_lower = lower;
    if (upper < HUGE_VAL) best.log_z_upper = upper;
    return std::move(best);
}

}  // namespace cavity::inference
