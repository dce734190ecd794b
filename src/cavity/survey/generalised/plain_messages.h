#pragma once

#include "cavity/graph/answer.h"
#include "cavity/regions/region_messages.h"
#include "cavity/survey/generalised/cover_problem.h"

namespace cavity::survey {

/// Where the messages on the model of covers start, and how they may be restricted.
struct SurveyForm {
    /// [end][symbol]: the first messages, from plain survey propagation. A sweep goes through the nodes in
    /// order, so a row may hold anything if its sender comes before its receiver.
    std::vector<double> sent;
    /// By the parity of an end: for each symbol, the one whose weight it shares in a survey.
    std::array<std::vector<State>, 2> ties;

    double frozen;  ///< As plain survey propagation found it.
};

/// BP's messages on the *plain* edges, those outside the regions. A node runs its automaton forwards over
/// them, and then backwards, so it needs no table.
class PlainMessages {
  public:
    /// No weight is below this share of its row, but a hard zero. So a zero is always a deduction, never an
    /// underflow, and it rules a symbol out even where the form of surveys would give it weight.
    static constexpr double kFloor = 1e-60;
    static double floored(double weight, double floor = kFloor) {
        return weight == 0 ? 0 : std::max(weight, floor);
    }

    /// `problem` must outlive this. `is_plain` goes by edge.
    PlainMessages(const CoverProblem& problem, const std::vector<bool>& is_plain, SurveyForm form);

    size_t degree(uint32_t node) const { return ends_at_[node].size(); }
    /// The work of one `listen` and `reply` at a node.
    double work(uint32_t node) const;
    /// The work of a sweep if every edge were plain.
    static double sweep_work(const CoverProblem& problem);

    /// The weight of each of the automaton's states once it has read the node's plain edges, in units of
    /// e^`log_unit()`.
    std::span<const double> listen(uint32_t node);
    double log_unit() const { return log_unit_; }
    /// Sends on the edges just listened to, given what the rest of the node makes of each state.
    void reply(uint32_t node, std::span<const double> finals, double damping,
               regions::RegionMessages::Sweep& sweep);

    /// Writes a plain edge's belief, and returns what it was divided by.
    double read_belief(size_t edge, std::span<double> belief) const;
    /// Forgets all but the hard zeros.
    void restart();

  private:
    struct Transition {
        State from, symbol, to;
    };

    std::span<const Transition> transitions(uint32_t node, uint32_t end) const {
        return transitions_[2 * problem_.rule_of[node] + problem_.ends[end].side];
    }
    /// Replaces what `end` sends by `fresh_`.
    template <typename Symbols>
    void send(uint32_t end, Symbols symbols, double damping, regions::RegionMessages::Sweep& sweep);

    const CoverProblem& problem_;
    size_t symbols_;
    Lists<uint32_t> ends_at_;
    Lists<Transition> transitions_;  ///< By rule and side.
    SurveyForm form_;
    /// The states' weights before each edge and after the last, and a message.
    std::vector<double> forward_, backward_, fresh_;
    double log_unit_ = 0;
};

}  // namespace cavity::survey
