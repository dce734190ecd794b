#include "cavity/sampling/block_ascent.h"

#include "cavity/base/costs.h"
#include "cavity/base/fail.h"
#include "cavity/base/limits.h"
#include "cavity/junction/assignments.h"
#include "cavity/sampling/blocks.h"

namespace cavity::sampling {

namespace {

/// Sweeps without a gain before the blocks grow, and before the search ends.
constexpr size_t kSweepsBeforeGrowth = 6, kSweepsBeforeEnd = 30;
/// Blocks grow only if the budget then leaves this many sweeps.
constexpr double kFewestAscentSweeps = 20;
constexpr double kAscentGrowth = 4;

/// Values this close differ by rounding.
double slack_at(double log_value) {
    return 1e-10 * std::max(1.0, std::abs(log_value));
}

}  // namespace

bool ascend_by_blocks(const SampledModel& model, bool tireless, Budget& budget, Answer& answer) {
    tables::ScaledTables tables(model.reduced);
    model.require_bytes(tables.bytes(), "a search of blocks");
    if (Costs::kTableByte * tables.bytes() > Costs::kNegligible + budget.work_left())
        fail<LimitError>("the tables are too large for a search of blocks within the limit on time or work");
    RandomStream random(model.options.seed, 0);
    auto states = model.find_possible(answer.assignment, random, budget);
    if (!states) return false;
    tables.write(Scale::log, budget);

    BlockMaker maker(model, 1);
    double clique_entries = maker.smallest_cliques();
    double value = tables.log_value(*states);
    const auto closes_gap = [&] {
        return value >= answer.log_value_upper.value_or(HUGE_VAL) - slack_at(value);
    };
    bool can_grow = true;
    for (size_t idle = 0;
         (tireless || idle < kSweepsBeforeEnd) && !closes_gap() && budget.spend(Costs::kBlockSweep);) {
        const double started = budget.seconds_spent();
        bool fits = true;
        for (const junction::ModelPart& block : maker.sweep(clique_entries, budget)) {
            fits = block.bytes() + maker.run_bytes(block, 1, Scale::linear) <=
                   model.bytes_left() - tables.bytes();
            if (!fits || budget.exhausted()) break;
            junction::PartTables sliced(block, tables, 1);
            junction::Propagation messages(block.model, block.tree, 1, 1, budget);
            messages.collect(sliced.hold(*states), Reduction::max);
            std::vector<State> best(block.variables.size());
            junction::read_best(block.tree, messages, 0, best);
            for (size_t place = 0; place < best.size(); ++place)
                (*states)[block.variables[place]] = best[place];
            double message_entries = 0;
            for (const junction::CliqueTree::Clique& clique : block.tree.cliques)
                message_entries += clique.separator_size;
            budget.spend(BlockMaker::work(block, 1) / 2 + Costs::kSearchedMessageEntry * message_entries);
        }
        const double before = std::exchange(value, tables.log_value(*states));
        idle = value > before + slack_at(before) ? 0 : idle + 1;
        const double grown_seconds = kAscentGrowth * (budget.seconds_spent() - started);
        if (!fits) {
            can_grow = false;
            clique_entries /= 2;
            if (clique_entries < 1) break;
        } else if (can_grow && idle >= kSweepsBeforeGrowth && clique_entries < kMaxTableEntries &&
                   kFewestAscentSweeps * grown_seconds < budget.seconds_left()) {
            clique_entries *= kAscentGrowth;
            idle = 0;
        }
    }

    std::vector<State> assignment(model.model.variable_count());
    model.reduced.expand_assignment(*states, assignment);
    value = model.model.log_value(assignment) + model.evidence.log_value(assignment);
    if (value - slack_at(value) <= *answer.log_value) return false;
    answer.assignment = std::move(assignment);
    answer.log_value = value;
    answer.proved_optimal = closes_gap();
    return true;
}

}  // namespace cavity::sampling
