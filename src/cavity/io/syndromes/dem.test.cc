#include "cavity/io/dem.h"

#include "cavity/base/testing.test.h"
#include "cavity/parity/random_matrix.test.h"

namespace cavity::io {
namespace {

TEST(Dem, SumsPartsCancelsRepeatsAndMergesEqualMechanisms) {
    const ErrorModel model = parse_dem(
        "error(0.1) D0 D1 ^ D1 D2 L0\n"
        "error(0.2) L0 D2 D0 D3 D3 L1 L1\n"
        "error(0.3) D0 D2\n");
    EXPECT_EQ(model.checks, parity::matrix_of_columns(4, {{0, 2}, {0, 2}}));
    EXPECT_EQ(model.observables, parity::matrix_of_columns(2, {{0}, {}}));
    EXPECT_THAT(model.priors, testing::ElementsAre(testing::DoubleEq(0.26), 0.3));
}

TEST(Dem, UnrollsNestedLoopsAndKeepsShiftsPastThem) {
    const ErrorModel model = parse_dem(
        "repeat 2 {\n repeat 2 {\n error(0.1) D0\n shift_detectors(1, 2) 1\n }\n shift_detectors 10\n}\n"
        "repeat 0 {\n error(0.5) D900\n shift_detectors 5\n}\n"
        "error(0.2) D1\n");
    EXPECT_EQ(model.checks, parity::matrix_of_columns(26, {{0}, {1}, {12}, {13}, {25}}));
}

TEST(Dem, DeclarationsEnlargeTheCounts) {
    const ErrorModel model =
        parse_dem("error(0.1) D0\nshift_detectors 3\ndetector(1, -2.5) D6\nlogical_observable L4");
    EXPECT_EQ(model.checks.row_count(), 10U);
    EXPECT_EQ(model.observables.row_count(), 5U);
    EXPECT_EQ(parse_dem("").priors.size(), 0U);
}

TEST(Dem, AcceptsUnusualButValidText) {
    const ErrorModel model = parse_dem(
        "\xEF\xBB\xBF# note\r\nERROR[a # b](0) d0 l0 # note\r\n\r\n\tError( 1 ) D1\r\nerror(1e-1)\r\n"
        "REPEAT[x] 2 { error(0.5) D2\r\n}");
    EXPECT_EQ(model.checks, parity::matrix_of_columns(3, {{0}, {1}, {}, {2}}));
    EXPECT_THAT(model.priors, testing::ElementsAre(0, 1, 0.1, 0.5));
}

TEST(Dem, BoundsTheUnrolling) {
    const std::string many = "repeat 1152921504606846975 {\n";
    EXPECT_REFUSED(parse_dem("\n" + many + "error(0.1) D0\n}"), "2:1: the model unrolls to");
    EXPECT_REFUSED(parse_dem(many + "detector D0\nshift_detectors 1\n}"), "1.153e+18 detectors");
    EXPECT_REFUSED(parse_dem("error(0.1) D1152921504606846975"), "an index below 1073741824");
    EXPECT_EQ(parse_dem("error(0.1) D0\n" + many + many + "shift_detectors 9\n}\n}").checks.row_count(), 1U);
    EXPECT_EQ(parse_dem("repeat 0 {\n" + many + "error(0.1) D0\n}\n}").priors.size(), 0U);
    std::string deep;
    for (int i = 0; i < 1000; ++i) deep += "repeat 1 {\n";
    EXPECT_REFUSED(parse_dem(deep), "nest only 256 deep");
}

TEST(Dem, FoldsOnlyLoopsThatMoveOn) {
    const std::string many = "repeat 1000000000000 {\n";
    const FoldedModel model =
        parse_folded_dem(many + "error(0.1) D0 D2 L1\nshift_detectors 2\n}\nerror(0.1) D1");
    EXPECT_EQ(model.detector_count(), 2'000'000'000'002U);
    EXPECT_EQ(model.observable_count(), 2U);
    EXPECT_REFUSED(model.unrolled(), "only a stream can decode it");
    EXPECT_REFUSED(parse_folded_dem(many + "error(0.1) D0\n}"), "1:1: the model unrolls to");
    EXPECT_REFUSED(parse_folded_dem(many + many + "error(0.1) D0\nshift_detectors 1\n}\n}"),
                   "1e+24 detectors");
    EXPECT_FALSE(parse_folded_dem("repeat 3 {\nerror(0.1) D0\n}").has_loops());
}

TEST(Dem, TakesRoundsFromTheCoordinateThatIsTime) {
    const std::string errors = "error(0.1) D0 D1\nerror(0.1) D0 D3\nerror(0.1) D1 D2\nerror(0.1) D2 D4 D5\n";
    const std::string first = "detector(0, 0.5) D0\ndetector(1, 0.5) D1\nshift_detectors(0, 1) 2\n";
    const std::string rest = "detector(1, 0.5) D0\ndetector(0, 0.5) D1\ndetector(0, 7) D2\n";
    EXPECT_THAT(parse_folded_dem(errors + first + rest + "detector(1, 7) D3").rounds(),
                testing::ElementsAre(0, 0, 1, 1, 2, 2));
    EXPECT_THAT(parse_folded_dem(errors + first + rest).rounds(), testing::IsEmpty());
}

TEST(Dem, NamesTheLineAndTheCause) {
    EXPECT_REFUSED(parse_dem("\nerror(1.5) D0"), "2:7: a probability must be between 0 and 1");
    EXPECT_REFUSED(parse_dem("error(0.1) D0 X3"), "1:15: expected a target such as D0 or L0, but got 'X3'");
    EXPECT_REFUSED(parse_dem("error(0.1) D0 ^"), "expected a target");
    EXPECT_REFUSED(parse_dem("error(0.1) D-1"), "expected a target");
    EXPECT_REFUSED(parse_dem("error D0"), "expected '('");
    EXPECT_REFUSED(parse_dem("error[tag(0.1) D0\n]"), "tag is not closed");
    EXPECT_REFUSED(parse_dem("repeat 2 {\nerror(0.1) D0"), "1:8: this repeat block is never closed");
    EXPECT_REFUSED(parse_dem("}"), "closes no repeat block");
    EXPECT_REFUSED(parse_dem("QUBIT_COORDS(1, 1) 1"), "makes a model from a circuit");
}

TEST(Dem, ReadsAFoldedModelToItsPublishedSize) {
    REQUIRE_SHARED_DATA();
    const ErrorModel model = read_dem(shared_data("qec/surface_d5_r25_p0.003_folded.dem.gz"));
    EXPECT_EQ(model.checks.row_count(), 600U);
    EXPECT_EQ(model.checks.column_count(), 9837U);
    EXPECT_EQ(model.checks.entry_count(), 30444U);
}

}  // namespace
}  // namespace cavity::io
