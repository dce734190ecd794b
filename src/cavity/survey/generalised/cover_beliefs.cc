#include "cavity/survey/generalised/cover_beliefs.h"

#include <algorithm>
#include <numeric>

#include "cavity/base/costs.h"
#include "cavity/base/disjoint_sets.h"
#include "cavity/base/fail.h"
#include "cavity/regions/region_solver.h"
#include "cavity/survey/generalised/cover_messages.h"
#include "cavity/survey/generalised/loop_regions.h"

namespace cavity::survey {

namespace {

/// Loops can give weight to covers that plain surveys rule out, so they start from softened ones.
constexpr double kLeastStartWithLoops = 1e-2;
constexpr double kLeastFrozenToStartFrom = 1e-3;
/// Writing this many entries takes no time to speak of. An end of an edge costs as much as 1000 of them.
constexpr double kNegligibleEntries = 2e6, kEntriesWorthAnEnd = 1000;
/// The share of a time limit that plain surveys may take to find the start.
constexpr double kShareForStart = 0.5;
/// The sweeps get at most this share of the budget, and the rest is for reading the results.
constexpr double kShareOfSweeps = 0.95;

regions::GbpOptions region_options(const GeneralisedOptions& options) {
    regions::GbpOptions regions{
        {.max_iter = options.max_iter, .tol = options.tol, .time_limit = options.time_limit, .threads = 1}};
    regions.memory_limit = options.memory_limit ? options.memory_limit->bytes : usable_memory() / 2;
    return regions;
}

/// Whether no plain edge closes a cycle, once the other edges have been drawn together.
bool are_bridges(const CoverProblem& problem, const std::vector<bool>& is_plain) {
    DisjointSets joined(problem.rule_of.size());
    for (const bool plain : {false, true}) {
        for (size_t edge = 0; edge < is_plain.size(); ++edge) {
            if (is_plain[edge] != plain) continue;
            const uint32_t a = problem.ends[2 * edge].node, b = problem.ends[2 * edge + 1].node;
            if (plain && joined.find(a) == joined.find(b)) return false;
            joined.join(a, b);
        }
    }
    return true;
}

/// The regions hold the edges on loops, or all edges where that makes them exact.
std::unique_ptr<CoverRegions> cover_regions(const CoverProblem& problem, const LoopRegions& loops,
                                            const GeneralisedOptions& options, Budget& budget) {
    const bool must_be_exact = options.regions == SurveyRegions::junction_tree;
    regions::GbpOptions wanted = region_options(options);
    wanted.regions = loops.clusters;
    wanted.region_kind = must_be_exact            ? RegionKind::join_graph
                         : loops.clusters.empty() ? RegionKind::bethe
                                                  : RegionKind::automatic;
    std::vector<bool> is_plain(problem.ends.size() / 2, true);
    for (const auto& cluster : loops.clusters) {
        for (const uint32_t edge : cluster) is_plain[edge] = false;
    }
    // Hard zeros can also cut the cycles, which is worth a try where the tables are few.
    const bool is_small =
        problem.ends.size() * (kEntriesWorthAnEnd + problem.rules[0].link_entries(1)) < kNegligibleEntries;
    if (must_be_exact || is_small || are_bridges(problem, is_plain)) {
        auto whole = std::make_unique<CoverRegions>(problem, std::vector<bool>(is_plain.size()), loops.groups,
                                                    wanted, budget);
        if (whole->graph.is_tree()) return whole;
    }
    if (must_be_exact)
        fail<LimitError>(
            "the junction tree of the covers does not fit the limits on memory and time; use loops");
    return std::make_unique<CoverRegions>(problem, std::move(is_plain), loops.groups, wanted, budget);
}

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
    // Reading the results costs about a sweep. Neither it nor the set-up can be cut short.
    const double reading_work = PlainMessages::sweep_work(problem);
    const double fixed_work = Costs::kCoverEnd * problem.ends.size() + reading_work;
    if (budget.timed() && fixed_work > budget.work_left() + Costs::kNegligible) {
        fail<LimitError>(
            "setting up the surveys and reading them takes about {:.2g} s, but the time limit is {} s",
            fixed_work / Budget::kWorkPerSecond, *options.time_limit);
    }
    const double start_seconds = kShareForStart * (budget.work_left() - fixed_work) / Budget::kWorkPerSecond;
    SurveyForm form =
        plain_surveys({.tol = std::max(options.tol / 10, 1e-14),
                       .damping = 0.2,
                       .seed = options.seed,
                       .progress = options.progress,
                       .time_limit = budget.timed() ? std::optional(start_seconds) : std::nullopt});
    const LoopRegions loops(problem, options.regions == SurveyRegions::loops ? options.loop_length : 0,
                            options.region_entries, budget);
    if (!loops.clusters.empty()) {
        // The trivial cover is always a fixed point, so it is no start from which to look for others.
        for (double& weight : form.sent)
            weight = form.frozen > kLeastFrozenToStartFrom ? weight + kLeastStartWithLoops : 1;
    }
    if (!options.restricted) {
        for (std::vector<State>& ties : form.ties) std::iota(ties.begin(), ties.end(), 0);
    }
    const auto regions = cover_regions(problem, loops, options, budget);
    Budget sweeping(
        budget, std::min(kShareOfSweeps, 1 - reading_work / std::max(budget.work_left(), reading_work + 1)));
    CoverMessages messages(problem, *regions, std::move(form), sweeping);
    const Answer answer = regions::solve_regions(regions->graph, messages, RegionSolver::automatic,
                                                 region_options(options), sweeping);

    auto [log_z, symbols, outcomes] = messages.read_covers();
    GeneralisedSurveys summary{{.complexity = log_z,
                                .converged = answer.converged,
                                .iterations = answer.iterations,
                                .change = answer.exact ? 0 : answer.residuals.back()},
                               answer.exact,
                               loops.loops,
                               loops.loops_left_out};
    for (size_t node = 0; node < valued_nodes; ++node) {
        summary.biases.insert(summary.biases.end(), outcomes[node].begin(), outcomes[node].end());
        summary.frozen += (1 - outcomes[node].back()) / valued_nodes;
    }
    return {std::move(summary), std::move(symbols)};
}

}  // namespace cavity::survey
