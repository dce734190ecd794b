#include "cavity/survey/generalised/node_automaton.h"

#include <algorithm>
#include <bit>
#include <map>

namespace cavity::survey {

std::vector<std::array<State, 2>> colour_symbols(State colours) {
    std::vector<std::array<State, 2>> symbols;
    for (State first = 0; first <= colours; ++first) {
        for (State second = 0; second <= colours; ++second) {
            if (first != second || first == colours) symbols.push_back({first, second});
        }
    }
    return symbols;
}

NodeAutomaton NodeAutomaton::clause() {
    enum : State { kOnlyWarnings, kOneNeither, kTwoNeither, kRequested };
    const std::vector<std::vector<Step>> steps{
        {{kRequest, kRequested}, {kWarning, kOnlyWarnings}, {kNeither, kOneNeither}},
        {{kWarning, kOneNeither}, {kNeither, kTwoNeither}},
        {{kWarning, kTwoNeither}, {kNeither, kTwoNeither}},
        {{kWarning, kRequested}}};
    return {3, 1, {kOnlyWarnings}, {kRejected, kRejected, 0, 0}, {steps, steps}};
}

NodeAutomaton NodeAutomaton::variable() {
    // It guesses its value at the start. A state is that value, plus 2 once it has been requested.
    constexpr State kRequested = 2, kFree = 4;
    NodeAutomaton automaton{3, 3, {0, 1, kFree}, {kRejected, kRejected, 0, 1, 2}};
    for (const bool is_negated : {false, true}) {
        auto& steps = automaton.steps[is_negated];
        for (State state = 0; state < kFree; ++state) {
            const bool satisfies = (state & 1) != is_negated;
            steps.push_back(satisfies ? std::vector<Step>{{kRequest, state | kRequested}, {kNeither, state}}
                                      : std::vector<Step>{{kWarning, state}});
        }
        steps.push_back({{kNeither, kFree}});
    }
    return automaton;
}

NodeAutomaton NodeAutomaton::vertex(State colours) {
    // It guesses its outcome at the start. A frozen vertex must receive every other colour, and guesses which
    // edge is the last to bring each: if that is also the first, the vertex sends nothing back along it.
    struct Summary {
        State outcome;
        uint32_t received, finished;  ///< Sets of colours.
        auto operator<=>(const Summary&) const = default;
    };
    const auto symbols = colour_symbols(colours);
    NodeAutomaton automaton{static_cast<State>(symbols.size()), colours + 1};
    std::vector<Summary> summaries;
    std::map<Summary, State> numbers;
    const auto number = [&](const Summary& summary) {
        const auto [place, is_new] = numbers.try_emplace(summary, summaries.size());
        if (is_new) summaries.push_back(summary);
        return place->second;
    };
    for (State outcome = 0; outcome <= colours; ++outcome)
        automaton.initial.push_back(number({outcome, 0, 0}));
    while (automaton.states() < summaries.size()) {
        const auto [outcome, received, finished] = summaries[automaton.states()];
        const bool is_free = outcome == colours;
        automaton.outcome_of.push_back(is_free || std::popcount(finished) + 1U == colours ? outcome
                                                                                          : kRejected);
        for (size_t end = 0; end < 2; ++end) {
            std::vector<Step>& steps = automaton.steps[end].emplace_back();
            for (State symbol = 0; symbol < symbols.size(); ++symbol) {
                const State out = symbols[symbol][end], in = symbols[symbol][1 - end];
                const uint32_t colour = in == colours ? 0 : 1U << in;
                const auto add = [&](const Summary& next) { steps.push_back({symbol, number(next)}); };
                if (is_free) {
                    if (out == colours && std::popcount(received | colour) + 2U <= colours)
                        add({outcome, received | colour, 0});
                } else if (colour == 0) {
                    if (out == outcome) add({outcome, received, finished});
                } else if (in != outcome && (finished & colour) == 0) {
                    if (out == outcome) add({outcome, received | colour, finished});
                    if (out == ((received & colour) != 0 ? outcome : colours))
                        add({outcome, received | colour, finished | colour});
                }
            }
        }
    }
    return automaton;
}

}  // namespace cavity::survey
