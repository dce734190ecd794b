#include "cavity/infer/anytime.h"

#include "cavity/base/costs.h"
#include "cavity/base/fail.h"
#include "cavity/exact/possibility.h"
#include "cavity/infer/budgeted_bp.h"
#include "cavity/infer/candidates.h"
#include "cavity/sampling/annealing.h"
#include "cavity/sampling/gibbs.h"
#include "cavity/sampling/importance.h"

namespace cavity::inference {

namespace {

/// Other methods are tried if the budget pays for this many sweeps of Gibbs sampling. Without a limit from
/// the user it must be many, so that a large model gets BP's answer in BP's time.
constexpr double kFewestSweeps = 30, kFewestSweepsUnasked = 1000;
constexpr size_t kSweepsBeforeOtherMethods = 2000;

/// Each stage's share of what is left when it starts.
constexpr double kShareForRefuting = 0.05, kShareForBp = 0.15, kShareForMeanField = 0.03, kShareForGbp = 0.2,
                 kShareForBuckets = 0.25, kShareForPilot = 0.1, kShareForTrial = 0.5,
                 kShareForFirstChains = 0.25;
/// After a pilot run with fewer effective samples than this, importance sampling gets no longer trial.
constexpr double kHopefulSamples = 1.5;
class Anytime {
  public:
    Anytime(const FactorGraph& model, const Evidence& evidence, const InferOptions& options, Budget& budget)
        : model_(model), evidence_(evidence), options_(options), budget_(budget) {
        if (!options_.memory_limit) options_.memory_limit = {usable_memory() / 2};
        // The user meant these options for BP, and they would cut the other methods short.
        options_.max_iter.reset();
        options_.damping.reset();
        options_.tol = BpOptions::kDefaultTolerance;
    }

    Answer estimate(Answer bp) {
        Candidates found{std::move(bp)};
        if (options_.factor_beliefs) return with_factor_beliefs(std::move(found));
        attempt(kShareForMeanField, [&](Budget& share) {
            InferOptions bound_only = options_;
            bound_only.task = Task::log_z;
            found.mean_field =
                variational::mean_field(model_, evidence_, variational_options(bound_only), share);
        });
        attempt(kShareForGbp, [&](Budget& share) {
            found.gbp = regions::generalised_bp(model_, evidence_, gbp_options(options_), share);
        });
        if (found.gbp && found.gbp->exact) return *std::move(found.gbp);
        attempt(1, [&](Budget&) { sample(found); });
        return std::move(found).choose();
    }

  private:
    /// BP and GBP are the only approximations that give factor beliefs.
    Answer with_factor_beliefs(Candidates found) {
        attempt(1, [&](Budget& all) {
            found.gbp = regions::generalised_bp(model_, evidence_, gbp_options(options_), all);
            found.gbp->regions.clear();
        });
        return std::move(found).choose();
    }

    /// A method that does not fit the limits is passed over.
    void attempt(double share, FunctionRef<void(Budget&)> method) {
        if (budget_.exhausted()) return;
        Budget part(budget_, share);
        try {
            method(part);
        } catch (const LimitError&) {
            return;
        }
    }

    /// Tries importance sampling, then Gibbs chains, then annealing, until one of them converges.
    void sample(Candidates& found) {
        const sampling::SampledModel sampled(model_, evidence_, sampler_options(options_));
        std::vector<std::vector<State>> starts;
        attempt(1, [&](Budget& all) {
            if (!sampling::ImportanceSampler::can_start(sampled, all)) return;
            Budget fitting(all, kShareForBuckets);
            sampling::ImportanceSampler sampler(sampled, fitting);
            Budget pilot(all, kShareForPilot);
            sampler.run(pilot);
            const double pilot_seconds = pilot.seconds_spent();
            Budget trial(all, kShareForTrial);
            if (sampler.effective_samples() >= kHopefulSamples && !sampler.is_precise_enough())
                sampler.run(trial);
            const double growth = 1 + all.seconds_left() / (pilot_seconds + trial.seconds_spent());
            if (sampler.would_be_reliable(growth) && !sampler.is_precise_enough() && !all.exhausted())
                sampler.run(all);
            found.importance = sampler.answer();
            starts = sampler.resampled();
        });
        if (found.importance && found.importance->converged) return;

        const auto run_chains = [&](Budget& share) {
            found.gibbs = sampling::run_gibbs_chains(sampled, starts, share);
            sampling::distrust_if_frozen(sampled, *found.gibbs);
        };
        const bool has_chains = options_.task == Task::marginals;
        if (has_chains) attempt(kShareForFirstChains, run_chains);
        if (!found.gibbs || !found.gibbs->converged)
            attempt(1, [&](Budget& all) { found.annealed = sampling::anneal_populations(sampled, all); });
        if (has_chains && !found.annealed) attempt(1, run_chains);
    }

    const FactorGraph& model_;
    const Evidence& evidence_;
    InferOptions options_;
    Budget& budget_;
};

}  // namespace

void refuse_if_impossible(const FactorGraph& model, const Evidence& evidence, const InferOptions& options,
                          Budget& budget) {
    Budget share(budget, kShareForRefuting);
    exact::prove_possible(model, evidence, options.exact_options(), share);
}

bool affords_more_than_bp(const FactorGraph& model, const InferOptions& options, double seconds) {
    const double affordable =
        seconds * Budget::kWorkPerSecond / (options.has_limit() ? kFewestSweeps : kFewestSweepsUnasked);
    double work = Costs::kGibbsVariable * model.variable_count() + Costs::kGibbsEdge * model.edge_count();
    for (FactorId factor = 0; factor < model.factor_count() && work <= affordable; ++factor) {
        const PotentialView potential = model.potential(factor);
        const bool is_split =
            potential.kind != PotentialKind::table && potential.arity() > 3 && !options.factor_beliefs;
        work += Costs::kGibbsEntry * (is_split ? std::min(potential.table_size(), 1024.0 * potential.arity())
                                               : potential.table_size());
    }
    return work <= affordable;
}

Answer estimate(const FactorGraph& model, const Evidence& evidence, const InferOptions& options,
                Budget& budget) {
    const bool tries_several = affords_more_than_bp(model, options, budget.seconds_left());
    refuse_if_impossible(model, evidence, options, budget);
    if (!tries_several) return budgeted_bp(model, evidence, options, budget);
    Budget share(budget, kShareForBp);
    Answer bp = run_bp(model, evidence, options, kSweepsBeforeOtherMethods, share);
    return Anytime(model, evidence, options, budget).estimate(std::move(bp));
}

}  // namespace cavity::inference
