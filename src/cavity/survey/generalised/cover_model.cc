#include "cavity/survey/generalised/cover_model.h"

#include <algorithm>
#include <map>

#include "cavity/base/costs.h"
#include "cavity/base/limits.h"

namespace cavity::survey {

namespace {

/// Edges share a table while it stays this small.
constexpr double kSmallTableEntries = 256;

}  // namespace

class CoverModel::Builder {
  public:
    Builder(CoverModel& covers, const CoverProblem& problem, std::span<const uint32_t> groups)
        : covers_(covers), problem_(problem), groups_(groups) {}

    /// Returns how many tables it took.
    size_t add_node(uint32_t node, std::span<const uint32_t> ends, bool has_plain_edges) {
        const NodeAutomaton& rule = problem_.rule(node);
        FactorGraph& model = covers_.model;
        const auto parts = split(rule, ends, has_plain_edges);
        VariableId carry = covers_.entries[node] =
            has_plain_edges ? model.add_variable(rule.states()) : kNoVariable;
        for (size_t i = 0; i < parts.size(); ++i) {
            const bool is_first = carry == kNoVariable, is_last = i + 1 == parts.size();
            std::vector<VariableId> scope;
            std::vector<uint8_t> sides;
            for (const uint32_t end : parts[i]) {
                scope.push_back(covers_.symbols[end / 2]);
                sides.push_back(problem_.ends[end].side);
            }
            if (!is_first) scope.push_back(carry);
            scope.push_back(carry = model.add_variable(is_last ? rule.outcomes : rule.states()));
            const auto [known, is_new] = tables_.try_emplace({&rule, is_first, is_last, sides});
            if (is_new) known->second = tabulate(rule, is_first, is_last, sides);
            model.add_factor(scope, known->second);
        }
        covers_.outcomes[node] = carry;
        return parts.size();
    }

  private:
    /// The ends that go in each table of a node's chain.
    std::vector<std::vector<uint32_t>> split(const NodeAutomaton& rule, std::span<const uint32_t> ends,
                                             bool has_plain_edges) const {
        std::map<uint32_t, std::vector<uint32_t>> groups;
        for (const uint32_t end : ends) groups[groups_[end]].push_back(end);
        std::vector<std::vector<uint32_t>> parts;
        for (const auto& [name, group] : groups) {
            if (parts.empty() || rule.link_entries(parts.back().size() + group.size()) > kSmallTableEntries)
                parts.emplace_back();
            parts.back().insert(parts.back().end(), group.begin(), group.end());
            std::ranges::sort(parts.back());
        }
        double largest = kSmallTableEntries;
        for (const auto& part : parts) largest = std::max(largest, rule.link_entries(part.size()));
        if (rule.chain_entries(ends.size(), has_plain_edges) > largest) return parts;
        return {{ends.begin(), ends.end()}};
    }

    /// On the symbols, then the state before them unless it is the first, then the state after or the
    /// outcome.
    PotentialId tabulate(const NodeAutomaton& rule, bool is_first, bool is_last,
                         std::span<const uint8_t> sides) {
        std::vector<State> shape(sides.size(), rule.symbols);
        const State starts = is_first ? 1 : shape.emplace_back(rule.states());
        const State finals = shape.emplace_back(is_last ? rule.outcomes : rule.states());
        const double size = PotentialView{.shape = shape}.table_size();
        require_memory(3 * size * sizeof(double), "a table of the model of covers");
        std::vector<double> table(static_cast<size_t>(size), 0);
        const auto follow = [&](const auto& self, State start, State state, size_t read,
                                size_t index) -> void {
            if (read < sides.size()) {
                for (const auto& [symbol, next] : rule.steps[sides[read]][state])
                    self(self, start, next, read + 1, index * rule.symbols + symbol);
            } else if (const State last = is_last ? rule.outcome_of[state] : state;
                       last != NodeAutomaton::kRejected) {
                table[(index * starts + start) * finals + last] += 1;
            }
        };
        for (State state = 0; state < rule.states(); ++state) {
            if (!is_first || std::ranges::count(rule.initial, state) != 0)
                follow(follow, is_first ? 0 : state, state, 0, 0);
        }
        return covers_.model.add_potential({.shape = shape, .values = table});
    }

    CoverModel& covers_;
    const CoverProblem& problem_;
    std::span<const uint32_t> groups_;
    std::map<std::tuple<const NodeAutomaton*, bool, bool, std::vector<uint8_t>>, PotentialId> tables_;
};

CoverModel::CoverModel(const CoverProblem& problem, const std::vector<bool>& is_plain,
                       std::span<const uint32_t> groups, Budget& budget)
    : entries(problem.rule_of.size(), kNoVariable), outcomes(entries) {
    std::vector<bool> has_plain_edges(entries.size());
    for (size_t edge = 0; edge < is_plain.size(); ++edge) {
        symbols.push_back(is_plain[edge] ? kNoVariable : model.add_variable(problem.symbols()));
        if (!is_plain[edge]) continue;
        for (const size_t end : {2 * edge, 2 * edge + 1}) has_plain_edges[problem.ends[end].node] = true;
    }
    const Lists<uint32_t> ends_at = problem.ends_by_node([&](size_t edge) { return !is_plain[edge]; });
    Builder builder(*this, problem, groups);
    for (uint32_t node = 0; node < ends_at.size(); ++node) {
        if (!ends_at[node].empty() || !has_plain_edges[node])
            budget.spend(Costs::kCoverTable * builder.add_node(node, ends_at[node], has_plain_edges[node]));
    }
}

}  // namespace cavity::survey
