#include "cavity/io/model_file.h"

#include "cavity/base/options.h"
#include "cavity/graph/brute_force.test.h"
#include "cavity/io/evidence_file.h"
#include "cavity/io/models/models.test.h"
#include "cavity/io/models/references.test.h"
#include "cavity/io/plumbing/scratch.test.h"

namespace cavity::io {
namespace {

using Scope = std::vector<VariableId>;

void expect_same_weights(const FactorGraph& model, const FactorGraph& copy) {
    ASSERT_TRUE(std::ranges::equal(model.cardinalities(), copy.cardinalities()));
    std::vector<State> x(model.variable_count(), 0);
    do {
        const double expected = model.log_value(x);
        ASSERT_THAT(
            copy.log_value(x),
            testing::DoubleNear(expected, expected == kLogZero ? 0 : 1e-14 * (1 + std::abs(expected))));
    } while (next_assignment(x, model.cardinalities()));
}

FactorGraph network_with_odd_names() {
    FactorGraph model;
    model.add_variable("a \"b\" \\ <&>", {"", "x, y", "//", "table"});
    model.add_variable("naïve|", {"(0;1]", "/*"});
    model.add_variables(2, 2);
    model.add_conditional(0, {}, std::vector{0.1, 0.2, 0.3, 0.4});
    model.mark_conditional(model.add_table(Scope{2}, std::vector{-5000.0, 0.0}, Scale::log));
    model.add_conditional(1, Scope{0}, std::vector{1 / 3.0, 2 / 3.0, 0.0, 1.0, 0.5, 0.5, 0.9, 0.1});
    model.mark_conditional(model.add_factor(Scope{2, 1, 3}, Potential::noisy_or({0.3, 0.6}, 0.01)));
    return model;
}

TEST(ModelFile, EveryKindOfPotentialSurvivesUaiAndFg) {
    const std::vector<Potential> potentials = {
        Potential::table({}, {2.5}),
        Potential::table({2, 3}, {1e308, 5e-324, 0, 0.1, 3e-310, 7}),
        Potential::table({2, 3}, {-740, 710, kLogZero, -1e5, 1e290, -1e300}, Scale::log),
        Potential::sparse({3, 2}, std::vector<State>{2, 1, 0, 0}, std::vector{-2000.0, 3.0}, Scale::log),
        Potential::potts(3, 900, -1, Scale::log),
        Potential::truncated_linear(4, 500, 1200),
        Potential::truncated_quadratic(4, 200, 1200),
        Potential::parity(3, 3, 1),
        Potential::logical_or(2),
        Potential::logical_and(2),
        Potential::noisy_or({0.2, 1}, 0.1),
        Potential::exactly_one(3)};
    for (const Potential& potential : potentials) {
        FactorGraph model;
        model.add_variable(3);  // In no factor.
        Scope scope;
        for (const State states : potential.view().shape) scope.push_back(model.add_variable(states));
        model.add_factor(scope, potential);
        for (const ModelFormat format : {ModelFormat::uai, ModelFormat::fg}) {
            SCOPED_TRACE(model_text(model, format));
            expect_same_weights(model, parse_model(model_text(model, format)));
        }
    }
}

TEST(ModelFile, ANetworkSurvivesEveryFormat) {
    const ScratchFolder folder;
    const FactorGraph model = network_with_odd_names();
    for (const std::string name : {"m.uai", "m.FG.gz", "m.Bif", "m.xml.gz"}) {
        SCOPED_TRACE(name);
        save_model(model, folder.path(name));
        const FactorGraph copy = load_model(folder.path(name));
        expect_same_weights(model, copy);
        expect_same_weights(model, load_model(folder.write("m.txt", folder.read(name))));
        EXPECT_EQ(copy.is_conditional(0), name != "m.FG.gz");
        EXPECT_EQ(parse_model(model_text({}, *model_format_of(name))).variable_count(), 0);
        for (VariableId variable = 0; copy.names().has_name(variable); ++variable) {
            EXPECT_EQ(copy.variable_name(variable), model.variable_name(variable));
            EXPECT_EQ(state_names_of(copy, variable), state_names_of(model, variable));
        }
    }
    expect_same_weights(model, load_model(folder.write("weka.bif", folder.read("m.xml.gz"))));
}

TEST(ModelFile, EveryPrefixOfAFileIsReadOrRefused) {
    for (const ModelFormat format :
         {ModelFormat::uai, ModelFormat::fg, ModelFormat::bif, ModelFormat::xmlbif}) {
        const std::string text = model_text(network_with_odd_names(), format);
        for (size_t size = 0; size < text.size(); ++size) {
            const std::vector<char> prefix(text.begin(),
                                           text.begin() + size);  // Nothing readable lies beyond it.
            try {
                const FactorGraph model = parse_model({prefix.data(), size}, format);
                EXPECT_TRUE(model.variable_count() == 0 || size + 25 > text.size()) << text.substr(0, size);
            } catch (const InputError& error) {
                EXPECT_THAT(error.what(), testing::StartsWith("<text>:"));
            }
        }
    }
}

TEST(ModelFile, RefusesWhatAFormatCannotHoldAndKeepsTheOldFile) {
    const ScratchFolder folder;
    const std::string path = folder.write("m.bif", "old");
    EXPECT_REFUSED(save_model(parse_model("MARKOV 1 2 1 1 0 2 1 1"), path), "holds only Bayesian networks");
    EXPECT_REFUSED(save_model(parse_model("BAYES 1 2 1 1 0 2 1 1"), path), "does not sum to 1");
    FactorGraph wide;
    Scope scope(40);
    std::iota(scope.begin(), scope.end(), wide.add_variables(40, 2));
    wide.add_factor(scope, Potential::parity(40));
    EXPECT_REFUSED(save_model(wide, path, ModelFormat::uai), "factor 0 (parity) as a table, of 40 variables");
    FactorGraph padded;
    padded.add_conditional(padded.add_variable(1, "a "), {}, std::vector{1.0});
    EXPECT_REFUSED(save_model(padded, path, ModelFormat::xmlbif), "cannot hold the name 'a '");
    EXPECT_REFUSED(save_model(padded, path, ModelFormat::net), "not written");
    EXPECT_REFUSED(save_model(padded, folder.path("m.txt")), "cannot tell which format");
    EXPECT_EQ(folder.read("m.bif"), "old");
    EXPECT_EQ(folder.file_count(), 1);
    EXPECT_REFUSED(load_model(folder.write("m.txt", "hello")), "m.txt:1:1: expected the start of a UAI, BIF");

    save_model(parse_model("BAYES 1 3 1 1 0 3 0.333333 0.333333 0.333333"), path);
    EXPECT_THAT(linear_table(load_model(path), 0), testing::Each(testing::DoubleEq(1 / 3.0)));
}

TEST(ModelFile, DrawsNetworksAndFactorGraphs) {
    EXPECT_THAT(model_text(network_with_odd_names(), ModelFormat::dot),
                testing::AllOf(testing::StartsWith("digraph"), testing::HasSubstr("v0 -> v1;"),
                               testing::HasSubstr(R"(v0 [label="a \"b\" \\ <&amp;>"];)")));
    EXPECT_THAT(model_text(parse_model("MARKOV 2 1 1 1 2 0 1 1 1"), ModelFormat::dot),
                testing::AllOf(testing::StartsWith("graph"), testing::HasSubstr("f0 -- v0;\n  f0 -- v1;")));
}

nlohmann::json shared_json(const std::string& path) {
    return read_reference(shared_data("pgm/" + path));
}

void expect_published_marginals(const std::string& file, const std::string& evidence,
                                const std::string& answers) {
    SCOPED_TRACE(file);
    const FactorGraph model = load_model(shared_data("pgm/" + file));
    const Answer answer = graph::brute_force(
        model, evidence.empty() ? Evidence() : load_evidence(shared_data("pgm/" + evidence), model));
    expect_reference_marginals(model, answer, shared_json(answers), 1e-6);
}

TEST(ModelFile, SmallPublishedModelsGiveTheirAnswers) {
    REQUIRE_SHARED_DATA();
    expect_published_marginals("bif/asia.bif", "bif/asia.evidence.json", "bif/asia.exact.json");
    for (const std::string name : {"asia_default.bif", "dog.xmlbif", "hugin_test1.net", "testfast.fg"}) {
        expect_published_marginals("formats/" + name, "", "formats/" + name + ".exact.json");
    }
    EXPECT_REFUSED(load_model(shared_data("pgm/formats/carpo.bif")), "noisy-max");
}

TEST(ModelFile, AlarmIsTheSameInThreeFormats) {
    REQUIRE_SHARED_DATA();
    const FactorGraph bif = load_model(shared_data("pgm/bif/alarm.bif"));
    std::mt19937 random(1);
    for (const std::string name : {"alarm.net", "alarm.xmlbif"}) {
        const FactorGraph other = load_model(shared_data("pgm/formats/" + name));
        std::vector<State> x(bif.variable_count());
        std::vector<State> y(other.variable_count());
        for (int trial = 0; trial < 100; ++trial) {
            for (VariableId variable = 0; variable < x.size(); ++variable) {
                x[variable] = random() % bif.cardinality(variable);
                const VariableId twin = other.variable(bif.variable_name(variable));
                y[twin] = other.state(twin, bif.state_name(variable, x[variable]));
            }
            EXPECT_THAT(other.log_value(y), testing::DoubleNear(bif.log_value(x), 1e-5));
        }
    }
}

TEST(ModelFile, PublishedUaiOptimaHaveTheirValuesAndEveryNetworkLoads) {
    REQUIRE_SHARED_DATA();
    size_t checked = 0;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(shared_data("pgm"))) {
        const std::string path = entry.path();
        const std::string folder = entry.path().parent_path().filename();
        if (!model_format_of(path) || folder == "formats") continue;
        SCOPED_TRACE(path);
        const FactorGraph model = load_model(path);
        const std::string stem = path.substr(0, path.find('.', path.rfind('/')));
        Evidence evidence;
        for (const std::string& name : {stem + ".uai.evid", stem + ".evidence.json"}) {
            if (std::filesystem::exists(name)) evidence = load_evidence(name, model);
        }
        if (!std::filesystem::exists(stem + ".map.json")) continue;
        const nlohmann::json optimum = nlohmann::json::parse(Input(stem + ".map.json").read_all());
        const std::vector<State> x = optimum["assignment"];
        EXPECT_NEAR(model.log_value(x) + evidence.log_value(x), optimum["log_value"].get<double>(), 1e-8);
        ++checked;
    }
    EXPECT_GE(checked, 20);
}

}  // namespace
}  // namespace cavity::io
