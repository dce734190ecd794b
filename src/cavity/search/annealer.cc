#include "cavity/search/annealer.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "cavity/base/costs.h"

namespace cavity::search {

namespace {

constexpr size_t kNoise = 1 << 13;
/// The quick run starts at this quantile of the costs, and ends this many times below their tenth percentile.
constexpr double kQuantileOfLargeCosts = 0.99, kBelowSmallCosts = 8;
/// A hard zero costs this many large costs. A much higher barrier would freeze the walk too soon.
constexpr double kPenalty = 3;
/// The temperature falls by this factor from one rung to the next.
constexpr double kRung = 1.4;
constexpr size_t kMostRungs = 64, kGreedySweeps = 3;
/// The quick run takes so many sweeps on a rung, or fewer to stay within this share of the budget.
constexpr double kSweepsOfARung = 6, kShareForAQuickRun = 0.4;
/// Rungs are passed over while this share of the entropy is left, and if they lose less than the next share.
constexpr double kEntropyLeftWhenHot = 0.7, kLeastEntropyOfARung = 0.01;

/// Some of the positive and finite costs, in ascending order.
std::vector<double> sample_costs(const Network& network) {
    constexpr size_t kSample = 4096;
    std::vector<double> costs;
    for (const auto* entries : {&network.rows.items, &network.tables.items}) {
        for (size_t i = 0; i < entries->size(); i += (entries->size() / kSample) | 1) {
            if ((*entries)[i] < 0 && (*entries)[i] > kLogZero) costs.push_back(-(*entries)[i]);
        }
    }
    if (costs.empty()) costs.push_back(1);
    std::ranges::sort(costs);
    return costs;
}

}  // namespace

class Annealer::Walk {
  public:
    Walk(const Annealer& annealer, std::span<const State> start)
        : states(start.begin(), start.end()),
          annealer_(annealer),
          network_(annealer.network_),
          scores_(annealer.rows_),
          places_(network_.scopes.size()) {
        for (size_t table = 0; table < places_.size(); ++table) {
            places_[table] = network_.tables.starts[table] + network_.entry(table, states);
            value += annealer.entries_[places_[table]];
        }
        for (VariableId variable = 0; variable < states.size(); ++variable) {
            double* scores = &scores_[network_.rows.starts[variable]];
            value += scores[states[variable]];
            for (const Network::Slot& slot : network_.slots[variable]) {
                const double* line =
                    &annealer.entries_[places_[slot.table] - size_t{states[variable]} * slot.stride];
                for (State x = 0; x < network_.states(variable); ++x)
                    scores[x] += line[size_t{x} * slot.stride];
            }
        }
        work = Costs::kChangedSlot * network_.slots.items.size();
    }

    /// Returns whether any of the budget is left.
    bool sweep(double temperature, RandomStream& random, Budget& budget) {
        const uint32_t* starts = network_.rows.starts.data();
        uint64_t dice = random.bits64();
        for (VariableId variable = 0; variable < states.size(); ++variable) {
            const double* scores = &scores_[starts[variable]];
            dice = dice * 6364136223846793005 +
                   1442695040888963407;  // Knuth's generator is random enough for an offset.
            const double* noise = &annealer_.noise_[dice >> 32 & annealer_.noise_mask_];
            State best = 0;
            double best_score = scores[0] + temperature * noise[0];
            for (State x = 1, count = starts[variable + 1] - starts[variable]; x < count; ++x) {
                const double score = scores[x] + temperature * noise[x];
                best = score > best_score ? x : best;
                best_score = std::max(best_score, score);
            }
            if (best != states[variable]) change(variable, best);
        }
        work += annealer_.sweep_work_;
        return budget.tick(work - std::exchange(paid_, work));
    }

    std::vector<State> states;
    double value = 0, work = 0;

  private:
    void change(VariableId variable, State state) {
        const uint32_t* starts = network_.rows.starts.data();
        const double* entries = annealer_.entries_.data();
        value += scores_[starts[variable] + state] - scores_[starts[variable] + states[variable]];
        const ptrdiff_t move = static_cast<ptrdiff_t>(state) - states[variable];
        states[variable] = state;
        size_t lines = 0, changed = 0;
        for (const Network::Slot& slot : network_.slots[variable]) {
            const ptrdiff_t jump = move * slot.stride;
            const size_t place = places_[slot.table] += jump;
            const auto scope = network_.scopes[slot.table];
            for (size_t i = scope.size(), stride = 1; i-- > 0;) {
                const VariableId other = scope[i];
                const size_t count = starts[other + 1] - starts[other];
                if (other != variable) {
                    const double* line = entries + (place - states[other] * stride);
                    double* scores = &scores_[starts[other]];
                    for (size_t x = 0; x < count; ++x, line += stride) scores[x] += *line - line[-jump];
                    ++lines;
                    changed += count;
                }
                stride *= count;
            }
        }
        work += network_.slowness * (Costs::kChangedSlot * (lines + 2) + Costs::kChangedScore * changed);
    }

    const Annealer& annealer_;
    const Network& network_;
    Buffer<double> scores_;
    std::vector<size_t> places_;  ///< Where each table's present entry lies among all the entries.
    double paid_ = 0;
};

Annealer::Annealer(const Network& network, std::span<const State> start, RandomStream& random, Budget& budget)
    : network_(network),
      rows_(network.rows.items),
      entries_(network.tables.items),
      sweep_work_(Costs::kVisitedVariable * network.size() + Costs::kVisitedState * rows_.size()) {
    const std::vector<double> costs = sample_costs(network);
    const double large = costs[static_cast<size_t>(kQuantileOfLargeCosts * costs.size())];
    for (auto* entries : {&rows_, &entries_}) {
        for (double& entry : *entries) entry = std::max(entry, -kPenalty * large);
    }
    State most_states = 0;
    for (VariableId variable = 0; variable < network.size(); ++variable)
        most_states = std::max(most_states, network.states(variable));
    noise_.resize(std::min(kNoise, std::bit_ceil(16 * rows_.size())) + most_states);
    noise_mask_ = noise_.size() - most_states - 1;
    for (double& noise : noise_) noise = -std::log(-std::log((random.bits32() + 0.5) * 0x1p-32));
    budget.spend(Costs::kReducedEntry * entries_.size() + Costs::kGumbel * noise_.size());
    find_temperatures(start, 2 * large, costs[costs.size() / 10] / kBelowSmallCosts, random, budget);
}

// Cooling at temperature T loses the entropy ΔE / T.
void Annealer::find_temperatures(std::span<const State> start, double hottest, double coldest,
                                 RandomStream& random, Budget& budget) {
    Walk walk(*this, start);
    std::vector<double> losses;
    double total = 0;
    const double rungs =
        std::min<double>(std::ceil(std::log(hottest / coldest) / std::log(kRung)), kMostRungs);
    const double hot_work =
        sweep_work_ + network_.slowness * Costs::kChangedSlot * network_.slots.items.size();
    const auto sweeps = static_cast<size_t>(
        std::clamp(kShareForAQuickRun * budget.work_left() / (rungs * hot_work), 1.0, kSweepsOfARung));
    for (double temperature = hottest, before = 0; losses.size() < rungs && !budget.exhausted();
         temperature /= kRung) {
        const size_t measured = sweeps - sweeps / 3;  // The first third only settle.
        double mean = 0;
        for (size_t left = sweeps; left > 0; --left) {
            walk.sweep(temperature, random, budget);
            if (left <= measured) mean += walk.value / measured;
        }
        if (temperature < hottest) total += losses.emplace_back(std::max(0.0, mean - before) / temperature);
        before = mean;
    }
    first_result = std::move(walk.states);
    for (double temperature = hottest, left = total; const double loss : losses) {
        if (left < kEntropyLeftWhenHot * total && loss > kLeastEntropyOfARung * total)
            temperatures_.push_back(temperature);
        left -= loss;
        temperature /= kRung;
    }
    if (temperatures_.empty()) temperatures_.push_back(hottest / 16);
}

// Each rung gets the same work, so the cold ones, at which few variables change, get more sweeps.
std::vector<State> Annealer::run(std::span<const State> start, double heat, double work, RandomStream& random,
                                 Budget& budget) const {
    Walk walk(*this, start);
    std::vector<State> best;
    double best_value = kLogZero;
    for (bool goes_on = true; goes_on && walk.work < work;) {
        double rung = 0;
        const double fraction = std::modf((1 - heat * (1 - walk.work / work)) * temperatures_.size(), &rung);
        const double temperature =
            temperatures_[std::min<size_t>(rung, temperatures_.size() - 1)] * std::pow(kRung, -fraction);
        goes_on = walk.sweep(temperature, random, budget);
        // Early on, the walk may still be at its start.
        if (walk.value > best_value && 4 * walk.work > work)
            std::tie(best_value, best) = std::pair(walk.value, walk.states);
    }
    for (size_t sweep = 0; sweep < kGreedySweeps; ++sweep) walk.sweep(0, random, budget);
    return best_value > walk.value ? best : walk.states;
}

}  // namespace cavity::search
