#include "cavity/survey/generalised/cover_model.h"

#include <algorithm>
#include <map>

#include "cavity/base/limits.h"
#include "cavity/factors/single_factor.h"
#include "cavity/graph/bayesian_network.h"

namespace cavity::survey {

namespace {

/// Edges share a table while it stays this small.
constexpr double kSmallTableEntries = 256;

}  // namespace

class CoverModel::Builder {
  public:
    Builder(CoverModel& covers, const CoverProblem& problem, std::span<const uint32_t> groups, Budget& budget)
        : covers_(covers), problem_(problem), groups_(groups), budget_(budget) {}

    void add_nodes() {
        covers_.model.add_variables(problem_.ends.size() / 2, problem_.symbols());
        covers_.table_of.resize(problem_.ends.size());
        covers_.model_edges_.resize(problem_.ends.size());
        for (uint32_t node = 0; node < ends_at_.size(); ++node) {
            const NodeAutomaton& rule = problem_.rule(node);
            const auto parts = split(node);
            VariableId carry = 0;
            for (size_t i = 0; i < parts.size(); ++i) {
                const bool is_first = i == 0, is_last = i + 1 == parts.size();
                std::vector<VariableId> scope;
                std::vector<uint8_t> sides;
                for (const uint32_t end : parts[i]) {
                    covers_.table_of[end] = covers_.model.factor_count();
                    covers_.model_edges_[end] = covers_.model.edge_count() + scope.size();
                    scope.push_back(end / 2);
                    sides.push_back(problem_.ends[end].side);
                }
                if (!is_first) scope.push_back(carry);
                scope.push_back(carry = covers_.model.add_variable(is_last ? rule.outcomes : rule.states()));
                const auto [known, is_new] = tables_.try_emplace({&rule, is_first, is_last, sides});
                if (is_new) known->second = tabulate(rule, is_first, is_last, sides);
                covers_.model.add_factor(scope, known->second);
            }
            covers_.outcomes.push_back(carry);
            covers_.first_tables_.push_back(covers_.model.factor_count());
            budget_.spend(500.0 * parts.size());
        }
    }

  private:
    /// The ends that go in each table of a node's chain.
    std::vector<std::vector<uint32_t>> split(uint32_t node) const {
        const auto entries = [&](size_t edges) {
            return problem_.rule(node).table_entries(edges, ends_at_[node].size());
        };
        std::map<uint32_t, std::vector<uint32_t>> groups;
        for (const uint32_t end : ends_at_[node]) groups[groups_[end]].push_back(end);
        std::vector<std::vector<uint32_t>> parts;
        for (const auto& [name, ends] : groups) {
            if (parts.empty() || entries(parts.back().size() + ends.size()) > kSmallTableEntries)
                parts.emplace_back();
            parts.back().insert(parts.back().end(), ends.begin(), ends.end());
            std::ranges::sort(parts.back());
        }
        double largest = kSmallTableEntries;
        for (const auto& part : parts) largest = std::max(largest, entries(part.size()));
        if (entries(ends_at_[node].size()) > largest) return parts;
        return {{ends_at_[node].begin(), ends_at_[node].end()}};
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
    Budget& budget_;
    Lists<uint32_t> ends_at_ = problem_.ends_by_node();
    std::map<std::tuple<const NodeAutomaton*, bool, bool, std::vector<uint8_t>>, PotentialId> tables_;
};

CoverModel::CoverModel(const CoverProblem& problem, std::span<const uint32_t> groups, Budget& budget) {
    Builder(*this, problem, groups, budget).add_nodes();
}

RaggedArray CoverModel::messages(const RaggedArray& sent, Budget& budget) const {
    // No variable is in more than two tables, so what one hears is what the other sent.
    std::vector<State> lengths;
    std::vector<std::vector<uint32_t>> edges_of(model.variable_count());
    for (FactorId table = 0; table < model.factor_count(); ++table) {
        for (const VariableId variable : model.scope(table)) {
            edges_of[variable].push_back(lengths.size());
            lengths.push_back(model.cardinality(variable));
        }
    }
    RaggedArray messages(lengths, 1);
    for (size_t end = 0; end < sent.size(); ++end)
        std::ranges::copy(sent[end], messages[model_edges_[end]].begin());
    SingleFactor kernel;
    const auto revise = [&](FactorId table) {
        const auto scope = model.scope(table);
        kernel.load(model.potential(table));
        for (size_t slot = 0; slot < scope.size(); ++slot) {
            std::ranges::fill(kernel.in(slot), 1);
            for (const uint32_t edge : edges_of[scope[slot]]) {
                if (edge != model.first_edge(table) + slot)
                    std::ranges::copy(messages[edge], kernel.in(slot).begin());
            }
        }
        kernel.send_sums(Scale::linear);
        for (size_t slot = 0; slot < scope.size(); ++slot) {
            const std::span<double> message = messages[model.first_edge(table) + slot];
            if (std::ranges::max(kernel.out(slot)) == 0) continue;
            std::ranges::copy(kernel.out(slot), message.begin());
            normalise_row(message);
        }
        budget.spend(100 + 3.0 * model.potential(table).values.size());
    };
    for (size_t node = 0; node < outcomes.size(); ++node) {
        for (FactorId table = first_tables_[node]; table + 1 < first_tables_[node + 1]; ++table)
            revise(table);
        for (FactorId table = first_tables_[node + 1]; table-- > first_tables_[node];) revise(table);
    }
    return messages;
}

}  // namespace cavity::survey
