#include "cavity/syndrome/basis_split.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "cavity/base/disjoint_sets.h"
#include "cavity/parity/column_index.h"

namespace cavity::syndrome {

namespace {

/// Every way of halving a column is tried up to this weight.
constexpr size_t kMaxHalvedWeight = 16;
/// The fewest checks in a group that is trusted. On a narrow code every check touches a boundary, so every
/// column is a sum of two others by accident, and the groups that result are tiny.
constexpr size_t kLargeGroup = 12;
/// A column is *odd* if its halves are not both columns. Models that are fitted to an experiment have a few.
/// One counts against a choice of bases as much as this many columns that lie in one basis.
constexpr size_t kOddColumnCost = 3;
/// With more odd columns than one in this many, the groups are not the bases of a CSS code.
constexpr size_t kColumnsPerOddOne = 16;

class BasisFinder {
  public:
    explicit BasisFinder(const BinaryMatrix& checks)
        : checks_(checks), groups_(checks.row_count()), sizes_(checks.row_count(), 1) {
        for (size_t v = 0; v < checks.column_count(); ++v) index_.add(parity::fingerprint(checks.column(v)));
    }

    /// A column that holds no other lies in one basis, so its checks form a group. So does nearly every
    /// column that is not the disjoint sum of two others, but such a column may be odd, and does not join
    /// large groups. Light columns go first, which settles most heavy ones without a search.
    void group_checks() {
        Support order(checks_.column_count());
        std::iota(order.begin(), order.end(), 0);
        std::ranges::stable_sort(order, {}, [&](uint32_t v) { return checks_.column(v).size(); });
        Support doubtful;
        for (const uint32_t v : order) {
            const uint64_t in_first_group =
                half_of(v, [&](uint32_t check) { return group_of(check) == group_of(checks_.column(v)[0]); });
            if (in_first_group == index_.fingerprint_of(v) || columns_among_halves(v, in_first_group) == 2)
                continue;
            const int most = most_columns_among_halves(v);
            if (most == 0) join_checks(v, SIZE_MAX);
            if (most == 1) doubtful.push_back(v);
        }
        for (uint32_t check = 0; check < sizes_.size(); ++check) {
            if (sizes_[group_of(check)] == 1) strays_.push_back(check);
        }
        for (const uint32_t v : doubtful) join_checks(v, kLargeGroup);
    }

    bool has_large_groups() {
        const auto in_large_group = [&](uint32_t check) { return sizes_[group_of(check)] >= kLargeGroup; };
        return 2 * static_cast<size_t>(std::ranges::count_if(checks_.rows(), in_large_group)) >
               checks_.entry_count();
    }

    /// Gives each group a basis, the largest first. Besides one for each basis there are stray groups in
    /// corners, and a model may hold several code blocks.
    std::vector<uint8_t> choose_bases() {
        // A column that spans groups votes on the basis of the last of them to be chosen.
        const auto turn_of = [&](uint32_t check) {
            return std::pair(~sizes_[group_of(check)], group_of(check));
        };
        std::map<std::pair<uint32_t, uint32_t>, Support> voters;
        for (uint32_t v = 0; v < checks_.column_count(); ++v) {
            if (checks_.column(v).empty()) continue;
            const auto [first, last] = std::ranges::minmax(checks_.column(v), {}, turn_of);
            if (turn_of(first) != turn_of(last)) voters[turn_of(last)].push_back(v);
        }
        std::vector<uint8_t> bases(checks_.row_count());
        const auto basis_of = [&](uint32_t check) { return bases[group_of(check)]; };
        for (const auto& [turn, columns] : voters) vote(bases[turn.second], columns, basis_of);
        for (uint32_t check = 0; check < bases.size(); ++check) bases[check] = basis_of(check);
        return bases;
    }

    /// An odd column may have drawn a stray check into the wrong group, so each of those is voted on again.
    void mend(std::vector<uint8_t>& bases) const {
        const BinaryMatrix by_check = strays_.empty() ? BinaryMatrix() : checks_.transposed();
        for (const uint32_t stray : strays_)
            vote(bases[stray], by_check.column(stray), [&](uint32_t check) { return bases[check]; });
    }

    bool has_few_odd_columns(std::span<const uint8_t> bases) const {
        size_t odd = 0;
        for (uint32_t v = 0; v < checks_.column_count(); ++v)
            odd += cost_of(v, [&](uint32_t check) { return bases[check]; }) / kOddColumnCost;
        return odd * kColumnsPerOddOne <= checks_.column_count();
    }

  private:
    uint32_t group_of(uint32_t check) { return groups_.find(check); }

    /// Does not join two groups that both have `large` checks.
    void join_checks(uint32_t v, size_t large) {
        for (const uint32_t check : checks_.column(v)) {
            const uint32_t a = group_of(checks_.column(v)[0]);
            const uint32_t b = group_of(check);
            if (a != b && std::min(sizes_[a], sizes_[b]) < large)
                sizes_[groups_.join(a, b)] = sizes_[a] + sizes_[b];
        }
    }

    /// Flips `basis`, on which `basis_of` depends, if that lowers the cost of these columns.
    template <typename BasisOf>
    void vote(uint8_t& basis, std::span<const uint32_t> columns, const BasisOf& basis_of) const {
        std::array<size_t, 2> costs{};
        for (size_t& cost : costs) {
            for (const uint32_t v : columns) cost += cost_of(v, basis_of);
            basis ^= 1;
        }
        basis ^= static_cast<int>(costs[1] < costs[0]);
    }

    template <typename BasisOf>
    size_t cost_of(uint32_t v, const BasisOf& basis_of) const {
        const uint64_t half = half_of(v, basis_of);
        if (half == 0 || half == index_.fingerprint_of(v)) return 1;
        return columns_among_halves(v, half) == 2 ? 0 : kOddColumnCost;
    }

    /// The fingerprint of those checks of a column that pass a test.
    template <typename Test>
    uint64_t half_of(uint32_t v, const Test& test) const {
        uint64_t half = 0;
        for (const uint32_t check : checks_.column(v)) half ^= test(check) ? parity::scramble(check) : 0;
        return half;
    }

    int columns_among_halves(uint32_t v, uint64_t half) const {
        const auto count = [&](uint64_t key) {
            return index_.find(key, [](uint32_t) { return true; }) == parity::ColumnIndex::kAbsent ? 0 : 1;
        };
        return count(half) + count(half ^ index_.fingerprint_of(v));
    }

    int most_columns_among_halves(uint32_t v) const {
        const std::span<const uint32_t> column = checks_.column(v);
        if (column.size() > kMaxHalvedWeight) return 0;
        uint64_t half = 0;
        int most = 0;
        for (uint32_t step = 1; step < 1U << (column.size() - 1) && most < 2; ++step) {
            half ^= parity::scramble(column[std::countr_zero(step)]);
            most = std::max(most, columns_among_halves(v, half));
        }
        return most;
    }

    const BinaryMatrix& checks_;
    parity::ColumnIndex index_;
    DisjointSets groups_;
    std::vector<uint32_t> sizes_;  ///< For each group.
    Support strays_;
};

/// Lists the distinct halves that the columns have in one basis.
void find_parts(const BinaryMatrix& checks, size_t basis, BasisSplit& split) {
    BinaryMatrix parts(std::ranges::count(split.basis_of_check, basis));
    BinaryMatrix part_of_variable;
    parity::ColumnIndex index;
    Support half;
    for (size_t v = 0; v < checks.column_count(); ++v) {
        half.clear();
        for (const uint32_t check : checks.column(v)) {
            if (split.basis_of_check[check] == basis) half.push_back(split.place_of_check[check]);
        }
        const uint64_t key = parity::fingerprint(half);
        uint32_t part =
            index.find(key, [&](uint32_t p) { return std::ranges::equal(parts.column(p), half); });
        if (part == BasisSplit::kNoPart && !half.empty()) {
            part = parts.column_count();
            parts.add_column(half);
            index.add(key);
        }
        split.parts_of_variable[v][basis] = part;
        part_of_variable.add_column({&part, half.empty() ? 0U : 1U});
    }
    split.bases[basis] = {std::move(parts), part_of_variable.transposed()};
}

}  // namespace

std::optional<BasisSplit> find_basis_split(const BinaryMatrix& checks) {
    BasisFinder finder(checks);
    finder.group_checks();
    if (!finder.has_large_groups()) return std::nullopt;
    BasisSplit split{finder.choose_bases()};
    finder.mend(split.basis_of_check);
    if (!finder.has_few_odd_columns(split.basis_of_check)) return std::nullopt;

    std::array<uint32_t, 2> check_counts{};
    for (const uint8_t basis : split.basis_of_check) split.place_of_check.push_back(check_counts[basis]++);
    split.parts_of_variable.resize(checks.column_count());
    for (const size_t basis : {0, 1}) find_parts(checks, basis, split);
    const size_t split_entries = split.bases[0].checks.entry_count() + split.bases[1].checks.entry_count();
    if (4 * split_entries >= 3 * checks.entry_count()) return std::nullopt;
    return split;
}

}  // namespace cavity::syndrome
