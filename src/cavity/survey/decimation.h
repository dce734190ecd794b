#pragma once

// Decimation: pass messages until they are calm, fix the variables that cost the fewest clusters, propagate,
// and repeat until the surveys are trivial. With backtracking (Marino, Parisi and Ricci-Tersenghi, 2016) a
// step also releases the fixed variables that have come to cost the most.

#include <memory>
#include <span>

#include "cavity/base/budget.h"
#include "cavity/survey/messages.h"
#include "cavity/survey/solution.h"

namespace cavity::survey {

/// What it costs to fix a free variable to its best value, or to keep a fixed variable at its own.
struct Rating {
    uint32_t value;
    float risk;    ///< The share of clusters that do not allow the value.
    float frozen;  ///< The share that allow only one value, whichever.
};

/// A formula or a graph with its messages, some of its variables fixed.
class Decimable {
  public:
    struct Smaller {
        std::unique_ptr<Decimable> problem;
        std::vector<uint32_t> variables;  ///< What each of its variables was called before.
    };

    virtual ~Decimable() = default;

    virtual size_t value_count() const = 0;
    /// The cost of fixing a variable is its risk, plus this much of the share of clusters that are not
    /// already frozen to the value: fixing what is free anyway does little towards an easy remainder.
    virtual float idle_weight() const = 0;

    virtual const Values& values() const = 0;
    virtual Change sweep() = 0;
    virtual double complexity() = 0;
    virtual void rate(std::span<Rating> ratings) const = 0;
    /// Fixes a free variable and all that follows, and returns how many. A contradiction fixes none.
    virtual size_t fix(uint32_t variable, uint32_t value) = 0;
    virtual void release(uint32_t variable) = 0;
    /// The problem that `settled`, a part of `values()`, leaves: its messages kept, and nothing fixed.
    /// Variables that can no longer matter are left out too. This object may only be destroyed afterwards.
    virtual Smaller shrink(const Values& settled) = 0;
};

/// Appends an account of the run to `log`, and returns the values that it fixed.
Values decimate(std::unique_ptr<Decimable> problem, const DecimationPlan& plan, Budget& budget,
                std::vector<Decimation>& log);

}  // namespace cavity::survey
