#include "cavity/factors/noisy_or_maximum.h"

#include <algorithm>

#include "cavity/base/fail.h"

namespace cavity::factors {

namespace {

/// A set of inputs to switch on: `input`, and those of the choice `rest`.
struct Choice {
    double price;
    double strength;  // -ln P(output off)
    uint32_t input;
    uint32_t rest;

    double worth() const { return std::log(-std::expm1(-strength)) - price; }
};

std::vector<double> strengths_of(std::span<const double> probabilities) {
    std::vector<double> strengths(probabilities.size());
    std::ranges::transform(probabilities, strengths.begin(), [](double p) { return -std::log1p(-p); });
    return strengths;
}

/// Given `x` with every input at its likelier state, switches on the best further inputs. Returns ln P(output
/// on) minus their price.
double switch_on_inputs(std::span<const double> strengths, std::span<const double> in, std::span<State> x) {
    constexpr size_t kMostChoices = size_t{1} << 24;
    const size_t inputs = x.size() - 1;
    std::vector<Choice> choices{{0, strengths.back(), 0, 0}};
    for (size_t i = 0; i < inputs; ++i) choices[0].strength += x[i] != 0 ? strengths[i] : 0;

    uint32_t best = 0;
    double best_worth = choices[0].worth();
    std::vector<uint32_t> front{0};  // The Pareto front, by rising price and strength.
    std::vector<uint32_t> merged;
    for (uint32_t i = 0; i < inputs; ++i) {
        const double price = in[2 * i] - in[2 * i + 1];
        if (x[i] != 0 || !(price < -best_worth)) continue;
        const auto is_stronger = [&](const Choice& c) {
            return merged.empty() || c.strength > choices[merged.back()].strength;
        };
        merged.clear();
        for (size_t without = 0, with = 0; with < front.size();) {
            const Choice extended{choices[front[with]].price + price,
                                  choices[front[with]].strength + strengths[i], i, front[with]};
            if (without < front.size() && choices[front[without]].price <= extended.price) {
                if (is_stronger(choices[front[without]])) merged.push_back(front[without]);
                ++without;
                continue;
            }
            if (extended.price >= -best_worth) break;
            ++with;
            if (!is_stronger(extended)) continue;
            merged.push_back(choices.size());
            choices.push_back(extended);
            if (const double worth = extended.worth(); worth > best_worth) {
                best = merged.back();
                best_worth = worth;
            }
        }
        front.swap(merged);
        if (choices.size() > kMostChoices) {
            fail<LimitError>("maximising a noisy-OR of {} inputs takes more than {} steps", inputs,
                             kMostChoices);
        }
    }
    for (; best != 0; best = choices[best].rest) x[choices[best].input] = 1;
    return best_worth;
}

double best_by_strengths(std::span<const double> strengths, std::span<const double> in,
                         std::span<State> best) {
    const size_t inputs = best.size() - 1;
    const auto silent = [&](size_t i) { return in[2 * i + 1] - strengths[i]; };
    double off = in[2 * inputs] - strengths.back();
    double on = in[2 * inputs + 1];
    for (size_t i = 0; i < inputs; ++i) {
        off += std::max(in[2 * i], silent(i));
        best[i] = in[2 * i + 1] >= in[2 * i] ? 1 : 0;
        on += in[2 * i + best[i]];
    }
    if (on > off) on += switch_on_inputs(strengths, in, best);
    best.back() = on > off ? 1 : 0;
    if (on > off) return on;
    for (size_t i = 0; i < inputs; ++i) best[i] = silent(i) > in[2 * i] ? 1 : 0;
    return off;
}

}  // namespace

double best_noisy_or_assignment(std::span<const double> probabilities, std::span<const double> in,
                                std::span<State> best) {
    return best_by_strengths(strengths_of(probabilities), in, best);
}

void noisy_or_max_message(std::span<const double> probabilities, std::span<const double> in, size_t slot,
                          double* out) {
    const std::vector<double> strengths = strengths_of(probabilities);
    std::vector<double> clamped(in.begin(), in.end());
    std::vector<State> assignment(probabilities.size());
    for (size_t x = 0; x < 2; ++x) {
        clamped[2 * slot + x] = 0;
        clamped[2 * slot + 1 - x] = kLogZero;
        out[x] = best_by_strengths(strengths, clamped, assignment);
    }
}

}  // namespace cavity::factors
