#include "cavity/variational/dual_descent.h"

#include <algorithm>

namespace cavity::variational {

DualDescent::DualDescent(const NodeModel& model, Budget& budget)
    : model_(model),
      graph_(model.graph),
      budget_(budget),
      messages_(model.edge_rows()),
      domains_(graph_),
      conflicts_(graph_.variable_count()) {
    if (!domains_.propagate()) model.evidence.fail_as_impossible();
}

// While a table waits for its turn, its n holds minus its max-marginal, and it is left out of the belief by
// subtracting that. A table that has heard nothing since it last sent need not send again.
template <typename States>
void DualDescent::update(VariableId variable, States states, bool is_backward) {
    const auto slots = model_.slots[variable];
    auto belief = copy_row(model_.unary[variable].data(), states, belief_);
    size_t behind = 0, ahead = 0;
    const auto reach = [&](const NodeModel::Slot& slot) {
        const bool has_earlier = slot.place > 0, has_later = slot.place + 1 < slot.arity;
        return is_backward ? std::pair(has_later, has_earlier) : std::pair(has_earlier, has_later);
    };
    for (const auto& slot : slots) {
        const auto [is_behind, is_ahead] = reach(slot);
        behind += is_behind;
        ahead += is_ahead;
        double* message = messages_[slot.edge].data();
        if (is_behind) {
            auto row = kernels_.maxima(slot, states, all_messages());
            model_.subtract_largest(row);
            for (size_t i = 0; i < states; ++i)
                message[i] = row[i] == kLogZero || message[i] == kLogZero ? kLogZero : -row[i];
        }
        for (size_t i = 0; i < states; ++i)
            belief[i] = message[i] == kLogZero ? kLogZero : belief[i] - message[i];
    }
    model_.subtract_largest(belief);
    const double share = 1.0 / std::max<size_t>({behind, ahead, 1});
    for (const auto& slot : slots) {
        double* message = messages_[slot.edge].data();
        const double own = reach(slot).second ? share : 0;
        for (size_t i = 0; i < states; ++i)
            message[i] = belief[i] == kLogZero ? kLogZero : message[i] + own * belief[i];
    }
}

bool DualDescent::sweep() {
    const size_t count = graph_.variable_count();
    for (size_t step = 0; step < 2 * count; ++step) {
        const VariableId variable = step < count ? step : 2 * count - 1 - step;
        with_states(graph_.cardinality(variable),
                    [&](auto states) { update(variable, states, step >= count); });
        if (!budget_.tick(model_.work_per_variable)) return false;
    }
    return true;
}

// Each term is raised by what its messages could lose to rounding, which matters where huge costs cancel.
double DualDescent::bound() {
    constexpr double kRounding = 0x1p-50;
    raised_.resize(messages_.values.size());
    std::ranges::transform(messages_.values, raised_.begin(),
                           [](double n) { return n * (n > 0 ? 1 + kRounding : 1 - kRounding); });
    const auto raised = [&](size_t edge, VariableId) { return &raised_[messages_.starts[edge]]; };
    long double sum = 0;
    for (VariableId variable = 0; variable < graph_.variable_count(); ++variable) {
        with_states(graph_.cardinality(variable), [&](auto states) {
            auto belief = copy_row(model_.unary[variable].data(), states, belief_);
            for (const auto& slot : model_.slots[variable]) {
                const double* message = messages_[slot.edge].data();
                for (size_t i = 0; i < states; ++i)
                    belief[i] = message[i] == kLogZero
                                    ? kLogZero
                                    : belief[i] - message[i] + kRounding * std::abs(message[i]);
                if (slot.place + 1 < slot.arity) continue;  // A table's term goes with its last variable.
                auto row = kernels_.maxima(slot, states, raised);
                for (size_t i = 0; i < states; ++i) row[i] += raised(slot.edge, variable)[i];
                sum += model_.subtract_largest(row);
            }
            sum += model_.subtract_largest(belief);
        });
        budget_.tick(model_.work_per_variable);
    }
    return static_cast<double>(sum);
}

}  // namespace cavity::variational
