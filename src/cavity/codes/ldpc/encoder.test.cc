#include <set>

#include "cavity/codes/frames.test.h"
#include "cavity/codes/ldpc/constructions.h"
#include "cavity/codes/ldpc/ldpc_code.h"
#include "cavity/codes/ldpc/standards.h"
#include "cavity/parity/random_matrix.test.h"

namespace cavity::codes {
namespace {

void expect_systematic_codewords(const LdpcCode& code, size_t count) {
    const NoisyFrames frames(code, count, 0.0);
    for (size_t f = 0; f < count; ++f) {
        std::vector<uint8_t> word(code.checks().column_count(), 0);
        Support ones;
        for (size_t i = 0; i < code.n(); ++i) {
            word[code.sent()[i]] = frames.words[f * code.n() + i];
            if (word[code.sent()[i]] != 0) ones.push_back(code.sent()[i]);
        }
        ASSERT_THAT(code.checks().times(ones), testing::IsEmpty());
        for (size_t i = 0; i < code.k(); ++i)
            ASSERT_EQ(word[code.information()[i]], frames.messages[f * code.k() + i]);
    }
}

TEST(LdpcEncoder, FindsTheDimensionOfAnySmallMatrix) {
    RandomStream random(5, 0);
    for (int trial = 0; trial < 150; ++trial) {
        const uint32_t rows = random.below(12), columns = 2 + random.below(8);
        Support entry_rows, entry_columns;
        for (uint32_t i = 0, count = random.below(1 + rows * columns); i < count; ++i) {
            entry_rows.push_back(random.below(rows));
            entry_columns.push_back(random.below(columns));
        }
        const LdpcDefinition definition{
            .checks = BinaryMatrix::from_entries(rows, columns, entry_rows, entry_columns),
            .known = trial % 3 == 0 ? Support{1} : Support{}};
        size_t codewords = 0;
        for (uint32_t word = 0; word < 1U << columns; ++word) {
            const Support ones = parity::support_of_bits(word);
            codewords +=
                (definition.known.empty() || (word & 2) == 0) && definition.checks.times(ones).empty();
        }
        if (codewords == 1) {
            EXPECT_REFUSED(LdpcCode{definition}, "no message bit");
            continue;
        }
        const LdpcCode code(definition);
        ASSERT_EQ(size_t{1} << code.k(), codewords);
        expect_systematic_codewords(code, 3);
    }
}

TEST(LdpcEncoder, EncodesBatchesOfAnySize) {
    // Columns of even weight make the rows sum to zero.
    const LdpcCode deficient({construct_checks({.n = 1200, .lambda = {{4, 1}}, .rho = {{8, 1}}})});
    EXPECT_EQ(deficient.k(), 601);
    const LdpcCode wifi(wifi_definition(648, "2/3"));
    on_every_target([&] {
        for (const size_t count : {1, 11, 67})
            expect_systematic_codewords(count == 11 ? deficient : wifi, count);
    });
    expect_systematic_codewords(deficient, 20);
}

TEST(LdpcEncoder, KeepsTheMessageFirstOrWhereAsked) {
    LdpcDefinition definition{wifi_definition(648, "1/2").checks};
    EXPECT_THAT(LdpcCode(definition).information(), testing::ElementsAreArray(other_columns(324, {})));

    definition.checks = BinaryMatrix::from_entries(1, 3, Support{0, 0}, Support{0, 1});
    definition.information = {2, 1};
    expect_systematic_codewords(LdpcCode(definition), 8);
    definition.information = {0, 1};
    EXPECT_REFUSED(LdpcCode{definition}, "cannot hold every message");
    definition.information = {0};
    EXPECT_REFUSED(LdpcCode{definition}, "2 message bits, but got 1");
    definition.information = {0, 3};
    EXPECT_REFUSED(LdpcCode{definition}, "column 3 is outside");
}

/// Whether two columns share two rows.
bool has_four_cycle(const BinaryMatrix& checks) {
    std::set<std::pair<uint32_t, uint32_t>> pairs;
    for (size_t j = 0; j < checks.column_count(); ++j) {
        for (const uint32_t a : checks.column(j)) {
            for (const uint32_t b : checks.column(j)) {
                if (a < b && !pairs.emplace(a, b).second) return true;
            }
        }
    }
    return false;
}

TEST(LdpcConstruction, IsRegularWithoutShortCycles) {
    for (const bool peg : {false, true}) {
        LdpcRecipe recipe{.n = 96, .lambda = {{3, 1}}, .rho = {{6, 1}}, .peg = peg};
        const BinaryMatrix checks = construct_checks(recipe), by_row = checks.transposed();
        ASSERT_EQ(checks.row_count(), 48);
        for (size_t j = 0; j < 96; ++j) EXPECT_EQ(checks.column(j).size(), 3);
        for (size_t i = 0; i < 48; ++i) EXPECT_EQ(by_row.column(i).size(), 6);
        EXPECT_FALSE(has_four_cycle(checks));
        EXPECT_EQ(construct_checks(recipe), checks);
        recipe.seed = 1;
        EXPECT_NE(construct_checks(recipe), checks);
    }
}

TEST(LdpcConstruction, MeetsTheSharesOfEdges) {
    const BinaryMatrix checks =
        construct_checks({.n = 500, .lambda = {{2, 0.4}, {4, 0.6}}, .rho = {{5, 0.25}, {6, 0.75}}});
    const auto share = [](const BinaryMatrix& side, size_t degree) {
        size_t edges = 0;
        for (size_t j = 0; j < side.column_count(); ++j)
            edges += side.column(j).size() == degree ? degree : 0;
        return 1.0 * edges / side.entry_count();
    };
    EXPECT_NEAR(share(checks, 2), 0.4, 0.005);
    EXPECT_NEAR(share(checks.transposed(), 5), 0.25, 0.02);
}

TEST(LdpcConstruction, RefusesWhatCannotBeBuilt) {
    EXPECT_REFUSED(construct_checks({.n = 100, .lambda = {{6, 1}}, .rho = {{3, 1}}}),
                   "200 checks on 100 bits");
    EXPECT_REFUSED(construct_checks({.n = 4, .lambda = {{3, 1}}, .rho = {{6, 1}}}), "larger n");
    EXPECT_REFUSED(construct_checks({.n = 100, .lambda = {{3, 0.5}}, .rho = {{6, 1}}}), "add up to 1");
    EXPECT_REFUSED(construct_checks({.n = 1 << 30, .lambda = {{3, 1}}, .rho = {{6, 1}}}), "may have");
}

}  // namespace
}  // namespace cavity::codes
