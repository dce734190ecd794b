#pragma once

#include <cmath>

#include "cavity/base/disjoint_sets.h"
#include "cavity/syndrome/polish.h"
#include "cavity/syndrome/solver.h"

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
/// Two corrections of one syndrome differ by connected *pieces* that each have no syndrome, so either side of
/// each piece may be taken. A piece that flips no observable can improve the correction of any class. One
/// that does leads to a rival class. So a solution is useful if it is good anywhere, however bad it is
/// elsewhere.
class Referee {
  public:
    explicit Referee(const SearchGraph& graph) : graph_(graph), polisher_(graph) {}

    void enter(Standings& standings, std::span<const uint32_t> solution, std::span<const float> weights);

  private:
    struct Piece {
        double gain = 0;  ///< The weight that taking the other side saves.
        uint64_t logical_class = 0;
        bool is_open = true;  ///< Whether it lies wholly in a window's open end.

        bool is_logical() const { return !is_open && (logical_class & ~kOpenEnd) != 0; }
    };
    static constexpr uint32_t kNoPiece = ~uint32_t{0};

    void rate(Standings::Entry& entry) const;
    void find_pieces(const Support& own, const Support& other);
    /// Takes the other side of every piece that saves weight within the class, and of `logical_piece`.
    void take_pieces(Standings::Entry& entry, uint32_t logical_piece = kNoPiece);
    void learn_from(Standings::Entry& entry, const Support& other);
    void admit_rivals(std::vector<Standings::Entry>& entries);

    const SearchGraph& graph_;
    Polisher polisher_;
    std::span<const float> weights_;
    Support solution_;
    Support difference_;
    Support first_place_;  ///< For each check, the first place in `difference_` that touches it.
    DisjointSets places_;
    std::vector<Piece> pieces_;  ///< Each is kept at its first place in `difference_`.
    Support changed_;
    std::vector<Standings::Entry> rivals_;
};

}  // namespace cavity::syndrome
