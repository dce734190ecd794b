#include "cavity/survey/generalised/cover_beliefs.h"

#include <algorithm>
#include <set>

#include "cavity/base/fail.h"
#include "cavity/regions/region_choice.h"
#include "cavity/regions/region_solver.h"
#include "cavity/survey/generalised/loop_regions.h"

namespace cavity::survey {

namespace {

/// Loops can give weight to covers that plain surveys rule out, so they start from softened ones.
constexpr double kLeastStartWithLoops = 1e-2;
constexpr double kLeastStart = 1e-100;
constexpr double kLeastFrozenToStartFrom = 1e-3;
/// The rest of the budget is for reading the results.
constexpr double kShareOfSweeps = 0.95;

GbpOptions region_options(const GeneralisedOptions& options) {
    GbpOptions regions{
        {.max_iter = options.max_iter, .tol = options.tol, .time_limit = options.time_limit, .threads = 1}};
    regions.memory_limit = options.memory_limit ? options.memory_limit->bytes : usable_memory() / 2;
    return regions;
}

class CoverSolver {
  public:
    CoverSolver(const CoverProblem& problem, size_t valued_nodes, const GeneralisedOptions& options,
                Budget& budget)
        : options_(region_options(options)),
          valued_nodes_(valued_nodes),
          budget_(budget),
          loops_(problem, options.regions == SurveyRegions::loops ? options.loop_length : 0,
                 options.region_entries, budget),
          covers_(problem, loops_.groups, budget),
          tables_(covers_.model, evidence_, Reduction::sum, TableModel::Scopes::whole, options_.memory_limit,
                  budget),
          choice_(choose(options.regions)) {
        require_memory(tables_.bytes + choice_.cost.bytes, "generalised survey propagation",
                       options_.memory_limit);
        for (FactorId factor = 0; factor < covers_.model.factor_count(); ++factor) {
            if (std::ranges::any_of(covers_.model.scope(factor), [&](VariableId v) { return is_free(v); }))
                sources_.push_back(factor);
        }
    }

    CoverBeliefs solve(const SurveyForm& form, bool restricted) {
        const bool is_tree = choice_.regions.is_bethe_like() && choice_.regions.independent_cycles() == 0;
        restricted &= !is_tree;
        Budget budget(budget_, kShareOfSweeps);
        RegionMessages messages(tables_, evidence_, choice_.regions, choice_.cost, 1, budget);
        // The trivial cover is always a fixed point, so it is no start from which to look for others.
        if (!is_tree && (!has_loops() || form.frozen > kLeastFrozenToStartFrom))
            messages.start_from(start(form));
        if (restricted) tie(form, messages);
        Answer answer = solve_regions(choice_.regions, messages, RegionSolver::automatic, options_, budget);
        messages.read(answer);
        CoverBeliefs beliefs{.marginals = std::move(answer.marginals)};
        GeneralisedSurveys& summary = beliefs.summary;
        for (const VariableId outcome : std::span(covers_.outcomes).first(valued_nodes_)) {
            const auto bias = beliefs.marginals[outcome];
            summary.biases.insert(summary.biases.end(), bias.begin(), bias.end());
            summary.frozen += (1 - bias.back()) / valued_nodes_;
        }
        summary.complexity = *answer.log_z;
        summary.converged = answer.converged;
        summary.iterations = answer.iterations;
        summary.change = answer.exact ? 0 : answer.residuals.back();
        summary.exact = answer.exact;

        summary.loops = loops_.loops;
        summary.loops_left_out = loops_.loops_left_out;
        return beliefs;
    }

  private:
    bool has_loops() const { return !loops_.clusters.empty(); }
    bool is_free(VariableId variable) const { return tables_.free_variable(variable) != kNoVariable; }

    RegionChoice choose(SurveyRegions kind) {
        options_.regions = loops_.clusters;
        options_.region_kind = kind == SurveyRegions::junction_tree ? RegionKind::join_graph
                               : has_loops()                        ? RegionKind::automatic
                                                                    : RegionKind::bethe;
        RegionChoice choice =
            choose_regions(tables_, options_, options_.memory_limit - tables_.bytes, budget_);
        if (kind == SurveyRegions::junction_tree && choice.regions.independent_cycles() != 0)
            fail<LimitError>(
                "the junction tree of the covers does not fit the limits on memory and time; use loops");
        return choice;
    }

    RaggedArray start(const SurveyForm& form) const {
        const RaggedArray whole = covers_.messages(form.sent, budget_);
        const double least = has_loops() ? kLeastStartWithLoops : kLeastStart;
        RaggedArray reduced;
        std::vector<double> row;
        for (const FactorId factor : sources_) {
            const auto scope = covers_.model.scope(factor);
            for (size_t slot = 0; slot < scope.size(); ++slot) {
                if (!is_free(scope[slot])) continue;
                row.clear();
                for (const State state : tables_.states(scope[slot]))
                    row.push_back(std::log(whole[covers_.model.first_edge(factor) + slot][state] + least));
                reduced.push_back(row);
            }
        }
        return reduced;
    }

    /// Restricts the messages on each edge that lies on no loop.
    void tie(const SurveyForm& form, RegionMessages& messages) {
        const RegionGraph& regions = choice_.regions;
        std::vector<bool> is_on_loop(covers_.table_of.size() / 2);
        for (const auto& loop : loops_.clusters) {
            for (const VariableId edge : loop) is_on_loop[edge] = true;
        }
        for (size_t region = 0; region < regions.inner.size(); ++region) {
            const VariableId edge = tables_.original_variable(regions.inner[region][0]);
            if (regions.inner[region].size() > 1 || edge >= is_on_loop.size() || is_on_loop[edge]) continue;
            const auto states = tables_.states(edge);
            for (size_t link = regions.links.starts[region]; link < regions.links.starts[region + 1];
                 ++link) {
                const bool is_second_end = std::ranges::any_of(
                    regions.factors[regions.links.items[link]],
                    [&](FactorId table) { return sources_[table] == covers_.table_of[2 * edge + 1]; });
                std::vector<State> tied(states.size());
                for (size_t i = 0; i < states.size(); ++i) {
                    const auto source = std::ranges::find(states, form.ties[is_second_end][states[i]]);
                    tied[i] = source == states.end() ? i : source - states.begin();
                }
                messages.tie(link, *ties_.insert(std::move(tied)).first);
            }
        }
    }

    GbpOptions options_;
    size_t valued_nodes_;
    Budget& budget_;
    Evidence evidence_;
    LoopRegions loops_;
    CoverModel covers_;
    TableModel tables_;
    RegionChoice choice_;
    std::vector<FactorId> sources_;  ///< The cover model's factor for each table.
    std::set<std::vector<State>> ties_;
};

}  // namespace

void GeneralisedOptions::check() const {
    region_options(*this).BpOptions::check();
    RegionOptions{.loop_length = loop_length, .region_entries = region_entries}.check();
}

CoverBeliefs find_cover_beliefs(const CoverProblem& problem, size_t valued_nodes,
                                FunctionRef<SurveyForm(const SurveyOptions&)> plain_surveys,
                                const GeneralisedOptions& options) {
    Budget budget(options.time_limit, GeneralisedOptions::kDefaultWorkSeconds, options.progress);
    options.check();
    const SurveyForm form = plain_surveys({.tol = std::max(options.tol / 10, 1e-14),
                                           .damping = 0.2,
                                           .seed = options.seed,
                                           .progress = options.progress});
    CoverSolver solver(problem, valued_nodes, options, budget);
    return solver.solve(form, options.restricted);
}

}  // namespace cavity::survey
