// Nodes are merged in pairs along their heaviest ties, level after level, and on the way back each node of
// each level moves to the part that it is tied to most. This is the multilevel scheme of graph partitioning
// (Karypis and Kumar, 1998), but the number of parts is not given.

#include "cavity/loopy/modes/cohesive_parts.h"

#include <algorithm>

#include "cavity/base/costs.h"
#include "cavity/base/lists.h"

namespace cavity::loopy {

namespace {

/// A part holds itself in a mode if its ties to the outside are at most this share of its cohesion.
constexpr float kMostTiesPerCohesion = 0.5;
/// A node pairs up only along a tie of at least this share of its heaviest.
constexpr float kLeastShareOfHeaviest = 0.5;
constexpr size_t kMostRefiningPasses = 4;
constexpr uint32_t kNoGroup = ~uint32_t{0};

struct Link {
    uint32_t node;
    float weight;
};

/// Adds up the weights of links to the same node.
class LinkSums {
  public:
    explicit LinkSums(size_t nodes) : places_(nodes) {}

    void clear() { sums_.clear(); }
    void add(uint32_t node, float weight) {
        uint32_t& place = places_[node];
        if (place >= sums_.size() || sums_[place].node != node) {
            place = sums_.size();
            sums_.push_back({node, 0});
        }
        sums_[place].weight += weight;
    }
    std::span<const Link> sums() const { return sums_; }

  private:
    std::vector<uint32_t> places_;
    std::vector<Link> sums_;
};

struct Level {
    Lists<Link> links;
    std::vector<float> cohesion;
    std::vector<uint32_t> groups;  ///< Each node's node on the next level.

    /// Fills `groups`, and returns their number.
    uint32_t pair_up(float most_nats_to_turn);
    Level merged(uint32_t count) const;
    void refine(std::span<uint32_t> parts, uint32_t count) const;
};

uint32_t Level::pair_up(float most_nats_to_turn) {
    std::vector<float> outside(links.size(), 0);
    for (size_t node = 0; node < links.size(); ++node) {
        for (const Link link : links[node]) outside[node] += link.weight;
    }
    const auto holds_itself = [&](uint32_t node) {
        return outside[node] <= kMostTiesPerCohesion * cohesion[node];
    };
    const auto stay_apart = [&](uint32_t a, uint32_t b) {
        return holds_itself(a) && holds_itself(b) && std::min(outside[a], outside[b]) <= most_nats_to_turn;
    };
    groups.assign(links.size(), kNoGroup);
    uint32_t count = 0;
    for (uint32_t node = 0; node < links.size(); ++node) {
        if (groups[node] != kNoGroup) continue;
        Link heaviest{node, 0}, unpaired{node, 0};
        for (const Link link : links[node]) {
            if (stay_apart(node, link.node)) continue;
            if (link.weight > heaviest.weight) heaviest = link;
            if (link.weight > unpaired.weight && groups[link.node] == kNoGroup) unpaired = link;
        }
        // A part that holds itself waits to be chosen, since its neighbour may belong elsewhere.
        if (holds_itself(node) && !holds_itself(unpaired.node)) continue;
        if (unpaired.weight >= kLeastShareOfHeaviest * heaviest.weight) {
            groups[node] = groups[unpaired.node] = count++;
        } else {
            groups[node] = groups[heaviest.node];
        }
    }
    for (uint32_t& group : groups) group = group == kNoGroup ? count++ : group;
    return count;
}

Level Level::merged(uint32_t count) const {
    const auto members = Lists<uint32_t>::grouped(count, [&](const auto& add) {
        for (uint32_t node = 0; node < groups.size(); ++node) add(groups[node], node);
    });
    Level next{.cohesion = std::vector<float>(count, 0)};
    LinkSums sums(count);
    for (uint32_t group = 0; group < count; ++group) {
        sums.clear();
        for (const uint32_t node : members[group]) {
            next.cohesion[group] += cohesion[node];
            for (const Link link : links[node]) {
                if (groups[link.node] != group) sums.add(groups[link.node], link.weight);
            }
        }
        next.links.push_back(sums.sums());
    }
    return next;
}

void Level::refine(std::span<uint32_t> parts, uint32_t count) const {
    LinkSums sums(count);
    bool has_moved = count > 1;
    for (size_t pass = 0; pass < kMostRefiningPasses && std::exchange(has_moved, false); ++pass) {
        for (uint32_t node = 0; node < links.size(); ++node) {
            sums.clear();
            sums.add(parts[node], kMostTiesPerCohesion * cohesion[node]);
            for (const Link link : links[node]) sums.add(parts[link.node], link.weight);
            const uint32_t best = std::ranges::max(sums.sums(), {}, &Link::weight).node;
            has_moved |= best != std::exchange(parts[node], best);
        }
    }
}

}  // namespace

std::vector<uint32_t> cohesive_parts(std::span<const float> cohesion, std::span<const Tie> ties,
                                     float most_nats_to_turn, Budget& budget) {
    const auto add_links = [&](const auto& add) {
        for (const auto [first, second, weight] : ties) {
            add(first, Link{second, weight});
            add(second, Link{first, weight});
        }
    };
    std::vector<Level> levels;
    levels.push_back({Lists<Link>::grouped(cohesion.size(), add_links), {cohesion.begin(), cohesion.end()}});
    for (;;) {
        budget.require(Costs::kTieEnd * levels.back().links.items.size(), "finding the parts of the model");
        const uint32_t count = levels.back().pair_up(most_nats_to_turn);
        if (count == levels.back().links.size()) break;
        levels.push_back(levels.back().merged(count));
    }

    const uint32_t count = levels.back().links.size();
    std::vector<uint32_t> parts = std::move(levels.back().groups);
    for (levels.pop_back(); !levels.empty(); levels.pop_back()) {
        Level& level = levels.back();
        for (uint32_t& group : level.groups) group = parts[group];
        parts = std::move(level.groups);
        level.refine(parts, count);
    }
    return parts;
}

}  // namespace cavity::loopy
