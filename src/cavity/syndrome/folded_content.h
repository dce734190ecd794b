#pragma once

#include <optional>
#include <string>

#include "cavity/base/mutex.h"
#include "cavity/syndrome/folded_model.h"

namespace cavity::syndrome {

/// A whole model, or the body of a `repeat` block. Each turn starts `shift` detectors after the last.
struct ModelBlock {
    /// A run of errors or a loop, whose detectors count from `offset` past the start of the turn.
    struct Step {
        uint64_t offset = 0;
        ErrorModel errors;
        std::vector<ModelBlock> loop;  ///< One body, or none for a run of errors.
    };

    uint64_t repetitions = 1;
    uint64_t shift = 0;
    std::vector<Step> steps;

    /// How often a turn shifts the coordinates, which Stim's circuits do once in each round.
    uint64_t ticks = 0;
    /// The lowest detector that a turn declares, which starts a round.
    std::optional<uint64_t> first_declared;

    bool advances() const { return repetitions > 1 && shift > 0; }
};

/// What a `FoldedModel` holds. Without loops, `top` has one step, whose errors are the whole model.
struct FoldedContent {
    ModelBlock top;
    bool has_loops = false;
    uint64_t detector_count = 0;
    size_t observable_count = 0;
    double unrolled_size = 0;  ///< In errors, targets and loop turns.
    std::string refusal;       ///< Why the loops cannot be unrolled, if they cannot.
    Support rounds;
    Lazy<Mechanisms> mechanisms;  ///< Only without loops.
    Lazy<FoldedModel> without_loops;
};

/// Throws `LimitError` unless a model of this many errors, targets and loop turns fits in memory.
void require_room_to_unroll(double size);

struct UnrolledModel {
    ErrorModel model;
    Mechanisms mechanisms;
};

/// Mechanisms with the same detectors and observables become one column, where the first of them stood.
UnrolledModel unroll(const FoldedContent& content);

/// The observables that a column flips. A model that has none may leave its matrix empty.
inline std::span<const uint32_t> observables_of(const ErrorModel& model, size_t column) {
    return model.observables.row_count() == 0 ? std::span<const uint32_t>()
                                              : model.observables.column(column);
}

/// Adds to the packed `flips` the observables that a column flips.
inline void flip_observables(const ErrorModel& model, size_t column, std::span<uint8_t> flips) {
    for (const uint32_t observable : observables_of(model, column)) flip_bit(flips, observable);
}

}  // namespace cavity::syndrome
