#include <algorithm>

#include "cavity/base/costs.h"
#include "cavity/graph/domain_search.h"
#include "cavity/variational/dual_descent.h"

namespace cavity::variational {

namespace {

constexpr size_t kMostPolishingPasses = 10;
/// A search may fail this often, and as often again at each later decoding, before it gives up.
constexpr size_t kConflictsPerDecoding = 200;

}  // namespace

void DualDescent::score(VariableId variable, std::span<const int32_t> states, const graph::Domains* domains) {
    belief_.assign(model_.unary[variable].begin(), model_.unary[variable].end());
    for (const auto& slot : model_.slots[variable]) {
        const auto scope = graph_.scope(slot.factor);
        const size_t first = slot.edge - slot.place;
        masked_.clear();
        masked_starts_.resize(scope.size());
        for (size_t place = 0; place < scope.size(); ++place) {
            masked_starts_[place] = masked_.size();
            const auto message = messages_[first + place];
            const int32_t fixed = states[scope[place]];
            for (State state = 0; state < message.size(); ++state) {
                if (fixed != kUnobserved) {
                    masked_.push_back(state == static_cast<State>(fixed) ? 0 : kLogZero);
                } else {
                    const bool is_possible =
                        domains == nullptr || domains->possible(scope[place])[state] != 0;
                    masked_.push_back(is_possible ? message[state] : kLogZero);
                }
            }
        }
        const auto row = kernels_.maxima(slot, belief_.size(), [&](size_t edge, VariableId) {
            return &masked_[masked_starts_[edge - first]];
        });
        for (size_t i = 0; i < row.size(); ++i) belief_[i] += row[i];
    }
    budget_.tick(model_.work_per_variable + Costs::kDecodedSlot * model_.slots[variable].size());
}

void DualDescent::fix_in_order(std::span<int32_t> states) {
    for (VariableId variable = 0; variable < states.size(); ++variable) {
        if (states[variable] != kUnobserved) continue;
        score(variable, states, nullptr);
        states[variable] = std::ranges::max_element(belief_) - belief_.begin();
    }
}

// Variables that have failed go first, and the search starts again now and then, so that it meets a hard core
// of constraints before it has built on anything.
void DualDescent::search(std::span<int32_t> states) {
    std::vector<VariableId> order(states.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(),
                             [&](VariableId variable) { return conflicts_[variable]; });
    graph::Domains domains = domains_;
    size_t conflicts_left = kConflictsPerDecoding * decodings_;
    const auto choose = [&](VariableId variable) -> std::optional<State> {
        score(variable, states, &domains);
        const auto possible = domains.possible(variable);
        State best = std::ranges::find_if(possible, std::identity()) - possible.begin();
        for (State state = best; state < belief_.size(); ++state) {
            if (possible[state] != 0 && belief_[state] > belief_[best]) best = state;
        }
        return best;
    };
    const auto may_retreat = [&](VariableId variable) {
        ++conflicts_[variable];
        return --conflicts_left > 0 && budget_.tick(Costs::kRetreat + domains.take_work());
    };
    graph::search_domains(domains, order, model_.evidence, choose, may_retreat);
    for (VariableId variable = 0; variable < states.size(); ++variable) {
        const auto possible = domains.possible(variable);
        if (domains.count(variable) == 1)
            states[variable] = std::ranges::find_if(possible, std::identity()) - possible.begin();
    }
}

void DualDescent::polish(std::span<int32_t> states) {
    std::vector<bool> is_settled(states.size());
    for (size_t pass = 0; pass < kMostPolishingPasses; ++pass) {
        for (VariableId variable = 0; variable < states.size(); ++variable) {
            if (is_settled[variable]) continue;
            score(variable, states, nullptr);
            const auto best = std::ranges::max_element(belief_);
            if (*best > belief_[states[variable]]) {
                states[variable] = best - belief_.begin();
                for (const auto& slot : model_.slots[variable]) {
                    for (const VariableId other : graph_.scope(slot.factor)) is_settled[other] = false;
                }
            }
            is_settled[variable] = true;
        }
    }
}

std::vector<State> DualDescent::decode() {
    ++decodings_;
    return complete(std::vector<int32_t>(graph_.variable_count(), kUnobserved));
}

std::vector<State> DualDescent::redecode(std::span<const State> assignment,
                                         FunctionRef<bool(VariableId)> is_held, size_t sweeps) {
    RaggedArray saved = messages_;
    const size_t mark = domains_.mark();
    std::vector<int32_t> states(assignment.size(), kUnobserved);
    for (VariableId variable = 0; variable < states.size(); ++variable) {
        if (!is_held(variable)) continue;
        states[variable] = assignment[variable];
        domains_.assign(variable, assignment[variable]);
        for (const auto& slot : model_.slots[variable]) {
            const std::span<double> message = messages_[slot.edge];
            std::ranges::fill(message, kLogZero);
            message[assignment[variable]] = 0;
        }
    }
    if (!domains_.propagate()) model_.evidence.fail_as_impossible();
    while (sweeps-- > 0 && sweep()) {
    }
    std::vector<State> result = complete(std::move(states));
    domains_.undo(mark);
    messages_ = std::move(saved);
    return result;
}

std::vector<State> DualDescent::complete(std::vector<int32_t> states) {
    if (domains_.model_has_zeros()) search(states);
    fix_in_order(states);
    polish(states);
    return {states.begin(), states.end()};
}

}  // namespace cavity::variational
