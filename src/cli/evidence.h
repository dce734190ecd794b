#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cavity/graph/evidence.h"

namespace cavity::cli {

/// Combines the evidence from --evidence and each --observe VAR=STATE.
Evidence gather_evidence(const FactorGraph& model, const std::optional<std::string>& path,
                         const std::vector<std::string>& observations);

/// Applies each --do VAR=STATE.
FactorGraph after_interventions(FactorGraph model, const std::vector<std::string>& settings);

}  // namespace cavity::cli
