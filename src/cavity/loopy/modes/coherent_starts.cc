#include "cavity/loopy/modes/coherent_starts.h"

#include <algorithm>
#include <queue>

#include "cavity/base/costs.h"

namespace cavity::loopy {

namespace {

/// A hard zero votes like an entry this many nats below the least positive one.
constexpr double kPenaltyOfAZero = 5;
/// A structured table that would be larger does not vote.
constexpr double kMostVotingEntries = 1 << 16;
/// A start that overrules a larger share of the votes, by their margins, shows frustration.
constexpr double kMostOverruledShare = 0.005;

/// The logarithms of a pair's table less their means along each row and column. What is left is the coupling,
/// however the fields were shared among the factors.
std::vector<double> centred_logs(const PotentialView& pair) {
    std::vector<double> logs = pair.to_table(Scale::log);
    double least = HUGE_VAL;
    for (const double entry : logs) least = entry > kLogZero ? std::min(least, entry) : least;
    const size_t rows = pair.shape[0], columns = pair.shape[1];
    std::vector<double> means(rows + columns, 0);
    for (size_t i = 0; i < logs.size(); ++i) {
        logs[i] = least == HUGE_VAL ? 0 : std::max(logs[i] - least, -kPenaltyOfAZero);
        means[i / columns] += logs[i] / columns;
        means[rows + i % columns] += logs[i] / rows;
    }
    for (size_t i = 0; i < logs.size(); ++i) logs[i] -= means[i / columns] + means[rows + i % columns];
    return logs;
}

/// Whether a potential is known, without a look at its table, to favour equal states.
bool is_plainly_attractive(const PotentialView& pair) {
    if (pair.kind == PotentialKind::potts) return pair.values[0] >= pair.values[1];
    if (pair.kind != PotentialKind::table || pair.values.size() != 4 || pair.shape[0] != 2)
        return pair.kind == PotentialKind::truncated_linear;
    const auto& v = pair.values;
    return pair.scale == Scale::log ? v[0] + v[3] >= v[1] + v[2] : v[0] * v[3] >= v[1] * v[2];
}

}  // namespace

CoherentStarts::CoherentStarts(const FactorGraph& model, Budget& budget) : model_(model) {
    const PotentialPool& potentials = model.potentials();
    bool is_attractive = true;
    for (PotentialId id = 0; id < potentials.size(); ++id) {
        const PotentialView potential = potentials[id];
        may_be_frustrated_ |= potential.arity() > 2;
        is_attractive &= potential.arity() != 2 || is_plainly_attractive(potential);
    }
    if (is_attractive) return;

    is_attractive = true;
    for (PotentialId id = 0; id < potentials.size(); ++id) {
        add_votes(potentials[id], budget);
        for (size_t i = 0; i < votes_[id].size(); ++i) {
            const State first_states = potentials[id].shape[0];
            const Vote vote = votes_[id][i];
            if (vote.margin > 0 && vote.state != (i < first_states ? i : i - first_states))
                is_attractive = false;
        }
    }
    if (!is_attractive) adjacency_.emplace(model);
}

void CoherentStarts::add_votes(const PotentialView& potential, Budget& budget) {
    const bool has_votes =
        potential.arity() == 2 && std::ranges::min(potential.shape) > 1 &&
        (potential.kind == PotentialKind::table || potential.table_size() <= kMostVotingEntries);
    if (!has_votes) return votes_.close();
    const std::vector<double> logs = centred_logs(potential);
    budget.require(Costs::kTable + Costs::kEntryRead * logs.size(), "reading the couplings");
    const std::array<size_t, 2> strides = {potential.shape[1], 1};
    for (const size_t voter : {0, 1}) {
        for (State own = 0; own < potential.shape[voter]; ++own) {
            State best = 0;
            double first = kLogZero, second = kLogZero;
            for (State other = 0; other < potential.shape[1 - voter]; ++other) {
                const double entry = logs[own * strides[voter] + other * strides[1 - voter]];
                if (entry > first) best = other;
                second = std::max(second, std::min(first, entry));
                first = std::max(first, entry);
            }
            votes_.items.push_back({best, static_cast<float>(std::min(first - second, 1e30))});
        }
    }
    votes_.close();
}

std::vector<State> CoherentStarts::constant(State state) const {
    std::vector<State> start(model_.variable_count());
    std::ranges::transform(model_.cardinalities(), start.begin(),
                           [&](State states) { return state % states; });
    return start;
}

// Each variable keeps the lead of one state over all others, as in Boyer and Moore's majority vote. The one
// with the clearest lead goes next, so a wrong choice is outvoted before it spreads.
std::vector<State> CoherentStarts::grown(State state, Budget& budget) {
    struct Turn {
        float lead;
        uint32_t ticket;  ///< Among equal leads, the earliest goes first.
        VariableId variable;
        bool operator<(const Turn& other) const {
            return std::pair(lead, other.ticket) < std::pair(other.lead, ticket);
        }
    };
    constexpr float kDecided = -1;
    std::vector<State> start = constant(state);
    std::vector<float> leads(start.size(), 0);
    std::priority_queue<Turn> turns;
    uint32_t tickets = 0;
    double all_margins = 0, overruled_margins = 0;
    const auto cast = [&](Vote vote, VariableId variable) {
        float& lead = leads[variable];
        all_margins += vote.margin;
        if (lead == kDecided && vote.state != start[variable]) overruled_margins += 2 * vote.margin;
        if (lead == kDecided || vote.margin == 0) return;
        lead += vote.state == start[variable] ? vote.margin : -vote.margin;
        if (lead < 0) start[variable] = vote.state;
        lead = std::abs(lead);
        turns.push({lead, tickets++, variable});
    };
    for (VariableId root = 0; root < start.size(); ++root) {
        for (turns.push({0, 0, root}); !turns.empty();) {
            const auto [lead, ticket, variable] = turns.top();
            turns.pop();
            if (lead != leads[variable]) continue;
            leads[variable] = kDecided;
            for (const FactorId factor : adjacency_->factors(variable)) {
                const auto votes = votes_[model_.potential_id(factor)];
                const auto scope = model_.scope(factor);
                if (votes.empty()) continue;
                const bool is_first = scope[0] == variable;
                cast(votes[(is_first ? 0 : model_.cardinality(scope[0])) + start[variable]], scope[is_first]);
            }
            budget.require(Costs::kVote / 2 * adjacency_->factors(variable).size(), "growing a start");
        }
    }
    may_be_frustrated_ |= overruled_margins > kMostOverruledShare * all_margins;
    return start;
}

}  // namespace cavity::loopy
