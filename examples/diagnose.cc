// Asks how likely a fungus is, given that the leaves have wilted. Run it from the root of the checkout.

#include <cmath>
#include <cstdio>

#include "cavity/infer/infer.h"
#include "cavity/io/model_file.h"

int main() {
    const cavity::FactorGraph model = cavity::load_model("examples/greenhouse.bif");
    cavity::Evidence seen;
    seen.observe(model, "leaves", "wilted");
    const cavity::Answer answer = cavity::infer(model, seen);
    const double fungus = answer.marginals[model.variable("fungus")][1];
    std::printf("P(fungus | wilted) = %f\n", fungus);
    return answer.exact && std::abs(fungus - 0.414462) < 1e-6 ? 0 : 1;
}
