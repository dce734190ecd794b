#include "cavity/infer/anytime.h"

#include <numeric>

#include "cavity/base/costs.h"
#include "cavity/base/fail.h"
#include "cavity/exact/possibility.h"
#include "cavity/infer/candidates.h"
#include "cavity/loopy/loopy_run.h"
#include "cavity/sampling/annealing.h"
#include "cavity/sampling/block_ascent.h"
#include "cavity/sampling/gibbs.h"
#include "cavity/sampling/importance.h"

namespace cavity::inference {

namespace {

/// Other methods are tried if the budget pays for this many sweeps of Gibbs sampling. Without a limit from
/// the user it must be many, so that a large model gets BP's answer in BP's time.
constexpr double kFewestSweeps = 30, kFewestSweepsUnasked = 1000;
constexpr size_t kSweepsBeforeOtherMethods = 2000, kSweepsUnderAWorkLimit = 10'000;
/// The time that BP needs to read marginals or decode an assignment, as a multiple of its time to compile.
constexpr double kReadingPerCompiling = 1, kDecodingPerCompiling = 8;

/// Each stage's share of what is left when it starts.
constexpr double kShareForRefuting = 0.05, kShareForBp = 0.15, kShareForMeanField = 0.03, kShareForGbp = 0.2,
                 kShareForBuckets = 0.25, kShareForPilot = 0.1, kShareForTrial = 0.5,
                 kShareForFirstChains = 0.25, kShareForDual = 0.3;
/// After a pilot run with fewer effective samples than this, importance sampling gets no longer trial.
constexpr double kHopefulSamples = 1.5;
/// The share of the junction tree's forecast time that TRW-S may spend first on proving an assignment
/// optimal.
constexpr double kShareForProof = 0.04, kMostSecondsForProof = 0.1;
/// The most by which a bound may pass the log value of an assignment that is called exact.
constexpr double kGapOfExactAnswer = 1e-9;

double bp_sweep_work(const FactorGraph& model, const loopy::Layout& layout, Task task) {
    double work =
        Costs::kBpSweep + Costs::kBpAddress * (layout.variable_routes.size() + layout.factor_routes.size());
    for (FactorId factor = 0; factor < model.factor_count(); ++factor) {
        const PotentialView potential = model.potential(factor);
        const double arity = potential.arity();
        const double states = std::accumulate(potential.shape.begin(), potential.shape.end(), 0.0);
        work += task == Task::map && potential.kind == PotentialKind::noisy_or
                    ? Costs::kBpPairOfCauses * arity * arity
                    : std::max(Costs::kBpEdge * arity,
                               Costs::kBpState * states + Costs::kBpEntry * potential.values.size());
    }
    return work;
}

double bp_set_up_work(const FactorGraph& model, Task task) {
    double work =
        (Costs::kBpSetUpEdge + (task == Task::map ? Costs::kBpDecodedEdge : 0)) * model.edge_count();
    for (PotentialId id = 0; id < model.potentials().size(); ++id)
        work += Costs::kBpSetUpEntry * model.potentials()[id].values.size();
    return work;
}

/// Unless the user has given a number of sweeps, `most_sweeps` is that number and counted work limits the
/// run.
Answer run_bp(const FactorGraph& model, const Evidence& evidence, const InferOptions& options,
              std::optional<size_t> most_sweeps, Budget& budget) {
    const Stopwatch stopwatch;
    const auto& multiples = options.task == Task::map ? Costs::kBpMaxima : Costs::kBpSums;
    const loopy::LoopyPlan plan(model, options.threads, options.schedule);
    const double sweep_work = bp_sweep_work(model, plan.layout(options.schedule), options.task);
    BpOptions limits = options;
    if (!options.max_iter) limits.max_iter = most_sweeps;
    const bool is_counted = most_sweeps && !options.max_iter && !budget.timed();
    budget.spend(bp_set_up_work(model, options.task));
    if (is_counted)
        limits.max_iter =
            std::clamp<double>(budget.work_left() / (multiples[0] * sweep_work), 1, *most_sweeps);
    const double reading = options.task == Task::map ? kDecodingPerCompiling : kReadingPerCompiling;
    if (budget.timed())
        limits.time_limit = std::max(budget.seconds_left() - reading * stopwatch.seconds(), 1e-9);

    // The run reports its own progress, so the budget hears of its work afterwards.
    loopy::LoopyRun run(plan, options.task, limits);
    double work = 0;
    run.pay_for_sweep = [&](Precision precision) {
        work += sweep_work * multiples[static_cast<size_t>(precision)];
        return !is_counted || work < budget.work_left();
    };
    Answer answer = run.answer(evidence);
    budget.spend(work);
    return answer;
}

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

    Answer search(Answer best) {
        attempt(kShareForDual, [&](Budget& share) {
            Answer dual = variational::dual_map(model_, evidence_, variational_options(options_), share);
            best.log_value_upper = dual.log_value_upper;
            if (dual.proved_optimal || *dual.log_value >= *best.log_value) best = std::move(dual);
        });
        if (best.proved_optimal) return best;
        attempt(1, [&](Budget& share) {
            const sampling::SampledModel sampled(model_, evidence_, sampler_options(options_));
            if (sampling::ascend_by_blocks(sampled, options_.has_limit(), share, best))
                best.details += best.details.empty() ? "max-product, then a search of blocks"
                                                     : ", then a search of blocks";
            // No block that was tried can improve it.
            best.converged = *best.log_value > kLogZero;
        });
        if (best.log_value_upper) best.log_value_upper = std::max(*best.log_value_upper, *best.log_value);
        return best;
    }

    std::optional<Answer> prove(double seconds) {
        std::optional<Answer> proved;
        attempt(std::min(seconds / budget_.seconds_left(), kShareForProof), [&](Budget& share) {
            Answer dual = variational::dual_map(model_, evidence_, variational_options(options_), share);
            if (!dual.proved_optimal || *dual.log_value_upper - *dual.log_value > kGapOfExactAnswer) return;
            proved = Answer{.method = Method::exact, .exact = true, .converged = true};
            proved->assignment = std::move(dual.assignment);
            proved->log_value = dual.log_value;
            proved->details = "TRW-S, which proved it optimal";
        });
        return proved;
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

std::optional<Answer> prove_by_the_dual(const FactorGraph& model, const Evidence& evidence,
                                        const InferOptions& options, double seconds, Budget& budget) {
    return Anytime(model, evidence, options, budget)
        .prove(std::min(kShareForProof * seconds, kMostSecondsForProof));
}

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

Answer budgeted_bp(const FactorGraph& model, const Evidence& evidence, const InferOptions& options,
                   Budget& budget) {
    return run_bp(model, evidence, options,
                  options.work_limit ? std::optional(kSweepsUnderAWorkLimit) : std::nullopt, budget);
}

Answer best_of_several(const FactorGraph& model, const Evidence& evidence, const InferOptions& options,
                       Budget& budget) {
    Budget share(budget, kShareForBp);
    Answer bp = run_bp(model, evidence, options, kSweepsBeforeOtherMethods, share);
    Anytime anytime(model, evidence, options, budget);
    return options.task == Task::map ? anytime.search(std::move(bp)) : anytime.estimate(std::move(bp));
}

}  // namespace cavity::inference
