#include "cavity/regions/region_graph.h"

#include <bit>
#include <set>

#include "cavity/base/testing.test.h"
#include "cavity/graph/random_models.test.h"
#include "cavity/regions/short_loops.h"
#include "cavity/regions/strips.h"

namespace cavity::regions {
namespace {

/// Each factor lies in one region, each link joins nested regions, and each variable counts once.
void expect_valid(const FactorGraph& model, const RegionGraph& regions) {
    std::vector<double> counts(model.variable_count());
    for (size_t region = 0; region < regions.outer.size(); ++region) {
        for (const VariableId variable : regions.outer[region]) ++counts[variable];
        for (const FactorId factor : regions.factors[region])
            EXPECT_TRUE(std::ranges::includes(regions.outer[region], model.scope(factor)));
    }
    for (size_t region = 0; region < regions.inner.size(); ++region) {
        for (const VariableId variable : regions.inner[region])
            counts[variable] += regions.counting_numbers[region];
        for (const uint32_t outer : regions.links[region])
            EXPECT_TRUE(std::ranges::includes(regions.outer[outer], regions.inner[region]));
    }
    EXPECT_EQ(regions.factors.items.size(), model.factor_count());
    EXPECT_THAT(counts, testing::Each(1));
}

TEST(RegionGraph, EveryKindCountsEachVariableOnce) {
    for (uint64_t seed = 0; seed < 40; ++seed) {
        SCOPED_TRACE(seed);
        graph::RandomModels models(seed);
        FactorGraph model;
        model.add_variables(20, 2);
        Lists<VariableId> scopes, clusters;
        const auto some_variables = [&](size_t most) {
            std::set<VariableId> chosen;
            while (most-- > 0) chosen.insert(models.below(20));
            return std::vector(chosen.begin(), chosen.end());
        };
        for (size_t i = 0; i < 25; ++i) {
            scopes.push_back(some_variables(1 + i % 3));
            model.add_table(scopes[i], models.entries(size_t{1} << scopes[i].size(), Scale::linear));
            clusters.push_back(some_variables(i % 8));
        }
        const auto graph = orders::InteractionGraph::of_scopes(std::vector<State>(20, 2), scopes);
        Budget budget({}, 10);
        expect_valid(model, RegionGraph::bethe(model));
        expect_valid(model, RegionGraph::kikuchi(model, clusters, budget));
        expect_valid(model, RegionGraph::kikuchi(model, Strips(graph).clusters(4), budget));
        const RegionGraph joined = RegionGraph::join_graph(model, graph.breadth_first(0, false), 16);
        expect_valid(model, joined);
        for (size_t region = 0; region < joined.outer.size(); ++region)
            EXPECT_LE(joined.outer[region].size(), 4);
    }
}

TEST(ShortLoops, CountsThoseOfThePetersenGraphAndOfACube) {
    const auto count = [](uint32_t nodes, size_t longest, const auto& are_neighbours) {
        const auto neighbours = Lists<uint32_t>::grouped(nodes, [&](const auto& add) {
            for (uint32_t pair = 0; pair < nodes * nodes; ++pair) {
                if (are_neighbours(pair / nodes, pair % nodes)) add(pair / nodes, pair % nodes);
            }
        });
        size_t loops = 0;
        Budget budget({}, 10);
        for_each_short_loop(neighbours, longest, [&](std::span<const uint32_t>) { ++loops; }, budget);
        return loops;
    };
    const std::array pairs_of_five{3, 5, 6, 9, 10, 12, 17, 18, 20, 24};
    const auto petersen = [&](uint32_t a, uint32_t b) { return (pairs_of_five[a] & pairs_of_five[b]) == 0; };
    EXPECT_EQ(count(10, 4, petersen), 0);
    EXPECT_EQ(count(10, 5, petersen), 12);
    EXPECT_EQ(count(10, 10, petersen), 22);
    // A cube has 16 hexagons, of which 12 go round two faces and so have a chord.
    EXPECT_EQ(count(8, 8, [](uint32_t a, uint32_t b) { return std::has_single_bit(a ^ b); }), 6 + 4);
}

}  // namespace
}  // namespace cavity::regions
