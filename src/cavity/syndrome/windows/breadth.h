#pragma once

#include "cavity/syndrome/windows/timed_model.h"

namespace cavity::syndrome {

/// The number of rounds that a chain of errors must cross to be as unlikely as one that crosses the code.
///
/// A window misleads its decoder by letting a chain end on the open future. That is no likelier than a
/// logical error once the future is about as far as the code is wide, so overlaps are set from this figure.
///
/// The code's distance is not known, and a bare matrix has no observables to find it by. So the width is
/// measured on slabs of two layers, in each connected part, as the larger of two estimates. The diameter in
/// hops is the distance of a repetition or a surface code. The root of the checks in a layer serves codes
/// with long-range checks, whose diameter is small. Few chains cross a thin code, so its logical errors are
/// rare for its distance, and the diameter's excess over that root counts twice. The width is stretched where
/// errors in time are the likelier.
double breadth_in_rounds(const TimedModel& model);

}  // namespace cavity::syndrome
