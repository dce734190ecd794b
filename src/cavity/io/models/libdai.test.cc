#include "cavity/io/models/models.test.h"

namespace cavity::io {
namespace {

TEST(Libdai, TheFirstVariableRunsFastestUnderAnyLabels) {
    const FactorGraph model =
        parse_model("# made by hand\n1\n\n2\n70 -4\n3 2\n3\n5 6.0 # last\n1 2.0\n3 4.0\n");
    ASSERT_EQ(model.variable("-4"), 0);
    ASSERT_EQ(model.variable("70"), 1);
    const auto weight = [&](State first, State second) {
        return std::exp(model.log_value(std::vector{second, first}));
    };
    EXPECT_THAT(
        (std::vector{weight(0, 0), weight(1, 0), weight(2, 0), weight(0, 1), weight(1, 1), weight(2, 1)}),
        entries_near({0, 2, 0, 4, 0, 6}));
}

TEST(Libdai, AHugeTableWithFewEntriesStaysSparse) {
    const FactorGraph model = parse_model("1  3 0 1 2  1000000 1000000 1000000  1  3000002000001 0.5");
    EXPECT_EQ(model.potential(0).kind, PotentialKind::sparse);
    EXPECT_EQ(parse_model(model_text(model, ModelFormat::fg)).log_value(std::vector<State>{1, 2, 3}),
              std::log(0.5));
}

TEST(Libdai, NamesTheLineOfAFault) {
    EXPECT_REFUSED(parse_model("1\n1 0 2 1\n2 1"),
                   ":3:1: expected an entry's index (at most 1), but got '2'");
    EXPECT_REFUSED(parse_model("1\n1 0 2 2 0 1 0 1"), ":2:1: this factor lists entry 0 twice");
    EXPECT_REFUSED(parse_model("2\n1 0 2 0\n1 0 3 0"), ":3:1: variable 0 has 3 states in this factor, but 2");
    EXPECT_REFUSED(parse_model("1\n2 5 5 2 2 0"), ":2:1: variable '5' appears twice");
    EXPECT_REFUSED(parse_model("2000000000\n1 0 2 0"), "the file ends");
}

}  // namespace
}  // namespace cavity::io
