// Takahashi's equations give Z, the inverse of L D L^T, from its last column to its first. With S the rows in
// which column j of L has the entries l,
//
//     Z[S, j] = -Z[S, S] l,      Z[j, j] = 1 / D[j] - l . Z[S, j].
//
// A supernode is a run of columns whose rows differ only by those columns themselves. Its front is the dense
// block of Z on its columns and rows, and it holds Z[S, S] for each of its children. So Z is never stored:
// this is the downward pass on a junction tree, whose cliques are the fronts.

#include <algorithm>
#include <vector>

#include "cavity/gaussian/factor.h"
#include "cavity/gaussian/front_kernel.h"

namespace cavity::gaussian {

namespace {

constexpr uint32_t kNoSupernode = ~uint32_t{0};

struct Supernode {
    uint32_t first, width;
    uint32_t descendants = 1;  ///< With itself.
    /// The child with most descendants comes last, so that at most log n fronts wait for their children.
    uint32_t first_child = kNoSupernode, last_child = kNoSupernode, next_sibling = kNoSupernode;
};

/// The last entry is a parent for all the roots.
std::vector<Supernode> find_supernodes(const FactorColumns& l, uint32_t size) {
    const auto count = [&](uint32_t j) { return l.starts[j + 1] - l.starts[j]; };
    std::vector<Supernode> nodes;
    Buffer<uint32_t> node_of(size);
    for (uint32_t j = 0; j < size; ++j) {
        const bool continues =
            j > 0 && count(j - 1) == count(j) + 1 && l.rows[l.starts[j - 1]] == static_cast<int32_t>(j);
        if (!continues) nodes.push_back({j, 0});
        ++nodes.back().width;
        node_of[j] = nodes.size() - 1;
    }
    nodes.push_back({size, 0});
    for (uint32_t s = 0; s + 1 < nodes.size(); ++s) {
        const uint32_t last = nodes[s].first + nodes[s].width - 1;
        Supernode& parent = count(last) > 0 ? nodes[node_of[l.rows[l.starts[last]]]] : nodes.back();
        parent.descendants += nodes[s].descendants;
        if (parent.last_child == kNoSupernode) {
            parent.first_child = parent.last_child = s;
        } else if (nodes[s].descendants > nodes[parent.last_child].descendants) {
            nodes[parent.last_child].next_sibling = s;
            parent.last_child = s;
        } else {
            nodes[s].next_sibling = parent.first_child;
            parent.first_child = s;
        }
    }
    return nodes;
}

struct Front {
    std::vector<int32_t> rows;
    Buffer<double> entries;  ///< A packed lower triangle.
    uint32_t next_child = kNoSupernode;

    /// From the diagonal down.
    double* column(size_t c) { return entries.data() + c * (2 * rows.size() - c + 1) / 2; }
};

/// Gives `front` the rows of `node`, and the entries that it shares with its parent's front.
void open_front(const FactorColumns& l, const Supernode& node, Front& parent, Front& front,
                std::vector<uint32_t>& places) {
    front.rows.assign(1, node.first);
    front.rows.insert(front.rows.end(), l.rows + l.starts[node.first], l.rows + l.starts[node.first + 1]);
    const size_t size = front.rows.size();
    front.entries.clear();
    front.entries.resize(size * (size + 1) / 2);
    front.next_child = node.first_child;
    places.resize(size);
    auto place = parent.rows.begin();
    for (size_t c = node.width; c < size; ++c, ++place) {
        if (*place != front.rows[c]) place = std::lower_bound(place, parent.rows.end(), front.rows[c]);
        places[c] = place - parent.rows.begin();
    }
    for (size_t c = node.width; c < size; ++c) {
        const double* from = parent.column(places[c]) - places[c];
        double* to = front.column(c) - c;
        for (size_t r = c; r < size; ++r) to[r] = from[places[r]];
    }
}

}  // namespace

void Factor::invert_selected(ColumnVisitor visit, ProgressReporter& reporter) const {
    const std::vector<Supernode> nodes = find_supernodes(columns_, order_.size());
    std::vector<Front> path(1);  // Fronts beyond `depth` are kept for their memory.
    path[0].next_child = nodes.back().first_child;
    std::vector<uint32_t> places;
    size_t done = 0, unreported = 0;
    for (size_t depth = 1; depth > 0;) {
        if (path[depth - 1].next_child == kNoSupernode) {
            --depth;
            continue;
        }
        if (path.size() == depth) path.emplace_back();
        Front &parent = path[depth - 1], &front = path[depth];
        const Supernode& node = nodes[parent.next_child];
        open_front(columns_, node, parent, front, places);
        for (size_t c = node.width; c-- > 0; ++done) {
            const size_t j = node.first + c, below = front.rows.size() - c - 1;
            extend_front(below, columns_.values + columns_.starts[j], pivots_[j], front.column(c));
            visit(j, std::span(front.rows).subspan(c), {front.column(c), below + 1});
            unreported += 100 + below * below;
            if (unreported < 1'000'000) continue;
            unreported = 0;
            reporter.report({"variances", static_cast<double>(done), static_cast<double>(order_.size())});
        }
        parent.next_child = node.next_sibling;
        if (parent.next_child == kNoSupernode) {
            std::swap(parent, front);
        } else {
            ++depth;
        }
    }
}

}  // namespace cavity::gaussian
