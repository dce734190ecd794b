#pragma once

#include "cavity/base/function_ref.h"
#include "cavity/syndrome/folded_content.h"

namespace cavity::syndrome {

/// The detectors from `begin` up to, but not including, `end`.
struct DetectorRange {
    uint64_t begin = 0;
    uint64_t end = 0;

    uint64_t size() const { return end - begin; }
};

/// A column of a run of errors, at one turn of the loops around that run.
struct Mechanism {
    const ErrorModel* errors;
    uint32_t column;
    uint64_t offset;  ///< What to add to its checks.

    std::span<const uint32_t> checks() const { return errors->checks.column(column); }
    std::span<const uint32_t> observables() const { return observables_of(*errors, column); }
    double prior() const { return errors->priors[column]; }
    uint64_t first() const { return offset + checks().front(); }
    uint64_t last() const { return offset + checks().back(); }
};

/// Finds a model's mechanisms by where they *start*, which is their lowest detector. It unrolls no loop, so
/// the cost of a search depends on its range alone.
class Timeline {
  public:
    using Visit = FunctionRef<void(const Mechanism&)>;

    explicit Timeline(FoldedModel model);

    const FoldedModel& model() const { return model_; }
    uint64_t detector_count() const { return model_.detector_count(); }

    void for_each_starting_in(DetectorRange range, Visit visit) const;
    /// Visits each mechanism that has a detector once, at the first turn of its loops.
    void for_each_written(Visit visit) const;
    /// Visits the mechanisms that have no detector, but not those of a loop whose turns cancel in pairs.
    void for_each_undetectable(Visit visit) const;

    /// Appends numbers that are the same for two ranges of one size only if the mechanisms that start in them
    /// are the same, up to a shift.
    void append_signature(DetectorRange range, std::vector<uint64_t>& signature) const;

    /// The end of the *layer* that begins at a detector. A layer holds all later detectors of the mechanisms
    /// that start before it, so that no mechanism touches three layers.
    uint64_t layer_end(uint64_t begin) const;
    /// The beginning of the layer that ends at a detector, by the same rule backwards.
    uint64_t layer_begin(uint64_t end) const;

    /// Throws `LimitError` unless the mechanisms of this many consecutive detectors can be compiled.
    void require_room_for(uint64_t detectors) const;

  private:
    /// A step of a block: a run of errors, or a loop over its children.
    struct Node {
        uint64_t offset = 0;  ///< From the start of the parent's turn.
        /// Where its mechanisms start, from `offset`, in its first turn.
        DetectorRange starts;
        /// The hull of its own starts and its siblings', from the start of the parent's turn: `begin` over
        /// the later siblings, and `end` over the earlier ones. Both ascend, which allows a binary search.
        DetectorRange hull;

        const ErrorModel* errors = nullptr;
        Support columns;  ///< Those that have a detector, by their starts.

        uint64_t repetitions = 1;
        uint64_t shift = 0;
        std::vector<Node> children;
    };
    using VisitRun = FunctionRef<void(const Node&, uint64_t)>;

    Node index_block(const ModelBlock& block);
    Node index_errors(const ErrorModel& errors);
    static void for_each_run(const Node& node, uint64_t offset, DetectorRange range, VisitRun visit);
    static void for_each_written(const Node& node, uint64_t offset, Visit visit);

    FoldedModel model_;
    uint64_t extent_ = 0;  ///< The most that a mechanism's last detector exceeds its first.
    Node root_;
};

}  // namespace cavity::syndrome
