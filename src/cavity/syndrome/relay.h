#pragma once

// Relay-BP (Mueller et al. 2025): min-sum with memory, run in short *legs*. Each leg draws
// new memory strengths and forgets the messages, but starts from the beliefs that the last leg left.
//
// A solution of the first leg is accepted. Otherwise solutions are collected for a `Referee`. The few
// shots that need thousands of sweeps would leave the other lanes idle, so a shot goes through *stages* with
// more and more chains of legs side by side. The stages are the same at every vector width and batch size,
// and so is the result.

#include "cavity/syndrome/options.h"
#include "cavity/syndrome/polish.h"
#include "cavity/syndrome/solver.h"

namespace cavity::syndrome {

constexpr uint32_t kDefaultSolutions = 8;
constexpr uint32_t kLegSweeps = 10;

/// The strengths of the legs after the first. Each stage draws its own.
parity::MemoryStrengths strengths_of_legs(const SyndromeOptions& options, uint64_t stage);

/// With the method `automatic`, sum-product follows the first leg on a graph with few short cycles, and
/// localised statistics finishes the shots that run out of sweeps. A challenge skips both, and the last
/// stage. The graph and the weights must outlive the solver.
std::unique_ptr<Solver> make_relay_solver(const SearchGraph& graph, std::span<const float> weights,
                                          const SyndromeOptions& options);

}  // namespace cavity::syndrome
