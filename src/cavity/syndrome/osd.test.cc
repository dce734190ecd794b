#include "cavity/syndrome/osd.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "cavity/base/disjoint_sets.h"
#include "cavity/syndrome/lsd.h"
#include "cavity/syndrome/models.test.h"

namespace cavity::syndrome {
namespace {

/// By enumeration: the weight of the lightest solution whose columns outside the basis pass `allowed`, which
/// gets a bit for each of them, likeliest first.
template <typename Allowed>
double lightest_by_definition(const BinaryMatrix& matrix, const Support& syndrome,
                              const std::vector<float>& llrs, const std::vector<float>& weights,
                              const Allowed& allowed) {
    Support order(llrs.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](uint32_t j) { return llrs[j]; });
    std::vector<uint64_t> basis_subsets = {0};
    std::set<Support> span = {{}};
    Support outside;
    for (const uint32_t j : order) {
        if (span.contains(matrix.times({&j, 1}))) {
            outside.push_back(j);
            continue;
        }
        for (const uint64_t subset : std::vector(basis_subsets)) {
            span.insert(
                matrix.times(parity::support_of_bits(basis_subsets.emplace_back(subset | uint64_t{1} << j))));
        }
    }
    double lightest = INFINITY;
    for (uint64_t e = 0; e >> llrs.size() == 0; ++e) {
        uint64_t chosen = 0;
        for (size_t i = 0; i < outside.size(); ++i) chosen |= ((e >> outside[i]) & 1) << i;
        if (!allowed(chosen) || matrix.times(parity::support_of_bits(e)) != syndrome) continue;
        lightest = std::min(lightest, weight_of(parity::support_of_bits(e), weights));
    }
    return lightest;
}

/// It has no empty column, and is in one piece.
BinaryMatrix random_connected_matrix(std::mt19937& random) {
    while (true) {
        BinaryMatrix matrix = parity::random_binary_matrix(random, 6, 11, 4);
        DisjointSets sets(6 + 11);
        for (uint32_t j = 0; j < 11; ++j) {
            for (const uint32_t row : matrix.column(j)) sets.join(row, 6 + j);
        }
        uint32_t apart = 0;
        for (uint32_t node = 0; node < 6 + 11; ++node) apart |= sets.find(node);
        if (apart == 0) return matrix;
    }
}

TEST(OrderedStatistics, EachSearchFindsWhatItsDefinitionSaysOnEachPart) {
    std::mt19937 random(1);
    for (int trial = 0; trial < 40; ++trial) {
        const BinaryMatrix part = random_connected_matrix(random);
        BinaryMatrix two_parts = part;
        for (uint32_t j = 0; j < 11; ++j) {
            Support rows(part.column(j).begin(), part.column(j).end());
            for (uint32_t& row : rows) row += 6;
            two_parts.add_column(rows);
        }
        const parity::TannerGraph graph(two_parts);
        std::vector<float> llrs;
        std::vector<float> weights;
        for (int j = 0; j < 11; ++j) {
            llrs.push_back(static_cast<float>(random() % 20) - 5);
            weights.push_back(1 + random() % 30);
        }
        const Support syndrome = part.times(parity::random_support(random, 11, 0.4));
        Shot shot{syndrome};
        for (const uint32_t row : syndrome) shot.syndrome.push_back(row + 6);
        const auto twice = [](const std::vector<float>& values) {
            std::vector<float> both = values;
            both.insert(both.end(), values.begin(), values.end());
            return both;
        };
        const auto expect = [&](size_t order, OsdSearch search, const auto& allowed) {
            OrderedStatistics(graph, order, search).solve(shot, twice(llrs), twice(weights), [] {});
            ASSERT_EQ(graph.matrix().times(shot.correction), shot.syndrome);
            EXPECT_EQ(weight_of(shot.correction, twice(weights)),
                      2 * lightest_by_definition(part, syndrome, llrs, weights, allowed));
        };
        using enum OsdSearch;
        expect(0, combination_sweep, [](uint64_t chosen) { return chosen == 0; });
        expect(3, combination_sweep,
               [](uint64_t chosen) { return std::popcount(chosen) <= (chosen < 8 ? 2 : 1); });
        expect(3, exhaustive, [](uint64_t chosen) { return chosen < 8; });
        expect(1000, exhaustive, [](uint64_t) { return true; });  // An order above n - rank.
    }
}

TEST(OrderedStatistics, RefusesAnEndlessSearch) {
    const SyndromeOptions options{
        .method = SyndromeMethod::bp_osd, .osd_order = 40, .osd_search = OsdSearch::exhaustive};
    EXPECT_REFUSED(SyndromeDecoder(toric_code(8, 0.1), options), "the limit is 24");
}

TEST(LocalisedStatistics, GrowsEachClusterAlongItsLikeliestColumns) {
    // On a ring, column j joins checks j and j + 1. The likely arcs are 2..4 and 10..16, though 5..9 is
    // shorter.
    BinaryMatrix ring;
    for (uint32_t j = 0; j < 19; ++j) ring.add_column(Support{j, j + 1});
    ring.add_column(Support{0, 19});
    const Support arcs = {2, 3, 4, 10, 11, 12, 13, 14, 15, 16};
    std::vector<float> llrs(20, 5);
    for (const uint32_t j : arcs) llrs[j] = 1;
    const parity::TannerGraph graph(ring);
    Shot shot{{2, 5, 10, 17}};
    LocalisedStatistics(graph).solve(shot, llrs, llrs, [] {});
    EXPECT_TRUE(shot.valid);
    EXPECT_THAT(shot.correction, testing::UnorderedElementsAreArray(arcs));
}

}  // namespace
}  // namespace cavity::syndrome
