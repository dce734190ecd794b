#pragma once

#include "cavity/cuda/kernel.h"

namespace cavity::simulate {

/// One of an error model's matrices on the card, with the packed rows that its mechanisms flip.
struct SampledRows {
    const uint32_t *starts, *entries;
    const uint8_t* usual;  ///< What each row starts as.
    uint32_t width;        ///< In bytes.
    uint8_t* rows;
};

/// See `ShotSampler`.
struct SamplingArguments {
    const double* ends;
    uint32_t mechanism_count;
    SampledRows detectors, observables;
    uint64_t key, first_shot;
    uint32_t shot_count;
};

/// A thread draws a shot.
cuda::Kernel<SamplingArguments> sampling_kernel();

}  // namespace cavity::simulate
