// Published and independently computed answers for real models, at the tolerances that come with them.

#include <fstream>

#include "cavity/base/testing.test.h"
#include "cavity/exact/exact_answer.h"
#include "cavity/io/evidence_file.h"
#include "cavity/io/model_file.h"
#include "cavity/io/models/references.test.h"

namespace cavity::exact {
namespace {

namespace fs = std::filesystem;

/// Keeps the test to seconds. The benchmark checks the models that need more.
const ExactOptions kWithinATest{.memory_limit = size_t{256} << 20, .work_limit = 0.3, .threads = 1};

void expect_reference(const FactorGraph& model, const Answer& answer, const std::string& path,
                      double tolerance) {
    const nlohmann::json reference = io::read_reference(path);
    EXPECT_NEAR(*answer.log_z, reference["log_z"].get<double>(), tolerance);
    io::expect_reference_marginals(model, answer, reference, tolerance);
}

/// Calls `check(path without its extensions, model)` on each model of a folder.
template <typename Check>
void for_each_model(const std::string& folder, const Check& check) {
    for (const auto& file : fs::directory_iterator(shared_data("pgm/" + folder))) {
        const std::string path = file.path();
        if (!model_format_of(path)) continue;
        SCOPED_TRACE(path);
        check(path.substr(0, path.find('.', path.rfind('/'))), load_model(path));
    }
}

TEST(Reference, BayesianNetworks) {
    REQUIRE_SHARED_DATA();
    size_t checked = 0;
    for_each_model("bif", [&](const std::string& stem, const FactorGraph& model) {
        const Evidence evidence = load_evidence(stem + ".evidence.json", model);
        expect_reference(model, exact_answer(model, evidence, {}), stem + ".exact.json", 1e-10);
        EXPECT_NEAR(*exact_answer(model, evidence, {.task = Task::log_z}).log_z,
                    io::read_reference(stem + ".exact.json")["log_z"].get<double>(), 1e-10);
        ++checked;
    });
    EXPECT_EQ(checked, 15);
}

TEST(Reference, OtherFormats) {
    REQUIRE_SHARED_DATA();
    for (const std::string name :
         {"dog.xmlbif", "hugin_test1.net", "asia_default.bif", "alarm.fg", "testfast.fg"}) {
        SCOPED_TRACE(name);
        const std::string path = shared_data("pgm/formats/" + name);
        const FactorGraph model = load_model(path);
        expect_reference(model, exact_answer(model, {}, {}), path + ".exact.json",
                         name.ends_with("fg") ? 1e-10 : 1e-6);
    }
}

void expect_published(const FactorGraph& model, const Answer& answer, const std::string& stem) {
    std::string title;
    double number = 0;
    if (std::ifstream log10_z(stem + ".uai.PR"); log10_z >> title >> number) {
        const double last_digit = std::pow(10, std::floor(std::log10(std::abs(number))) - 5);
        EXPECT_NEAR(*answer.log_z / std::log(10), number, last_digit);
    }
    std::ifstream marginals(stem + ".uai.MAR");
    if (!(marginals >> title >> number)) return;
    for (VariableId variable = 0; variable < model.variable_count(); ++variable) {
        ASSERT_TRUE(marginals >> number);
        for (const double p : answer.marginals[variable]) {
            marginals >> number;
            ASSERT_NEAR(p, number, 1e-6) << variable;
        }
    }
}

TEST(Reference, CompetitionModels) {
    REQUIRE_SHARED_DATA();
    size_t checked = 0;
    for_each_model("uai", [&](const std::string& stem, const FactorGraph& model) {
        const Evidence evidence =
            fs::exists(stem + ".uai.evid") ? load_evidence(stem + ".uai.evid", model) : Evidence();
        if (forecast_exact(model, evidence, {}, kWithinATest).obstacle) return;
        const Answer answer = exact_answer(model, evidence, {}, kWithinATest);
        if (fs::exists(stem + ".exact.json")) expect_reference(model, answer, stem + ".exact.json", 1e-10);
        expect_published(model, answer, stem);
        if (fs::exists(stem + ".map.json")) {
            EXPECT_NEAR(*exact_answer(model, evidence, {.task = Task::map}).log_value,
                        io::read_reference(stem + ".map.json")["log_value"].get<double>(), 1e-9);
        }
        ++checked;
    });
    EXPECT_GE(checked, 15);
}

}  // namespace
}  // namespace cavity::exact
