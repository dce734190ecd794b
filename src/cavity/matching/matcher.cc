#include "cavity/matching/matcher.h"

#include "cavity/matching/tree.h"

namespace cavity::matching {

class Matcher::Impl {
  public:
    Impl(const MatchingGraph& graph, std::span<const float> weights)
        : weights_(weights), flood_(graph, weights), regions_(flood_), tree_(flood_, regions_) {}

    bool solve(std::span<const uint32_t> syndrome, std::span<const parity::PriorChange> changes,
               Support& correction, Poller poller) {
        correction.clear();
        if (syndrome.empty()) return true;
        for (const auto [column, weight] : changes) flood_.arcs().set_weight(column, weight);
        flood_.reset(syndrome);
        regions_.reset();
        pair_neighbours(poller);
        const bool is_solved = grow_trees(poller);
        if (is_solved) list_columns(correction);
        for (const auto [column, weight] : changes) flood_.arcs().set_weight(column, weights_[column]);
        return is_solved;
    }

  private:
    /// Gives each ball the largest radius that covers no other node and leaves any neighbouring event half of
    /// their edge. Events that limit each other then touch and are matched, as are those limited by the
    /// boundary.
    void pair_neighbours(Poller& poller) {
        const MatchingGraph& graph = flood_.graph();
        const uint32_t end = flood_.ball_count();
        limits_.resize(end);
        limits_[kNothing] = limits_[kBoundary] = kNothing;
        for (uint32_t event = kFirstEvent; event < end; ++event) {
            poller.step();
            const uint32_t node = flood_.visit(event).node;
            uint64_t least = UINT64_MAX;
            for (uint32_t arc = graph.first_arc(node); arc < graph.end_arc(node); ++arc) {
                const auto [head, length] = flood_.arcs()[arc];
                least =
                    std::min(least, uint64_t{length >> (flood_.visit_at(head) >= kFirstEvent)} << 32 | arc);
            }
            const uint32_t arc = least, other = flood_.visit_at(flood_.arcs()[arc].head);
            flood_.ball(event).intercept = least >> 32;
            limits_[event] = other == event ? kNothing : other;
            regions_[event].match = {event, kNothing, arc};
        }
        unmatched_.resize(end);
        size_t count = 0;
        for (uint32_t event = kFirstEvent; event < end; ++event) {
            const uint32_t other = limits_[event];
            const bool is_matched = (other == kBoundary) | (limits_[other] == event);
            regions_[event].match.to = other * is_matched;
            unmatched_[count] = event;
            count += !is_matched;
        }
        unmatched_.resize(count);
    }

    /// A tree that grew without limit would sweep over many events that could have settled among themselves.
    /// So the trees take turns, with an allowance that grows from round to round.
    bool grow_trees(Poller& poller) {
        for (Length allowance = 4 * kUnitsPerNat; !unmatched_.empty();
             allowance = std::min<Length>(2 * allowance, kBeyondAnyPath)) {
            size_t kept = 0;
            for (const uint32_t event : unmatched_) {
                const uint32_t root = flood_.ball(event).region;
                if (regions_[root].match.to != kNothing) continue;
                const Tree::Outcome outcome = tree_.grow(root, allowance, poller);
                if (outcome == Tree::Outcome::impossible) return false;
                if (outcome == Tree::Outcome::unfinished) unmatched_[kept++] = event;
            }
            unmatched_.resize(kept);
        }
        return true;
    }

    void list_columns(Support& correction) {
        regions_.match_balls();
        const uint32_t end = flood_.ball_count();
        // Each pair is listed once, by its later event.
        correction.resize(end);
        unmatched_.resize(2 * end);
        size_t pairs = 0, paths = 0;
        for (uint32_t event = kFirstEvent; event < end; ++event) {
            const Link link = regions_[event].match;
            correction[pairs] = link.arc;
            pairs += flood_.visit(link.to).ball < event;
            unmatched_[paths] = link.from;
            paths += link.from != event;
        }
        correction.resize(pairs);
        for (uint32_t visit : std::span(unmatched_).first(paths)) {
            for (; visit >= end; visit = flood_.visit(visit).origin)
                correction.push_back(flood_.visit(visit).arc);
        }
        for (uint32_t& arc : correction) arc = flood_.graph().column(arc);
    }

    std::span<const float> weights_;
    Flood flood_;
    Regions regions_;
    Tree tree_;
    Buffer<uint32_t> limits_;
    Buffer<uint32_t> unmatched_;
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
