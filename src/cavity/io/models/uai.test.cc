#include "cavity/graph/brute_force.test.h"
#include "cavity/io/models/models.test.h"

namespace cavity::io {
namespace {

TEST(Uai, TheLastVariableOfAnUnsortedScopeRunsFastest) {
    const FactorGraph model =
        parse_model("markov\r\n3\r\n2\t3\t1\r\n2\n3 1 2 0\n0\n6\n1 2e0 .3E+1 0 5 6\n1 10");
    EXPECT_DOUBLE_EQ(model.log_value(std::vector<State>{0, 1, 0}), std::log(30));
    EXPECT_EQ(model.log_value(std::vector<State>{1, 1, 0}), kLogZero);
    EXPECT_DOUBLE_EQ(*graph::brute_force(model).log_z, std::log(170));
}

TEST(Uai, HoldsWeightsOfAnySize) {
    EXPECT_NEAR(*graph::brute_force(parse_model("MARKOV 1 2 2 1 0 1 0 2 1e303 0 2 1e303 1")).log_z,
                606 * std::log(10), 1e-12);
    const FactorGraph model = parse_model("MARKOV 1 5 1 1 0 5 2 0 1e-4000 3e+4000 1.234e-322");
    EXPECT_THAT(model.potential(0).to_table(Scale::log),
                testing::Pointwise(testing::DoubleEq(), {std::log(2), kLogZero, -4000 * std::log(10),
                                                         std::log(3) + 4000 * std::log(10),
                                                         std::log(1.234) - 322 * std::log(10)}));
}

TEST(Uai, BayesRowsStayAsWritten) {
    const FactorGraph model = parse_model("BAYES 1 2 1 1 0 2 0.2 0.2");
    EXPECT_TRUE(model.is_conditional(0));
    EXPECT_THAT(linear_table(model, 0), entries_near({0.2, 0.2}));
}

TEST(Uai, FindsTheOrderOfPgmpyByTheSumsOfTheRows) {
    const std::string head = "BAYES\n2\n2 2\n2\n1 0\n2 0 1\n\n2\n0.3 0.7\n4\n";
    EXPECT_THAT(linear_table(parse_model(head + "0.9 0.4 0.1 0.6"), 1), entries_near({0.9, 0.1, 0.4, 0.6}));
    EXPECT_THAT(linear_table(parse_model(head + "0.5 0.51 0.5 0.49"), 1),
                entries_near({0.5, 0.5, 0.51, 0.49}));
    EXPECT_THAT(linear_table(parse_model(head + "0.9 0.1 0.1 0.9"), 1), entries_near({0.9, 0.1, 0.1, 0.9}));
    const FactorGraph as_written = parse_model(head + "0.9 0.4 0.1 0.6", ModelFormat::uai_standard);
    const std::string ours = written_by([&](Output& out) { write_model(as_written, out, ModelFormat::uai); });
    EXPECT_THAT(linear_table(parse_model(ours), 1), entries_near({0.9, 0.4, 0.1, 0.6}));
}

TEST(Uai, AsksWhereAFileLikePgmpysSumsBothWays) {
    const std::string text = "BAYES\n2\n3 3\n2\n1 0\n2 0 1\n\n3\n1 0 0\n9\n0 1 0 0 0 1 1 0 0";
    EXPECT_REFUSED(parse_model(text), "--model-format uai-standard or uai-pgmpy");
    EXPECT_EQ(linear_table(parse_model(text, ModelFormat::uai_pgmpy), 1)[2], 1);
    EXPECT_EQ(linear_table(parse_model(text + "\n"), 1)[1], 1);
}

TEST(Uai, LgHoldsNaturalLogarithms) {
    const FactorGraph model = parse_model("MARKOV 1 4 1 1 0 4 0 -2.5 -inf 5000", ModelFormat::lg);
    EXPECT_THAT(model.potential(0).to_table(Scale::log), testing::ElementsAre(0, -2.5, kLogZero, 5000));
    EXPECT_REFUSED(parse_model("MARKOV 1 1 1 1 0 1 nan", ModelFormat::lg), "1:20: expected a logarithm");
}

TEST(Uai, NamesTheLineOfAFault) {
    const auto parse = [](const char* text) { parse_model(text, ModelFormat::uai, "m.uai"); };
    EXPECT_REFUSED(parse(""), "m.uai:1:1: expected 'MARKOV' or 'BAYES', but the file ends");
    EXPECT_REFUSED(parse("MARKOV\n1\n0"), "m.uai:3:1: a variable needs 1 to");
    EXPECT_REFUSED(parse("MARKOV 1 2 1\n1 1"), "m.uai:2:3: there is no variable 1");
    EXPECT_REFUSED(parse("MARKOV 1 2 1\n2 0 0"), "m.uai:2:5: variable 0 appears twice");
    EXPECT_REFUSED(parse("MARKOV 1 2 1 1 0\n3 1 1 1"), "m.uai:2:1: the scope of factor 0 needs 2 entries");
    EXPECT_REFUSED(parse("MARKOV 1 2 1 1 0\n2 1 -1"),
                   "m.uai:2:5: expected a weight that is finite and not negative");
    EXPECT_REFUSED(parse("MARKOV 1 2 1 1 0\n2 1 nan"), "finite");
    EXPECT_REFUSED(parse("MARKOV 1 2 1 1 0\n2 1 inf"), "finite");
    EXPECT_REFUSED(parse("MARKOV 1 2 1 1 0\n2 0,5 0,5"), "expected a table entry, but got '0,5'");
    EXPECT_REFUSED(parse("MARKOV 1 2 1 1 0\n2 1 1\n1"), "m.uai:3:1: expected the end of the file");
}

TEST(Uai, SizesThatAreOnlyClaimedCostNothing) {
    EXPECT_REFUSED(parse_model("MARKOV 1000000000 2 2"), "the file ends");
    EXPECT_REFUSED(parse_model("MARKOV 1 2 2000000000 1 0"), "the file ends");
    EXPECT_REFUSED(parse_model("MARKOV 3 1000 1000 1000 1 3 0 1 2 1000000000 1 1"), "the file ends");
    EXPECT_REFUSED(parse_model("MARKOV 99999999999"), "at most");
}

}  // namespace
}  // namespace cavity::io
