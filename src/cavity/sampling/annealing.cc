#include "cavity/sampling/annealing.h"

#include "cavity/base/fail.h"
#include "cavity/sampling/heat_bath.h"
#include "cavity/sampling/populations.h"

namespace cavity {

namespace {

/// Streams below these belong to mini-buckets.
constexpr uint64_t kAnnealingStreams = uint64_t{1} << 61;
/// A step of the pilot spreads the logarithms of the weights by this much, or raises β by a share of itself.
constexpr double kSpreadOfAStep = 1, kMostRise = 0.25;
constexpr double kShareForPilotRun = 0.08;
/// Each step of the pilot is divided, so that the budget pays for this many populations, or for more.
constexpr double kPlannedPopulations = 100, kMostDivisions = 64;
constexpr double kMostInAnAnnealedRound = 4;
/// Scoring a whole assignment, for each table.
constexpr double kWorkPerScoredTable = 4;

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
        budget_.spend(bath_.sweep_work + 5 * kCount);
    }

    /// From the scores to the model itself, with its zeros.
    void finish() {
        for (size_t draw = 0; draw < kCount; ++draw) {
            batch_.read(draw, assignment_);
            batch_.log_weights[draw] +=
                bath_.is_penalised(assignment_) ? kLogZero : bath_.tables.log_constant();
        }
        budget_.spend(2 * kWorkPerScoredTable * kCount * bath_.tables.model.tables.size());
    }

  private:
    static constexpr size_t kCount = DrawBatch::kCount;

    const HeatBath& bath_;
    RandomStream& random_;
    DrawBatch& batch_;
    Budget& budget_;
    Resampler resampler_;
    std::vector<State> assignment_;
    HeatBath::Scores scores_;
    double beta_ = 0;
};

/// The values of β, from 0 to 1. Since they are fixed beforehand, the later weights are unbiased.
std::vector<double> pilot_schedule(const HeatBath& bath, uint64_t seed, Budget& budget) {
    RandomStream random(seed, kAnnealingStreams - 1);
    DrawBatch batch;
    Cooling cooling(bath, random, batch, budget);
    std::vector<double> betas{0};
    while (betas.back() < 1) {
        if (budget.exhausted()) fail<LimitError>("annealing is too slow for the limit on time or work");
        cooling.step_to(betas.emplace_back(cooling.next_beta()));
    }
    cooling.finish();
    if (std::ranges::max(batch.log_weights) == kLogZero)
        fail<LimitError>("annealing found no assignment of positive weight");
    return betas;
}

}  // namespace

Answer anneal_populations(const SampledModel& model, Budget& budget) {
    ScaledTables tables(model.reduced);
    const double most_states = model.size() == 0 ? 0 : std::ranges::max(model.reduced.cardinalities);
    const double own_bytes = tables.bytes() + model.reduced.scopes.bytes() + Populations::bytes(model);
    const double bytes_each =
        Populations::bytes_in_a_round(model) +
        DrawBatch::kCount * (1.0 * model.size() * sizeof(State) + 3 * most_states * sizeof(double));
    model.require_bytes(own_bytes + bytes_each, "annealing");
    Heartbeat heartbeat(budget);
    tables.write(Scale::log, heartbeat.meter());
    const HeatBath bath(tables);

    Budget pilot(budget, kShareForPilotRun);
    const std::vector<double> betas = pilot_schedule(bath, model.options.seed, pilot);
    const double affordable = budget.seconds_left() / pilot.seconds_spent();
    const auto divisions =
        static_cast<size_t>(std::clamp(affordable / kPlannedPopulations, 1.0, kMostDivisions));
    const auto cool = [&](RandomStream& random, std::span<DrawBatch> batches) {
        Cooling cooling(bath, random, batches[0], budget);
        for (size_t step = 1; step < betas.size(); ++step) {
            for (size_t part = 1; part <= divisions; ++part)
                cooling.step_to(std::lerp(betas[step - 1], betas[step], 1.0 * part / divisions));
        }
        cooling.finish();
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

    Answer answer{.method = Method::importance, .converged = populations.effective() >= Populations::kEnough};
    answer.details = fmt::format("populations of {} draws annealed in {} steps", populations.size(),
                                 divisions * (betas.size() - 1));
    populations.write_estimates(tables, answer);
    return answer;
}

}  // namespace cavity
