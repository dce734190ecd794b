#include "cavity/survey/surveys.h"

#include <algorithm>

#include "cavity/base/budget.h"
#include "cavity/base/fail.h"
#include "cavity/base/philox.h"
#include "cavity/survey/clause_messages.h"
#include "cavity/survey/colour_messages.h"
#include "cavity/survey/partial_assignment.h"

namespace cavity::survey {

namespace {

template <typename Messages>
Surveys iterate(Messages& messages, const SurveyOptions& options, const Budget& budget) {
    ProgressReporter reporter(options.progress);
    Surveys result;
    while (!result.converged && result.iterations < options.max_iter) {
        result.change = messages.sweep(options.damping).largest;
        result.converged = result.change < options.tol;
        reporter.report({"sweeps", static_cast<double>(++result.iterations), 0});
        if (budget.exhausted()) break;
    }
    result.complexity = messages.complexity();
    return result;
}

/// Completes a variable's row of biases with the chance that it is free.
void close_biases(Surveys& result, size_t values, size_t variable_count) {
    const double frozen =
        std::min(std::accumulate(result.biases.end() - values, result.biases.end(), 0.0), 1.0);
    result.biases.push_back(1 - frozen);
    result.frozen += frozen / variable_count;
}

}  // namespace

void SurveyOptions::check() const {
    if (max_iter == 0) fail("max_iter must be at least 1");
    if (!(tol >= 0)) fail("tol must not be negative, but got {}", tol);
    if (!(damping >= 0 && damping < 1)) fail("damping must be at least 0 and below 1, but got {}", damping);
}

template <typename Real>
Buffer<Real> first_surveys(const Formula& formula, uint64_t seed) {
    RandomStream random(seed, 0);
    Buffer<Real> surveys(formula.edge_count());
    for (size_t c = 0; c < formula.clauses.size(); ++c) {
        // If every u were 1/2, η would be 2^(1 − k). The mean starts there.
        const int length = std::min<size_t>(formula.clauses[c].size(), 64);
        const Real scale = std::ldexp(Real{1}, std::min(2 - length, 0) - 32);
        for (size_t edge = formula.clauses.starts[c]; edge < formula.clauses.starts[c + 1]; ++edge)
            surveys[edge] = scale * random.bits32();
    }
    return surveys;
}

template <typename Real>
Buffer<Real> first_surveys(const Graph& graph, size_t colours, uint64_t seed) {
    RandomStream random(seed, 0);
    Buffer<Real> surveys(2 * graph.edges().size() * colours);
    for (auto message = surveys.begin(); message != surveys.end(); message += colours)
        std::fill_n(message, colours, (1 - 0x1p-36 * random.bits32()) / colours);
    return surveys;
}

template Buffer<float> first_surveys(const Formula&, uint64_t);
template Buffer<double> first_surveys(const Formula&, uint64_t);
template Buffer<float> first_surveys(const Graph&, size_t, uint64_t);
template Buffer<double> first_surveys(const Graph&, size_t, uint64_t);

Surveys find_surveys(const Formula& written, const SurveyOptions& options) {
    const Budget budget(options.time_limit, HUGE_VAL);
    options.check();
    written.check();
    std::vector<uint32_t> sources;
    const Formula formula = written.normalised(&sources);
    if (!PartialAssignment(formula).propagate_units())
        fail("unit propagation shows that the formula is unsatisfiable, so it has no surveys");

    ClauseMessages<double> messages(formula, first_surveys<double>(formula, options.seed), options.rule);
    Surveys result = iterate(messages, options, budget);
    const Buffer<double> surveys = messages.surveys(formula);
    result.surveys.assign(written.edge_count(), 0);
    for (size_t edge = 0; edge < sources.size(); ++edge) result.surveys[sources[edge]] = surveys[edge];

    for (uint32_t v = 0; v < formula.variable_count; ++v) {
        const double p = messages.unwarned(literal_of(v, true)), q = messages.unwarned(literal_of(v, false));
        const double free = options.rule == Rule::survey ? p * q : 0;
        const double total = std::max(p + q - free, std::numeric_limits<double>::min());
        result.biases.push_back((p - free) / total);
        result.biases.push_back((q - free) / total);
        close_biases(result, 2, formula.variable_count);
    }
    return result;
}

Surveys find_surveys(const Graph& graph, size_t colours, const SurveyOptions& options) {
    const Budget budget(options.time_limit, HUGE_VAL);
    options.check();
    if (colours < 2) fail("surveys need at least 2 colours, but got {}", colours);
    if (colours > kMaxSurveyColours)
        fail<LimitError>("surveys take at most {} colours, but got {}", kMaxSurveyColours, colours);

    const std::vector<ColourSet> barred(graph.vertex_count(), 0);
    ColourMessages<double> messages(graph, colours, barred,
                                    first_surveys<double>(graph, colours, options.seed), options.rule);
    Surveys result = iterate(messages, options, budget);
    result.surveys = messages.surveys();
    for (uint32_t v = 0; v < graph.vertex_count(); ++v) {
        for (size_t c = 0; c < colours; ++c) result.biases.push_back(messages.frozen(v, c));
        close_biases(result, colours, graph.vertex_count());
    }
    return result;
}

}  // namespace cavity::survey
