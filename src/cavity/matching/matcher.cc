#include "cavity/matching/matcher.h"

#include "cavity/matching/neighbour_pairs.h"
#include "cavity/matching/tree.h"

namespace cavity::matching {

namespace {

/// Trees take turns in groups of this many, whose part of a long experiment stays in the cache.
constexpr size_t kRootsPerGroup = 256;
/// How far a tree may grow in its first turn. On surface codes, 2 to 8 nats differ by a tenth in time.
constexpr Length kFirstAllowance = 2 * kUnitsPerNat;

}  // namespace

class Matcher::Impl {
  public:
    Impl(const MatchingGraph& graph, std::span<const float> weights)
        : flood_(graph, weights), regions_(flood_), pairs_(flood_, regions_), tree_(flood_, regions_) {}

    bool solve(std::span<const uint32_t> syndrome, std::span<const parity::PriorChange> changes,
               Support& correction, Poller poller) {
        correction.clear();
        if (syndrome.empty()) return true;
        flood_.arcs().change(changes);
        const bool is_solved = match(syndrome, poller);
        flood_.arcs().restore();
        if (is_solved) list_columns(correction);
        return is_solved;
    }

  private:
    bool match(std::span<const uint32_t> syndrome, Poller& poller) {
        flood_.reset(syndrome);
        regions_.reset();
        for (auto left = pairs_.match(poller); !left.empty();) {
            const auto group = left.first(std::min(left.size(), kRootsPerGroup));
            flood_.prefetch_surroundings(group);
            if (!grow_trees(group, poller)) return false;
            left = left.subspan(group.size());
        }
        regions_.match_balls();
        return true;
    }

    /// A tree that grew without limit would sweep over events that could have settled among themselves. So
    /// the trees take turns, with an allowance that doubles in each round.
    bool grow_trees(std::span<uint32_t> events, Poller& poller) {
        for (Length allowance = kFirstAllowance; !events.empty();
             allowance = std::min(2 * allowance, kBeyondAnyPath)) {
            size_t kept = 0;
            for (const uint32_t event : events) {
                const uint32_t root = flood_.region_of(event);
                if (regions_[root].match.to != kNothing) continue;
                const Tree::Outcome outcome = tree_.grow(root, allowance, poller);
                if (outcome == Tree::Outcome::impossible) return false;
                if (outcome == Tree::Outcome::unfinished) events[kept++] = event;
            }
            events = events.first(kept);
        }
        return true;
    }

    /// Each event lists its own end of its link, and the later of a pair lists the arc in between.
    void list_columns(Support& correction) {
        const uint32_t end = flood_.ball_count();
        correction.resize(end);
        path_ends_.resize(end);
        size_t pairs = 0, paths = 0;
        // Both lists grow unpredictably, so this loop has no branch.
        for (uint32_t event = kFirstEvent; event < end; ++event) {
            const Link link = regions_[event].match;
            correction[pairs] = link.arc;
            pairs += flood_.visit(link.to).ball < event;
            path_ends_[paths] = link.from;
            paths += link.from != event;
        }
        correction.resize(pairs);
        for (uint32_t visit : std::span(path_ends_).first(paths)) {
            for (; visit >= end; visit = flood_.visit(visit).origin)
                correction.push_back(flood_.visit(visit).arc);
        }
        for (uint32_t& entry : correction) entry = flood_.graph().column(entry);
    }

    Flood flood_;
    Regions regions_;
    NeighbourPairs pairs_;
    Tree tree_;
    Buffer<uint32_t> path_ends_;
};

Matcher::Matcher(const MatchingGraph& graph, std::span<const float> weights)
    : impl_(std::make_unique<Impl>(graph, weights)) {}
Matcher::Matcher(Matcher&&) noexcept = default;
Matcher& Matcher::operator=(Matcher&&) noexcept = default;
Matcher::~Matcher() = default;

bool Matcher::solve(std::span<const uint32_t> syndrome, std::span<const parity::PriorChange> changes,
                    Support& correction, FunctionRef<void()> poll) {
    return impl_->solve(syndrome, changes, correction, Poller(poll));
}

}  // namespace cavity::matching
