#include "cavity/syndrome/direct.h"

#include "cavity/syndrome/relay.h"

namespace cavity::syndrome {

namespace {

class MatchingSolver final : public Solver {
  public:
    MatchingSolver(const matching::MatchingGraph& graph, std::span<const float> weights)
        : matcher_(graph, weights), weights_(weights) {}

    void solve(std::span<Shot* const> shots, Poll poll) override {
        for (Shot* shot : shots) {
            weights_.absorb_doubts(*shot);
            shot->lead = INFINITY;
            shot->valid = matcher_.solve(shot->syndrome, shot->changes, shot->correction, poll);
            if (!shot->valid) shot->correction.clear();
        }
    }

  private:
    matching::Matcher matcher_;
    ShotWeights weights_;
};

}  // namespace

DirectGraph::DirectGraph(const BinaryMatrix& checks, std::vector<uint64_t> classes) {
    if (is_graphlike(checks)) {
        matching_graph_.emplace(checks);
    } else {
        relay_graph_.emplace(checks, std::move(classes));
    }
}

std::unique_ptr<Solver> DirectGraph::make_solver(std::span<const float> weights,
                                                 const SyndromeOptions& options) const {
    if (matching_graph_) return std::make_unique<MatchingSolver>(*matching_graph_, weights);
    return make_relay_solver(*relay_graph_, weights, options);
}

}  // namespace cavity::syndrome
