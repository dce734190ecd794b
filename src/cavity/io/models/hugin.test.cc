#include "cavity/io/models/models.test.h"

namespace cavity::io {
namespace {

constexpr const char* kHuginNodes = R"(
node a { label = "50% ; \"sure\""; states = ("State 1" "State 2"); position = (1 2); }
discrete node b { subtype = number; states = ("" "" ""); state_values = (10 20 30); }
potential (a |) { data = (1 3); experience = (4); }
)";

TEST(Hugin, NormalisesCountsWithTheChildFastest) {
    const std::string body = std::string(kHuginNodes) + R"(potential (b | a) {
        data = (( 1 1 2 )   % a = State 1
                ( 0 4 1 )); % a = State 2
        experience = (4 5); })";
    for (const std::string& text :
         {"% saved\nnet { node_size = (80 40); }" + body, "class c { inputs = ();" + body + "}"}) {
        const FactorGraph model = parse_model(text);
        EXPECT_THAT(state_names_of(model, 0), testing::ElementsAre("State 1", "State 2"));
        EXPECT_THAT(state_names_of(model, 1), testing::ElementsAre("10", "20", "30"));
        EXPECT_THAT(linear_table(model, 0), entries_near({0.25, 0.75}));
        EXPECT_THAT(linear_table(model, 1), entries_near({0.25, 0.25, 0.5, 0, 0.8, 0.2}));
    }
}

TEST(Hugin, NamesTheLineOfAFault) {
    const auto parse = [](const std::string& rest) { parse_model(kHuginNodes + rest); };
    EXPECT_REFUSED(parse("potential (b) { data = (0 0 0); }"), ":5:25: P(b) sums to 0");
    EXPECT_REFUSED(parse("potential (b) { data = (1 1); }"), ":5:24: the table of 'b' needs 3 numbers");
    EXPECT_REFUSED(parse("potential (b) { model_data = (Binomial (2, 0.5)); }"),
                   "expressions are not evaluated");
    EXPECT_REFUSED(parse("continuous node c { }"), ":5:1: continuous nodes are not supported");
    EXPECT_REFUSED(parse("nod c { }"), ":5:1: expected 'net', 'node' or 'potential', but got 'nod'");
}

}  // namespace
}  // namespace cavity::io
