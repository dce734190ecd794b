#include "cavity/infer/anytime.h"

#include "cavity/base/costs.h"
#include "cavity/exact/possibility.h"
#include "cavity/infer/attempt.h"
#include "cavity/infer/candidates.h"
#include "cavity/infer/mode_search.h"
#include "cavity/sampling/annealing.h"
#include "cavity/sampling/constrained.h"
#include "cavity/sampling/gibbs.h"
#include "cavity/sampling/importance.h"

namespace cavity::inference {

namespace {

/// Other methods are tried if the budget pays for this many sweeps of Gibbs sampling. Without a limit from
/// the user it must be many, so that a large model gets BP's answer in a few times BP's time.
constexpr double kFewestSweeps = 30, kFewestSweepsUnasked = 1000;
constexpr size_t kSweepsBeforeOtherMethods = 2000;

/// Each stage's share of what is left when it starts.
constexpr double kShareForRefuting = 0.05, kShareForBp = 0.15, kShareForModes = 0.3,
                 kShareForMeanField = 0.03, kShareForGbp = 0.2, kShareForBuckets = 0.25, kShareForPilot = 0.1,
                 kShareForTrial = 0.5, kShareForFirstHeat = 0.3, kShareForFirstChains = 0.25;
/// Where no other method follows, BP's first run pauses after this share, for the search for modes.
constexpr double kShareForBpAlone = 0.4;
/// After a pilot run with fewer effective samples than this, importance sampling gets no longer trial.
constexpr double kHopefulSamples = 1.5;
/// Weighing the modes matters if it moves the marginals this far on average.
constexpr double kVariationOfModes = 0.02;

bool affords_sweeps(const FactorGraph& model, const InferOptions& options, double seconds, double sweeps) {
    const double affordable = seconds * Budget::kWorkPerSecond / sweeps;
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

bool has_hard_constraints(const FactorGraph& model) {
    for (PotentialId id = 0; id < model.potentials().size(); ++id) {
        if (model.potentials()[id].arity() > 1 && model.potentials()[id].may_be_zero()) return true;
    }
    return false;
}

/// Whether each factor on several variables only allows or forbids.
bool is_formula(const FactorGraph& model) {
    for (PotentialId id = 0; id < model.potentials().size(); ++id) {
        const PotentialView potential = model.potentials()[id];
        if (potential.arity() < 2 || potential.values.empty()) continue;
        const double largest = std::ranges::max(potential.values);
        const auto is_plain = [&](double entry) {
            return entry == largest || entry == zero_of(potential.scale);
        };
        if (potential.kind > PotentialKind::potts || !std::ranges::all_of(potential.values, is_plain))
            return false;
    }
    return true;
}

/// The upper bound that needs no search: every assignment has the largest entry of every factor.
double loose_upper_bound(const FactorGraph& model, const Evidence& evidence) {
    double bound = 0;
    for (const State states : model.cardinalities()) bound += std::log(states);
    for (const auto& likelihood : evidence.likelihoods)
        bound += std::log(std::ranges::max(likelihood.weights));
    for (FactorId factor = 0; factor < model.factor_count(); ++factor) {
        const PotentialView potential = model.potential(factor);
        if (potential.kind <= PotentialKind::potts && !potential.values.empty())
            bound += rescale(std::ranges::max(potential.values), potential.scale, Scale::log);
    }
    return bound + 1e-9 * (1 + std::abs(bound));
}

class Anytime {
  public:
    Anytime(const FactorGraph& model, const Evidence& evidence, const InferOptions& options, Budget& budget)
        : model_(model), evidence_(evidence), bp_options_(options), options_(options), budget_(budget) {
        if (!options_.memory_limit) options_.memory_limit = {usable_memory() / 2};
        // The user meant these options for BP, and they would cut the other methods short.
        options_.max_iter.reset();
        options_.damping.reset();
        options_.tol = BpOptions::kDefaultTolerance;
        found_.has_zeros = has_hard_constraints(model);
    }

    Answer estimate() && {
        bool tries_several = affords_more_than_bp(model_, options_, budget_.seconds_left());
        refuse_if_impossible(model_, evidence_, options_, budget_);
        pass_messages(tries_several);
        if (!tries_several) {
            if (!found_.has_zeros) return std::move(found_.bp);
            const bool needs_more = options_.task == Task::log_z || !is_settled(found_.bp);
            tries_several =
                needs_more && affords_sweeps(model_, options_, budget_.seconds_left(), kFewestSweeps);
        }
        if (tries_several) options_.factor_beliefs ? find_factor_beliefs() : try_other_methods();
        if (found_.gbp && found_.gbp->exact) return *std::move(found_.gbp);
        Answer answer = std::move(found_).choose();
        if (std::isnan(*answer.log_z) && !answer.log_z_upper)
            answer.log_z_upper = loose_upper_bound(model_, evidence_);
        return answer;
    }

  private:
    void pass_messages(bool others_follow) {
        Budget first(budget_, others_follow ? kShareForBp : kShareForBpAlone);
        ModeSearch search(model_, evidence_, bp_options_,
                          others_follow ? kSweepsBeforeOtherMethods : most_sweeps_of_bp_alone(options_),
                          first);
        // Without a limit from the user, the first run may have passed the budget.
        Budget unasked = options_.budget();
        Budget searching(others_follow || options_.has_limit() ? budget_ : unasked,
                         others_follow ? kShareForModes : 1);
        if (std::optional<Answer> mixture = search.mixture(searching)) {
            found_.has_modes = mean_variation(*mixture, search.first_answer()) >= kVariationOfModes ||
                               *mixture->log_z > *search.first_answer().log_z + 1;
            found_.may_be_frustrated = search.may_be_frustrated();
            found_.bp = *std::move(mixture);
        } else {
            found_.bp = others_follow ? search.first_answer() : std::move(search).finish_first_run(budget_);
        }
        if (options_.task != Task::log_z) return;
        found_.bp.marginals = found_.bp.factor_beliefs = {};
        found_.bp.free_energy.reset();
    }

    void try_gbp(double share) {
        attempt(budget_, share, [&](Budget& part) {
            found_.gbp = regions::generalised_bp(model_, evidence_, gbp_options(options_), part);
            found_.gbp->regions.clear();
        });
    }

    /// BP and GBP are the only approximations that give factor beliefs.
    void find_factor_beliefs() { try_gbp(1); }

    /// On a formula that defeats BP, mean field and generalised BP fail too, so the samplers get their time.
    void try_other_methods() {
        if (is_settled(found_.bp) || !is_formula(model_)) try_variational_methods();
        if (!found_.gbp || !found_.gbp->exact) attempt(budget_, 1, [&](Budget&) { sample(); });
    }

    void try_variational_methods() {
        attempt(budget_, kShareForMeanField, [&](Budget& share) {
            InferOptions bound_only = options_;
            bound_only.task = Task::log_z;
            found_.mean_field =
                variational::mean_field(model_, evidence_, variational_options(bound_only), share);
        });
        try_gbp(kShareForGbp);
    }

    /// Tries one sampler after another until one of them converges.
    void sample() {
        const sampling::SampledModel sampled(model_, evidence_, sampler_options(options_));
        std::vector<std::vector<State>> starts;
        attempt(budget_, 1, [&](Budget& all) { starts = draw_from_buckets(sampled, all); });
        if (found_.importance && found_.importance->converged) return;
        if (found_.has_zeros) attempt(budget_, 1, [&](Budget& all) { draw_with_propagation(sampled, all); });
        if (found_.constrained) return;

        const auto run_chains = [&](Budget& share) {
            found_.gibbs = sampling::run_gibbs_chains(sampled, starts, share);
            sampling::distrust_if_frozen(sampled, *found_.gibbs);
        };
        const bool has_chains = options_.task == Task::marginals;
        if (has_chains) attempt(budget_, kShareForFirstChains, run_chains);
        if (!found_.gibbs || !found_.gibbs->converged)
            attempt(budget_, 1,
                    [&](Budget& all) { found_.annealed = sampling::anneal_populations(sampled, all); });
        if (has_chains && !found_.annealed) attempt(budget_, 1, run_chains);
    }

    /// It uses all of the budget only if its first draws promise to pass its checks. Returns starts for
    /// chains.
    std::vector<std::vector<State>> draw_from_buckets(const sampling::SampledModel& sampled, Budget& all) {
        if (!sampling::ImportanceSampler::can_start(sampled, all)) return {};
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
        found_.importance = sampler.answer();
        return sampler.resampled();
    }

    /// It goes on after the first heat, and gives an answer, only if it has found about as much weight as the
    /// mini-buckets and mean field.
    void draw_with_propagation(const sampling::SampledModel& sampled, Budget& all) {
        constexpr double kMostNatsBehind = 3;
        Budget first_heat(all, kShareForFirstHeat);
        sampling::ConstrainedSampler sampler(sampled, first_heat);
        const double log_z = sampler.answer().log_z.value_or(kLogZero);
        const auto is_behind = [&](const std::optional<Answer>& other) {
            return other && other->log_z > log_z + kMostNatsBehind;
        };
        if (is_behind(found_.importance) || is_behind(found_.mean_field)) return;
        sampler.finish(all);
        found_.constrained = sampler.answer();
    }

    const FactorGraph& model_;
    const Evidence& evidence_;
    const InferOptions& bp_options_;
    InferOptions options_;
    Budget& budget_;
    Candidates found_;
};

}  // namespace

void refuse_if_impossible(const FactorGraph& model, const Evidence& evidence, const InferOptions& options,
                          Budget& budget) {
    Budget share(budget, kShareForRefuting);
    exact::prove_possible(model, evidence, options.exact_options(), share);
}

bool affords_more_than_bp(const FactorGraph& model, const InferOptions& options, double seconds) {
    return affords_sweeps(model, options, seconds,
                          options.has_limit() ? kFewestSweeps : kFewestSweepsUnasked);
}

Answer estimate(const FactorGraph& model, const Evidence& evidence, const InferOptions& options,
                Budget& budget) {
    return Anytime(model, evidence, options, budget).estimate();
}

}  // namespace cavity::inference
