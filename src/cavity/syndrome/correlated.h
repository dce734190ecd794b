#pragma once

#include "cavity/syndrome/basis_split.h"
#include "cavity/syndrome/options.h"
#include "cavity/syndrome/solver.h"

namespace cavity::syndrome {

/// Relay-BP on each basis in turn, with priors conditioned on the other basis's correction: a part that was
/// chosen there may be half of a Y error, which makes its partners here likely. The first basis is decoded
/// twice, so that each is conditioned on the other. Shots may not change the priors. The split and the
/// weights must outlive the solver.
std::unique_ptr<Solver> make_correlated_solver(const BasisSplit& split, std::span<const float> weights,
                                               const SyndromeOptions& options);

}  // namespace cavity::syndrome
