#pragma once

// Generalised survey propagation: the cluster variation method on the model of covers. In that model each
// edge has a symbol for the warnings that cross it, and each node allows only the consistent patterns of
// symbols. Plain survey propagation is BP on the same model.

#include "cavity/survey/surveys.h"

namespace cavity::survey {

enum class SurveyRegions { loops, bethe, junction_tree };
constexpr auto names_of(SurveyRegions) {
    return std::array{"loops", "bethe", "junction-tree"};
}

struct GeneralisedOptions {
    static constexpr double kDefaultWorkSeconds = 30;

    SurveyRegions regions = SurveyRegions::loops;
    size_t loop_length = 4;
    std::optional<size_t> region_entries;
    bool restricted = true;
    std::optional<size_t> max_iter;
    double tol = 1e-6;
    std::optional<ByteCount> memory_limit;
    std::optional<double> time_limit;
    uint64_t seed = 0;
    ProgressCallback progress;

    template <typename Visit>
    void describe(const Visit& visit) {
        visit("regions", regions, "Short loops, those of plain survey propagation, or an exact count");
        visit("loop_length", loop_length, "The most edges on a loop that becomes a region");
        visit("region_entries", region_entries, "Loops that would need a larger table are left out");
        visit("restricted", restricted,
              "Keep messages outside the loops to the form of surveys, lest they collapse");
        visit("max_iter", max_iter, "Most sweeps to run");
        visit("tol", tol, "Stop when no two regions disagree by more than this");
        visit("memory_limit", memory_limit, "Most memory for the tables (default: half of all)");
        visit("time_limit", time_limit, "Seconds after which to give the answer so far");
        visit("seed", seed, "Seed of the plain surveys from which it starts");
    }
    void check() const;
};

/// A survey is the chance of a warning given that none comes the other way, as it is in plain survey
/// propagation. `complexity` estimates the logarithm of the number of covers, the trivial one included.
struct GeneralisedSurveys : Surveys {
    bool exact = false;

    size_t loops = 0, loops_left_out = 0;
};

/// Like `find_surveys`, but accounts for short loops by making them regions.
GeneralisedSurveys find_generalised_surveys(const Formula& formula, const GeneralisedOptions& options = {});
GeneralisedSurveys find_generalised_surveys(const Graph& graph, size_t colours,
                                            const GeneralisedOptions& options = {});

}  // namespace cavity::survey
