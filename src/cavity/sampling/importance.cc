#include "cavity/sampling/importance.h"

#include "cavity/base/costs.h"
#include "cavity/base/fail.h"
#include "cavity/base/limits.h"

namespace cavity::sampling {

namespace {

/// How far ln U may be above the logarithm of the total weight. Resampling makes up for a little slack in
/// each of many buckets, but much in a few can hide a mode.
constexpr double kLogLeeway = 3, kLogLeewayPerSplit = 0.3;
/// A population has one batch of draws for every so many splits, up to `kMostBatches`.
constexpr double kSplitsPerBatch = 48, kMostBatches = 16;
constexpr double kShareForProposal = 0.3;
/// A population cannot be cut short, so it may cost only this share of the budget for the proposal.
constexpr double kPopulationPerProposal = 0.25;
/// The mini-buckets are made small enough for this many passes.
constexpr double kPlannedPasses = 24;
/// The shares of the proposal's budget for finding layouts, and then for comparing them by a few passes each.
constexpr double kShareForLayouts = 0.4, kShareForTrials = 0.55;
constexpr size_t kTrialPasses = 3;
/// Populations are drawn in rounds of a size that does not depend on the threads.
constexpr double kMostInARound = 16, kShareOfMemoryForDraws = 1.0 / 8, kWorkOfARound = 3e7;
/// The search for missed weight gets this share of a run, and this many seconds even after a run that was
/// soon precise enough.
constexpr double kShareForWitnesses = 0.15, kLeastSecondsForWitnesses = 0.02;
/// No search is needed where the bound keeps every draw below this share of the total weight.
constexpr double kHarmlessShare = 1e-3;
/// With fewer effective populations, importance sampling is no check on Gibbs chains.
constexpr double kFewestPopulationsToCheck = 8;

double population_bytes(const SampledModel& model, const BucketLayout& layout, size_t batches) {
    return batches * bucket_draw_bytes(layout) + Populations::bytes_in_a_round(model);
}

/// Resampling can copy far more than the draws compute, so a large population's cost is found by a trial.
double work_of_a_batch(const SampledModel& model, const WeightedBuckets& buckets, double most_work,
                       Budget& budget) {
    if (buckets.layout.splits() < kSplitsPerBatch || buckets.log_bound() == kLogZero)
        return bucket_draw_work(buckets.layout);
    RandomStream random(model.options.seed, 0);
    DrawBatch batch;
    const double work = draw_with_resampling(buckets, random, {&batch, 1}, {}, most_work);
    budget.spend(work);
    return work;
}

/// What cannot be cut short: one layout, a pass up it, a trial batch and the first population.
double least_work(const SampledModel& model) {
    double work = 0;
    for (const VariableId variable : model.reduced.scopes.items) {
        const double draw = Costs::kDrawWeight + Costs::kFarLoad * model.reduced.cardinalities[variable];
        work += Costs::kLaidOutInput + Costs::kBucketInput / 2 + 2 * DrawBatch::kCount * draw;
    }
    return work;
}

size_t batches_for(const SampledModel& model, const BucketLayout& layout, double affordable) {
    const double room = kShareOfMemoryForDraws * model.bytes_left() / population_bytes(model, layout, 1);
    return std::clamp(std::min({1 + layout.splits() / kSplitsPerBatch, room, affordable}), 1.0, kMostBatches);
}

}  // namespace

WeightedBuckets ImportanceSampler::fit(const SampledModel& model, tables::ScaledTables& tables,
                                       Budget& budget) {
    const double own_bytes = tables.bytes() + Populations::bytes(model);
    const double batch_bytes = 1.0 * DrawBatch::kCount * model.size() * (sizeof(State) + sizeof(uint16_t));
    const double bytes = (1 - kShareOfMemoryForDraws) * model.bytes_left() - own_bytes - batch_bytes;
    Budget planning(budget, kShareForLayouts);
    const double pass_work = budget.work_left() / kPlannedPasses;
    std::vector<BucketLayout> layouts = BucketLayout::largest(model, bytes, pass_work, planning);
    model.require_bytes(own_bytes + layouts[0].bytes + population_bytes(model, layouts[0], 1),
                        "importance sampling");
    tables.write(Scale::log, budget);

    // Orders with as many splits differ much in how strong the couplings are that they split.
    Budget trials(budget, kShareForTrials);
    size_t best = 0;
    double least_bound = HUGE_VAL;
    for (size_t i = 0; layouts.size() > 1 && i < layouts.size() && !trials.exhausted(); ++i) {
        const double bound = WeightedBuckets(layouts[i], tables, model.options.threads, trials, kTrialPasses)
                                 .least_log_bound();
        if (bound < least_bound) std::tie(best, least_bound) = std::pair(i, bound);
    }
    return {std::move(layouts[best]), tables, model.options.threads, budget};
}

ImportanceSampler::ImportanceSampler(const SampledModel& model, Budget& budget)
    : model_(model),
      most_work_(kPopulationPerProposal * budget.work_left()),
      tables_(model.reduced),
      buckets_(fit(model, tables_, budget)),
      batch_work_(work_of_a_batch(model, buckets_, most_work_, budget)),
      batches_(batches_for(model, buckets_.layout, most_work_ / batch_work_)),
      populations_(model, batches_, 0),
      witnesses_(model, tables_,
                 model.bytes_left() - tables_.bytes() - Populations::bytes(model) - buckets_.layout.bytes,
                 batches_ * bucket_draw_bytes(buckets_.layout)) {
    if (buckets_.log_bound() == kLogZero) model.evidence.fail_as_impossible();
}

bool ImportanceSampler::can_start(const SampledModel& model, const Budget& budget) {
    return least_work(model) <= Costs::kNegligible + budget.work_left() / 2;
}

void ImportanceSampler::restore_floored_entries(DrawBatch& batch) const {
    std::vector<State> states(model_.size());
    for (size_t draw = 0; draw < DrawBatch::kCount; ++draw) {
        batch.read(draw, states);
        for (const uint32_t table : buckets_.floored_tables)
            batch.log_weights[draw] +=
                std::min(0.0, tables_.log_entry(table, states) - WeightedBuckets::kLogFloor);
    }
}

// Draws can agree with each other and all have missed the heaviest mode. Where annealing fails, only the
// bound speaks of that.
bool ImportanceSampler::may_hide_a_mode() const {
    return populations_.misses_much() ||
           log_largest_share() > kLogLeeway + kLogLeewayPerSplit * buckets_.layout.splits();
}

bool ImportanceSampler::would_be_reliable(double growth) const {
    return growth * effective_samples() >= Populations::kEnough && !may_hide_a_mode();
}

bool ImportanceSampler::can_vouch_for_chains() const {
    return effective_samples() >= kFewestPopulationsToCheck && !may_hide_a_mode();
}

void ImportanceSampler::draw(RandomStream& random, std::span<DrawBatch> batches, std::span<const State> held,
                             Budget& budget) const {
    budget.spend(draw_with_resampling(buckets_, random, batches, held, most_work_));
    if (buckets_.floored_tables.empty()) return;
    for (DrawBatch& batch : batches) restore_floored_entries(batch);
}

void ImportanceSampler::add_draws(Budget& budget) {
    const double room =
        kShareOfMemoryForDraws * model_.bytes_left() / population_bytes(model_, buckets_.layout, batches_);
    const double round_work = std::min(kWorkOfARound, budget.work_left() / 32);
    const double affordable = round_work / (batch_work_ * batches_);
    do {
        const double started = budget.seconds_spent();
        populations_.add_round(
            std::clamp(std::min(room, affordable), 1.0, kMostInARound),
            [&](RandomStream& random, std::span<DrawBatch> batches) { draw(random, batches, {}, budget); });
        round_seconds_ = budget.seconds_spent() - started;
    } while (wants_a_round(budget));
    populations_.set_missed(witnesses_.missed(populations_.log_heaviest()));
}

void ImportanceSampler::search_for_missed(Budget& budget) {
    const auto weigh = [&](std::span<const State> held, RandomStream& random,
                           std::vector<DrawBatch>& batches) {
        batches.resize(batches_);
        draw(random, batches, held, budget);
        return log_mean_weight(batches);
    };
    witnesses_.search(populations_.log_heaviest(), batch_work_ * batches_, weigh, budget);
    populations_.set_missed(witnesses_.missed(populations_.log_heaviest()));
}

void ImportanceSampler::run(Budget& budget) {
    Budget drawing(budget, 1 - kShareForWitnesses);
    add_draws(drawing);
    const bool may_miss = buckets_.layout.splits() > 0 && log_largest_share() > std::log(kHarmlessShare);
    if (may_miss && effective_samples() > 0 && !budget.exhausted()) {
        const double seconds =
            std::max(drawing.seconds_spent() * kShareForWitnesses / (1 - kShareForWitnesses),
                     kLeastSecondsForWitnesses);
        Budget searching(budget, std::min(1.0, seconds / budget.seconds_left()));
        search_for_missed(searching);
    }
    if (wants_a_round(budget)) add_draws(budget);
}

std::vector<std::vector<State>> ImportanceSampler::resampled() const {
    auto starts =
        populations_.picks((can_vouch_for_chains() ? Populations::kPicks : Populations::kPicks / 2) - 1);
    if (!starts.empty()) starts.push_back(populations_.outlier(starts));
    return starts;
}

Answer ImportanceSampler::answer() const {
    const BucketLayout& layout = buckets_.layout;
    Answer answer{.method = Method::importance, .converged = is_reliable()};
    answer.details = fmt::format("populations of {} draws from {} weighted mini-buckets for {} variables",
                                 populations_.size(), layout.buckets.size(), layout.turns());
    if (populations_.misses_much()) answer.details += ", which miss a part of the model";
    const double bound = buckets_.least_log_bound();
    const double rounding = model_.rounding_at(bound);
    answer.log_z_upper = bound + rounding;
    if (layout.splits() == 0 && buckets_.floored_tables.empty()) answer.log_z_lower = bound - rounding;
    populations_.write_estimates(tables_, answer);
    return answer;
}

Answer importance_sampling(const FactorGraph& model, const Evidence& evidence, const SamplerOptions& options,
                           Budget& budget) {
    if (options.task == Task::map)
        fail("the method 'importance' gives marginals and log Z, but no MAP assignment");
    const SampledModel sampled(model, evidence, options);
    if (budget.timed() && least_work(sampled) > Costs::kNegligible + budget.work_left()) {
        fail<LimitError>(
            "the first importance samples take about {:.2g} s, which the time limit does not leave; raise "
            "it, or "
            "use the method 'auto'",
            least_work(sampled) / Budget::kWorkPerSecond);
    }
    Budget fitting(budget, kShareForProposal);
    ImportanceSampler sampler(sampled, fitting);
    sampler.run(budget);
    Answer answer = sampler.answer();
    if (!answer.log_z) {
        fail<LimitError>(
            "none of {} populations of importance samples had positive weight; the evidence may be "
            "impossible, or more time or memory may help",
            answer.iterations);
    }
    return answer;
}

}  // namespace cavity::sampling
