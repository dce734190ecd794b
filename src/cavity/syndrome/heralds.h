#pragma once

// Stim writes a heralded erasure as a detector of its own, the *herald*, and a mechanism for each Pauli
// error:
//
//     error(p/4) D9        error(p/4) D9 D1 D2        error(p/4) D9 D5 D6        error(p/4) D9 D1 D2 D5 D6
//
// As a check, D9 would turn the edges of a surface code into hyperedges. But without it the four mechanisms
// are a group: the identity, X, Z and Y. Such a check can be dropped, and told by the priors instead. If it
// fired, each of X, Z and Y has the prior 1/2, and otherwise the small chance of two mechanisms at once.

#include "cavity/syndrome/shot_priors.h"

namespace cavity::syndrome {

/// The checks of a model that are heralds, and the model without them.
class Heralds {
  public:
    /// Returns nothing if there are too few to matter.
    static std::optional<Heralds> find(const ErrorModel& model);

    size_t count() const { return members_.size(); }
    /// The model for a shot in which no herald fired. Its checks and columns keep their numbers.
    const ErrorModel& quiet_model() const { return quiet_model_; }
    /// Whether a shot has its own prior for a heralded column, which `quiet_model` cannot take.
    bool are_changed_by(std::span<const ColumnPrior> own) const;

    /// Moves the heralds out of a syndrome, as their numbers, and appends the priors that they set.
    void take_fired(Support& syndrome, Support& fired, std::vector<ColumnPrior>& priors) const;
    /// Leaves out the columns that flip a herald and nothing else.
    void drop_identities(Support& correction) const;
    /// Turns a correction of `quiet_model` into one that also meets the heralds. Both ascend.
    void restore(std::span<const uint32_t> fired, Support& correction) const;

  private:
    static constexpr uint32_t kNone = ~uint32_t{0};

    struct Member {
        uint32_t column;
        uint64_t effect;  ///< The fingerprint of its other checks and its observables.
        double prior_if_fired;
    };

    Heralds() = default;
    /// The columns of a check if they are a group, with the identity first.
    static std::vector<Member> group_on(uint32_t check, std::span<const uint32_t> columns,
                                        const ErrorModel& model);
    void add_herald(uint32_t check, std::vector<Member> group, const ErrorModel& model);

    ErrorModel quiet_model_;
    Lists<Member, uint32_t> members_;
    Support herald_of_check_, herald_of_column_;
};

}  // namespace cavity::syndrome
