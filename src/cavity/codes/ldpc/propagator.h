#pragma once

#include "cavity/base/buffer.h"
#include "cavity/codes/ldpc/frame_run.h"

namespace cavity::codes {

/// Belief propagation on frames, in int8 or float. It fills its vectors across frames or across circulants,
/// whichever is quicker for the batch in hand; the results are the same.
template <typename T>
class LdpcPropagator final : public MessagePasser {
  public:
    /// `graph` must outlive it.
    LdpcPropagator(const DecodingGraph& graph, const LdpcSettings& settings);

    size_t full_batch() const override;
    void run(const Round& round) override;

  private:
    /// A sweep program, with the memory that it runs on.
    struct Machine {
        Machine(SweepProgram planned, size_t row_room);
        SweepProgram program;
        Buffer<T> numbers;  ///< The beliefs come first.
        Buffer<T> rows;     ///< Staging room for frames that enter or leave the decoder.
    };
    /// A frame being decoded.
    struct Job {
        Attempt* attempt;
        FrameRun run;
    };

    bool prefers_circulants(size_t frames) const;
    void decode_across_circulants();
    void decode_across_frames();
    /// Starts the next attempt, and writes its quantised LLRs to `row`, one for each received bit.
    Job receive(T* row, size_t lane);
    /// Applies `refutes` to the LLRs of the frame in `lane`, given the beliefs of its received bits.
    bool refutes_inputs(const T* beliefs, size_t lane) const;
    void sweep(Machine& machine, parity::LaneMask fresh);
    /// Records the attempt's outcome and any result, and returns whether the attempt is over.
    bool report(Job& job, const T* message, bool is_codeword, bool is_refuted);

    const DecodingGraph& graph_;
    LdpcSettings settings_;
    size_t k_, width_;
    std::optional<Machine> rings_, lanes_;
    Buffer<T> inputs_;  ///< Each lane's quantised LLRs, kept if its attempt `is_watched`.

    // The state of the current round.
    const Round* round_ = nullptr;
    std::span<Attempt> waiting_;
    size_t fetched_ = 0;  ///< The batch's LLRs have been prefetched up to this index.
    size_t unpolled_edges_ = 0;
};

}  // namespace cavity::codes
