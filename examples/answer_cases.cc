// Answers two cases on one junction tree. Run it from the root of the checkout.

#include <cmath>
#include <cstdint>
#include <cstdio>
#include <vector>

#include "cavity/exact/junction_tree.h"
#include "cavity/io/model_file.h"

int main() {
    const cavity::FactorGraph model = cavity::load_model("examples/greenhouse.bif");
    cavity::Query query;
    query.variables = {model.variable("fungus")};
    const cavity::JunctionTree tree(model, {model.variable("leaves"), model.variable("soil")}, query);
    const std::vector<int32_t> states = {2, cavity::kUnobserved, 1, 1};  // (wilted, ?) and (spotted, moist).
    const cavity::CaseAnswers answers = tree.query_batch(states, /*rows=*/2);
    for (size_t row = 0; row < answers.rows(); ++row) {
        std::printf("P(fungus) = %f\n", answers.marginal(/*column=*/0, row)[1]);
    }

    return std::abs(answers.marginal(0, 1)[1] - 0.588757) < 1e-6 ? 0 : 1;
}
