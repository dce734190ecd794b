#pragma once

#include "cavity/syndrome/decoder_engine.h"

namespace cavity::syndrome {

/// Decodes `count` shots of a batch from `first` on, on this thread, and fills in their rows of `result`. In
/// place of each shot's end in `result.starts` it puts its length. Returns the corrections' columns, one
/// shot's after another's.
Support decode_piece(const DecoderEngine& engine, const SyndromeBatch& batch, size_t first, size_t count,
                     Corrections& result, Poll poll);

}  // namespace cavity::syndrome
