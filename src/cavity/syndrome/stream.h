#pragma once

#include <memory>
#include <span>

#include "cavity/base/progress.h"
#include "cavity/syndrome/decoder.h"
#include "cavity/syndrome/stream_options.h"

namespace cavity {

/// Decodes experiments while they run. It takes detection events in the order of their detectors, decodes
/// each window of rounds as soon as it is full, and *commits* the correction of the window's oldest rounds.
///
/// Its memory does not grow with the rounds. A shot's result depends on neither the batch, nor the threads,
/// nor how its events were split between calls. One thread at a time may use a stream.
class SyndromeStream {
  public:
    /// Starts `shots` experiments that go in step. `threads` = 0 uses all. Streams of one decoder share their
    /// compiled windows, and may outlive it.
    explicit SyndromeStream(const SyndromeDecoder& decoder, size_t shots = 1,
                            const StreamOptions& options = {}, size_t threads = 1);
    SyndromeStream(SyndromeStream&&) noexcept;
    SyndromeStream& operator=(SyndromeStream&&) noexcept;
    ~SyndromeStream();

    /// Takes the events of the next `detectors` detectors, as a row of `packed_size(detectors)` bytes for
    /// each shot, and decodes the windows that they fill. Bad input leaves the stream as it was. If
    /// `progress` cancels, the events have been taken, and the next call decodes what is left.
    void push(std::span<const uint8_t> events, uint64_t detectors, const ProgressCallback& progress = {});
    /// Ends the experiments, and returns `observables()`. Every detector must have been pushed.
    std::span<const uint8_t> finish(const ProgressCallback& progress = {});

    /// What the committed corrections flip, in a row of `packed_size(observables)` bytes for each shot.
    std::span<const uint8_t> observables() const;
    /// For each shot, whether every window so far had a correction that meets its syndrome.
    std::vector<uint8_t> valid() const;
    /// For each shot, the sweeps so far, modulo 2^32.
    std::vector<uint32_t> iterations() const;
    uint64_t committed_rounds() const;
    uint64_t pushed_detectors() const;
    /// How many more detectors it takes to fill the next window.
    uint64_t wanted_detectors() const;

    /// The stream's progress as numbers, whose count does not grow with the rounds.
    std::vector<uint64_t> checkpoint();
    /// Goes on from the checkpoint of a stream with the same model, shots and windows.
    void restore(std::span<const uint64_t> checkpoint);

    size_t shots() const;
    uint64_t round_count() const;
    /// The rounds in a window, and how many of them it commits.
    uint64_t window() const;
    uint64_t commit() const;

  private:
    class State;
    std::unique_ptr<State> state_;
};

}  // namespace cavity
