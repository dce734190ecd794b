#pragma once

#include "cavity/infer/infer.h"

namespace cavity {

/// How much observing each variable of `options.query`, or else of the model, would tell about a target:
/// their mutual information given the evidence, in bits. The target's own is its entropy.
///
/// It calls `infer` once for the target, and once for each of its possible states. The limits apply to each
/// call, and the result is as exact as they are.
std::vector<double> value_of_observing(const FactorGraph& model, VariableId target,
                                       const Evidence& evidence = {}, InferOptions options = {});

}  // namespace cavity
