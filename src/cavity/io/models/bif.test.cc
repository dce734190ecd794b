#include <fmt/format.h>

#include "cavity/graph/bayesian_network.h"
#include "cavity/io/models/models.test.h"

namespace cavity::io {
namespace {

/// A network of a, b and c whose last distribution, P(c | a, b), has this body, starting on line 7.
FactorGraph bif_with(const std::string& body) {
    return parse_model(R"(variable a { type discrete [2] { yes, no }; }
variable b { type discrete [2] { lo, hi }; }
variable c { type discrete [2] { on, off }; }
probability (a) { table 0.5, 0.5; }
probability (b) { default 0.5 0.5; }
probability (c | a, b) {
)" + body + "}",
                       ModelFormat::bif, "n.bif");
}

TEST(Bif, MatchesRowsByLabelAndFillsTheRestWithTheDefault) {
    const auto expected = entries_near({0.1, 0.9, 0.2, 0.8, 0.3, 0.7, 0.1, 0.9});
    EXPECT_THAT(
        linear_table(bif_with("(no, hi) .1, .9; (no, lo) .3, .7; (yes, hi) .2, .8; (yes, lo) .1, .9;"), 2),
        expected);
    EXPECT_THAT(linear_table(bif_with("(no lo) .3 .7; default .1 .9; (\"yes\" hi) .2 .8;"), 2), expected);
    EXPECT_THAT(linear_table(bif_with("table .1 .2 .3 .1  .9 .8 .7 .9;"), 2), expected);
}

TEST(Bif, TakesLooseSyntaxAndOddNames) {
    const FactorGraph model = parse_model(
        "// caf\xE9\nnetwork \"a b\" { property note = 5\" disk\n property x \"};\"; }\n"
        R"(probability ("A" "a") { property y = {1; 2}
             (<5) 1; default 1 }
           /* a variable may follow its use */
           variable a { type discrete[6] {<5, >=7.5, 12+, Asy/Patch, None, 1}; property z }
           probability (a) { table 0 0 0 0 0.5 0.5; })"
        "\nvariable A { type discrete[1] { d\xE9j\xE0 }; }");
    EXPECT_THAT(state_names_of(model, 0),
                testing::ElementsAre("<5", ">=7.5", "12+", "Asy/Patch", "None", "1"));
    EXPECT_EQ(model.state_name(1, 0), "déjà");
    EXPECT_THAT(model.scope(1), testing::ElementsAre(0, 1));
    EXPECT_EQ(why_not_bayesian(model), std::nullopt);
}

TEST(Bif, TakesNamesWithoutTheQuotesThatTheyNeed) {
    for (const auto& [a, b] : {std::pair<std::string, std::string>("very low", "very low indeed"),
                               {"[0,18]", "(18,65]"},
                               {"(0, 18]", "(18, 65)"},
                               {"[0.5;1.5[", "a|b"},
                               {"1,5", "2,5"},
                               {"low (<5)", "low"}}) {
        const FactorGraph model = parse_model(fmt::format(R"(
            variable age (years) {{ type discrete [ 2 ] {{ {0}, {1} }}; }}
            variable age {{ type discrete [ 1 ] {{ x }}; }}
            variable is ill {{ type discrete [ 2 ] {{ no, yes }}; }}
            probability ( age (years) ) {{ table 0.5, 0.5; }}
            probability ( age ) {{ table 1; }}
            probability ( is ill | age, age (years) ) {{ (x, {1}) 0.6, 0.4; ( x, {0} ) 0.9, 0.1; }})",
                                                          a, b));
        EXPECT_THAT(state_names_of(model, model.variable("age (years)")), testing::ElementsAre(a, b));
        EXPECT_THAT(linear_table(model, 2), entries_near({0.9, 0.1, 0.6, 0.4})) << a;
    }
}

TEST(Bif, FindsOneOfManyStates) {
    std::string states;
    for (int state = 0; state < 100; ++state) states += " s" + std::to_string(state);
    const FactorGraph model =
        parse_model("variable a { type discrete [100] {" + states + "}; } probability (a) { table " + [] {
            std::string row;
            for (int i = 0; i < 100; ++i) row += ".01 ";
            return row;
        }() + "; }");
    for (State state = 0; state < 100; ++state) EXPECT_EQ(model.state(0, "s" + std::to_string(state)), state);
    EXPECT_EQ(model.state(0, "S42"), 42);
    EXPECT_REFUSED(model.state(0, "t"), "has no state 't'");
}

TEST(Bif, NormalisesRoundedRowsAndRefusesOthers) {
    EXPECT_THAT(linear_table(bif_with("default 0.499 0.499;"), 2), testing::Each(0.5));
    EXPECT_REFUSED(bif_with("default .5 .5;\n(no, lo) .5 .4;"),
                   "n.bif:8:10: P(c | a = no, b = lo) sums to 0.9, not 1");
}

TEST(Bif, NeverFillsAbsentRowsWithZeros) {
    EXPECT_REFUSED(bif_with("(yes, lo) .5 .5;"), "n.bif:6:13: P(c | a = yes, b = hi) is not given");
    EXPECT_REFUSED(bif_with("property function max;\n(yes, lo) .5 .5;"), "noisy-max");
}

TEST(Bif, NamesTheLineOfAFault) {
    EXPECT_REFUSED(bif_with("(yes, mid) .5 .5;"),
                   "n.bif:7:7: variable 'b' has no state 'mid'; its states are lo, hi");
    EXPECT_REFUSED(bif_with("(yes) .5 .5;"), "n.bif:7:5: expected a state for each parent");
    EXPECT_REFUSED(bif_with("(yes, lo) 1;"), "n.bif:7:1: a row of 'c' needs 2 numbers, but has 1");
    EXPECT_REFUSED(bif_with("(yes, lo) 1 0;\n(yes, lo) 1 0;"),
                   "n.bif:8:11: P(c | a = yes, b = lo) is given twice");
    EXPECT_REFUSED(bif_with("default 1 0; }\nprobability (a) {"),
                   "n.bif:8:13: 'a' has a distribution already");
    EXPECT_REFUSED(bif_with("default 1 0; }\nprobability (d) {"), "n.bif:8:14: unknown variable 'd'");
    EXPECT_REFUSED(bif_with("default 1 0; }\nvariable d { type discrete [1] {x};"),
                   "n.bif:8:10: variable 'd' has no dist");
    EXPECT_REFUSED(parse_model("variable a { type discrete [4000000000] {x}; }"),
                   "claims 4000000000 states, but lists 1");
    EXPECT_REFUSED(parse_model("variable a { type discrete [1] {x}; } variable b { type discrete [1] {x}; }"
                               "probability (a | b) { (x) 1; } probability (b | a) { (x) 1; }"),
                   "is its own ancestor");
}

}  // namespace
}  // namespace cavity::io
