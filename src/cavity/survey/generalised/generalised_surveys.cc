#include "cavity/survey/generalised/generalised_surveys.h"

#include <algorithm>
#include <numeric>

#include "cavity/base/fail.h"
#include "cavity/survey/generalised/cover_beliefs.h"

namespace cavity::survey {

namespace {

/// A vertex has q 3^(q - 1) states and more, and a table has their square.
constexpr size_t kMostGeneralisedColours = 5;

double share_of(double part, double whole) {
    return whole > 0 ? part / whole : 0;
}

}  // namespace

GeneralisedSurveys find_generalised_surveys(const Formula& formula, const GeneralisedOptions& options) {
    formula.check();
    std::vector<uint32_t> sources;
    const Formula simple = formula.normalised(&sources);
    const size_t variables = simple.variable_count;
    // The variables come first, and an edge's first end is its variable.
    CoverProblem problem{{NodeAutomaton::variable(), NodeAutomaton::clause()},
                         std::vector<uint8_t>(variables, 0)};
    problem.rule_of.resize(variables + simple.clauses.size(), 1);
    for (size_t clause = 0; clause < simple.clauses.size(); ++clause) {
        for (const Literal literal : simple.clauses[clause]) {
            problem.ends.push_back({variable_of(literal), is_negated(literal)});
            problem.ends.push_back({static_cast<uint32_t>(variables + clause), 0});
        }
    }
    const auto plain_surveys = [&](const SurveyOptions& plain_options) {
        const Surveys plain = find_surveys(simple, plain_options);
        SurveyForm form{{}, {{{kNeither, kWarning, kNeither}, {kRequest, kNeither, kNeither}}}, plain.frozen};
        for (const double eta : plain.surveys)
            form.sent.insert(form.sent.end(), {1, 1, 1, eta, 1 - eta, 1 - eta});
        return form;
    };
    auto [result, marginals] = find_cover_beliefs(problem, variables, plain_surveys, options);
    result.surveys.assign(formula.edge_count(), 0);
    for (size_t edge = 0; edge < sources.size(); ++edge) {
        const auto belief = marginals[edge];
        result.surveys[sources[edge]] = share_of(belief[kRequest], belief[kRequest] + belief[kNeither]);
    }
    return result;
}

GeneralisedSurveys find_generalised_surveys(const Graph& graph, size_t colours,
                                            const GeneralisedOptions& options) {
    if (colours < 2 || colours > kMostGeneralisedColours)
        fail("generalised surveys take 2 to {} colours, but got {}", kMostGeneralisedColours, colours);
    const auto none = static_cast<State>(colours);
    const auto symbols = colour_symbols(none);
    // The symbol in which one end sends a colour, or none, and the other sends none.
    const auto unanswered = [&](size_t end, State sent) -> State {
        return std::ranges::find(symbols, end == 0 ? std::array{sent, none} : std::array{none, sent}) -
               symbols.begin();
    };
    CoverProblem problem{{NodeAutomaton::vertex(none)}, std::vector<uint8_t>(graph.vertex_count(), 0)};
    for (const auto [first, second] : graph.edges())
        problem.ends.insert(problem.ends.end(), {{first, 0}, {second, 1}});
    const auto plain_surveys = [&](const SurveyOptions& plain_options) {
        const Surveys plain = find_surveys(graph, colours, plain_options);
        SurveyForm form{.frozen = plain.frozen};
        for (size_t end = 0; end < 2; ++end) {
            for (const auto& symbol : symbols) form.ties[end].push_back(unanswered(end, symbol[end]));
        }
        for (size_t end = 0; end < problem.ends.size(); ++end) {
            const double* survey = &plain.surveys[end * colours];
            const double rest = std::max(1 - std::accumulate(survey, survey + colours, 0.0), 0.0);
            for (const auto& symbol : symbols)
                form.sent.push_back(symbol[end % 2] == none ? rest : survey[symbol[end % 2]]);
        }
        return form;
    };
    auto [result, marginals] = find_cover_beliefs(problem, graph.vertex_count(), plain_surveys, options);
    for (size_t end = 0; end < problem.ends.size(); ++end) {
        const auto belief = marginals[end / 2];
        double total = 0;
        for (State sent = 0; sent <= none; ++sent) total += belief[unanswered(end % 2, sent)];
        for (State sent = 0; sent < none; ++sent)
            result.surveys.push_back(share_of(belief[unanswered(end % 2, sent)], total));
    }
    return result;
}

}  // namespace cavity::survey
