#pragma once

// A junction tree on some of a model's variables, while the others are *held* at given states. Conditioning
// holds a few and sums over their states; a step of blocked Gibbs sampling holds all but one block.

#include "cavity/junction/propagation.h"
#include "cavity/tables/scaled_tables.h"

namespace cavity::junction {

/// The structure alone, which serves for any states of the held variables.
struct ModelPart {
    std::vector<VariableId> variables;  ///< The whole model's. The part numbers them by their places here.
    std::vector<uint32_t> sources;      ///< For each of the part's tables, the whole model's that it slices.
    tables::ReducedModel model;
    CliqueTree tree;

    /// Without the tables.
    double bytes() const;
};

/// Makes parts of one model, each in a time that grows only with the part. The model must outlive it.
class PartMaker {
  public:
    explicit PartMaker(const tables::ReducedModel& whole);

    /// The variables in `order` are eliminated in that order. The other arguments are as for `CliqueTree`.
    ModelPart make(std::vector<VariableId> order, bool merge, size_t maximised = 0);

  private:
    const tables::ReducedModel& whole_;
    Lists<uint32_t> tables_of_;
    std::vector<VariableId> places_;  ///< `kNoVariable` between calls.
};

/// The numbers of a part's tree, for one case or several. The part and `whole` must outlive this.
class PartTables {
  public:
    PartTables(const ModelPart& part, const tables::ScaledTables& whole, size_t cases);
    static double bytes(const ModelPart& part, const tables::ReducedModel& whole, size_t cases);

    /// Slices the tables. `states` has `cases` states for each variable of the whole model, of which those
    /// of the held variables are read. Tables on held variables alone are no part of the result.
    const CliqueTables& hold(std::span<const State> states);

  private:
    /// Returns the entries of all the tables.
    static size_t lay_out(const ModelPart& part, const tables::ReducedModel& whole, size_t cases,
                          std::vector<CliqueTables::Place>& places);
    void gather(size_t clique, const CliqueTree::Member& factor, std::span<const State> states);

    const ModelPart& part_;
    const tables::ScaledTables& whole_;
    size_t cases_;
    bool is_first_ = true;
    CliqueTables tables_;
    std::vector<tables::WalkAxis> axes_;
};

}  // namespace cavity::junction
