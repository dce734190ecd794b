#pragma once

#include <array>
#include <mutex>
#include <optional>

#include "cavity/graph/answer.h"
#include "cavity/graph/domains.h"
#include "cavity/loopy/layout.h"

namespace cavity {

/// A model's numbers in one layout and precision. Each table and prior is scaled to a largest entry of 1.
struct PackedModel {
    PackedArray weights;
    PackedArray priors;
    double log_scale = 0;  ///< What the scaling took out of log Z.
};

/// A model compiled for loopy belief propagation. Any number of runs, on any threads, can share it.
///
/// The model must outlive the plan. A layout or a precision is prepared when it is first asked for.
class LoopyPlan {
  public:
    /// The layout for an `expected` schedule is made at once, beside the rest.
    explicit LoopyPlan(const FactorGraph& model, size_t threads = 1, std::optional<Schedule> expected = {});

    const FactorGraph& model() const { return model_; }
    const Catalog& catalog() const { return catalog_; }
    /// The variable whose prior holds a factor that sends no messages: its only one with several states.
    VariableId prior_variable(FactorId factor) const;
    /// The states that the model's zeros and the evidence leave. Throws `ImpossibleEvidence` if a variable
    /// has none.
    Domains domains_given(const Evidence& evidence) const;

    const Layout& layout(Schedule schedule) const;
    const PackedModel& packed(Schedule schedule, Precision precision) const;
    /// The priors with the evidence multiplied in, and the new `log_scale`.
    std::pair<PackedArray, double> priors_given(const Evidence& evidence, const Domains& domains,
                                                Schedule schedule, Precision precision) const;

  private:
    template <typename T>
    struct Lazy {
        std::mutex mutex;
        std::optional<T> value;
    };

    void fold_into_priors(FactorId factor);
    PackedModel pack(const Layout& layout, Precision precision) const;
    /// These return the logarithm of what they divide by. `factor` points to that of the first lane.
    double pack_weights(std::span<const Layout::FactorBlock> blocks, const FactorId* factor,
                        PackedArray& packed) const;
    double pack_priors(const Layout& layout, VariableId begin, VariableId end, PackedArray& packed) const;

    const FactorGraph& model_;
    size_t threads_;
    Catalog catalog_;
    std::optional<Domains> domains_;
    bool possible_ = false;
    RaggedArray log_priors_;  ///< The product of each variable's factors that send no messages.
    double log_constant_ = 0;
    mutable std::array<Lazy<Layout>, 2> layouts_;
    mutable std::array<std::array<Lazy<PackedModel>, 3>, 2> packed_;
};

}  // namespace cavity
