#pragma once

// Focused local search: each move repairs a violated constraint, chosen at random.

#include "cavity/base/budget.h"
#include "cavity/base/philox.h"
#include "cavity/survey/formula.h"
#include "cavity/survey/list_colouring.h"

namespace cavity::survey {

/// A set of small numbers from which one can be drawn at random.
class DrawableSet {
  public:
    explicit DrawableSet(size_t bound) : places_(bound) {}

    size_t size() const { return members_.size(); }
    uint32_t draw(RandomStream& random) const { return members_[uint64_t{random.bits32()} * size() >> 32]; }
    void insert(uint32_t member) {
        places_[member] = size();
        members_.push_back(member);
    }
    void erase(uint32_t member) {
        members_[places_[member]] = members_.back();
        places_[members_.back()] = places_[member];
        members_.pop_back();
    }

  private:
    std::vector<uint32_t> members_;
    std::vector<uint32_t> places_;
};

/// Calls `move` until `violated` is empty, or has not fallen by a sixteenth for `patience` units of work.
/// `move` returns its work: the places in memory that it visited.
template <typename Move>
void walk_until_stalled(const DrawableSet& violated, uint64_t patience, Budget& budget, const Move& move) {
    constexpr uint64_t kWorkPerReport = 1 << 16;
    size_t goal = violated.size();
    for (uint64_t work = 0, deadline = patience, next_report = 0; violated.size() > 0; work += move()) {
        if (violated.size() < goal) {
            goal = violated.size() - violated.size() / 16;
            deadline = work + patience;
        }
        if (work > deadline) return;
        if (work < next_report) continue;
        if (!budget.spend(kWorkPerReport)) return;
        next_report = work + kWorkPerReport;
    }
}

// Both walks start from `values`, at random where they are unset, leave their last state there, and return
// how many constraints it violates.

/// probSAT (Balint and Schöning, 2012), on a normalised formula with no empty clause.
size_t walk_formula(const Formula& formula, Values& values, uint64_t patience, RandomStream& random,
                    Budget& budget);

/// A vertex in conflict takes a colour with a chance proportional to noise^(neighbours of that colour).
size_t walk_graph(const ListColouring& problem, Values& values, double noise, uint64_t patience,
                  RandomStream& random, Budget& budget);

}  // namespace cavity::survey
