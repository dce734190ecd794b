#include "cavity/parity/tanner_graph.h"

#include <algorithm>

#include "cavity/base/limits.h"

namespace cavity {

namespace {
/// Long enough to pay for three loop exits, short enough that its variables stay in the first-level cache.
constexpr size_t kStripEdges = 512;
}  // namespace

TannerGraph::TannerGraph(BinaryMatrix checks) : by_variable_(std::move(checks)) {
    require_memory(4.0 * (check_count() + edge_count()) + 8.0 * variable_count(), "the Tanner graph");
    by_check_ = by_variable_.transposed();
    for (size_t c = 0; c < check_count(); ++c)
        max_check_degree_ = std::max(max_check_degree_, variables_of(c).size());
    for (size_t v = 0; v < variable_count(); ++v) {
        max_variable_degree_ = std::max(max_variable_degree_, checks_of(v).size());
        if (checks_of(v).empty()) opened_.push_back(v);
    }
    closed_ = opened_;
    cut_strips();
}

void TannerGraph::cut_strips() {
    uint32_t check = 0;
    do {
        const size_t opened_begin = opened_.size();
        const size_t closed_begin = closed_.size();
        for (size_t edges = 0; check < check_count() && edges < kStripEdges; ++check) {
            for (const uint32_t v : variables_of(check)) {
                if (checks_of(v).front() == check) opened_.push_back(v);
                if (checks_of(v).back() == check) closed_.push_back(v);
                ++edges;
            }
        }
        std::sort(opened_.begin() + opened_begin, opened_.end());
        // Runs of equal degree make the loop that tests a decision against the syndrome predictable.
        std::ranges::sort(closed_.begin() + closed_begin, closed_.end(), {},
                          [&](uint32_t v) { return checks_of(v).size() << 32 | v; });
        strips_.push_back(
            {check, static_cast<uint32_t>(opened_.size()), static_cast<uint32_t>(closed_.size())});
    } while (check < check_count());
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

}  // namespace cavity
