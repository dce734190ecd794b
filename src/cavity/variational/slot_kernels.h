#pragma once

#include "cavity/tables/contraction.h"
#include "cavity/tables/table_scaling.h"
#include "cavity/variational/node_model.h"
#include "cavity/variational/table_kernels.h"

namespace cavity::variational {

/// Calls `body(states)`, with a `KnownSize` where they are few.
auto with_states(size_t states, const auto& body) {
    return with_known_size<2, 3, 4>(states, body);
}

/// A copy of a row, which stays in registers if its size is known, and otherwise lies in `room`.
template <typename States>
auto copy_row(const double* row, States states, std::vector<double>& room) {
    if constexpr (kIsKnownSize<States>) {
        std::array<double, States::value> copy;
        for (size_t i = 0; i < states; ++i) copy[i] = row[i];
        return copy;
    } else {
        if (row != room.data()) room.assign(row, row + states);
        return std::span(room);
    }
}

/// The messages of `TableKernels` to a slot's variable, with straight-line code for small square tables.
///
/// `in(edge, variable)` gives the vector that goes with another place of the table. A result lasts until the
/// next call.
class SlotKernels {
  public:
    using Slot = NodeModel::Slot;

    explicit SlotKernels(const FactorGraph& graph) : graph_(graph) {}

    template <typename States>
    auto maxima(const Slot& slot, States states, const auto& in) {
        if constexpr (kIsKnownSize<States>) {
            if (slot.square != nullptr) {
                return fold(slot, states, in, kLogZero, [](double largest, double entry, double heard) {
                    return std::max(largest, entry + heard);
                });
            }
        }
        row_.resize(states);
        tables_.send_maxima(graph_.potential(slot.factor), slot.place, by_place(slot, in), row_.data());
        return copy_row(row_.data(), states, row_);
    }

    template <typename States>
    auto means(const Slot& slot, States states, double floor, const auto& in) {
        if constexpr (kIsKnownSize<States>) {
            if (slot.square != nullptr) {
                return fold(slot, states, in, 0, [=](double sum, double entry, double weight) {
                    return weight == 0 ? sum : sum + weight * std::max(entry, floor);
                });
            }
        }
        row_.resize(states);
        tables_.send_means(graph_.potential(slot.factor), floor, slot.place, by_place(slot, in), row_.data());
        return copy_row(row_.data(), states, row_);
    }

    /// A row for each of a variable's slots, so that their exponentials and logarithms fill vectors. `powers`
    /// goes by table.
    template <typename States>
    double* sums(std::span<const Slot> slots, States states, std::span<const double> powers, const auto& in) {
        const auto is_small = [](const Slot& slot) { return kIsKnownSize<States> && slot.square != nullptr; };
        if (row_.size() < slots.size() * states) row_.resize(slots.size() * states);
        const size_t most_terms = kIsKnownSize<States> ? slots.size() * states * states : 0;
        if (terms_.size() < most_terms + tables::kTablePadding)
            terms_.assign(most_terms + tables::kTablePadding, 0);
        size_t count = 0;
        for (double* row = row_.data(); const Slot& slot : slots) {
            if (is_small(slot)) {
                write_terms(slot, states, powers[slot.factor], in, row, &terms_[count * states]);
                count += states;
            } else {
                tables_.send_sums(graph_.potential(slot.factor), powers[slot.factor], slot.place,
                                  by_place(slot, in), row);
            }
            row += states;
        }
        if (count == 0) return row_.data();

        tables::take_exponentials({terms_.data(), count * states});
        for (size_t i = 0; i < count; ++i)
            terms_[i] = std::reduce(&terms_[i * states], &terms_[(i + 1) * states]);
        tables::take_logarithms({terms_.data(), count});
        const double* log_sum = terms_.data();
        for (size_t j = 0; j < slots.size(); ++j) {
            for (size_t i = 0; i < states && is_small(slots[j]); ++i) row_[j * states + i] += *log_sum++;
        }
        return row_.data();
    }

  private:
    auto by_place(const Slot& slot, const auto& in) const {
        return [&in, first = slot.edge - slot.place, scope = graph_.scope(slot.factor)](
                   size_t place) -> const double* { return in(first + place, scope[place]); };
    }

    static double square_entry(const Slot& slot, size_t states, size_t own, size_t other) {
        return slot.square[slot.place == 0 ? own * states + other : other * states + own];
    }

    template <typename States>
    static auto fold(const Slot& slot, States states, const auto& in, double start, const auto& step) {
        const double* heard = in(slot.opposite_edge(), slot.neighbour);
        std::array<double, States::value> out;
        out.fill(start);
        for (size_t other = 0; other < states; ++other) {
            for (size_t own = 0; own < states; ++own)
                out[own] = step(out[own], square_entry(slot, states, own, other), heard[other]);
        }
        return out;
    }

    /// For each state, the largest logarithm of its terms, and the terms' logarithms less that.
    static void write_terms(const Slot& slot, auto states, double power, const auto& in,
                            double* __restrict largest, double* __restrict terms) {
        const double* heard = in(slot.opposite_edge(), slot.neighbour);
        for (size_t own = 0; own < states; ++own, terms += states) {
            double shift = std::numeric_limits<double>::lowest();
            for (size_t other = 0; other < states; ++other) {
                terms[other] = power * square_entry(slot, states, own, other) + heard[other];
                shift = std::max(shift, terms[other]);
            }
            for (size_t other = 0; other < states; ++other) terms[other] -= shift;
            largest[own] = shift;
        }
    }

    const FactorGraph& graph_;
    TableKernels tables_;
    std::vector<double> row_;
    Buffer<double> terms_;
};

}  // namespace cavity::variational
