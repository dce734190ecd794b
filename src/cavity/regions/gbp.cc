#include "cavity/regions/gbp.h"

#include <algorithm>

#include "cavity/base/fail.h"
#include "cavity/base/options.h"
#include "cavity/graph/factor_beliefs.h"
#include "cavity/regions/region_choice.h"
#include "cavity/regions/region_solver.h"

namespace cavity {

using namespace regions;

namespace {

/// Even the shortest run passes over each region this often, so the budget must pay for that.
constexpr double kLeastPassesOverARegion = 10;

void write_factor_beliefs(const tables::TableModel& tables, const Evidence& evidence,
                          const RegionGraph& regions, RegionMessages& messages, Answer& answer) {
    const FactorGraph& model = tables.original();
    std::vector<uint32_t> homes(tables.graph.factor_count());
    for (uint32_t region = 0; region < regions.outer.size(); ++region) {
        for (const FactorId table : regions.factors[region]) homes[table] = region;
    }
    graph::FactorBeliefs beliefs(model);
    const std::array certain{1.0};
    for (FactorId factor = 0, table = 0; factor < model.factor_count(); ++factor) {
        const auto scope = model.scope(factor);
        if (scope.empty()) continue;
        const bool is_fixed =
            std::ranges::all_of(scope, [&](auto v) { return tables.free_variable(v) == kNoVariable; });
        const auto belief = is_fixed ? certain : messages.belief(homes[table], tables.graph.scope(table));
        beliefs.set_belief(factor, tables.expand_table(scope, belief));
        table += !is_fixed;
    }
    beliefs.finish(evidence, answer);
}

void write_region_beliefs(const tables::TableModel& tables, const RegionGraph& regions,
                          RegionMessages& messages, Answer& answer) {
    const auto add = [&](std::span<const VariableId> free, uint32_t holder, double counting) {
        std::vector<VariableId> variables;
        for (const VariableId variable : free) variables.push_back(tables.original_variable(variable));
        std::vector<double> belief = tables.expand_table(variables, messages.belief(holder, free));
        answer.regions.push_back({std::move(variables), counting, std::move(belief)});
    };
    double entries = 0;
    for (const auto* layer : {&regions.outer, &regions.inner}) {
        for (size_t region = 0; region < layer->size(); ++region)
            entries += region_entries(tables.graph, (*layer)[region]);
    }
    require_memory(entries * sizeof(double), "listing the beliefs of the regions");
    for (uint32_t region = 0; region < regions.outer.size(); ++region) add(regions.outer[region], region, 1);
    for (size_t region = 0; region < regions.inner.size(); ++region)
        add(regions.inner[region], regions.links[region][0], regions.counting_numbers[region]);
}

}  // namespace

void RegionOptions::check() const {
    if (loop_length < 3 || loop_length > 32)
        fail("the loop length must be from 3 to 32, but got {}", loop_length);
    if (region_entries == 0) fail("a region must be allowed at least 1 entry, but got 0");
    if (!regions.empty() && region_kind != RegionKind::automatic && region_kind != RegionKind::loops)
        fail("given regions can be added to loops, but not to the region kind '{}'", name_of(region_kind));
}

Answer regions::generalised_bp(const FactorGraph& model, const Evidence& evidence, const GbpOptions& options,
                               Budget& budget) {
    const Stopwatch stopwatch;
    options.BpOptions::check();
    options.RegionOptions::check();
    if (options.task == Task::map)
        fail("the method 'gbp' gives marginals and log Z; for the task map use 'trw' or 'auto'");
    for (const auto& region : options.regions) {
        for (const VariableId variable : region) model.check_variable(variable);
    }
    const bool lists_beliefs = options.factor_beliefs && options.task == Task::marginals;
    const size_t memory = options.memory_limit != 0 ? options.memory_limit : usable_memory() / 2;
    const tables::TableModel tables(
        model, evidence, Reduction::sum,
        lists_beliefs ? tables::TableModel::Scopes::whole : tables::TableModel::Scopes::reduced, memory,
        budget);
    const auto [regions, cost, description] = choose_regions(tables, options, memory - tables.bytes, budget);
    require_memory(tables.bytes + cost.bytes, "generalised BP on " + description, memory);
    const double work_left = budget.work_left();
    if (kLeastPassesOverARegion * cost.largest > std::clamp(work_left, 1e8, 0x1p56)) {
        fail<LimitError>("a region of {:.3g} entries is too large for the limit on time or work",
                         cost.largest);
    }

    Budget sweeping(budget, std::max(0.3, 1 - cost.reading_work / std::max(work_left, 1.0)));
    RegionMessages messages(tables, evidence, regions, cost, options.threads, sweeping);
    Answer answer = solve_regions(regions, messages, options.region_solver, options, sweeping);
    answer.details += fmt::format(" on {}: {} outer regions of up to {:.0f} entries", description,
                                  regions.outer.size(), cost.largest);
    messages.read(answer);
    if (options.task != Task::marginals) answer.marginals = {};
    if (lists_beliefs) {
        write_factor_beliefs(tables, evidence, regions, messages, answer);
        write_region_beliefs(tables, regions, messages, answer);
    }
    answer.seconds = stopwatch.seconds();
    return answer;
}

}  // namespace cavity
