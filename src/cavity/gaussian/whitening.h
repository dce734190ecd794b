#pragma once

#include "cavity/gaussian/linear_model.h"

namespace cavity::gaussian {

/// Multiplies each measurement by L^-1, where L L^T is its covariance. Throws if the numbers do not suit
/// `count` measurements on `columns` numbers each.
WhitenedBatch whiten(const Measurements& batch, size_t count, size_t columns);

/// Returns a factor whose information is the given [J^T J | J^T value]. What rounding has left in the null
/// space of J is dropped.
WhitenedBatch square_root_of(std::span<const double> information, size_t columns);

/// Throws unless the batch's sizes agree, and its squares are finite.
void require_sound(const WhitenedBatch& batch);

}  // namespace cavity::gaussian
