#include "cavity/infer/information.h"

#include <cmath>

#include "cavity/base/fail.h"

namespace cavity {

namespace {

double entropy_in_bits(std::span<const double> distribution) {
    double bits = 0;
    for (const double p : distribution) bits -= p > 0 ? p * std::log2(p) : 0;
    return bits;
}

}  // namespace

// I(X; T) = H(Σ_t p_t P(X | t)) - Σ_t p_t H(P(X | t)). Mixing the conditionals, rather than asking for P(X),
// keeps that from being negative under an approximate method.
std::vector<double> value_of_observing(const FactorGraph& model, VariableId target, const Evidence& evidence,
                                       InferOptions options) {
    if (options.task != Task::marginals || options.as_query().needs_cliques())
        fail("the value of observing comes from marginals, so it takes no other task, joint or samples");
    const std::vector<VariableId> observable = options.as_query().variables_or_all(model);
    options.query = {target};
    const Answer prior = infer(model, evidence, options);
    options.query = observable;

    std::vector<double> bits(observable.size(), 0);
    std::vector<std::vector<double>> mixtures(observable.size());
    Evidence given = evidence;
    given.observations.emplace_back();
    for (State state = 0; state < model.cardinality(target); ++state) {
        const double chance = prior.marginals[target][state];
        if (chance == 0) continue;
        given.observations.back() = {target, state};
        const Answer answer = infer(model, given, options);
        for (size_t i = 0; i < observable.size(); ++i) {
            const auto row = answer.marginals[observable[i]];
            bits[i] -= chance * entropy_in_bits(row);
            mixtures[i].resize(row.size());
            for (size_t x = 0; x < row.size(); ++x) mixtures[i][x] += chance * row[x];
        }
    }
    for (size_t i = 0; i < bits.size(); ++i) bits[i] = std::max(0.0, bits[i] + entropy_in_bits(mixtures[i]));
    return bits;
}

}  // namespace cavity
