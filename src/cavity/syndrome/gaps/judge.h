#pragma once

#include "cavity/syndrome/gaps/census.h"
#include "cavity/syndrome/gaps/sides.h"
#include "cavity/syndrome/options.h"

namespace cavity::syndrome {

/// A whole model or one of its bases, compiled for finding rivals.
struct JudgedGraph {
    JudgedGraph(BinaryMatrix checks, std::vector<uint64_t> classes);

    SearchGraph graph;
    std::optional<std::vector<SidedGraph>> sides;     ///< Set if matching can force a rival.
    std::optional<matching::MatchingGraph> sideless;  ///< Set for any other graph.
    double headroom = 0;                              ///< See `measure_headroom`.

    bool needs_relay() const { return !sides && !sideless; }
};

/// The likeliest class of a contest, and how far it leads.
struct Verdict {
    const Support* winner;
    const Support* runner_up = nullptr;  ///< Null if no rival was found.
    double gap = INFINITY;
    double unseen_gap = INFINITY;
};

/// Weighs the classes that compete for solved syndromes on one graph.
class Judge {
  public:
    /// What the weights of a graph are. Those of a basis are only a guide, which its caller corrects.
    enum class Weights : bool { of_whole_model, of_basis };

    /// The graph and the weights must outlive the judge.
    Judge(const JudgedGraph& judged, std::span<const float> weights, Weights kind,
          const SyndromeOptions& options);

    /// Starts a contest, whose `changes` are set, from a correction that ascends.
    void open(Contest& contest, Support correction, Poll poll);
    void find_rivals(std::span<Contest> contests, Poll poll) { finder_->find_rivals(contests, poll); }
    /// The verdict points into the contest. `first_class` is that of the correction that it was opened with,
    /// which wins a tie.
    Verdict verdict(const Contest& contest, uint64_t first_class, Poll poll);

  private:
    /// By how many nats an entry's class trails that of the lightest.
    double gap_of(const Contest& contest, size_t entry, Poll poll);

    const JudgedGraph& judged_;
    Weights kind_;
    ShotWeights weights_;
    Referee referee_;
    std::optional<CycleCensus> census_;
    std::unique_ptr<RivalFinder> finder_;
};

}  // namespace cavity::syndrome
