#pragma once

#include "cavity/parity/column_space.h"
#include "cavity/syndrome/automatic.h"
#include "cavity/syndrome/gaps/appraiser.h"
#include "cavity/syndrome/shot_priors.h"
#include "cavity/syndrome/solver.h"

namespace cavity::syndrome {

/// An error model compiled for a method, which all threads share.
///
/// Solvers need priors of at most 1/2. So a likelier mechanism is *assumed* to have happened: its column is
/// added to the syndrome and to the correction, and its variable stands for its absence.
class SyndromePlan {
  public:
    /// With `keep_columns`, variable j is column j, as soft output and a shot's own priors need. Otherwise
    /// certain and undetectable mechanisms are left out, and those with the same checks become one. The model
    /// must outlive the plan. Columns that start at `first_open_check` or later are a window's open end.
    SyndromePlan(const ErrorModel& model, const SyndromeOptions& options, bool keep_columns,
                 uint32_t first_open_check);
    /// A plan for gaps, which keeps the columns. Its solver is an appraiser.
    SyndromePlan(const ErrorModel& model, const SyndromeOptions& options, const Lazy<double>& headroom,
                 Poll poll);

    std::unique_ptr<Solver> make_solver() const;

    /// Turns the flipped checks in `shot.syndrome`, or the correction to appraise, into a solver's input.
    /// Lists the columns that the shot assumes. Returns false if no correction can exist.
    bool prepare(Shot& shot, std::span<const ColumnPrior> own, Support& assumed) const;
    /// Turns a solver's output into the model's columns, ascending.
    void interpret(Shot& shot, const Support& assumed) const;

    size_t edge_count() const { return edge_count_; }
    /// Only a plan of the default method has one.
    AutomaticGraph::Outline outline() const { return automatic_graph_->outline(options_.effort.value_or(1)); }
    /// Whether a plan for this model's gaps would find every rival by matching.
    static bool matches_rivals(const ErrorModel& model);

  private:
    /// A plan for gaps whose headroom is not measured.
    SyndromePlan(const ErrorModel& model, const SyndromeOptions& options);

    BinaryMatrix merge_columns();
    std::vector<uint64_t> find_classes() const;
    void weigh_all_columns();

    const ErrorModel& model_;
    SyndromeOptions options_;
    uint32_t first_open_check_ = UINT32_MAX;
    Support assumed_;
    Support assumed_syndrome_;
    Support column_of_;  ///< The model's column for each variable; empty if columns are kept.
    std::vector<float> weights_;
    size_t edge_count_ = 0;
    std::optional<parity::ColumnSpace> column_space_;
    // Exactly one of these four is set.
    std::optional<parity::TannerGraph> bp_graph_;
    std::optional<SearchGraph> relay_graph_;
    std::optional<AutomaticGraph> automatic_graph_;
    std::optional<GapGraph> gap_graph_;
};

}  // namespace cavity::syndrome
