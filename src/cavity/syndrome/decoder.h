#pragma once

#include <memory>

#include "cavity/base/buffer.h"
#include "cavity/base/progress.h"
#include "cavity/syndrome/folded_model.h"
#include "cavity/syndrome/options.h"
#include "cavity/syndrome/summary.h"

namespace cavity {

namespace syndrome {
class DecoderEngine;
}

/// The few priors in which each shot departs from its model, as a sparse matrix with a row for each shot.
/// Shot i gives `columns[k]` the prior `priors[k]`, for k from `starts[i]` up to `starts[i + 1]`, in any
/// order.
struct PriorChanges {
    std::span<const uint64_t> starts;  ///< Empty if no shot has changes.
    std::span<const uint32_t> columns;
    std::span<const double> priors;
    /// Whether `columns` holds the numbers of the model's own `Mechanisms`. Each is then merged with the
    /// others of its column.
    bool are_of_mechanisms = false;
};

struct SyndromeBatch {
    size_t shots = 0;
    /// A row of `packed_size(checks)` bytes for each shot.
    std::span<const uint8_t> syndromes;
    /// Empty, or a row for each shot that replaces the model's priors.
    std::span<const double> priors;
    /// Whether to return BP's posteriors. `automatic` and `relay` refuse this, since their beliefs are not
    /// probabilities.
    bool soft_output = false;
    /// Whether to return each shot's gap, which only `automatic` can. The search for it may also find a
    /// likelier correction.
    bool confidence = false;
    /// In place of `priors`: erasures, leakage flags or soft readout.
    PriorChanges changes;
};

/// The results for a batch, a row for each shot.
struct Corrections {
    /// Whether the correction meets the syndrome. If not, it is the decoder's last guess.
    std::vector<uint8_t> valid;
    /// The number of sweeps, summed over all of a relay's chains.
    std::vector<uint32_t> iterations;
    /// The observables that each correction flips, in rows of `packed_size(observables)` bytes.
    std::vector<uint8_t> observables;
    /// ln P(0)/P(1) for each column, if soft output was asked for.
    Buffer<float> llrs;
    std::vector<uint64_t> starts{0};
    std::vector<uint32_t> columns;
    /// The sum of ln((1 - p) / p) over each correction's columns, with the shot's own priors. A prior of 1
    /// adds nothing.
    std::vector<double> weights;
    /// If confidence was asked for: by how many nats the correction's logical class is likelier than the
    /// next. About 1 / (1 + exp(gap)) of such shots are wrong. It is 0 for an invalid shot, and infinite
    /// if no other class is possible.
    std::vector<double> gaps;

    /// The columns that a shot's correction holds, ascending.
    std::span<const uint32_t> columns_of(size_t shot) const {
        return {columns.data() + starts[shot], columns.data() + starts[shot + 1]};
    }
};

/// Given a syndrome s, finds a likely set of mechanisms e with H e = s. A mechanism of prior 0 is never in
/// it, and one of prior 1 always is. A shot's result depends on neither its batch nor the thread count.
class SyndromeDecoder {
  public:
    explicit SyndromeDecoder(ErrorModel model, const SyndromeOptions& options = {});
    /// Long loops stay folded until `model` or `decode` needs them unrolled. A `SyndromeStream` never does.
    explicit SyndromeDecoder(FoldedModel model, const SyndromeOptions& options = {});

    const ErrorModel& model() const;
    const FoldedModel& folded_model() const;
    const SyndromeOptions& options() const;
    /// Only the default method has one.
    DecoderSummary summary() const;

    /// Decodes a batch of shots. It may be called from several threads at once. `threads` = 0 uses all.
    /// The default method takes a long model in overlapping windows, so its time is linear in the rounds.
    Corrections decode(const SyndromeBatch& batch, size_t threads = 1,
                       const ProgressCallback& progress = {}) const;

  private:
    friend class SyndromeStream;

    std::shared_ptr<const syndrome::DecoderEngine> engine_;
};

}  // namespace cavity
