#include "cavity/marginal_map/window_ascent.h"

#include "cavity/base/costs.h"
#include "cavity/junction/assignments.h"

namespace cavity::marginal_map {

namespace {

constexpr double kFirstCliqueEntries = 256, kMostCliqueEntries = 0x1p20, kCliqueGrowth = 4;
/// Sweeps without a gain before the windows grow, and before the search ends.
constexpr size_t kIdleSweepsToGrow = 3, kIdleSweepsToEnd = 10;
/// A sweep of fewer windows would not let their size settle.
constexpr size_t kFewestWindowsInASweep = 16;
/// One pass over a window may take this share of the budget.
constexpr double kMostShareOfAPass = 0.01;
/// Windows grow only if the budget then leaves this many sweeps.
constexpr double kFewestWindowSweeps = 4;
/// One window in so many has its centre anywhere, so that the chains also move far from the query.
constexpr size_t kWindowsPerWanderer = 4;
/// A gain must pass this many of its standard errors among the chains.
constexpr double kStandardErrorsOfAGain = 2;

bool is_sure_gain(std::span<const double> before, std::span<const double> after, double rounding) {
    const double count = before.size();
    double mean = 0, squares = 0;
    for (size_t i = 0; i < before.size(); ++i) mean += (after[i] - before[i]) / count;
    if (!(mean > rounding)) return false;
    for (size_t i = 0; i < before.size(); ++i) squares += std::pow(after[i] - before[i] - mean, 2);
    return mean > kStandardErrorsOfAGain * std::sqrt(squares / (count * (count - 1)));
}

double pass_work(const junction::ModelPart& part, size_t cases) {
    double work = Costs::kWindowTableEntry * part.tree.table_starts.back();
    for (size_t clique = 0; clique < part.tree.size(); ++clique) {
        const auto shape = part.tree.shape(clique);
        work += Costs::kWindowEntry * tables::table_size(shape, tables::axis_bit(shape.size()) - 1) +
                Costs::kWindowMessageEntry * part.tree.cliques[clique].separator_size + Costs::kChainClique;
    }
    return cases * work + Costs::kBlockClique * part.tree.size() + Costs::kBlockTable * part.sources.size();
}

}  // namespace

WindowAscent::WindowAscent(const Problem& problem, std::vector<State> start, const SearchOptions& options,
                           Budget& budget)
    : problem_(problem),
      options_(options),
      random_(options.seed, 1),
      maker_(problem, random_),
      parts_(problem.model.reduced),
      states_(std::move(start)),
      covered_(problem.size()),
      clique_entries_(kFirstCliqueEntries),
      most_pass_work_(Costs::kNegligible + kMostShareOfAPass * budget.work_left()) {
    problem.model.require_bytes(problem.tables.bytes() + 1.0 * kChains * problem.size() * sizeof(State),
                                "a search for marginal MAP");
    for (const State state : states_) chains_.insert(chains_.end(), kChains, state);
    maker_.set_clique_entries(clique_entries_, budget);
}

bool WindowAscent::has_ended() const {
    return problem_.queried.empty() || (!options_.tireless && idle_sweeps_ >= kIdleSweepsToEnd);
}

void WindowAscent::run(Budget& share, double seconds_left) {
    while (!has_ended() && share.spend(Costs::kBlockSweep)) {
        const double started = share.seconds_spent();
        const Window window = maker_.around(next_centre(), covered_, share);
        if (step(window, share)) idle_sweeps_ = 0;
        for (const VariableId variable : std::span(window.order).last(window.queried))
            covered_[variable] = true;
        while (!centres_left_.empty() && covered_[centres_left_.back()]) centres_left_.pop_back();
        sweep_seconds_ += share.seconds_spent() - started;
        if (centres_left_.empty()) end_sweep(share, seconds_left - share.seconds_spent());
    }
}

VariableId WindowAscent::next_centre() {
    if (centres_left_.empty()) {
        centres_left_ = problem_.queried;
        random_.shuffle(centres_left_);
    }
    if (++windows_ % kWindowsPerWanderer == 0) return random_.below(problem_.size());
    const VariableId centre = centres_left_.back();
    centres_left_.pop_back();
    return centre;
}

void WindowAscent::end_sweep(Budget& budget, double seconds_left) {
    for (const VariableId variable : problem_.queried) covered_[variable] = false;
    if (windows_ < windows_at_last_sweep_ + kFewestWindowsInASweep) return;
    windows_at_last_sweep_ = windows_;
    const double grown_seconds = kCliqueGrowth * std::exchange(sweep_seconds_, 0);
    if (++idle_sweeps_ <= kIdleSweepsToGrow || !can_grow_ || clique_entries_ >= kMostCliqueEntries ||
        kFewestWindowSweeps * grown_seconds > seconds_left)
        return;
    clique_entries_ *= kCliqueGrowth;
    maker_.set_clique_entries(clique_entries_, budget);
    idle_sweeps_ = 0;
}

bool WindowAscent::can_run(const junction::ModelPart& part, size_t cases, Budget& budget) {
    const tables::ReducedModel& whole = problem_.model.reduced;
    const double bytes = part.bytes() + junction::PartTables::bytes(part, whole, cases) +
                         junction::Propagation::bytes(part.model, part.tree, cases, Scale::log,
                                                      std::vector<bool>(part.tree.size()));
    const bool fits = bytes + 1.0 * chains_.size() * sizeof(State) <= problem_.bytes_left();
    if (fits && pass_work(part, cases) <= most_pass_work_) return true;
    if (maker_.halve_ball() || clique_entries_ <= 2) return false;
    can_grow_ = false;
    clique_entries_ /= 2;
    maker_.set_clique_entries(clique_entries_, budget);
    return false;
}

bool WindowAscent::step(const Window& window, Budget& budget) {
    const junction::ModelPart joint = parts_.make(window.order, true, window.queried);
    if (!can_run(joint, 1, budget)) return false;
    const auto queried = std::span(window.order).last(window.queried);
    std::vector<State> proposal = propose(joint, budget);
    const bool differs =
        !std::ranges::equal(proposal, queried, {}, {}, [&](VariableId v) { return states_[v]; });
    if (window.is_closed && !differs) return false;

    const junction::ModelPart summed =
        parts_.make({window.order.begin(), window.order.end() - std::ssize(queried)}, false);
    if (!can_run(summed, kChains, budget)) return false;
    junction::PartTables sliced(summed, problem_.tables, kChains);
    junction::Propagation messages(summed.model, summed.tree, kChains, options_.threads, budget);
    const auto weigh = [&] {
        messages.collect(sliced.hold(chains_), Reduction::sum);
        budget.spend(pass_work(summed, kChains));
        return log_weights(joint, messages);
    };
    const ByChain before = weigh();
    resample(summed, messages);
    if (!differs) return false;
    swap_states(queried, proposal);
    const bool gains = is_sure_gain(before, weigh(), problem_.model.rounding_at(before[0]));
    gains ? resample(summed, messages) : swap_states(queried, proposal);
    return gains;
}

std::vector<State> WindowAscent::propose(const junction::ModelPart& joint, Budget& budget) const {
    if (joint.tree.maximised == 0) return {};
    junction::PartTables sliced(joint, problem_.tables, 1);
    junction::Propagation messages(joint.model, joint.tree, 1, options_.threads, budget);
    messages.collect(sliced.hold(states_), Reduction::sum);
    budget.spend(pass_work(joint, 1));
    std::vector<State> best(joint.variables.size());
    junction::read_maximised(joint.tree, messages, 0, best);
    return {best.end() - static_cast<ptrdiff_t>(joint.tree.maximised), best.end()};
}

WindowAscent::ByChain WindowAscent::log_weights(const junction::ModelPart& joint,
                                                const junction::Propagation& messages) const {
    const tables::ReducedModel& whole = problem_.model.reduced;
    ByChain logs;
    for (size_t chain = 0; chain < kChains; ++chain) logs[chain] = messages.log_total(chain);
    const size_t summed = joint.variables.size() - joint.tree.maximised;
    for (size_t table = 0; table < joint.sources.size(); ++table) {
        if (std::ranges::min(joint.model.scopes[table]) < summed) continue;
        const uint32_t source = joint.sources[table];
        std::array<size_t, kChains> entries{};
        for (const VariableId variable : whole.scopes[source]) {
            for (size_t chain = 0; chain < kChains; ++chain)
                entries[chain] =
                    entries[chain] * whole.cardinalities[variable] + chains_[variable * kChains + chain];
        }
        for (size_t chain = 0; chain < kChains; ++chain)
            logs[chain] += problem_.tables.values(source)[entries[chain]];
    }
    return logs;
}

void WindowAscent::resample(const junction::ModelPart& summed, const junction::Propagation& messages) {
    std::vector<State> draw(summed.variables.size());
    for (size_t chain = 0; chain < kChains; ++chain) {
        junction::draw_sample(summed.tree, messages, chain, random_, draw);
        for (size_t place = 0; place < draw.size(); ++place)
            chains_[summed.variables[place] * kChains + chain] = draw[place];
    }
    for (const VariableId variable : summed.variables) states_[variable] = chains_[variable * kChains];
}

void WindowAscent::swap_states(std::span<const VariableId> variables, std::span<State> others) {
    for (size_t i = 0; i < variables.size(); ++i) {
        std::swap(states_[variables[i]], others[i]);
        std::fill_n(&chains_[variables[i] * kChains], kChains, states_[variables[i]]);
    }
}

}  // namespace cavity::marginal_map
