#include "cavity/matching/matcher.h"

#include <bit>
#include <cmath>
#include <numeric>

#include "cavity/base/testing.test.h"
#include "cavity/matching/arcs.h"
#include "cavity/matching/lattice.test.h"
#include "cavity/parity/random_matrix.test.h"

namespace cavity::matching {
namespace {

using parity::matrix_of_columns;
using parity::PriorChange;
using parity::random_support;

constexpr float kForbidden = std::numeric_limits<float>::infinity();
/// The length of a correction that does not exist.
constexpr Length kUnsolvable = kBeyondAnyPath;
constexpr auto kNoPoll = [] {};

Length rounded(float weight) {
    return weight == kForbidden ? kUnsolvable : length_of(weight);
}

/// Draws weights of one of several kinds: equal, tied, smooth, uneven, or with erased and forbidden columns.
std::vector<float> rough_weights(std::mt19937& random, size_t count) {
    std::uniform_real_distribution<float> unit;
    const uint32_t kind = random() % 6;
    std::vector<float> weights(count, 1);
    for (float& weight : weights) {
        if (kind == 1) weight = random() % 4;
        if (kind == 2) weight = 3 + 4 * unit(random);
        if (kind == 3) weight = 1e-3F * std::pow(7e5F, unit(random));
        if (kind == 4) weight = std::array{0.0F, 2.0F, 9 * unit(random), kForbidden}[random() % 4];
        if (kind == 5) weight = 20 * unit(random);
    }
    return weights;
}

/// Some columns are empty and some are equal. Half of these graphs have no boundary.
BinaryMatrix rough_graph(std::mt19937& random, uint32_t checks, uint32_t columns) {
    const bool has_boundary = random() % 2 == 0;
    const uint32_t span = 2 + random() % checks;
    BinaryMatrix matrix(checks);
    for (uint32_t j = 0; j < columns; ++j) {
        Support column(1, random() % checks);
        if (!has_boundary || random() % 16 != 0) column.push_back((column[0] + random() % span) % checks);
        parity::cancel_pairs(column);
        matrix.add_column(column);
    }
    return matrix;
}

/// Solves, checks that the correction meets the syndrome, and returns its length.
Length solved_length(Matcher& matcher, const BinaryMatrix& checks, std::vector<float> weights,
                     const Support& syndrome, const std::vector<PriorChange>& changes = {}) {
    Support correction{7};
    if (!matcher.solve(syndrome, changes, correction, kNoPoll)) return kUnsolvable;
    std::ranges::sort(correction);
    EXPECT_EQ(std::ranges::adjacent_find(correction), correction.end());
    EXPECT_EQ(checks.times(correction), syndrome);
    for (const auto [column, weight] : changes) weights[column] = weight;
    Length length = 0;
    for (const uint32_t column : correction) {
        EXPECT_NE(weights[column], kForbidden);
        length += length_of(weights[column]);
    }
    return length;
}

/// The least length for every syndrome, as a set of bits, over all sets of columns.
std::vector<Length> lengths_by_brute_force(const BinaryMatrix& checks, std::span<const float> weights) {
    std::vector<Length> least(size_t{1} << checks.row_count(), kUnsolvable);
    least[0] = 0;
    for (size_t j = 0; j < weights.size(); ++j) {
        size_t flips = 0;
        for (const uint32_t check : checks.column(j)) flips |= size_t{1} << check;
        for (size_t bits = 0; bits < least.size(); ++bits)
            least[bits] = std::min(least[bits], least[bits ^ flips] + rounded(weights[j]));
    }
    return least;
}

/// Finds all distances by Floyd-Warshall, and then the best pairing of each subset of the events.
Length length_by_pairing(const BinaryMatrix& checks, std::span<const float> weights, const Support& events) {
    const size_t boundary = checks.row_count(), nodes = boundary + 1;
    std::vector distance(nodes, std::vector(nodes, kUnsolvable));
    for (size_t j = 0; j < weights.size(); ++j) {
        const auto ends = checks.column(j);
        if (ends.empty()) continue;
        const size_t a = ends[0], b = ends.size() == 2 ? ends[1] : boundary;
        distance[a][b] = distance[b][a] = std::min(distance[a][b], rounded(weights[j]));
    }
    for (size_t via = 0; via < nodes; ++via) {
        for (auto& row : distance) {
            for (size_t b = 0; b < nodes; ++b) row[b] = std::min(row[b], row[via] + distance[via][b]);
        }
    }
    std::vector<Length> least(size_t{1} << events.size(), 0);
    for (size_t set = 1; set < least.size(); ++set) {
        const auto& row = distance[events[std::countr_zero(set)]];
        const size_t rest = set & (set - 1);
        least[set] = std::min(kUnsolvable, least[rest] + row[boundary]);
        parity::for_each_one(rest, [&](uint32_t i) {
            least[set] = std::min(least[set], least[rest ^ size_t{1} << i] + row[events[i]]);
        });
    }
    return least.back();
}

TEST(Matcher, AgreesWithBruteForceOnEverySyndrome) {
    std::mt19937 random(1);
    for (int trial = 0; trial < 200; ++trial) {
        const uint32_t rows = 1 + random() % 9;
        const BinaryMatrix checks = rough_graph(random, rows, random() % (4 * rows));
        const auto weights = rough_weights(random, checks.column_count());
        const MatchingGraph graph(checks);
        Matcher matcher(graph, weights);
        const auto least = lengths_by_brute_force(checks, weights);
        for (size_t bits = 0; bits < least.size(); ++bits)
            ASSERT_EQ(solved_length(matcher, checks, weights, parity::support_of_bits(bits)), least[bits])
                << trial;
    }
}

TEST(Matcher, AgreesWithTheBestPairingUnderChangedWeights) {
    std::mt19937 random(2);
    for (int trial = 0; trial < 150; ++trial) {
        const uint32_t rows = 12 + random() % 24;
        const BinaryMatrix checks = rough_graph(random, rows, rows + random() % (5 * rows));
        const auto weights = rough_weights(random, checks.column_count());
        const MatchingGraph graph(checks);
        Matcher matcher(graph, weights);
        for (const double share : {0.2, 0.0, 1.1, 0.0}) {
            const auto others = rough_weights(random, weights.size());
            auto changed = weights;
            std::vector<PriorChange> changes;
            for (const uint32_t j : random_support(random, weights.size(), share))
                changes.push_back({j, changed[j] = others[j]});
            Support events = random_support(random, rows, 12.0 / rows);
            events.resize(std::min<size_t>(events.size(), 12));
            ASSERT_EQ(solved_length(matcher, checks, weights, events, changes),
                      length_by_pairing(checks, changed, events))
                << trial;
        }
    }
}

/// A narrow graph allows an exact sweep over its columns, with a state for each parity of the open checks. So
/// this test reaches the hundreds of events that deeply nested blossoms need.
TEST(Matcher, AgreesWithATrellisOnLongBands) {
    constexpr uint32_t kWidth = 6, kRows = 200, kStates = 1 << kWidth;
    std::mt19937 random(3);
    for (int trial = 0; trial < 200; ++trial) {
        BinaryMatrix checks(kRows);
        for (uint32_t row = 0; row < kRows; ++row) {
            if (trial % 2 == 0 && random() % 64 == 0) checks.add_column(Support{row});
            for (uint32_t step = 1; step < kWidth && row + step < kRows; ++step) {
                if (random() % 3 != 0) checks.add_column(Support{row, row + step});
            }
        }
        const auto weights = rough_weights(random, checks.column_count());
        const Support events = checks.times(random_support(random, weights.size(), 0.02 * (1 + trial % 15)));

        std::vector<Length> least(kStates, kUnsolvable);
        least[0] = 0;
        for (uint32_t row = 0, j = 0; row < kRows; ++row) {
            for (; j < weights.size() && checks.column(j)[0] == row; ++j) {
                const uint32_t flips = 1 | 1 << (checks.column(j).back() - row);
                for (uint32_t bits = 0; bits < kStates; ++bits)
                    least[bits] = std::min(least[bits], least[bits ^ flips] + rounded(weights[j]));
            }
            const uint32_t is_event = std::ranges::binary_search(events, row);
            for (uint32_t bits = 0; bits < kStates; ++bits)
                least[bits] = bits < kStates / 2 ? least[2 * bits + is_event] : kUnsolvable;
        }
        const MatchingGraph graph(checks);
        Matcher matcher(graph, weights);
        ASSERT_EQ(solved_length(matcher, checks, weights, events), least[0]) << trial;
    }
}

TEST(Matcher, ForgetsEarlierCallsAndFailures) {
    std::mt19937 random(4);
    const BinaryMatrix checks = periodic_lattice(7, 7);
    const std::vector<float> weights(checks.column_count(), 3);
    const MatchingGraph graph(checks);
    Matcher used(graph, weights);
    for (int trial = 0; trial < 40; ++trial) {
        const Support events = random_support(random, checks.row_count(), 0.2);
        Support first, second;
        used.solve(random_support(random, checks.row_count(), 0.3), {{{5, 0}, {9, kForbidden}}}, first,
                   kNoPoll);
        EXPECT_EQ(used.solve(events, {}, first, kNoPoll), events.size() % 2 == 0);
        Matcher(graph, weights).solve(events, {}, second, kNoPoll);
        EXPECT_EQ(first, second);
    }
}

TEST(Matcher, CrossesAHub) {
    constexpr uint32_t kSpokes = 1000;
    std::mt19937 random(5);
    BinaryMatrix checks;
    for (uint32_t leaf = 1; leaf <= kSpokes; ++leaf) checks.add_column(Support{0, leaf});
    const MatchingGraph graph(checks);
    for (int trial = 0; trial < 8; ++trial) {
        auto weights = rough_weights(random, kSpokes);
        std::ranges::replace(weights, kForbidden, 1.0F);
        // A star has no cycle, so the error is the only correction.
        const Support error = random_support(random, kSpokes, 0.2);
        Length length = 0;
        for (const uint32_t column : error) length += length_of(weights[column]);
        Matcher matcher(graph, weights);
        EXPECT_EQ(solved_length(matcher, checks, weights, checks.times(error)), length);
    }
}

TEST(Matcher, FollowsALongHeavyPathAndPolls) {
    constexpr uint32_t kEdges = 140'000;
    BinaryMatrix checks;
    for (uint32_t row = 0; row < kEdges; ++row) checks.add_column(Support{row, row + 1});
    const MatchingGraph graph(checks);
    for (const float weight : {0.0F, 700.0F, 1e38F}) {
        const std::vector<float> weights(kEdges, weight);
        Matcher matcher(graph, weights);
        EXPECT_EQ(solved_length(matcher, checks, weights, {0, kEdges}), Length{kEdges} * length_of(weight));
        Support correction;
        const auto cancel = [] { throw std::runtime_error("cancelled"); };
        EXPECT_THROW(matcher.solve(Support{0, kEdges}, {}, correction, cancel), std::runtime_error);
    }
}

TEST(Matcher, RoundsWeightsFinely) {
    for (const float weight : {0.0F, 1e-3F, 0.7F, 5.25F, 700.0F})
        EXPECT_NEAR(1.0 * length_of(weight) / kUnitsPerNat, weight, 1.0 / 4096);
}

TEST(Matcher, RefusesWhatIsNotAGraph) {
    EXPECT_REFUSED(MatchingGraph(matrix_of_columns(3, {{0}, {0, 1, 2}})), "column 1 has 3");
    const MatchingGraph graph(matrix_of_columns(2, {{0, 1}}));
    EXPECT_REFUSED(Matcher(graph, {}), "each of 1 columns, but got 0");
}

}  // namespace
}  // namespace cavity::matching
