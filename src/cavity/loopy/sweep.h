#pragma once

#include "cavity/base/semiring.h"
#include "cavity/loopy/layout.h"

namespace cavity::loopy {

/// The arrays that a sweep works on, all of one precision.
struct MessageArrays {
    const Layout* layout;
    const Catalog* catalog;
    const PackedArray* weights;
    const PackedArray* priors;
    PackedArray* to_variables;
    PackedArray* to_factors;
    double damping = 0;
    /// If set, the kernels measure: no message changes, the beliefs are written here and `log_z` is summed.
    PackedArray* beliefs = nullptr;
    /// If set, the beliefs around which the double loop linearises; see `VariableSweep`. Logarithms only.
    PackedArray* anchors = nullptr;
    bool moves_anchors = false;
    /// `update_chosen_factors` updates those of one block that have a bit in `chosen_lanes`, and writes the
    /// residuals of their messages here, in a row of lanes per slot.
    PackedArray* residuals = nullptr;
    uint32_t chosen_lanes = 0;
};

struct SweepReport {
    /// The largest undamped change of a message's entry, the largest entry being 1.
    double change = 0;
    /// The same, with an entry that the opposite message favours counting by as much as it moves the belief.
    /// It is at least `change`, and at most 1.
    double residual = 0;
    double residual_sum = 0;  ///< Over the messages.
    bool is_growing = false;  ///< Whether an entry, however small, grew by more than 1%.
    /// Whether a normaliser came so near the floor that a wider type is needed.
    bool out_of_range = false;
    /// These nodes' terms of the Bethe estimate Σ_a ln z_a + Σ_i ln z_i - Σ_{ia} ln z_{ia}.
    double log_z = 0;

    void merge(const SweepReport& other) {
        change = std::max(change, other.change);
        residual = std::max(residual, other.residual);
        residual_sum += other.residual_sum;
        is_growing = is_growing || other.is_growing;
        out_of_range = out_of_range || other.out_of_range;
        log_z += other.log_z;
    }
};

/// The two halves of a sweep, for one semiring and precision, on the best vector target.
/// They run fastest under `FlushSubnormals`.
struct SweepKernels {
    using Kernel = SweepReport (*)(const MessageArrays&, Layout::Piece);
    Kernel update_factors;
    Kernel update_chosen_factors;
    Kernel update_variables;
};

/// Max-product has no float64 kernels: its logarithms are as quick.
SweepKernels sweep_kernels(Reduction reduction, Precision precision);

/// At least `bytes` of aligned memory that belong to this thread until its next call.
void* sweep_scratch(size_t bytes);

}  // namespace cavity::loopy
