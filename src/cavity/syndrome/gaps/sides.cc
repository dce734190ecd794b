#include "cavity/syndrome/gaps/sides.h"

#include <algorithm>
#include <map>
#include <utility>

#include "cavity/syndrome/direct.h"

namespace cavity::syndrome {

namespace {

/// Each side but one takes a matching.
constexpr size_t kMostSides = 16;
constexpr uint32_t kNoSide = ~uint32_t{0};

/// For each check, the first check of its connected part, and the class of a path from there.
struct Potentials {
    Support roots;
    std::vector<uint64_t> classes;
};

/// Returns nothing if two paths between the same checks differ in class.
std::optional<Potentials> find_potentials(const SearchGraph& graph) {
    const size_t count = graph.tanner.check_count();
    Potentials found{Support(count, kNoSide), std::vector<uint64_t>(count)};
    Support stack;
    for (uint32_t root = 0; root < count; ++root) {
        if (found.roots[root] != kNoSide) continue;
        found.roots[root] = root;
        for (stack.push_back(root); !stack.empty();) {
            const uint32_t check = stack.back();
            stack.pop_back();
            for (const uint32_t v : graph.tanner.variables_of(check)) {
                const std::span<const uint32_t> ends = graph.tanner.checks_of(v);
                if (ends.size() < 2) continue;
                const uint32_t other = ends[0] ^ ends[1] ^ check;
                const uint64_t reached = found.classes[check] ^ graph.classes[v];
                if (std::exchange(found.roots[other], root) == kNoSide) {
                    found.classes[other] = reached;
                    stack.push_back(other);
                }
                if (found.classes[other] != reached) return std::nullopt;
            }
        }
    }
    return found;
}

SidedGraph gather_side(const SearchGraph& graph, const Support& roots, const Support& sides, uint32_t side) {
    const auto old_count = static_cast<uint32_t>(graph.tanner.check_count());
    std::map<uint32_t, uint32_t> new_checks;  // By their part's root.
    BinaryMatrix checks(old_count);
    for (uint32_t v = 0; v < sides.size(); ++v) {
        const std::span<const uint32_t> ends = graph.tanner.checks_of(v);
        if (sides[v] != side) {
            checks.add_column(ends);
            continue;
        }
        const uint32_t gathered =
            new_checks.emplace(roots[ends[0]], old_count + new_checks.size()).first->second;
        checks.add_column(std::array{ends[0], gathered});
    }
    for (uint32_t check = old_count; check < checks.row_count(); ++check) checks.add_column({&check, 1});
    matching::MatchingGraph matched(checks);
    return {std::move(checks), std::move(matched)};
}

}  // namespace

std::optional<std::vector<SidedGraph>> find_sides(const SearchGraph& graph) {
    if (!is_graphlike(graph.tanner.matrix())) return std::nullopt;
    const std::optional<Potentials> potentials = find_potentials(graph);
    if (!potentials) return std::nullopt;

    std::map<uint32_t, std::vector<uint64_t>> classes_of_sides;  // By their part's root.
    Support sides(graph.tanner.variable_count(), kNoSide);
    size_t most = 0;
    for (uint32_t v = 0; v < sides.size(); ++v) {
        if (graph.tanner.checks_of(v).size() != 1) continue;
        const uint32_t check = graph.tanner.checks_of(v)[0];
        std::vector<uint64_t>& known = classes_of_sides[potentials->roots[check]];
        const uint64_t logical_class = potentials->classes[check] ^ graph.classes[v];
        sides[v] = std::ranges::find(known, logical_class) - known.begin();
        if (sides[v] == known.size()) known.push_back(logical_class);
        most = std::max(most, known.size());
        if (most > kMostSides) return std::nullopt;
    }
    std::vector<SidedGraph> sided;
    for (uint32_t side = 1; side < most; ++side)
        sided.push_back(gather_side(graph, potentials->roots, sides, side));
    return sided;
}

}  // namespace cavity::syndrome
