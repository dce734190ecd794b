#include "cavity/parity/tanner_graph.h"

#include <algorithm>
#include <numeric>

#include "cavity/base/limits.h"

namespace cavity::parity {

namespace {
/// Long enough to pay for three loop exits, short enough that its variables stay in the first-level cache.
constexpr size_t kStripEdges = 512;
}  // namespace

TannerGraph::TannerGraph(BinaryMatrix checks) : by_variable_(std::move(checks)) {
    require_memory(32.0 * check_count() + 12.0 * edge_count() + 36.0 * variable_count(), "the Tanner graph");
    by_check_ = by_variable_.transposed();
    for (size_t c = 0; c < check_count(); ++c)
        max_check_degree_ = std::max(max_check_degree_, variables_of(c).size());
    for (size_t v = 0; v < variable_count(); ++v) {
        max_variable_degree_ = std::max(max_variable_degree_, checks_of(v).size());
        if (checks_of(v).empty()) opened_.push_back(v);
    }
    closed_ = opened_;
    choose_levels();
    order_checks();
    cut_strips();
    number_cells();
}

/// Each check takes the lowest level that its variables have not met. Past 64 levels, it takes one above all
/// that they have met, which keeps the time linear.
void TannerGraph::choose_levels() {
    std::vector<uint64_t> met(variable_count());
    std::vector<uint32_t> highest(variable_count());
    for (size_t check = 0; check < check_count(); ++check) {
        uint64_t taken = 0;
        uint32_t top = 0;
        for (const uint32_t v : variables_of(check)) {
            taken |= met[v];
            top = std::max(top, highest[v]);
        }
        const uint32_t level = levels_.emplace_back(~taken == 0 ? top + 1 : std::countr_one(taken));
        for (const uint32_t v : variables_of(check)) {
            if (level < 64) met[v] |= uint64_t{1} << level;
            highest[v] = std::max(highest[v], level);
        }
    }
}

/// A check's turn is its own number, or the latest turn of a lower check that shares a variable with it.
void TannerGraph::order_checks() {
    check_order_.resize(check_count());
    std::iota(check_order_.begin(), check_order_.end(), 0);
    std::ranges::stable_sort(check_order_, {}, [&](uint32_t check) { return levels_[check]; });
    std::vector<uint32_t> turns(check_count()), latest(variable_count());
    for (const uint32_t check : check_order_) {
        turns[check] = check;
        for (const uint32_t v : variables_of(check)) turns[check] = std::max(turns[check], latest[v]);
        for (const uint32_t v : variables_of(check)) latest[v] = turns[check];
    }
    std::ranges::stable_sort(check_order_, {}, [&](uint32_t check) { return turns[check]; });
}

void TannerGraph::cut_strips() {
    std::vector<uint32_t> visits(variable_count());
    uint32_t turn = 0;
    do {
        const size_t closed_begin = closed_.size();
        for (size_t edges = 0; turn < check_count() && edges < kStripEdges; ++turn) {
            for (const uint32_t v : variables_of(check_order_[turn])) {
                if (visits[v]++ == 0) opened_.push_back(v);
                if (visits[v] == checks_of(v).size()) closed_.push_back(v);
                ++edges;
            }
        }
        // Runs of equal degree make the loop that tests a decision against the syndrome predictable.
        std::ranges::sort(closed_.begin() + closed_begin, closed_.end(), {},
                          [&](uint32_t v) { return checks_of(v).size() << 32 | v; });
        strips_.push_back(
            {turn, static_cast<uint32_t>(opened_.size()), static_cast<uint32_t>(closed_.size())});
    } while (turn < check_count());
}

void TannerGraph::number_cells() {
    cells_.resize(variable_count());
    for (uint32_t cell = 0; cell < variable_count(); ++cell) cells_[variable_in(cell)] = cell;
    for (uint32_t& closed : closed_) closed = cell_of(closed);
    by_turn_ = BinaryMatrix(variable_count());
    Support cells;
    for (const uint32_t check : check_order_) {
        cells.clear();
        for (const uint32_t v : variables_of(check)) cells.push_back(cell_of(v));
        std::ranges::sort(cells);
        by_turn_.add_column(cells);
    }
}

std::optional<size_t> TannerGraph::sweeps_to_exactness() const {
    // Strip all leaves in rounds. A forest vanishes in about half as many rounds as its longest path has
    // edges, and a sweep carries a message over two edges. Nodes are the variables, then the checks.
    const size_t n = variable_count();
    const auto neighbours = [&](size_t node) { return node < n ? checks_of(node) : variables_of(node - n); };
    std::vector<uint32_t> degrees(n + check_count());
    std::vector<uint32_t> stripped;
    for (size_t node = 0; node < degrees.size(); ++node) {
        degrees[node] = neighbours(node).size();
        if (degrees[node] <= 1) stripped.push_back(node);
    }
    size_t rounds = 0;
    for (size_t next = 0; next < stripped.size(); ++rounds) {
        for (const size_t end = stripped.size(); next < end; ++next) {
            const size_t offset = stripped[next] < n ? n : 0;
            for (const uint32_t other : neighbours(stripped[next])) {
                if (--degrees[offset + other] == 1) stripped.push_back(offset + other);
            }
        }
    }
    if (stripped.size() < degrees.size()) return std::nullopt;
    return rounds + 1;
}

}  // namespace cavity::parity
