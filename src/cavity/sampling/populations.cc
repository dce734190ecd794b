#include "cavity/sampling/populations.h"

#include <climits>

#include <algorithm>
#include "cavity/base/parallel.h"

namespace cavity::sampling {

namespace {

size_t estimated_states(const SampledModel& model) {
    return model.options.task == Task::marginals ? model.first_state.back() : 0;
}

/// There are four candidates for each pick, or fewer where they would take over a hundredth of the memory.
size_t candidate_count(const SampledModel& model) {
    const double room = 0.01 * model.bytes_left() / (Populations::kPicks * model.size() * sizeof(State) + 1);
    return Populations::kPicks * static_cast<size_t>(std::clamp(room, 1.0, 4.0));
}

void add_sample(graph::WeightedMeans& means, double log_weight, std::span<const double> frequencies) {
    means.make_room_for(log_weight);
    const double weight = means.add_draw(log_weight);
    for (size_t state = 0; weight > 0 && state < frequencies.size(); ++state)
        means.add(state, weight, frequencies[state]);
}

}  // namespace

Populations::Populations(const SampledModel& model, size_t batches, uint64_t first_stream)
    : model_(model),
      batches_(batches),
      first_stream_(first_stream),
      means_(estimated_states(model)),
      random_(model.options.seed, ~first_stream - 1),
      candidates_(candidate_count(model)) {}

double Populations::bytes(const SampledModel& model) {
    return 1.0 * estimated_states(model) * graph::WeightedMeans::kBytesPerQuantity +
           1.0 * candidate_count(model) * model.size() * sizeof(State);
}

double Populations::bytes_in_a_round(const SampledModel& model) {
    return 1.0 * estimated_states(model) * sizeof(double) + 1024;
}

void Populations::add_round(size_t count, Sampler sampler) {
    std::vector<Population> round(count);
    parallel_for(model_.options.threads, count, 1, [&](size_t i, size_t) {
        RandomStream random(model_.options.seed, first_stream_ + means_.draws() + i);
        round[i].batches.resize(batches_);
        sampler(random, round[i].batches);
        summarise(round[i], random);
    });
    for (const Population& population : round) add(population);
}

void Populations::summarise(Population& population, RandomStream& random) const {
    constexpr size_t kCount = DrawBatch::kCount;
    population.log_weight = log_mean_weight(population.batches);
    if (population.log_weight == kLogZero) return;

    population.pick.resize(model_.size());
    population.frequencies.assign(estimated_states(model_), 0);
    double total = 0;
    for (const DrawBatch& batch : population.batches) {
        std::array<double, kCount> weights;
        for (size_t draw = 0; draw < kCount; ++draw) {
            total += weights[draw] = std::exp(batch.log_weights[draw] - population.log_weight);
            if (random.uniform() * total < weights[draw]) batch.read(draw, population.pick);
        }
        for (size_t variable = 0; variable < model_.size() && !population.frequencies.empty(); ++variable) {
            double* frequencies = &population.frequencies[model_.first_state[variable]];
            for (size_t draw = 0; draw < kCount; ++draw)
                frequencies[batch.states[variable * kCount + draw]] += weights[draw];
        }
    }
    for (double& frequency : population.frequencies) frequency /= total;
}

void Populations::add(const Population& population) {
    candidates_[means_.draws() % candidates_.size()].offer(population.log_weight, population.pick, random_);
    add_sample(means_, population.log_weight, population.frequencies);
    log_heaviest_ = std::max(log_heaviest_, population.log_weight);
}

graph::WeightedMeans Populations::with_missed() const {
    graph::WeightedMeans means = means_;
    if (missed_.log_weight > kLogZero)
        add_sample(means, missed_.log_weight + std::log(means_.draws()), missed_.frequencies);
    return means;
}

bool Populations::is_precise_enough() const {
    const double enough = model_.options.enough_precision;
    if (enough == 0 || !is_reliable()) return false;
    const graph::WeightedMeans means = with_missed();
    if (model_.options.task == Task::log_z) return means.log_total_error() <= enough;
    return std::ranges::all_of(means.standard_errors(size()), [&](double error) { return error <= enough; });
}

std::vector<std::vector<State>> Populations::picks(size_t most) const {
    std::vector<std::vector<State>> assignments;
    for (size_t first = 0; first < most; ++first) {
        const WeightedPick* best = &candidates_[first];
        for (size_t i = first; i < candidates_.size(); i += kPicks)
            best = candidates_[i].key > best->key ? &candidates_[i] : best;
        if (best->key > kLogZero) assignments.push_back(best->states);
    }
    return assignments;
}

const std::vector<State>& Populations::outlier(std::span<const std::vector<State>> others) const {
    const auto distance = [&](const WeightedPick& pick) {
        if (pick.key == kLogZero) return -1;
        int least = INT_MAX;
        for (const std::vector<State>& other : others) {
            least = std::min(least, std::transform_reduce(other.begin(), other.end(), pick.states.begin(), 0,
                                                          std::plus(), std::not_equal_to()));
        }
        return least;
    };
    return std::ranges::max_element(candidates_, {}, distance)->states;
}

void Populations::write_estimates(const tables::ScaledTables& tables, Answer& answer) const {
    answer.iterations = means_.draws();
    const graph::WeightedMeans means = with_missed();
    answer.effective_samples = means.effective_draws();
    if (means.effective_draws() == 0) return;
    double lower = answer.log_z_lower.value_or(kLogZero);
    for (const std::vector<State>& states : picks()) {
        const double log_value = tables.log_value(states);
        lower = std::max(lower, log_value - model_.rounding_at(log_value));
    }
    answer.log_z_lower = lower;
    answer.log_z = std::min(std::max(means.log_total() - std::log(means_.draws()), lower),
                            answer.log_z_upper.value_or(HUGE_VAL));
    answer.log_z_standard_error = means.log_total_error();
    if (model_.options.task != Task::marginals) return;
    answer.marginals = model_.expand(means.means(), 1);
    answer.standard_errors = model_.expand(means.standard_errors(size()), 0);
}

bool is_sounder(const Answer& a, const Answer& b) {
    const double lead = *a.log_z - *b.log_z;
    const bool is_clear =
        std::abs(lead) > kErrorsThatRefute * std::hypot(*a.log_z_standard_error, *b.log_z_standard_error);
    return is_clear ? lead > 0 : *a.effective_samples > *b.effective_samples;
}

}  // namespace cavity::sampling
