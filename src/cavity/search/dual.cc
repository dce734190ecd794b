#include "cavity/search/dual.h"

#include <algorithm>

#include "cavity/base/costs.h"
#include "cavity/base/known_size.h"

namespace cavity::search {

namespace {

/// The maxima of a table of binary variables, whose shifts follow one another, onto the one at `kPlace`.
template <size_t kArity, size_t kPlace>
void binary_maxima(const double* entries, const double* shifts, double* maxima) {
    std::array<double, 1 << kArity> table;
    std::copy_n(entries, table.size(), table.begin());
    // The axes before the target go first, and then those after it.
    size_t size = table.size();
#pragma GCC unroll 4
    for (size_t place = 0; place < kPlace; ++place) {
        size /= 2;
#pragma GCC unroll 8
        for (size_t i = 0; i < size; ++i)
            table[i] = std::max(table[i] + shifts[2 * place], table[size + i] + shifts[2 * place + 1]);
    }
#pragma GCC unroll 4
    for (size_t place = kArity - 1; place > kPlace; --place) {
        size /= 2;
#pragma GCC unroll 8
        for (size_t i = 0; i < size; ++i)
            table[i] = std::max(table[2 * i] + shifts[2 * place], table[2 * i + 1] + shifts[2 * place + 1]);
    }
    maxima[0] = table[0];
    maxima[1] = table[1];
}

/// Replaces `sums` by its sum with each entry of a row, which runs fastest.
void extend(std::vector<double>& sums, const double* row, size_t states) {
    const size_t size = sums.size();
    sums.resize(size * states);
    for (size_t i = size; i-- > 0;) {
        const double sum = sums[i];
        for (size_t x = 0; x < states; ++x) sums[i * states + x] = sum + row[x];
    }
}

}  // namespace

Dual::Dual(const Network& network)
    : states(network.rows.items.size()),
      network_(network),
      rows_(network.rows.items),
      beliefs_(network.rows.items),
      first_shifts_(network.scopes.items.size()) {
    size_t size = 0;
    for (size_t place = 0; place < first_shifts_.size(); ++place)
        first_shifts_[place] = std::exchange(size, size + network.states(network.scopes.items[place]));
    shifts_.assign(size, 0);
    sweep_work = Costs::kDualSlot * first_shifts_.size() + Costs::kDualState * (size + 4.0 * rows_.size());
    for (size_t table = 0; table < network.scopes.size(); ++table)
        sweep_work +=
            Costs::kDualEntry * network.tables[table].size() * 2 * (network.scopes[table].size() - 1);
    sweep_work *= network.slowness;
}

template <typename States>
void Dual::find_maxima(const Network::Slot& slot, States states, double* maxima) {
    const auto scope = network_.scopes[slot.table];
    const auto table = network_.tables[slot.table];
    const double* shifts = shift(slot.table, 0);
    if (states == 2 && scope.size() <= 3 && table.size() == size_t{1} << scope.size()) {
        switch (scope.size() * 3 + slot.place) {
            case 6:
                return binary_maxima<2, 0>(table.data(), shifts, maxima);
            case 7:
                return binary_maxima<2, 1>(table.data(), shifts, maxima);
            case 9:
                return binary_maxima<3, 0>(table.data(), shifts, maxima);
            case 10:
                return binary_maxima<3, 1>(table.data(), shifts, maxima);
            default:
                return binary_maxima<3, 2>(table.data(), shifts, maxima);
        }
    }
    // The table is read as (earlier variables, the target, later variables).
    const auto sums_over = [&](size_t first, size_t end,
                               std::vector<double>& sums) -> std::span<const double> {
        if (end == first + 1) return {shift(slot.table, first), network_.states(scope[first])};
        sums.assign(1, 0);
        for (size_t place = first; place < end; ++place)
            extend(sums, shift(slot.table, place), network_.states(scope[place]));
        return sums;
    };
    std::fill_n(maxima, states, kLogZero);
    const double* entry = table.data();
    if (slot.place + 1 == scope.size()) {
        for (const double before : sums_over(0, slot.place, before_)) {
            if (before != kLogZero) {
                for (size_t x = 0; x < states; ++x) maxima[x] = std::max(maxima[x], entry[x] + before);
            }
            entry += states;
        }
        return;
    }
    const auto after = sums_over(slot.place + 1, scope.size(), after_);
    const double* own = shift(slot.table, slot.place);
    constexpr double kNothing = 0;
    for (const double before :
         slot.place == 0 ? std::span(&kNothing, 1) : sums_over(0, slot.place, before_)) {
        for (size_t x = 0; x < states; ++x, entry += after.size()) {
            if (own[x] == kLogZero) continue;
            double even = entry[0] + after[0], odd = entry[after.size() - 1] + after.back();
            for (size_t y = 1; y + 1 < after.size(); y += 2) {
                odd = std::max(odd, entry[y] + after[y]);
                even = std::max(even, entry[y + 1] + after[y + 1]);
            }
            maxima[x] = std::max(maxima[x], before + std::max(even, odd));
        }
    }
}

// A table that has heard nothing since it last gave its maxima need not give them again.
template <typename States>
bool Dual::update(VariableId variable, States states, bool is_backward, double threshold) {
    const auto slots = network_.slots[variable];
    double* __restrict row = &rows_[network_.rows.starts[variable]];
    double* __restrict belief = &beliefs_[network_.rows.starts[variable]];
    const auto shift_of = [&](const Network::Slot& slot) {
        return &shifts_[first_shifts_[network_.scopes.starts[slot.table] + slot.place]];
    };
    const auto has_more = [&](const Network::Slot& slot, bool earlier) {
        return earlier ? slot.place > 0 : slot.stride > 1;
    };
    std::array<double, 4> few;
    if (!kIsKnownSize<States> && maxima_.size() < states) maxima_.resize(states);
    double* maxima = kIsKnownSize<States> ? few.data() : maxima_.data();

    uint32_t behind = 0, ahead = 0;
    for (const Network::Slot& slot : slots) {
        ahead += has_more(slot, is_backward);
        if (!has_more(slot, !is_backward)) continue;
        ++behind;
        find_maxima(slot, states, maxima);
        double* shift = shift_of(slot);
        for (size_t x = 0; x < states; ++x) {
            row[x] += maxima[x] + shift[x];
            shift[x] = -maxima[x];
        }
    }
    const double largest = *std::max_element(row, row + states);
    bound += largest;
    if (!(bound > threshold)) return false;

    const double share = 1.0 / std::max({behind, ahead, 1U}), kept = std::max(0.0, 1 - ahead * share);
    bool has_holes = false;
    for (size_t x = 0; x < states; ++x) {
        const double lead = row[x] - largest;
        const bool is_out = !(bound + lead > threshold);
        ruled_out += is_out && belief[x] != kLogZero;
        has_holes |= is_out;
        belief[x] = is_out ? kLogZero : lead;
        row[x] = is_out ? kLogZero : kept * lead;
    }
    for (const Network::Slot& slot : slots) {
        double* shift = shift_of(slot);
        const double own = has_more(slot, is_backward) ? share : 0;
        if (has_holes) {
            for (size_t x = 0; x < states; ++x)
                shift[x] = belief[x] == kLogZero ? kLogZero : shift[x] + own * belief[x];
        } else {
            for (size_t x = 0; x < states; ++x) shift[x] += own * belief[x];
        }
    }
    return true;
}

bool Dual::sweep(double threshold) {
    const size_t count = network_.size();
    for (size_t step = 0; step < 2 * count; ++step) {
        const VariableId variable = step < count ? step : 2 * count - 1 - step;
        const auto update_with = [&](auto states) {
            return update(variable, states, step >= count, threshold);
        };
        if (!with_known_size<2, 3, 4>(network_.states(variable), update_with)) return false;
    }
    return true;
}

}  // namespace cavity::search
