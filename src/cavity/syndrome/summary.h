#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace cavity {

/// What the default method finds in a model, and what it will do with it.
struct DecoderSummary {
    uint64_t detectors = 0;
    uint64_t observables = 0;

    // These are unset for a model whose loops are too long to have been unrolled.
    std::optional<uint64_t> mechanisms, columns, largest_column_weight;
    std::optional<uint64_t> undetectable_errors;  ///< The columns that flip an observable and no detector.
    std::optional<double> errors_per_shot;
    /// The rounds in the windows of a whole shot, as the decoder counts them. It is 0 if shots are not cut.
    std::optional<uint64_t> shot_window;

    uint64_t rounds = 0, stream_window = 0, stream_commit = 0;

    // These are of the whole model, or of a middle window if it is cut.
    uint64_t heralds = 0;
    uint64_t patches = 1;  ///< The groups of detectors that are solved apart.
    uint64_t bases = 1;    ///< The most in a patch.
    std::string solver;    ///< "matching", "relay" or "matching and relay".
    bool consults_bp_first = false;
    std::string
        gaps;  ///< How confidence is found: by "matching", or by "search". It is "none" without observables.

    /// Calls `visit(name, value)` for each field.
    void describe(auto&& visit) const {
        visit("detectors", detectors);
        visit("observables", observables);
        visit("mechanisms", mechanisms);
        visit("columns", columns);
        visit("largest_column_weight", largest_column_weight);
        visit("undetectable_errors", undetectable_errors);
        visit("errors_per_shot", errors_per_shot);
        visit("rounds", rounds);
        visit("shot_window", shot_window);
        visit("stream_window", stream_window);
        visit("stream_commit", stream_commit);
        visit("heralds", heralds);
        visit("patches", patches);
        visit("bases", bases);
        visit("solver", solver);
        visit("consults_bp_first", consults_bp_first);
        visit("gaps", gaps);
    }
};

}  // namespace cavity
