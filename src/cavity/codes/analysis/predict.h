#pragma once

// Thresholds and EXIT charts of LDPC ensembles, LDPC codes and turbo codes.

#include <memory>
#include <variant>

#include "cavity/codes/analysis/exit_chart.h"
#include "cavity/codes/analysis/threshold.h"
#include "cavity/codes/ldpc/constructions.h"

namespace cavity {

struct DegreeDistributions {
    EdgeShares lambda, rho;

    /// Parses one degree, as in "3", or degrees with their shares of the edges, as in "2:0.4,4:0.6".
    static DegreeDistributions parse(std::string lambda, std::string rho);
};

/// An LDPC ensemble, an LDPC code or a turbo code.
using CodeDesign = std::variant<DegreeDistributions, std::shared_ptr<const Code>>;

/// Finds the most noise at which iterative decoding succeeds on ever longer codes of this design.
Threshold find_threshold(const CodeDesign& design, ChannelKind kind, const ProgressCallback& progress = {});

/// Computes an EXIT chart. An ensemble's trajectory is measured on a long code that is drawn from it.
ExitChart exit_chart(const CodeDesign& design, const ExitOptions& options);

}  // namespace cavity
