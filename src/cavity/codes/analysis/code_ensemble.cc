#include "cavity/codes/analysis/code_ensemble.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "cavity/base/fail.h"

namespace cavity {

namespace {

using Colours = std::vector<uint64_t>;

/// A hash of each node's colour with the multiset of its neighbours' colours.
Colours refine_colours(const BinaryMatrix& neighbours, const Colours& own, const Colours& others) {
    Colours refined;
    for (size_t node = 0; node < own.size(); ++node) {
        uint64_t sum = 0;
        for (const uint32_t other : neighbours.column(node)) sum += scramble(others[other]);
        refined.push_back(scramble(scramble(sum) + own[node]));
    }
    return refined;
}

struct Colouring {
    Colours variables, checks;

    size_t count() const {
        return std::unordered_set(variables.begin(), variables.end()).size() +
               std::unordered_set(checks.begin(), checks.end()).size();
    }
};

/// An edge's type is the pair of colours at its ends, and a node's class is its colour with its edges' types.
class EnsembleBuilder {
  public:
    EnsembleBuilder(const WorkingGraph& graph, const BinaryMatrix& by_check)
        : graph_(graph), by_check_(by_check) {}

    /// Unset if it would be larger than `kMaxEnsembleSize`.
    std::optional<Ensemble> build(const Colours& variables, const Colours& checks) {
        types_.clear();
        size_ = 0;
        Ensemble ensemble{.variables = classes(true, variables, checks),
                          .checks = classes(false, checks, variables),
                          .rate = graph_.rate};
        ensemble.edge_types = types_.size();
        return size_ <= kMaxEnsembleSize ? std::optional(ensemble) : std::nullopt;
    }

  private:
    std::vector<NodeClass> classes(bool of_variables, const Colours& own, const Colours& others) {
        const BinaryMatrix& neighbours = of_variables ? graph_.checks : by_check_;
        const Colours keys = refine_colours(neighbours, own, others);
        std::vector<NodeClass> result;
        std::unordered_map<uint64_t, size_t> places;
        for (size_t node = 0; node < own.size() && size_ <= kMaxEnsembleSize; ++node) {
            const auto [place, is_new] = places.try_emplace(keys[node], result.size());
            if (is_new) {
                std::map<uint32_t, uint32_t> counts;
                for (const uint32_t other : neighbours.column(node)) {
                    const auto ends = of_variables ? std::pair(own[node], others[other])
                                                   : std::pair(others[other], own[node]);
                    ++counts[types_.try_emplace(ends, types_.size()).first->second];
                }
                result.push_back({.sends = of_variables ? graph_.sends[node] : 0});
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
    uint32_t row_count = 0;
    for (const uint32_t row : other_columns(all.row_count(), silent_rows)) new_rows[row] = row_count++;

    checks = BinaryMatrix(row_count);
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
    std::vector<Colouring> early;
    Colouring colouring{{graph.sends.begin(), graph.sends.end()}, Colours(by_check.column_count())};
    for (size_t before = 0, count = colouring.count(); count <= kMaxEnsembleSize / 4 || early.size() < 3;) {
        if (count == before) {
            if (auto protograph = builder.build(colouring.variables, colouring.checks)) return *protograph;
            if (early.size() == 3) break;
        }
        if (early.size() < 3) early.push_back(colouring);
        colouring = {refine_colours(graph.checks, colouring.variables, colouring.checks),
                     refine_colours(by_check, colouring.checks, colouring.variables)};
        before = std::exchange(count, colouring.count());
    }
    for (const auto& [variables, checks] : {std::pair{2, 2}, {2, 1}, {1, 1}, {1, 0}, {0, 0}}) {
        if (auto ensemble = builder.build(early[variables].variables, early[checks].checks)) return *ensemble;
    }
    fail<LimitError>("the code's nodes have too many different degrees; the limit is {}", kMaxEnsembleSize);
}

}  // namespace cavity
