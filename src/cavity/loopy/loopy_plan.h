#pragma once

#include <array>
#include <optional>

#include "cavity/base/mutex.h"
#include "cavity/graph/domains.h"
#include "cavity/loopy/layout.h"
#include "cavity/loopy/priors.h"

namespace cavity::loopy {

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
    ///
    /// `earlier` is a plan for other values in the same structure. Its layouts are shared if the new values
    /// would give the same ones. All else depends on the values, and is made anew.
    explicit LoopyPlan(const FactorGraph& model, size_t threads = 1, std::optional<Schedule> expected = {},
                       const LoopyPlan* earlier = nullptr);

    const FactorGraph& model() const { return model_; }
    const Catalog& catalog() const { return *catalog_; }
    /// Sets `domains` to the states that the model's zeros and the evidence leave. If it has a value, that
    /// must come from this plan. Throws `ImpossibleEvidence` if a variable has no state left.
    void find_domains(const Evidence& evidence, std::optional<graph::Domains>& domains) const;

    const Layout& layout(Schedule schedule) const;
    const PackedModel& packed(Schedule schedule, Precision precision) const;
    /// Multiplies the evidence into a copy of the packed priors. Returns what that adds to `log_scale`.
    double add_evidence(const Evidence& evidence, const graph::Domains& domains, const Layout& layout,
                        PackedArray& priors) const;

  private:
    using Layouts = std::array<Lazy<Layout>, 2>;

    PackedModel pack(const Layout& layout, Precision precision) const;
    /// These return the logarithm of what they divide by. `factor` points to the first lane's factor.
    double pack_weights(std::span<const Layout::FactorBlock> blocks, const FactorId* factor,
                        PackedArray& packed) const;
    double pack_priors(const Layout& layout, VariableId begin, VariableId end, PackedArray& packed) const;

    const FactorGraph& model_;
    size_t threads_;
    std::optional<Catalog> catalog_;
    std::optional<graph::Domains> domains_;
    bool possible_ = false;
    std::optional<Priors> priors_;
    std::shared_ptr<const Layouts> layouts_;
    std::array<std::array<Lazy<PackedModel>, 3>, 2> packed_;
};

}  // namespace cavity::loopy
