#pragma once

#include "cavity/graph/answer.h"
#include "cavity/pairwise/field.h"

namespace cavity::pairwise {

struct FieldOptions {
    /// The bound has stopped once the later half of the sweeps has lowered it by less than this share of the
    /// *cost*: how far it lies below the sum of each factor's largest logarithm.
    double negligible_share = 0;
    /// It has also stopped once it falls by less than this a sweep. With neither, even a proof does not end
    /// the sweeps.
    double tol = 0;
    size_t most_sweeps = SIZE_MAX;
    /// If this is given and the field is metric, minimum cuts take over unless the gap is below this share of
    /// the cost.
    std::optional<double> gap_worth_cuts;
    size_t memory_limit = 0;  ///< 0 is all memory.
    size_t threads = 0;
    uint64_t seed = 0;
};

struct FieldAnswer {
    Answer answer;
    double relative_gap;  ///< The gap, as a share of the assignment's cost.
};

/// The likeliest assignment that is found in up to four stages, with a bound.
///
/// 1. TRW-S (Kolmogorov, 2006) lowers the bound. It works in floats, and in doubles once their rounding
///    is much of the gap.
/// 2. Its sweeps go on with ever bolder beliefs, which settle the regions that the bound leaves undecided.
/// 3. Each region of one state takes its best state, and random induced forests are solved exactly.
/// 4. If much of a gap is left, each state is expanded in turn. With two states one cut is exact, and
///    replaces all of this.
///
/// Under hard zeros in pairs, the assignment may have no weight. Throws `ImpossibleEvidence`, or `LimitError`
/// if the messages do not fit in memory.
FieldAnswer solve(const Field& field, const Evidence& evidence, const FieldOptions& options, Budget& budget);

}  // namespace cavity::pairwise
