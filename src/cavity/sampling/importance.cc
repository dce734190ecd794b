#include "cavity/sampling/importance.h"

#include "cavity/base/fail.h"
#include "cavity/base/limits.h"
#include "cavity/base/parallel.h"

namespace cavity {

namespace {

/// With fewer effective samples than this, the standard errors themselves cannot be trusted.
constexpr double kEnoughSamples = 100;
/// The bound is seldom within this factor, as a logarithm, of any weight.
constexpr double kLogLeeway = 3;
constexpr double kShareForProposal = 0.3;
/// The mini-buckets are made small enough for this many passes.
constexpr double kPlannedPasses = 16;
/// Batches are drawn in rounds of a size that does not depend on the threads.
constexpr double kMostBatchesInARound = 16, kShareOfMemoryForDraws = 1.0 / 16, kWorkOfARound = 2e7;
/// Beside the heaviest draw, lighter ones than this change no sum.
constexpr double kNegligibleWeight = 1e-17;

size_t estimated_states(const SampledModel& model) {
    return model.options.task == Task::marginals ? model.first_state.back() : 0;
}

}  // namespace

WeightedBuckets ImportanceSampler::fit(const SampledModel& model, ScaledTables& tables, Budget& budget) {
    const double own_bytes = tables.bytes() +
                             1.0 * estimated_states(model) * WeightedMeans::kBytesPerQuantity +
                             1.0 * kResampled * model.size() * sizeof(State);
    const double batch_bytes = 1.0 * BucketDraws::kCount * model.size() * sizeof(State);
    const double bytes = (1 - kShareOfMemoryForDraws) * model.bytes_left() - own_bytes - batch_bytes;
    Budget planning(budget, 0.5);
    BucketLayout layout = BucketLayout::largest(
        model, bytes, budget.seconds_left() * Budget::kWorkPerSecond / kPlannedPasses, planning);
    model.require_bytes(own_bytes + layout.bytes + BucketDraws::bytes(layout), "importance sampling");
    Heartbeat heartbeat(budget);
    tables.write(Scale::log, heartbeat.meter());
    return {std::move(layout), tables, model.options.threads, budget};
}

ImportanceSampler::ImportanceSampler(const SampledModel& model, Budget& budget)
    : model_(model),
      tables_(model.reduced),
      buckets_(fit(model, tables_, budget)),
      means_(estimated_states(model)),
      random_(model.options.seed, ~uint64_t{1}) {
    if (buckets_.log_bound() == kLogZero) model.evidence.fail_as_impossible();
}

void ImportanceSampler::add(BucketDraws& draws) {
    constexpr size_t kCount = BucketDraws::kCount;
    std::vector<State> states(model_.size());
    const auto read = [&](size_t draw) {
        for (size_t variable = 0; variable < states.size(); ++variable)
            states[variable] = draws.states[variable * kCount + draw];
    };
    for (size_t draw = 0; draw < kCount && !buckets_.floored_tables.empty(); ++draw) {
        read(draw);
        for (const uint32_t table : buckets_.floored_tables)
            draws.log_weights[draw] +=
                std::min(0.0, tables_.log_entry(table, states) - WeightedBuckets::kLogFloor);
    }

    means_.make_room_for(std::ranges::max(draws.log_weights));
    for (size_t draw = 0; draw < kCount; ++draw) {
        const double weight = means_.add_draw(draws.log_weights[draw]);
        if (weight > kNegligibleWeight && model_.options.task == Task::marginals) {
            for (size_t variable = 0; variable < states.size(); ++variable)
                means_.add(model_.first_state[variable] + draws.states[variable * kCount + draw], weight, 1);
        }
        // The largest of the logarithms plus Gumbel noise is a pick by weight.
        const double key = draws.log_weights[draw] - std::log(-std::log((random_.bits32() + 0.5) * 0x1p-32));
        if (Pick& pick = picks_[draw % kResampled]; key > pick.key) {
            read(draw);
            pick = {key, states};
        }
    }
}

// Draws can agree with each other and all have missed the heaviest mode. No weight is above the bound,
// though.
bool ImportanceSampler::is_reliable() const {
    return effective_samples() >= kEnoughSamples && means_.log_total() >= buckets_.log_bound() - kLogLeeway;
}

bool ImportanceSampler::is_precise_enough() const {
    if (!is_reliable()) return false;
    if (model_.options.task == Task::log_z)
        return means_.log_total_error() <= model_.options.enough_precision;
    return std::ranges::all_of(means_.standard_errors(),
                               [&](double error) { return error <= model_.options.enough_precision; });
}

void ImportanceSampler::run(Budget& budget) {
    const double work = BucketDraws::work(buckets_.layout);
    const double room =
        kShareOfMemoryForDraws * model_.bytes_left() / (BucketDraws::bytes(buckets_.layout) + 1);
    const double affordable =
        std::min(kWorkOfARound, budget.seconds_left() * Budget::kWorkPerSecond / 32) / work;
    std::vector<BucketDraws> round(std::clamp(std::min(room, affordable), 1.0, kMostBatchesInARound));
    do {
        const size_t first = means_.draws() / BucketDraws::kCount;
        parallel_for(model_.options.threads, round.size(), 1, [&](size_t i, size_t) {
            RandomStream random(model_.options.seed, first + i);
            round[i].draw(buckets_, random);
        });
        for (BucketDraws& draws : round) add(draws);
    } while (budget.spend(work * round.size()) && !is_precise_enough());
}

std::vector<std::vector<State>> ImportanceSampler::resampled() const {
    std::vector<std::vector<State>> assignments;
    for (const Pick& pick : picks_) {
        if (pick.key > kLogZero) assignments.push_back(pick.states);
    }
    return assignments;
}

Answer ImportanceSampler::answer() const {
    const BucketLayout& layout = buckets_.layout;
    Answer answer{.method = Method::importance, .converged = is_reliable(), .iterations = means_.draws()};
    answer.details = fmt::format("draws from {} weighted mini-buckets for {} variables",
                                 layout.buckets.size(), layout.turns());
    answer.effective_samples = effective_samples();
    const double bound = buckets_.least_log_bound();
    const double rounding = 1e-12 * (std::abs(bound) + layout.buckets.size());
    answer.log_z_upper = bound + rounding;
    if (effective_samples() == 0) return answer;

    answer.log_z_lower = kLogZero;
    for (const std::vector<State>& states : resampled())
        answer.log_z_lower = std::max(*answer.log_z_lower, tables_.log_value(states) - rounding);
    if (layout.splits() == 0 && buckets_.floored_tables.empty()) answer.log_z_lower = bound - rounding;
    answer.log_z = std::min(std::max(means_.log_total() - std::log(means_.draws()), *answer.log_z_lower),
                            *answer.log_z_upper);
    answer.log_z_standard_error = means_.log_total_error();
    if (model_.options.task == Task::marginals) {
        answer.marginals = model_.expand(means_.means(), 1);
        answer.standard_errors = model_.expand(means_.standard_errors(), 0);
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
            "none of {} importance samples had positive weight; the evidence may be impossible, or "
            "more time or memory may help",
            answer.iterations);
    }
    return answer;
}

}  // namespace cavity
