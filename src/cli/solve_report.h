#pragma once

#include <optional>
#include <span>

#include "cavity/gaussian/options.h"
#include "cavity/io/output.h"

namespace cavity::cli {

/// What `cavity solve` found for one matrix. Each array holds one vector after another.
struct SolveReport {
    gaussian::Solution solution;
    size_t right_hand_sides = 1;
    double seconds = 0;
    std::optional<double> log_determinant, log_z;
    std::vector<uint32_t> covariance_rows;
    Buffer<double> covariances, samples;

    size_t rows() const { return solution.x.size() / right_hand_sides; }
};

/// JSON lists the later reports under "also". CSV and .npy give them further columns.
void write_reports(Output& out, const std::string& format, std::span<const SolveReport> reports,
                   size_t threads);

}  // namespace cavity::cli
