#include "cavity/sampling/witnesses.h"

#include <numbers>

#include "cavity/base/error.h"
#include "cavity/base/parallel.h"
#include "cavity/base/semiring.h"
#include "cavity/graph/domains.h"

namespace cavity::sampling {

namespace {

/// The witnesses' random streams start here, between those of importance sampling and those of annealing.
constexpr uint64_t kWitnessStreams = uint64_t{1} << 60;
/// A budget that pays for more annealed populations than this cools them more slowly instead.
constexpr double kPlannedAnnealings = 32;
/// More witnesses than this from one annealed population would mostly be copies of each other.
constexpr double kMostWitnessesEach = 16;
constexpr double kMostAnnealingsInARound = 4;
/// Witnesses found by search have no weights, and show only whether a mode is missed. This many suffice.
constexpr size_t kMostWitnessesBySearch = 32;
/// τ is twice the heaviest population drawn, since an ordinary witness may pass that by a little.
constexpr double kLogMargin = std::numbers::ln2;

}  // namespace

Witnesses::Witnesses(const SampledModel& model, const tables::ScaledTables& tables, double bytes,
                     double weighing_bytes)
    : model_(model),
      tables_(tables),
      bytes_(bytes - model.reduced.scopes.bytes()),
      bytes_of_a_thread_(Annealer::batch_bytes(model) + weighing_bytes) {}

std::vector<Witnesses::Witness> Witnesses::examine(DrawBatch& annealed, size_t count, Weigher weigh,
                                                   RandomStream& random) const {
    Resampler resampler({&annealed, 1});
    const auto parents = resampler.pick_parents(random, HUGE_VAL);
    if (parents.empty()) return {};
    std::vector<Witness> witnesses(count);
    std::vector<DrawBatch> scratch;
    const size_t first = random.below(DrawBatch::kCount);
    for (size_t i = 0; i < count; ++i) {
        Witness& witness = witnesses[i];
        witness.states.resize(model_.size());
        annealed.read(parents[(first + i * DrawBatch::kCount) / count], witness.states);
        witness.log_share = annealed.log_weights[0] - std::log(count);
        witness.log_weight = weigh(witness.states, random, scratch);
    }
    return witnesses;
}

void Witnesses::record(Witness witness, double log_heaviest) {
    ++weighed_;
    if (witness.log_weight > log_heaviest + kLogMargin) heavy_.push_back(std::move(witness));
}

void Witnesses::search_among_zeros(double log_heaviest, Weigher weigh, Budget& budget) {
    if (!graph::Domains(model_.model).model_has_zeros()) return;
    std::vector<DrawBatch> scratch;
    while (weighed_ < kMostWitnessesBySearch && !budget.exhausted() && room() >= 1) {
        RandomStream random(model_.options.seed, kWitnessStreams - 1 - weighed_);
        auto states = model_.find_possible({}, random, budget);
        if (!states) return;
        const double log_weight = weigh(*states, random, scratch);
        record({kLogZero, log_weight, *std::move(states)}, log_heaviest);
    }
}

double Witnesses::room() const {
    const double bytes_each = sizeof(Witness) + 1.0 * model_.size() * sizeof(State);
    return (bytes_ - heavy_.size() * bytes_each) / (bytes_of_a_thread_ + kMostWitnessesEach * bytes_each);
}

void Witnesses::search(double log_heaviest, double weighing_work, Weigher weigh, Budget& budget) {
    if (room() < 1) return;
    try {
        Budget pilot(budget, 0.5);
        if (!annealer_) annealer_.emplace(tables_, model_.options.seed, pilot);
    } catch (const LimitError&) {
        return search_among_zeros(log_heaviest, weigh, budget);
    }

    // Weighing takes up to half as long as annealing.
    const size_t divisions = annealer_->divisions_for(kPlannedAnnealings, budget);
    const double annealing_seconds = divisions * annealer_->pilot_seconds();
    const double weighing_seconds = weighing_work / Budget::kWorkPerSecond;
    const auto count =
        static_cast<size_t>(std::clamp(annealing_seconds / weighing_seconds / 2, 1.0, kMostWitnessesEach));
    std::vector<std::vector<Witness>> round;
    while (true) {
        const double affordable = budget.seconds_left() / (annealing_seconds + count * weighing_seconds);
        // Counted work is rounded to whole populations, but the clock must be kept.
        const double size =
            std::min({affordable + (budget.timed() ? 0 : 0.5), room(), kMostAnnealingsInARound});
        if (size < 1) return;
        round.resize(static_cast<size_t>(size));
        parallel_for(model_.options.threads, round.size(), 1, [&](size_t i, size_t) {
            RandomStream random(model_.options.seed, kWitnessStreams + populations_ + i);
            DrawBatch annealed;
            annealer_->draw(divisions, random, annealed, budget);
            round[i] = examine(annealed, count, weigh, random);
        });
        populations_ += round.size();
        for (std::vector<Witness>& witnesses : round) {
            for (Witness& witness : witnesses) record(std::move(witness), log_heaviest);
        }
    }
}

Populations::Missed Witnesses::missed(double log_heaviest) const {
    const auto beyond_reach = [&](const Witness& witness) {
        return std::max(0.0, -std::expm1(log_heaviest + kLogMargin - witness.log_weight));
    };
    const auto log_excess = [&](const Witness& witness) {
        return witness.log_share + std::log(beyond_reach(witness) / std::max<size_t>(populations_, 1));
    };
    Populations::Missed missed;
    for (const Witness& witness : heavy_) {
        missed.log_weight = LogSumExp::add(missed.log_weight, log_excess(witness));
        missed.share_of_witnesses += beyond_reach(witness) / weighed_;
    }
    if (missed.log_weight == kLogZero || model_.options.task != Task::marginals) return missed;
    missed.frequencies.resize(model_.first_state.back());
    for (const Witness& witness : heavy_) {
        const double share = std::exp(log_excess(witness) - missed.log_weight);
        for (size_t variable = 0; variable < model_.size(); ++variable)
            missed.frequencies[model_.first_state[variable] + witness.states[variable]] += share;
    }
    return missed;
}

}  // namespace cavity::sampling
