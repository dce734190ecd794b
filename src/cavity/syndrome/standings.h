#pragma once

#include <cmath>

#include "cavity/syndrome/pieces.h"

namespace cavity::syndrome {

/// What a search knows about one syndrome: the lightest correction in each of the leading logical classes.
struct Standings {
    struct Entry {
        Support correction;  ///< Polished.
        double weight;
        uint64_t logical_class;
    };
    std::vector<Entry> entries;  ///< The lightest first.

    const Support& leader() const { return entries.front().correction; }
    /// By how many nats the leader is lighter than its nearest known rival.
    double lead() const { return entries.size() < 2 ? INFINITY : entries[1].weight - entries[0].weight; }
};

/// Learns all that it can from each new solution.
///
/// Two corrections of one syndrome differ by `Pieces`. One that flips no observable can improve the
/// correction of any class, and one that does leads to a rival class. So a solution is useful if it is good
/// anywhere, however bad it is elsewhere.
class Referee {
  public:
    explicit Referee(const SearchGraph& graph, ClassRule rule = ClassRule::may_change)
        : graph_(graph), polisher_(graph, rule), pieces_(graph) {}

    /// Starts empty standings from a correction that ascends, and takes it as polished.
    void open(Standings& standings, Support correction, std::span<const float> weights);
    /// Takes a correction of another class than the leader's, which ascends and needs no polishing.
    void add_rival(Standings& standings, const Support& correction, std::span<const float> weights);
    /// After the first, a solution need not meet the whole syndrome.
    void enter(Standings& standings, std::span<const uint32_t> solution, std::span<const float> weights);

  private:
    void rate(Standings::Entry& entry) const;
    /// Takes the other side of every piece that saves weight within the class, and of `logical_piece`.
    void take_pieces(Standings::Entry& entry, uint32_t logical_piece = Pieces::kNoPiece);
    void learn_from(Standings::Entry& entry, const Support& other);
    void admit_rivals(std::vector<Standings::Entry>& entries);

    const SearchGraph& graph_;
    Polisher polisher_;
    Pieces pieces_;
    std::span<const float> weights_;
    Support solution_;
    Support changed_;
    std::vector<Standings::Entry> rivals_;
};

}  // namespace cavity::syndrome
