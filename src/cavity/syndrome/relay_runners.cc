#include "cavity/syndrome/relay_runners.h"

#include <algorithm>
#include <cmath>

namespace cavity::syndrome {

namespace {

/// The int8 units of a typical error's weight. Fewer would blur the priors, and more saturate the beliefs.
constexpr float kTypicalUnits = 10;
/// Larger messages saturate the beliefs, and then most hard shots are never solved.
constexpr float kMaxMessageUnits = 24;
/// A heavier variable could outweigh the messages from two checks, and so never be chosen.
constexpr float kMaxWeightUnits = 2 * kMaxMessageUnits;
/// A lighter one would round to zero.
constexpr float kMinWeightUnits = 0.5;
/// The least weight in nats in float32. Erasures have weight 0, and a cycle of them would pass zero
/// messages for ever, whatever the memory strengths. So they get a weight too small to matter otherwise.
constexpr float kLeastWeight = 0.01F;
/// In int8 an erasure weighs one unit, or about half a nat. That costs no errors until erasures are so dense
/// that they form chains: more than one for this many checks.
constexpr size_t kChecksPerInt8Erasure = 20;
/// In int8, the belief of a variable with more checks would be saturated most of the time.
constexpr size_t kMaxInt8Degree = 16;
/// The weight of an error of probability 0.001, for a model whose priors are all 0, 1/2 or 1.
constexpr float kFallbackWeight = 6.9F;

}  // namespace

RelayRunners::RelayRunners(const parity::TannerGraph& graph, std::span<const float> weights,
                           const SyndromeOptions& options)
    : graph_(graph), weights_(weights), options_(options) {
    float lightest = INFINITY;
    float heaviest = 0;
    double errors = 0;
    double total_weight = 0;
    for (const float weight : weights) {
        lightest = std::min(lightest, weight);
        if (std::isinf(weight) || weight == 0) continue;
        const double probability = 1 / (1 + std::exp(double{weight}));
        errors += probability;
        total_weight += probability * weight;
        heaviest = std::max(heaviest, weight);
    }
    units_per_nat_ = kTypicalUnits / (total_weight > 0 ? total_weight / errors : kFallbackWeight);
    fits_int8_ = graph.max_variable_degree() <= kMaxInt8Degree &&
                 heaviest * units_per_nat_ <= kMaxWeightUnits && lightest * units_per_nat_ > kMinWeightUnits;
}

LlrType RelayRunners::type_for(std::span<const parity::PriorChange> changes) const {
    float heaviest = 0;
    size_t erasures = 0;
    for (const parity::PriorChange& change : changes) {
        erasures += change.llr * units_per_nat_ <= kMinWeightUnits;
        if (std::isfinite(change.llr)) heaviest = std::max(heaviest, change.llr * units_per_nat_);
    }
    if (erasures * kChecksPerInt8Erasure > graph_.check_count()) return LlrType::float32;
    // If a shot replaces most priors by much likelier ones, all its weights would round to a few units.
    const bool blurred = 2 * changes.size() > weights_.size() && heaviest > 0 && heaviest < kTypicalUnits / 2;
    return fits_int8_ && heaviest <= kMaxWeightUnits && !blurred ? LlrType::int8 : LlrType::float32;
}

parity::ChainRunner& RelayRunners::of(LlrType type) {
    std::unique_ptr<parity::ChainRunner>& runner = runners_[static_cast<size_t>(type)];
    if (runner) return *runner;
    parity::SweepRule rule{.type = type,
                           .schedule = options_.schedule.value_or(SweepSchedule::layered),
                           .scaling = static_cast<float>(options_.scaling.value_or(1)),
                           .memory = true};
    if (type == LlrType::float32) {
        rule.least_prior = kLeastWeight;
    } else {
        rule.units_per_nat = units_per_nat_;
        rule.least_prior = 1;
        rule.max_message = kMaxMessageUnits;
    }
    runner = parity::make_chain_runner(options_.device, graph_, weights_, rule);
    return *runner;
}

}  // namespace cavity::syndrome
