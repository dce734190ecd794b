#pragma once

// Minimises a convex energy where message passing does not: the proximal method of multipliers, with
// Newton's method inside it.
//
// The variances V and Lambda are frozen for a round, which keeps x', g' and h' from the round before. At zero
// temperature the channels are proximal maps, so that with
//
//     g = loss(y, A x - V g', V)      w = regulariser(Lambda x + h', Lambda)      h = h' + Lambda (x - w)
//
// h - A^T g + pull Lambda (x - x') is the gradient in x of a smooth convex function, whose Hessian is
// A^T Gamma A + Lambda (1 - Lambda v + pull). A round finds its minimum. Where that repeats x', g' and h', it
// is a fixed point of GAMP and the minimum of the energy. The rounds converge for any V, Lambda and pull.
// Smaller V, 1 / Lambda and pull make them fewer, and each of them harder.
//
// At a finite temperature the channels of a convex energy are still proximal maps, of functions that depend
// on V and Lambda. So there those follow GAMP's equations from round to round, and the end is GAMP's fixed
// point.

#include "cavity/glm/iteration.h"

namespace cavity::glm {

/// Improves `estimate`, going on from the x `start`. Adds an iteration to the history for each of Newton's
/// steps.
void minimise_convex(const Nodes& nodes, Design& design, const RunOptions& options,
                     std::span<const double> start, Estimate& estimate);

}  // namespace cavity::glm
