#include "cavity/base/philox.h"

#include <vector>

#include "cavity/base/testing.test.h"

namespace cavity {
namespace {

using testing::ElementsAre;

std::array<uint32_t, 4> philox_block(uint64_t seed, uint64_t stream, uint64_t block) {
    std::array<uint32_t, 4> words{};
    philox(seed, stream, block, words);
    return words;
}

TEST(Philox, GivesTheKnownAnswersOfRandom123) {
    on_every_target([] {
        EXPECT_THAT(philox_block(0, 0, 0), ElementsAre(0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8));
        EXPECT_THAT(philox_block(~0ULL, ~0ULL, ~0ULL),
                    ElementsAre(0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd));
        EXPECT_THAT(philox_block(0x299f31d0a4093822, 0x0370734413198a2e, 0x85a308d3243f6a88),
                    ElementsAre(0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1));
    });
}

TEST(Philox, EveryLaneCarriesIntoTheHighWordOfTheCounter) {
    on_every_target([] {
        const uint64_t first = (1ULL << 32) - 5;
        std::vector<uint32_t> words(303);
        philox(7, 9, first, words);
        for (size_t i = 0; i < words.size(); ++i)
            EXPECT_EQ(words[i], philox_block(7, 9, first + i / 4)[i % 4]);
    });
}

TEST(RandomStream, ReadsItsBlocksInOrder) {
    RandomStream stream(3, 4);
    for (size_t i = 0; i < 300; ++i) EXPECT_EQ(stream.bits32(), philox_block(3, 4, i / 4)[i % 4]);
}

TEST(RandomStream, DrawsEvenly) {
    RandomStream stream(1, 0);
    std::array<int, 3> counts{};
    double sum = 0;
    for (int i = 0; i < 30000; ++i) {
        ++counts.at(stream.below(3));
        sum += stream.uniform();
    }
    for (const int count : counts) EXPECT_NEAR(count, 10000, 330);  // Four standard deviations.
    EXPECT_NEAR(sum, 15000, 200);
}

}  // namespace
}  // namespace cavity
