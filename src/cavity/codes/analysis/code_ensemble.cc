#include "cavity/codes/analysis/code_ensemble.h"

#include <algorithm>
#include <unordered_map>

#include "cavity/base/fail.h"

namespace cavity::codes {

namespace {

constexpr size_t kMostProtographNodes = 500;

/// An edge's type is the pair of colours at its ends. A node's class is its colour, its edges' types and how
/// often it is sent.
class EnsembleBuilder {
  public:
    EnsembleBuilder(const WorkingGraph& graph, const BinaryMatrix& by_check)
        : graph_(graph), by_check_(by_check) {}

    /// Returns nothing if the ensemble would be larger than `kMaxEnsembleSize`.
    std::optional<Ensemble> build(const char* structure, const NodeColours& variables,
                                  const NodeColours& checks) {
        types_.clear();
        size_ = 0;
        Ensemble ensemble{.variables = classes(true, variables, checks),
                          .checks = classes(false, checks, variables),
                          .rate = graph_.rate,
                          .structure = structure};
        ensemble.edge_types = types_.size();
        return size_ <= kMaxEnsembleSize ? std::optional(ensemble) : std::nullopt;
    }

  private:
    std::vector<NodeClass> classes(bool of_variables, const NodeColours& own, const NodeColours& others) {
        const BinaryMatrix& neighbours = of_variables ? graph_.checks : by_check_;
        const NodeColours keys = refine_colours(neighbours, own, others);
        std::vector<NodeClass> result;
        std::unordered_map<uint64_t, size_t> places;
        for (size_t node = 0; node < own.size() && size_ <= kMaxEnsembleSize; ++node) {
            const uint32_t sends = of_variables ? graph_.sends[node] : 0;
            const auto [place, is_new] = places.try_emplace(keys[node] + sends, result.size());
            if (is_new) {
                std::map<uint32_t, uint32_t> counts;
                for (const uint32_t other : neighbours.column(node)) {
                    const auto ends = of_variables ? std::pair(own[node], others[other])
                                                   : std::pair(others[other], own[node]);
                    ++counts[types_.try_emplace(ends, types_.size()).first->second];
                }
                result.push_back({.sends = sends});
                for (const auto& [type, count] : counts) result.back().sockets.push_back({type, count});
                size_ += counts.size();
            }
            result[place->second].nodes += 1;
            if (of_variables) result[place->second].message_nodes += graph_.is_message[node];
        }
        return result;
    }

    const WorkingGraph& graph_;
    const BinaryMatrix& by_check_;
    std::map<std::pair<uint64_t, uint64_t>, uint32_t> types_;
    size_t size_ = 0;
};

}  // namespace

WorkingGraph::WorkingGraph(const LdpcCode& code) : rate(static_cast<double>(code.k()) / code.n()) {
    const BinaryMatrix& all = code.checks();
    std::vector<uint32_t> times_sent(all.column_count());
    std::vector<uint8_t> in_message(all.column_count());
    for (const uint32_t column : code.sent()) ++times_sent[column];
    for (const uint32_t column : code.information()) in_message[column] = 1;

    Support columns, silent_rows;
    for (const uint32_t column : other_columns(all.column_count(), code.known())) {
        const bool is_silent =
            all.column(column).size() == 1 && times_sent[column] == 0 && in_message[column] == 0;
        is_silent ? silent_rows.push_back(all.column(column)[0]) : columns.push_back(column);
    }
    constexpr uint32_t kDropped = -1;
    std::vector<uint32_t> new_rows(all.row_count(), kDropped);
    const Support kept_rows = other_columns(all.row_count(), silent_rows);
    for (uint32_t i = 0; i < kept_rows.size(); ++i) new_rows[kept_rows[i]] = i;

    const TannerColours plain{NodeColours(all.column_count()), NodeColours(all.row_count())};
    if (const auto whole = plain.stable(all, all.transposed(), kMostProtographNodes)) {
        blocks.emplace();
        for (const uint32_t column : columns) blocks->variables.push_back(whole->variables[column]);
        for (const uint32_t row : kept_rows) blocks->checks.push_back(whole->checks[row]);
    }

    checks = BinaryMatrix(kept_rows.size());
    Support rows;
    for (const uint32_t column : columns) {
        rows.clear();
        for (const uint32_t row : all.column(column)) {
            if (new_rows[row] != kDropped) rows.push_back(new_rows[row]);
        }
        checks.add_column(rows);
        sends.push_back(times_sent[column]);
        is_message.push_back(in_message[column]);
    }
    if (checks.entry_count() == 0)
        fail("no check of this code has its parity bit sent, so there is nothing to decode");
}

WorkingGraph::WorkingGraph(BinaryMatrix matrix, double code_rate)
    : checks(std::move(matrix)),
      sends(checks.column_count(), 1),
      is_message(checks.column_count(), 1),
      rate(code_rate) {}

Ensemble graph_ensemble(const WorkingGraph& graph) {
    const BinaryMatrix by_check = graph.checks.transposed();
    EnsembleBuilder builder(graph, by_check);
    std::vector<TannerColours> rounds = {
        {{graph.sends.begin(), graph.sends.end()}, NodeColours(by_check.column_count())}};
    for (const auto& [structure, colours] :
         {std::pair{"protograph", rounds[0].stable(graph.checks, by_check, kMostProtographNodes)},
          std::pair{"protograph-cut-at-random", graph.blocks}}) {
        if (!colours) continue;
        if (auto ensemble = builder.build(structure, colours->variables, colours->checks)) return *ensemble;
    }
    while (rounds.size() < 3) rounds.push_back(rounds.back().refined(graph.checks, by_check));
    for (const auto& [variables, checks] : {std::pair{2, 2}, {1, 1}, {1, 0}, {0, 0}}) {
        if (auto ensemble =
                builder.build("nearby-degrees", rounds[variables].variables, rounds[checks].checks))
            return *ensemble;
    }
    fail<LimitError>("the code's nodes have too many different degrees; the limit is {}", kMaxEnsembleSize);
}

}  // namespace cavity::codes
