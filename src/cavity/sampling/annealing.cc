#include "cavity/sampling/annealing.h"

#include <algorithm>

#include "cavity/base/costs.h"
#include "cavity/base/fail.h"
#include "cavity/sampling/populations.h"

namespace cavity::sampling {

namespace {

/// Annealing's random streams start here. Lower ones belong to importance sampling.
constexpr uint64_t kAnnealingStreams = uint64_t{1} << 61;
/// A step of the pilot spreads the logarithms of the weights by this much, or raises β by a share of itself.
constexpr double kSpreadOfAStep = 1, kMostRise = 0.25;
constexpr double kShareForPilotRun = 0.08;
/// Each step of the pilot is divided, so that the budget pays for this many populations, or for more.
constexpr double kPlannedPopulations = 100, kMostDivisions = 64;
constexpr double kMostInAnAnnealedRound = 4;

/// One population on its way from β = 0 to 1.
class Cooling {
  public:
    Cooling(const HeatBath& bath, RandomStream& random, DrawBatch& batch, Budget& budget)
        : bath_(bath),
          random_(random),
          batch_(batch),
          budget_(budget),
          resampler_({&batch, 1}),
          assignment_(bath.tables_of.size()) {
        batch.states.clear();
        double log_states = 0;
        for (const State states : bath.tables.model.cardinalities) {
            for (size_t draw = 0; draw < kCount; ++draw) batch.states.push_back(random.below(states));
            log_states += std::log(states);
        }
        batch.log_weights.fill(log_states);
        for (size_t draw = 0; draw < kCount; ++draw) {
            batch.read(draw, assignment_);
            scores_[draw] = bath.score(assignment_);
        }
        budget.spend(scoring_work());
    }

    double next_beta() const {
        const double mean = std::reduce(scores_.begin(), scores_.end()) / kCount;
        double variance = 0;
        for (const double score : scores_) variance += (score - mean) * (score - mean) / kCount;
        const double rise = kSpreadOfAStep / std::sqrt(variance);
        return std::min(1.0, beta_ + (beta_ == 0 ? rise : std::min(rise, kMostRise * beta_)));
    }

    void step_to(double beta) {
        for (size_t draw = 0; draw < kCount; ++draw)
            batch_.log_weights[draw] += (beta - beta_) * scores_[draw];
        beta_ = beta;
        if (const auto parents = resampler_.pick_parents(random_); !parents.empty()) {
            for (size_t variable = 0; variable < assignment_.size(); ++variable)
                resampler_.inherit(variable, parents);
            std::ranges::transform(parents, scores_.begin(),
                                   [old = scores_](size_t parent) { return old[parent]; });
        }
        bath_.sweep(beta, random_, batch_, scores_);
        budget_.spend(bath_.sweep_work + Costs::kAnnealingStep * kCount);
    }

    /// Corrects the weights from the heat bath's scores to the model itself. A draw on a hard zero gets none.
    void finish() {
        for (size_t draw = 0; draw < kCount; ++draw) {
            batch_.read(draw, assignment_);
            batch_.log_weights[draw] +=
                bath_.is_penalised(assignment_) ? kLogZero : bath_.tables.log_constant();
        }
        budget_.spend(scoring_work());
    }

  private:
    static constexpr size_t kCount = DrawBatch::kCount;

    double scoring_work() const { return Costs::kScoredTable * kCount * bath_.tables.model.tables.size(); }

    const HeatBath& bath_;
    RandomStream& random_;
    DrawBatch& batch_;
    Budget& budget_;
    Resampler resampler_;
    std::vector<State> assignment_;
    HeatBath::Scores scores_;
    double beta_ = 0;
};

}  // namespace

Annealer::Annealer(const tables::ScaledTables& tables, uint64_t seed, Budget& budget) : bath_(tables) {
    const double started = budget.seconds_spent();
    RandomStream random(seed, kAnnealingStreams - 1);
    DrawBatch batch;
    Cooling cooling(bath_, random, batch, budget);
    while (betas_.back() < 1) {
        // Since β rises by at most a share of itself, a hopeless run shows after its first step.
        const double fewest_steps = betas_.back() == 0 ? 0 : -std::log(betas_.back()) / std::log1p(kMostRise);
        if (fewest_steps * bath_.sweep_work >= budget.work_left())
            fail<LimitError>("annealing is too slow for the limit on time or work");
        cooling.step_to(betas_.emplace_back(cooling.next_beta()));
    }
    cooling.finish();
    if (std::ranges::max(batch.log_weights) == kLogZero)
        fail<LimitError>("annealing found no assignment of positive weight");
    pilot_seconds_ = budget.seconds_spent() - started;
}

double Annealer::batch_bytes(const SampledModel& model) {
    const double most_states = model.size() == 0 ? 0 : std::ranges::max(model.reduced.cardinalities);
    return DrawBatch::kCount * (1.0 * model.size() * sizeof(State) + 3 * most_states * sizeof(double));
}

void Annealer::draw(size_t divisions, RandomStream& random, DrawBatch& batch, Budget& budget) const {
    Cooling cooling(bath_, random, batch, budget);
    for (size_t step = 1; step < betas_.size(); ++step) {
        for (size_t part = 1; part <= divisions; ++part)
            cooling.step_to(std::lerp(betas_[step - 1], betas_[step], 1.0 * part / divisions));
    }
    cooling.finish();
}

size_t Annealer::divisions_for(double populations, const Budget& budget) const {
    const double affordable = budget.seconds_left() / pilot_seconds_;
    return static_cast<size_t>(std::clamp(affordable / populations, 1.0, kMostDivisions));
}

Answer anneal_populations(const SampledModel& model, Budget& budget) {
    tables::ScaledTables tables(model.reduced);
    const double own_bytes = tables.bytes() + model.reduced.scopes.bytes() + Populations::bytes(model);
    const double bytes_each = Populations::bytes_in_a_round(model) + Annealer::batch_bytes(model);
    model.require_bytes(own_bytes + bytes_each, "annealing");
    tables.write(Scale::log, budget);

    Budget pilot(budget, kShareForPilotRun);
    const Annealer annealer(tables, model.options.seed, pilot);
    const size_t divisions = annealer.divisions_for(kPlannedPopulations, budget);
    const auto cool = [&](RandomStream& random, std::span<DrawBatch> batches) {
        annealer.draw(divisions, random, batches[0], budget);
    };

    Populations populations(model, 1, kAnnealingStreams);
    const auto round = static_cast<size_t>(
        std::clamp((model.bytes_left() - own_bytes) / bytes_each, 1.0, kMostInAnAnnealedRound));
    double round_seconds = 0;
    do {
        const double started = budget.seconds_spent();
        populations.add_round(round, cool);
        round_seconds = budget.seconds_spent() - started;
    } while (round_seconds < budget.seconds_left() && !populations.is_precise_enough());

    Answer answer{.method = Method::importance, .converged = populations.is_reliable()};
    answer.details = fmt::format("populations of {} draws annealed in {} steps", populations.size(),
                                 divisions * annealer.pilot_steps());
    populations.write_estimates(tables, answer);
    return answer;
}

}  // namespace cavity::sampling
