#include "cavity/sampling/populations.h"

#include "cavity/base/parallel.h"

namespace cavity {

namespace {

size_t estimated_states(const SampledModel& model) {
    return model.options.task == Task::marginals ? model.first_state.back() : 0;
}

}  // namespace

Populations::Populations(const SampledModel& model, size_t batches, uint64_t first_stream)
    : model_(model),
      batches_(batches),
      first_stream_(first_stream),
      means_(estimated_states(model)),
      random_(model.options.seed, ~first_stream - 1) {}

double Populations::bytes(const SampledModel& model) {
    return 1.0 * estimated_states(model) * WeightedMeans::kBytesPerQuantity +
           1.0 * kPicks * model.size() * sizeof(State);
}

double Populations::bytes_in_a_round(const SampledModel& model) {
    return 1.0 * estimated_states(model) * sizeof(double) + 1024;
}

void Populations::add_round(size_t count, Sampler sampler) {
    round_.resize(count);
    parallel_for(model_.options.threads, count, 1, [&](size_t i, size_t) {
        RandomStream random(model_.options.seed, first_stream_ + means_.draws() + i);
        round_[i].batches.resize(batches_);
        sampler(random, round_[i].batches);
        summarise(round_[i], random);
    });
    for (const Population& population : round_) add(population);
}

void Populations::summarise(Population& population, RandomStream& random) const {
    constexpr size_t kCount = DrawBatch::kCount;
    double largest = kLogZero;
    for (const DrawBatch& batch : population.batches)
        largest = std::max(largest, std::ranges::max(batch.log_weights));
    population.log_weight = largest;
    if (largest == kLogZero) return;

    population.pick.resize(model_.size());
    population.frequencies.assign(estimated_states(model_), 0);
    double total = 0;
    for (const DrawBatch& batch : population.batches) {
        std::array<double, kCount> weights;
        for (size_t draw = 0; draw < kCount; ++draw) {
            total += weights[draw] = std::exp(batch.log_weights[draw] - largest);
            if (random.uniform() * total < weights[draw]) batch.read(draw, population.pick);
        }
        for (size_t variable = 0; variable < model_.size() && !population.frequencies.empty(); ++variable) {
            double* frequencies = &population.frequencies[model_.first_state[variable]];
            for (size_t draw = 0; draw < kCount; ++draw)
                frequencies[batch.states[variable * kCount + draw]] += weights[draw];
        }
    }
    for (double& frequency : population.frequencies) frequency /= total;
    population.log_weight += std::log(total / size());
}

void Populations::add(const Population& population) {
    Pick& pick = picks_[means_.draws() % kPicks];
    means_.make_room_for(population.log_weight);
    const double weight = means_.add_draw(population.log_weight);
    for (size_t state = 0; weight > 0 && state < population.frequencies.size(); ++state)
        means_.add(state, weight, population.frequencies[state]);
    // The largest of the logarithms plus Gumbel noise is a pick by weight.
    const double key = population.log_weight - std::log(-std::log((random_.bits32() + 0.5) * 0x1p-32));
    if (key > pick.key) pick = {key, population.pick};
}

bool Populations::is_precise_enough() const {
    const double enough = model_.options.enough_precision;
    if (enough == 0 || effective() < kEnough) return false;
    if (model_.options.task == Task::log_z) return means_.log_total_error() <= enough;
    return std::ranges::all_of(means_.standard_errors(size()), [&](double error) { return error <= enough; });
}

std::vector<std::vector<State>> Populations::picks(size_t most) const {
    std::vector<std::vector<State>> assignments;
    for (const Pick& pick : std::span(picks_).first(most)) {
        if (pick.key > kLogZero) assignments.push_back(pick.states);
    }
    return assignments;
}

void Populations::write_estimates(const ScaledTables& tables, Answer& answer) const {
    answer.iterations = means_.draws();
    answer.effective_samples = effective();
    if (effective() == 0) return;
    double lower = answer.log_z_lower.value_or(kLogZero);
    for (const std::vector<State>& states : picks()) {
        const double log_value = tables.log_value(states);
        lower = std::max(lower, log_value - model_.rounding_at(log_value));
    }
    answer.log_z_lower = lower;
    answer.log_z = std::min(std::max(means_.log_total() - std::log(means_.draws()), lower),
                            answer.log_z_upper.value_or(HUGE_VAL));
    answer.log_z_standard_error = means_.log_total_error();
    if (model_.options.task != Task::marginals) return;
    answer.marginals = model_.expand(means_.means(), 1);
    answer.standard_errors = model_.expand(means_.standard_errors(size()), 0);
}

}  // namespace cavity
