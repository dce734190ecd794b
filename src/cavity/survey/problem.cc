#include "cavity/survey/problem.h"

#include <algorithm>
#include <cmath>

#include "cavity/base/limits.h"
#include "cavity/survey/decimable.h"
#include "cavity/survey/greedy.h"
#include "cavity/survey/local_search.h"
#include "cavity/survey/partial_assignment.h"
#include "cavity/survey/planting.h"
#include "cavity/survey/randomness.h"
#include "cavity/survey/surveys.h"

namespace cavity::survey {

namespace {

class FormulaProblem final : public Problem {
  public:
    explicit FormulaProblem(Formula formula) : formula_(std::move(formula)) {}

    size_t variable_count() const override { return formula_.variable_count; }
    size_t edge_count() const override { return formula_.edge_count(); }
    bool looks_random() const override { return survey::looks_random(formula_); }

    Rest rest(const Values& values) const override {
        auto [formula, variables] = remainder_of(formula_, values);
        return {make_problem(std::move(formula)), std::move(variables)};
    }
    void extend(const Rest& rest, const Values& part, Values& values) const override {
        copy_to_whole(part, rest.variables, values);
        std::ranges::replace(values, kUnset, 0U);
    }

    std::vector<Rule> rules() const override { return {Rule::survey}; }
    bool needs_reweighting() const override { return true; }
    std::unique_ptr<Decimable> start_messages(const DecimationPlan& plan,
                                              RandomStream& random) const override {
        return make_decimable(formula_, first_surveys<float>(formula_, random.bits64()), plan.rule,
                              plan.is_reweighted ? quiet_planting_fields(formula_) : std::vector<float>());
    }

    /// Each hub takes the value that satisfies more, a clause of k literals counting 2^-k. In the second
    /// guess the closest call goes the other way.
    std::vector<Values> hub_guesses() const override {
        std::vector<uint32_t> hubs = find_hubs(formula_);
        if (hubs.empty()) return {};
        std::vector<double> leanings(variable_count());
        for (size_t c = 0; c < formula_.clauses.size(); ++c) {
            const double weight = std::exp2(-1.0 * formula_.clauses[c].size());
            for (const Literal literal : formula_.clauses[c])
                leanings[variable_of(literal)] += is_negated(literal) ? -weight : weight;
        }
        std::ranges::stable_sort(hubs, {}, [&](uint32_t hub) { return std::abs(leanings[hub]); });
        std::vector<Values> guesses;
        for (const uint32_t contrary : {kUnset, hubs.front()}) {
            PartialAssignment assignment(formula_);
            const auto fix = [&](uint32_t hub) {
                return assignment.values()[hub] != kUnset ||
                       assignment.assign(hub, (leanings[hub] > 0) != (hub == contrary));
            };
            if (std::ranges::all_of(hubs, fix)) guesses.push_back(assignment.values());
        }
        return guesses;
    }

    size_t walk(Values& values, uint64_t patience, size_t, RandomStream& random,
                Budget& budget) const override {
        return walk_formula(formula_, values, patience, random, budget);
    }

    double complete_solver_bytes() const override {
        return sat::Cadical::bytes(variable_count(), edge_count());
    }
    double encoded_literals() const override { return edge_count(); }
    std::unique_ptr<CompleteSolver> start_complete_solver(uint64_t seed, Budget& budget) const override {
        return std::make_unique<CompleteSolver>(formula_, seed, budget);
    }
    Values decode(Values truth) const override { return truth; }

  private:
    Formula formula_;
};

class ColouringProblem final : public Problem {
  public:
    explicit ColouringProblem(ListColouring colouring) : colouring_(std::move(colouring)) {}

    size_t variable_count() const override { return colouring_.graph.vertex_count(); }
    size_t edge_count() const override { return 2 * colouring_.graph.edges().size(); }
    bool looks_random() const override { return survey::looks_random(colouring_.graph); }

    Rest rest(const Values& values) const override {
        Core core = core_of(colouring_, values);
        return {make_problem(std::move(core.problem)), std::move(core.vertices), std::move(core.peeled)};
    }
    void extend(const Rest& rest, const Values& part, Values& values) const override {
        copy_to_whole(part, rest.variables, values);
        colour_peeled(colouring_, rest.waiting, values);
    }

    std::vector<Rule> rules() const override {
        if (colouring_.colours > kMaxSurveyColours) return {};
        if (colouring_.colours > 3) return {Rule::belief, Rule::survey};
        return {Rule::survey, Rule::belief};
    }
    std::unique_ptr<Decimable> start_messages(const DecimationPlan& plan,
                                              RandomStream& random) const override {
        auto surveys = first_surveys<float>(colouring_.graph, colouring_.colours, random.bits64());
        // Beliefs that treat all colours alike would stay so, and never find a planted colouring.
        if (plan.rule == Rule::belief) {
            for (float& belief : surveys) belief *= 0x1p-32F * random.bits32();
        }
        return make_decimable(colouring_, surveys, plan.rule);
    }

    size_t walk(Values& values, uint64_t patience, size_t round, RandomStream& random,
                Budget& budget) const override {
        // More colours offer more ways uphill, so each must be less likely.
        constexpr std::array kRoundFactors = {1.0, 0.5, 1.2, 0.25};
        const double noise = std::min(0.135 * std::pow(3.0 / colouring_.colours, 1.5), 0.2);
        return walk_graph(colouring_, values, noise * kRoundFactors[round % kRoundFactors.size()], patience,
                          random, budget);
    }

    double complete_solver_bytes() const override {
        if (encoded_literals() > kMaxVariables) return INFINITY;
        return sat::Cadical::bytes(1.0 * colouring_.colours * variable_count(), encoded_literals());
    }
    double encoded_literals() const override {
        return 1.0 * colouring_.colours * (variable_count() + edge_count());
    }
    std::unique_ptr<CompleteSolver> start_complete_solver(uint64_t seed, Budget& budget) const override {
        const auto clique =
            colouring_.is_symmetric() ? find_clique(colouring_.graph) : std::vector<uint32_t>();
        return std::make_unique<CompleteSolver>(encode(colouring_, clique), seed, budget);
    }
    Values decode(Values truth) const override { return survey::decode(colouring_, truth); }

  private:
    ListColouring colouring_;
};

}  // namespace

std::unique_ptr<Problem> make_problem(Formula formula) {
    return std::make_unique<FormulaProblem>(std::move(formula));
}

std::unique_ptr<Problem> make_problem(ListColouring colouring) {
    return std::make_unique<ColouringProblem>(std::move(colouring));
}

}  // namespace cavity::survey
