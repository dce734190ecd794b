#include "cavity/pairwise/pair_cost.h"

#include <algorithm>
#include <cmath>

namespace cavity::pairwise {

namespace {

/// A table may differ by this share of its largest magnitude from the cost that stands for it.
constexpr double kRecognisedWithin = 0x1p-48;

constexpr double kMostEntriesWrittenOut = 1 << 16;

PairCost potts_cost(PotentialId id, double same, double different) {
    const double largest = std::max(same, different);
    return {.near = same - largest,
            .far = different - largest,
            .log_largest = largest,
            .range = std::abs(same - different),
            .potential = id,
            .kind = PotentialKind::potts,
            .is_metric = same >= different};
}

PairCost truncated_cost(PotentialId id, PotentialKind kind, std::span<const State> shape, double slope,
                        double cap) {
    const double range = std::min(cap, slope * factors::distance(kind, shape[0] - 1));
    const std::array values{slope, range};
    return {.near = -std::min(slope, range),
            .far = -range,
            .range = range,
            .potential = id,
            .window = factors::MessageRule({kind, Scale::log, shape, values}).window,
            .kind = kind,
            .is_metric = kind == PotentialKind::truncated_linear || range <= 2 * slope};
}

PairCost table_cost(PotentialId id, std::span<const State> shape, std::span<const double> entries,
                    Scale scale) {
    const auto log_of = [&](double entry) { return rescale(entry, scale, Scale::log); };
    const double zero = zero_of(scale), largest = std::ranges::max(entries);
    PairCost cost{.log_largest = log_of(largest), .potential = id, .kind = PotentialKind::table};
    double least = largest;
    for (const double entry : entries) {
        cost.has_zeros |= entry == zero;
        least = entry == zero ? least : std::min(least, entry);
    }
    cost.range = least == largest ? 0 : cost.log_largest - log_of(least);
    cost.is_metric = shape[0] == 2 && shape[1] == 2 && !cost.has_zeros &&
                     log_of(entries[0]) + log_of(entries[3]) >= log_of(entries[1]) + log_of(entries[2]);
    return cost;
}

/// Whether each entry depends on |x - y| alone, so that the first row holds them all.
bool depends_on_distance(const PotentialView& table) {
    const State states = table.shape[0];
    if (states != table.shape[1] || states < 2) return false;
    for (State x = 1; x < states; ++x) {
        for (State y = 0; y < states; ++y) {
            if (table.values[size_t{x} * states + y] != table.values[x > y ? x - y : y - x]) return false;
        }
    }
    return true;
}

std::optional<PairCost> recognise(PotentialId id, const PotentialView& table) {
    if (table.kind != PotentialKind::table || !depends_on_distance(table)) return std::nullopt;
    const auto row = table.values.first(table.shape[0]);
    const auto log_at = [&](size_t distance) { return rescale(row[distance], table.scale, Scale::log); };
    if (std::ranges::equal(row.subspan(2), row.subspan(1, row.size() - 2)))
        return potts_cost(id, log_at(0), log_at(1));

    const double largest = log_at(0), least = log_at(row.size() - 1), slope = largest - log_at(1);
    if (slope <= 0 || least >= largest) return std::nullopt;
    for (const PotentialKind kind : {PotentialKind::truncated_linear, PotentialKind::truncated_quadratic}) {
        PairCost cost = truncated_cost(id, kind, table.shape, slope, largest - least);
        cost.log_largest = largest;
        for (State distance = 0; distance < row.size(); ++distance) {
            const double log_weight =
                largest + std::max(cost.near * factors::distance(kind, distance), cost.far);
            cost.error = std::max(cost.error, std::abs(log_weight - log_at(distance)));
        }
        if (cost.error <= kRecognisedWithin * std::max(std::abs(largest), std::abs(least))) return cost;
    }
    return std::nullopt;
}

}  // namespace

std::optional<PairCost> PairCost::of(const PotentialPool& pool, PotentialId id) {
    const PotentialView potential = pool[id];
    if (is_truncated(potential.kind))
        return truncated_cost(id, potential.kind, potential.shape, potential.values[0], potential.values[1]);
    if (!potential.may_be_zero()) {
        const auto log_of = [&](double value) { return rescale(value, potential.scale, Scale::log); };
        if (potential.kind == PotentialKind::potts)
            return potts_cost(id, log_of(potential.values[0]), log_of(potential.values[1]));
        if (const auto recognised = recognise(id, potential)) return recognised;
    }
    if (potential.kind == PotentialKind::table)
        return table_cost(id, potential.shape, potential.values, potential.scale);
    if (potential.table_size() > kMostEntriesWrittenOut) return std::nullopt;
    return table_cost(id, potential.shape, potential.to_table(Scale::log), Scale::log);
}

}  // namespace cavity::pairwise
