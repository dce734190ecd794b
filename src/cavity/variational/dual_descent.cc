#include "cavity/variational/dual_descent.h"

#include <algorithm>

namespace cavity {

DualDescent::DualDescent(const NodeModel& model, Budget& budget)
    : model_(model),
      graph_(model.graph),
      budget_(budget),
      meter_(model, 1, budget),
      messages_(model.edge_rows()),
      domains_(graph_),
      conflicts_(graph_.variable_count()) {
    if (!domains_.propagate()) model.evidence.fail_as_impossible();
}

// While a table waits for its turn, its n holds minus its max-marginal, and it is left out of the belief by
// subtracting that. A table that has heard nothing since it last sent need not send again.
void DualDescent::update(VariableId variable, bool is_backward) {
    const auto slots = model_.slots[variable];
    const auto unary = model_.unary[variable];
    belief_.assign(unary.begin(), unary.end());
    size_t behind = 0, ahead = 0;
    const auto reach = [&](NodeModel::Slot slot) {
        const bool has_earlier = slot.place > 0,
                   has_later = slot.place + 1 < graph_.scope(slot.factor).size();
        return is_backward ? std::pair(has_later, has_earlier) : std::pair(has_earlier, has_later);
    };
    for (const auto slot : slots) {
        const auto [is_behind, is_ahead] = reach(slot);
        behind += is_behind;
        ahead += is_ahead;
        const std::span<double> message = messages_[model_.edge(slot)];
        if (is_behind) {
            const size_t first = graph_.first_edge(slot.factor);
            row_.resize(belief_.size());
            kernels_.send_maxima(
                graph_.potential(slot.factor), slot.place,
                [&](size_t place) { return messages_[first + place].data(); }, row_.data());
            model_.subtract_largest(row_);
            for (size_t i = 0; i < row_.size(); ++i)
                message[i] = row_[i] == kLogZero || message[i] == kLogZero ? kLogZero : -row_[i];
        }
        for (size_t i = 0; i < belief_.size(); ++i)
            belief_[i] = message[i] == kLogZero ? kLogZero : belief_[i] - message[i];
    }
    model_.subtract_largest(belief_);
    const double share = 1.0 / std::max<size_t>({behind, ahead, 1});
    for (const auto slot : slots) {
        const std::span<double> message = messages_[model_.edge(slot)];
        const double own = reach(slot).second ? share : 0;
        for (size_t i = 0; i < belief_.size(); ++i)
            message[i] = belief_[i] == kLogZero ? kLogZero : message[i] + own * belief_[i];
    }
}

bool DualDescent::sweep() {
    const size_t count = graph_.variable_count();
    for (size_t step = 0; step < 2 * count; ++step) {
        update(step < count ? step : 2 * count - 1 - step, step >= count);
        if (!meter_.step()) return false;
    }
    return true;
}

double DualDescent::bound() {
    long double sum = 0;
    for (VariableId variable = 0; variable < graph_.variable_count(); ++variable) {
        belief_.assign(model_.unary[variable].begin(), model_.unary[variable].end());
        for (const auto slot : model_.slots[variable]) {
            const auto message = messages_[model_.edge(slot)];
            for (size_t i = 0; i < belief_.size(); ++i)
                belief_[i] = message[i] == kLogZero ? kLogZero : belief_[i] - message[i];
        }
        sum += model_.subtract_largest(belief_);
        meter_.step();
    }
    for (const FactorId factor : model_.couplings) {
        const size_t first = graph_.first_edge(factor), last = graph_.scope(factor).size() - 1;
        const auto message = messages_[first + last];
        row_.resize(message.size());
        kernels_.send_maxima(
            graph_.potential(factor), last, [&](size_t place) { return messages_[first + place].data(); },
            row_.data());
        for (size_t i = 0; i < row_.size(); ++i) row_[i] += message[i];
        sum += model_.subtract_largest(row_);
    }
    return static_cast<double>(sum);
}

}  // namespace cavity
