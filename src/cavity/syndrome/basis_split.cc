#include "cavity/syndrome/basis_split.h"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>

namespace cavity::syndrome {

namespace {

/// Every way of halving a column is tried up to this weight.
constexpr size_t kMaxHalvedWeight = 16;
/// The fewest checks in a group that is trusted. On a narrow code every check touches a boundary, so every
/// column is a sum of two others by accident, and the groups that result are tiny.
constexpr size_t kLargeGroup = 12;

class BasisFinder {
  public:
    explicit BasisFinder(const BinaryMatrix& checks) : checks_(checks), groups_(checks.row_count()) {
        for (size_t v = 0; v < checks.column_count(); ++v) index_.add(parity::fingerprint(checks.column(v)));
    }

    /// A column that is not the disjoint sum of two others lies in one basis, so its checks form a group.
    /// Light columns go first, which settles most heavy ones without a search.
    void group_checks() {
        Support order(checks_.column_count());
        std::iota(order.begin(), order.end(), 0);
        std::ranges::stable_sort(order, {}, [&](uint32_t v) { return checks_.column(v).size(); });
        for (const uint32_t v : order) {
            const std::span<const uint32_t> column = checks_.column(v);
            uint64_t in_first_group = 0;
            for (const uint32_t check : column) {
                if (groups_.find(check) == groups_.find(column[0])) in_first_group ^= parity::scramble(check);
            }
            if (in_first_group == index_.fingerprint_of(v) || splits_at(v, in_first_group) || splits(v))
                continue;
            for (const uint32_t check : column) groups_.join(column[0], check);
        }
    }

    /// Gives each group a basis, the largest first. Besides one for each basis there are stray groups in
    /// corners, and a model may hold several code blocks.
    std::optional<std::vector<uint8_t>> choose_bases() {
        const size_t count = checks_.row_count();
        std::vector<uint32_t> sizes(count);
        for (uint32_t check = 0; check < count; ++check) ++sizes[groups_.find(check)];
        const auto in_large_group = [&](uint32_t check) { return sizes[groups_.find(check)] >= kLargeGroup; };
        if (2 * static_cast<size_t>(std::ranges::count_if(checks_.rows(), in_large_group)) <=
            checks_.entry_count()) {
            return std::nullopt;
        }

        // A column that spans groups votes on the basis of the last of them to be chosen.
        const auto turn_of = [&](uint32_t check) {
            return std::pair(~sizes[groups_.find(check)], groups_.find(check));
        };
        std::map<std::pair<uint32_t, uint32_t>, Support> voters;
        for (uint32_t v = 0; v < checks_.column_count(); ++v) {
            const auto [first, last] = std::ranges::minmax(checks_.column(v), {}, turn_of);
            if (turn_of(first) != turn_of(last)) voters[turn_of(last)].push_back(v);
        }
        std::vector<uint8_t> bases(count, 0);
        for (const auto& [turn, columns] : voters) {
            const auto cost_of_first = cost_of(bases, columns);
            bases[turn.second] = 1;
            bases[turn.second] = cost_of(bases, columns) < cost_of_first;
        }
        for (uint32_t check = 0; check < count; ++check) bases[check] = bases[groups_.find(check)];
        return bases;
    }

    uint32_t find_column(const Support& rows) const {
        return index_.find(parity::fingerprint(rows),
                           [&](uint32_t v) { return std::ranges::equal(checks_.column(v), rows); });
    }

  private:
    /// Counts the columns whose halves are not columns and then, to break ties, those that lie in one basis.
    std::pair<size_t, size_t> cost_of(std::span<const uint8_t> basis_of_group, const Support& columns) {
        std::pair<size_t, size_t> cost;
        for (const uint32_t v : columns) {
            uint64_t half = 0;
            for (const uint32_t check : checks_.column(v))
                half ^= basis_of_group[groups_.find(check)] * parity::scramble(check);
            if (half == 0 || half == index_.fingerprint_of(v)) {
                ++cost.second;
            } else if (!splits_at(v, half)) {
                ++cost.first;
            }
        }
        return cost;
    }

    bool splits_at(uint32_t v, uint64_t half) const {
        const auto is_column = [&](uint64_t key) {
            return index_.find(key, [](uint32_t) { return true; }) != parity::ColumnIndex::kAbsent;
        };
        return is_column(half) && is_column(half ^ index_.fingerprint_of(v));
    }

    bool splits(uint32_t v) const {
        const std::span<const uint32_t> column = checks_.column(v);
        if (column.size() > kMaxHalvedWeight) return false;
        uint64_t half = 0;
        for (uint32_t step = 1; step < 1U << (column.size() - 1); ++step) {
            half ^= parity::scramble(column[std::countr_zero(step)]);
            if (splits_at(v, half)) return true;
        }
        return false;
    }

    const BinaryMatrix& checks_;
    parity::ColumnIndex index_;
    DisjointSets groups_;
};

/// Each variable's halves, as variables; a variable within one basis is its own half there and has none in
/// the other.
using Halves = std::vector<std::array<uint32_t, 2>>;

std::optional<Halves> find_halves(const BinaryMatrix& checks, const BasisFinder& finder,
                                  std::span<const uint8_t> basis_of_check) {
    Halves halves(checks.column_count(), {parity::ColumnIndex::kAbsent, parity::ColumnIndex::kAbsent});
    size_t mixed_entries = 0;
    std::array<Support, 2> rows;
    for (size_t v = 0; v < checks.column_count(); ++v) {
        for (Support& half : rows) half.clear();
        for (const uint32_t check : checks.column(v)) rows[basis_of_check[check]].push_back(check);
        for (const size_t basis : {0, 1}) {
            if (rows[basis].empty()) continue;
            halves[v][basis] = finder.find_column(rows[basis]);
            if (halves[v][basis] == parity::ColumnIndex::kAbsent) return std::nullopt;
        }
        if (!rows[0].empty() && !rows[1].empty()) mixed_entries += checks.column(v).size();
    }
    if (4 * mixed_entries <= checks.entry_count()) return std::nullopt;
    return halves;
}

}  // namespace

std::optional<BasisSplit> find_basis_split(const BinaryMatrix& checks) {
    BasisFinder finder(checks);
    finder.group_checks();
    std::optional<std::vector<uint8_t>> basis_of_check = finder.choose_bases();
    if (!basis_of_check) return std::nullopt;
    const std::optional<Halves> halves = find_halves(checks, finder, *basis_of_check);
    if (!halves) return std::nullopt;

    BasisSplit split{std::move(*basis_of_check)};
    std::array<uint32_t, 2> check_counts{};
    for (const uint8_t basis : split.basis_of_check) split.place_of_check.push_back(check_counts[basis]++);

    std::vector<uint32_t> part_of(checks.column_count());
    for (const size_t basis : {0, 1}) {
        BinaryMatrix parts(check_counts[basis]);
        Support variables;
        Support rows;
        for (uint32_t v = 0; v < checks.column_count(); ++v) {
            if ((*halves)[v][basis] != v) continue;
            part_of[v] = variables.size();
            variables.push_back(v);
            rows.clear();
            for (const uint32_t check : checks.column(v)) rows.push_back(split.place_of_check[check]);
            parts.add_column(rows);
        }
        split.bases.push_back({SearchGraph(std::move(parts)), std::move(variables)});
        split.bases[basis].pairings.resize(split.bases[basis].variables.size());
    }
    for (uint32_t v = 0; v < checks.column_count(); ++v) {
        const auto [first, second] = (*halves)[v];
        if (first == v || second == v) continue;
        split.bases[0].pairings[part_of[first]].push_back({part_of[second], v});
        split.bases[1].pairings[part_of[second]].push_back({part_of[first], v});
    }
    return split;
}

}  // namespace cavity::syndrome
