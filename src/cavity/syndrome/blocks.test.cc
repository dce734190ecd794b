#include "cavity/syndrome/blocks.h"

#include "cavity/syndrome/models.test.h"

namespace cavity::syndrome {
namespace {

/// Check c of copy k becomes check c * copies + k, so that no range of checks holds one copy alone.
Support interleaved(std::span<const uint32_t> rows, uint32_t copy, uint32_t copies) {
    Support moved;
    for (const uint32_t row : rows) moved.push_back(row * copies + copy);
    return moved;
}

TEST(Blocks, EachPatchGetsTheCorrectionThatItWouldGetAlone) {
    constexpr uint32_t kCopies = 5;
    const ErrorModel patch = colour_code(6, 0.02, true);
    ErrorModel all{BinaryMatrix(kCopies * patch.checks.row_count()),
                   BinaryMatrix(kCopies * patch.observables.row_count())};
    for (uint32_t copy = 0; copy < kCopies; ++copy) {
        for (size_t v = 0; v < patch.priors.size(); ++v) {
            all.checks.add_column(interleaved(patch.checks.column(v), copy, kCopies));
            all.observables.add_column(interleaved(patch.observables.column(v), copy, kCopies));
            all.priors.push_back(patch.priors[v]);
        }
    }
    ASSERT_EQ(find_blocks(all.checks).value().blocks.size(), kCopies);
    EXPECT_FALSE(find_blocks(patch.checks));

    const SampledShots shots(patch, 20 * kCopies, 1);
    std::vector<Support> syndromes(20), expected(20);
    const Corrections alone = decode_all(SyndromeDecoder(patch), shots.syndromes);
    for (uint32_t i = 0; i < shots.syndromes.size(); ++i) {
        const uint32_t copy = i % kCopies;
        std::ranges::copy(interleaved(shots.syndromes[i], copy, kCopies),
                          std::back_inserter(syndromes[i / kCopies]));
        for (const uint32_t v : alone.columns_of(i))
            expected[i / kCopies].push_back(copy * patch.priors.size() + v);
    }
    const Corrections together = decode_all(SyndromeDecoder(all), syndromes);
    for (size_t shot = 0; shot < expected.size(); ++shot)
        EXPECT_EQ(correction_of(together, shot), expected[shot]);
}

}  // namespace
}  // namespace cavity::syndrome
