#pragma once

#include "cavity/syndrome/polish.h"
#include "cavity/syndrome/solver.h"

namespace cavity::syndrome {

/// An exact search among the corrections of a few variables, which keeps a decoder from having an error
/// floor.
///
/// If fewer than d/2 faults are answered in the wrong class, the answer has more variables than there were
/// faults. So it is enough to try every correction that is shorter than the answer. Two bounds on the
/// variables that a syndrome needs nearly always show at once that there is none.
class ShortSearch {
  public:
    static constexpr size_t kMostVariables = 5;

    explicit ShortSearch(const SearchGraph& graph);

    /// Replaces a valid shot's correction by the lightest one that is both shorter and lighter and has at
    /// most `kMostVariables`, and returns whether there was one. It gives up after a few milliseconds of
    /// work.
    bool improve(Shot& shot, std::span<const float> weights);
    /// Whether the last call took long enough to be worth a poll.
    bool has_worked_long() const { return work_ > 10'000; }

  private:
    struct Cost {
        float count = 0;
        float weight = 0;

        void operator-=(const Cost& other) {
            count -= other.count;
            weight -= other.weight;
        }
    };

    /// Completes `chosen_`, which leaves `residuals_[chosen_.size()]` unmet, by at most `room` variables.
    void extend(size_t room, double weight);
    void finish_with_one(uint64_t fingerprint, double weight);
    void finish_with_two(const Support& residual, uint64_t fingerprint, double weight);
    void consider(double weight);
    bool has_scattered_checks(const Support& residual, size_t room);
    /// Lists the variables that could meet one of the unmet checks. Every completion holds one of them.
    void list_branches(const Support& residual, size_t room, float weight_left, Support& branches);

    const SearchGraph& graph_;
    std::span<const float> weights_;
    Support chosen_;
    Support best_;
    double to_beat_ = 0;
    size_t work_ = 0;
    std::array<Support, kMostVariables + 1> residuals_, branches_;  ///< For each depth.
    std::vector<uint8_t> is_barred_;  ///< For each variable: whether it is chosen, or has been searched.
    std::vector<float> hits_;         ///< For each variable, how many unmet checks it touches.
    std::vector<Cost> shares_;        ///< For each check.
    std::vector<uint64_t>
        near_at_;  ///< For each check, the last `visit_` that found it near a scattered one.
    uint64_t visit_ = 0;
};

}  // namespace cavity::syndrome
