#include "cavity/io/evidence_file.h"

#include "cavity/io/models/models.test.h"

namespace cavity::io {
namespace {

std::string observations_in(std::string_view text) {
    FactorGraph model;
    model.add_variable("café", {"<5", "1", "TRUE"});
    model.add_variables(2, 2);
    std::string found;
    for (const auto& [variable, state] : parse_evidence(text, model, "e").observations) {
        found += std::to_string(variable) + "=" + std::to_string(state) + " ";
    }
    return found;
}

TEST(EvidenceFile, ReadsBothUaiLayouts) {
    EXPECT_EQ(observations_in("2 0 2 1 0\n"), "0=2 1=0 ");
    EXPECT_EQ(observations_in("1\n2 0 2 1 0\n"), "0=2 1=0 ");
    EXPECT_EQ(observations_in("1 1 0"), "1=0 ");
    EXPECT_EQ(observations_in("1 1 0 1"), "0=1 ");
    for (const char* none : {"0", "1\n0\n", "{}"}) EXPECT_EQ(observations_in(none), "");
    EXPECT_REFUSED(observations_in(""), "the file is empty");
    EXPECT_REFUSED(observations_in("2 0 1 1"), "e:1:1: expected 2 pairs");
    EXPECT_REFUSED(observations_in("2\n1 0 1\n1 1 1"), "one sample");
    EXPECT_REFUSED(observations_in("1\n3 0"), "e:2:1: there is no variable 3");
    EXPECT_REFUSED(observations_in("1\n1 2"), "e:2:1: variable '1' has no state 2");
}

TEST(EvidenceFile, ReadsJsonStatesAndLikelihoods) {
    EXPECT_EQ(observations_in(R"({"caf\u00e9": "<5", "1": null, "2": 1})"), "0=0 2=1 ");
    EXPECT_EQ(observations_in(R"({"café": true})"), "0=2 ");
    EXPECT_REFUSED(observations_in("{\n\"tea\": 1}"), "e:2:1: unknown variable 'tea'");
    EXPECT_REFUSED(observations_in("{\"café\": \"x\"}"),
                   "e:1:10: variable 'café' has no state 'x'; its states are <5");
    EXPECT_REFUSED(observations_in(R"({"1": [1, 2, 3]})"), "needs 2 weights");
    EXPECT_REFUSED(observations_in(R"({"1": 0)"), "the file ends");
    const Evidence soft = parse_evidence(R"({"0": [0.8, 1e-1]})", parse_model("MARKOV 1 2 0"));
    ASSERT_EQ(soft.likelihoods.size(), 1);
    EXPECT_THAT(soft.likelihoods[0].weights, entries_near({0.8, 0.1}));
}

TEST(QueryFile, ReadsACountAndThatManyIndices) {
    const FactorGraph model = parse_model("MARKOV 3 2 2 2 0");
    const auto read = [&](std::string_view text) { return parse_query(text, model, "q"); };
    for (const char* text : {"2 2 0",
                             "\xEF\xBB\xBF"
                             "2\r\n2\r\n\r\n0\r\n",
                             "2,2;0 # two", "3\t2 0 2"})
        EXPECT_THAT(read(text), testing::ElementsAre(2, 0));
    EXPECT_THAT(read("0\n"), testing::IsEmpty());
    EXPECT_REFUSED(read("\n"), "the file is empty");
    EXPECT_REFUSED(read("0 1 2"), "q:1:1: the count of query variables is 0, but 2 indices follow");
    EXPECT_REFUSED(read("99999999999 1"), "but 1 index follows");
    EXPECT_REFUSED(read("1\n3"), "q:2:1: there is no variable 3");
    EXPECT_REFUSED(read("1 rain"), "expected a variable's index");
}

}  // namespace
}  // namespace cavity::io
