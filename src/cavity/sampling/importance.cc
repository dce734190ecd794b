#include "cavity/sampling/importance.h"

#include "cavity/base/fail.h"
#include "cavity/base/limits.h"
#include "cavity/base/parallel.h"

namespace cavity {

namespace {

/// With fewer effective populations than this, the standard errors themselves cannot be trusted.
constexpr double kEnoughSamples = 40;
/// How far ln U may be above the logarithm of the total weight. Resampling makes up for a little slack in
/// each of many buckets, but much in a few can hide a mode.
constexpr double kLogLeeway = 3, kLogLeewayPerSplit = 0.3;
/// A population has a batch for so many splits, within these bounds.
constexpr double kSplitsPerBatch = 48, kMostBatches = 16;
constexpr double kShareForProposal = 0.3;
/// The mini-buckets are made small enough for this many passes.
constexpr double kPlannedPasses = 24;
/// Of the time for the proposal: for finding layouts, and then for comparing them by a few passes each.
constexpr double kShareForLayouts = 0.4, kShareForTrials = 0.55;
constexpr size_t kTrialPasses = 3;
/// Populations are drawn in rounds of a size that does not depend on the threads.
constexpr double kMostInARound = 16, kShareOfMemoryForDraws = 1.0 / 8, kWorkOfARound = 3e7;

size_t estimated_states(const SampledModel& model) {
    return model.options.task == Task::marginals ? model.first_state.back() : 0;
}

double population_bytes(const SampledModel& model, const BucketLayout& layout, size_t batches) {
    return batches * BucketDraws::bytes(layout) + 1.0 * estimated_states(model) * sizeof(double) + 1024;
}

}  // namespace

WeightedBuckets ImportanceSampler::fit(const SampledModel& model, ScaledTables& tables, Budget& budget) {
    const double own_bytes = tables.bytes() +
                             1.0 * estimated_states(model) * WeightedMeans::kBytesPerQuantity +
                             1.0 * kResampled * model.size() * sizeof(State);
    const double batch_bytes = 1.0 * BucketDraws::kCount * model.size() * (sizeof(State) + sizeof(uint16_t));
    const double bytes = (1 - kShareOfMemoryForDraws) * model.bytes_left() - own_bytes - batch_bytes;
    Budget planning(budget, kShareForLayouts);
    const double pass_work = budget.seconds_left() * Budget::kWorkPerSecond / kPlannedPasses;
    std::vector<BucketLayout> layouts = BucketLayout::largest(model, bytes, pass_work, planning);
    model.require_bytes(own_bytes + layouts[0].bytes + population_bytes(model, layouts[0], 1),
                        "importance sampling");
    Heartbeat heartbeat(budget);
    tables.write(Scale::log, heartbeat.meter());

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
      tables_(model.reduced),
      buckets_(fit(model, tables_, budget)),
      batches_(std::clamp(
          std::min(1 + buckets_.layout.splits() / kSplitsPerBatch,
                   kShareOfMemoryForDraws * model.bytes_left() / population_bytes(model, buckets_.layout, 1)),
          1.0, kMostBatches)),
      means_(estimated_states(model)),
      random_(model.options.seed, ~uint64_t{1}) {
    if (buckets_.log_bound() == kLogZero) model.evidence.fail_as_impossible();
}

void ImportanceSampler::draw(uint64_t index, Population& population) const {
    constexpr size_t kCount = BucketDraws::kCount;
    RandomStream random(model_.options.seed, index);
    population.batches.resize(batches_);
    population.pick.resize(model_.size());
    population.work = draw_with_resampling(buckets_, random, population.batches);
    const auto read = [&](const BucketDraws& batch, size_t draw) {
        for (size_t variable = 0; variable < model_.size(); ++variable)
            population.pick[variable] = batch.states[variable * kCount + draw];
    };
    double largest = kLogZero;
    for (BucketDraws& batch : population.batches) {
        for (size_t draw = 0; draw < kCount && !buckets_.floored_tables.empty(); ++draw) {
            read(batch, draw);
            for (const uint32_t table : buckets_.floored_tables)
                batch.log_weights[draw] +=
                    std::min(0.0, tables_.log_entry(table, population.pick) - WeightedBuckets::kLogFloor);
        }
        largest = std::max(largest, std::ranges::max(batch.log_weights));
    }
    population.log_weight = largest;
    if (largest == kLogZero) return;

    population.frequencies.assign(estimated_states(model_), 0);
    double total = 0;
    for (const BucketDraws& batch : population.batches) {
        std::array<double, kCount> weights;
        for (size_t draw = 0; draw < kCount; ++draw) {
            total += weights[draw] = std::exp(batch.log_weights[draw] - largest);
            if (random.uniform() * total < weights[draw]) read(batch, draw);
        }
        for (size_t variable = 0; variable < model_.size() && !population.frequencies.empty(); ++variable) {
            double* frequencies = &population.frequencies[model_.first_state[variable]];
            for (size_t draw = 0; draw < kCount; ++draw)
                frequencies[batch.states[variable * kCount + draw]] += weights[draw];
        }
    }
    for (double& frequency : population.frequencies) frequency /= total;
    population.log_weight += std::log(total / (batches_ * kCount));
}

void ImportanceSampler::add(const Population& population) {
    Pick& pick = picks_[means_.draws() % kResampled];
    means_.make_room_for(population.log_weight);
    const double weight = means_.add_draw(population.log_weight);
    for (size_t state = 0; weight > 0 && state < population.frequencies.size(); ++state)
        means_.add(state, weight, population.frequencies[state]);
    // The largest of the logarithms plus Gumbel noise is a pick by weight.
    const double key = population.log_weight - std::log(-std::log((random_.bits32() + 0.5) * 0x1p-32));
    if (key > pick.key) pick = {key, population.pick};
}

// Draws can agree with each other and all have missed the heaviest mode. No weight is above the bound,
// though.
bool ImportanceSampler::may_hide_a_mode() const {
    const double log_total = means_.log_total() + std::log(batches_ * BucketDraws::kCount);
    return buckets_.log_bound() - log_total > kLogLeeway + kLogLeewayPerSplit * buckets_.layout.splits();
}

bool ImportanceSampler::is_reliable() const {
    return effective_samples() >= kEnoughSamples && !may_hide_a_mode();
}

bool ImportanceSampler::is_precise_enough() const {
    if (model_.options.enough_precision == 0 || !is_reliable()) return false;
    if (model_.options.task == Task::log_z)
        return means_.log_total_error() <= model_.options.enough_precision;
    return std::ranges::all_of(means_.standard_errors(batches_ * BucketDraws::kCount),
                               [&](double error) { return error <= model_.options.enough_precision; });
}

void ImportanceSampler::run(Budget& budget) {
    const double room =
        kShareOfMemoryForDraws * model_.bytes_left() / population_bytes(model_, buckets_.layout, batches_);
    const double round_work = std::min(kWorkOfARound, budget.seconds_left() * Budget::kWorkPerSecond / 32);
    const double affordable = round_work / (BucketDraws::work(buckets_.layout) * batches_);
    std::vector<Population> round(std::clamp(std::min(room, affordable), 1.0, kMostInARound));
    do {
        parallel_for(model_.options.threads, round.size(), 1,
                     [&](size_t i, size_t) { draw(means_.draws() + i, round[i]); });
        for (const Population& population : round) {
            add(population);
            budget.spend(population.work);
        }
    } while (!budget.exhausted() && !is_precise_enough());
}

std::vector<std::vector<State>> ImportanceSampler::resampled() const {
    std::vector<std::vector<State>> assignments;
    for (const Pick& pick : std::span(picks_).first(may_hide_a_mode() ? kResampled / 2 : kResampled)) {
        if (pick.key > kLogZero) assignments.push_back(pick.states);
    }
    return assignments;
}

Answer ImportanceSampler::answer() const {
    const BucketLayout& layout = buckets_.layout;
    Answer answer{.method = Method::importance, .converged = is_reliable(), .iterations = means_.draws()};
    answer.details = fmt::format("populations of {} draws from {} weighted mini-buckets for {} variables",
                                 batches_ * BucketDraws::kCount, layout.buckets.size(), layout.turns());
    answer.effective_samples = effective_samples();
    const double bound = buckets_.least_log_bound();
    const double rounding = model_.rounding_at(bound);
    answer.log_z_upper = bound + rounding;
    if (effective_samples() == 0) return answer;

    answer.log_z_lower = kLogZero;
    for (const Pick& pick : picks_) {
        if (pick.key > kLogZero)
            answer.log_z_lower = std::max(*answer.log_z_lower, tables_.log_value(pick.states) - rounding);
    }
    if (layout.splits() == 0 && buckets_.floored_tables.empty()) answer.log_z_lower = bound - rounding;
    answer.log_z = std::min(std::max(means_.log_total() - std::log(means_.draws()), *answer.log_z_lower),
                            *answer.log_z_upper);
    answer.log_z_standard_error = means_.log_total_error();
    if (model_.options.task == Task::marginals) {
        answer.marginals = model_.expand(means_.means(), 1);
        answer.standard_errors = model_.expand(means_.standard_errors(batches_ * BucketDraws::kCount), 0);
    }
    return answer;
}

Answer importance_sampling(const FactorGraph& model, const Evidence& evidence, const SamplerOptions& options,
                           Budget& budget) {
    if (options.task == Task::map)
        fail("the method 'importance' gives marginals and log Z, but no MAP assignment");
    const SampledModel sampled(model, evidence, options);
    Budget fitting(budget, kShareForProposal);
    ImportanceSampler sampler(sampled, fitting);
    sampler.run(budget);
    Answer answer = sampler.answer();
    if (!answer.log_z) {
        fail<LimitError>(
            "none of {} populations of importance samples had positive weight; the evidence may be "
            "impossible, or "
            "more time or memory may help",
            answer.iterations);
    }
    return answer;
}

}  // namespace cavity
