#pragma once

#include "cavity/codes/ldpc/checks.h"
#include "cavity/codes/ldpc/quantizer.h"

namespace cavity {

/// The frames that go through `calibrate_llrs`. Those that `failed` at face value, and seem too faint, get a
/// second try.
enum class Calibrated : unsigned char { none, failed, all };

struct LdpcSettings {
    LdpcRule rule;
    uint32_t max_iter;
    bool early_stop;
    Calibrated calibrated;
};

/// Belief propagation on frames, in int8 or float. It fills its vectors across frames or across circulants,
/// whichever is quicker for the batch in hand; the results are the same.
template <typename T>
class LdpcPropagator {
  public:
    /// `graph` must outlive it.
    LdpcPropagator(const DecodingGraph& graph, const LdpcSettings& settings);

    size_t full_batch() const;
    /// Decodes the listed rows of a batch, and returns those that int8 left unsolved although most beliefs
    /// came near saturation: the trapping sets that more range would break.
    Support decode(std::span<const float> llrs, std::span<const uint32_t> frames, const DecodedFrames& out);

  private:
    /// A program with the memory that it runs on.
    struct Machine {
        Machine(SweepProgram planned, size_t row_room);
        SweepProgram program;
        Buffer<T> numbers;  ///< The beliefs come first.
        Buffer<T> rows;     ///< Frames on their way in or out.
    };
    /// A frame being decoded.
    struct Job {
        size_t frame;
        /// The caller's LLRs times both make the beliefs. Their product could leave the range of a float.
        float range_gain, gain;
        uint32_t iterations = 0;
        bool saturated = false;
    };

    bool prefers_circulants(size_t frames) const;
    void run(std::span<const uint32_t> frames, bool is_second_try);
    void decode_across_circulants();
    void decode_across_frames();
    /// Takes the next frame, and leaves in `row` a number for each place that is received.
    Job receive(T* row);
    void sweep(Machine& machine, LaneMask fresh);
    /// Counts a sweep, and says whether to report the frame even if it is no codeword.
    bool advance(Job& job) const;
    bool may_stop(const Job& job) const {
        return settings_.early_stop || job.iterations == settings_.max_iter;
    }
    /// Writes a frame's result, and returns whether that is its last.
    bool report(Job& job, const T* message, bool is_codeword);

    const DecodingGraph& graph_;
    LdpcSettings settings_;
    size_t k_, width_;
    StepDoubts steps_;
    std::optional<Machine> rings_, lanes_;
    Buffer<float> altered_;  ///< A frame with its repeats added up, or brought into range.
    Buffer<uint8_t> grades_;

    // The batch in hand.
    std::span<const float> llrs_;
    std::span<const uint32_t> waiting_;
    DecodedFrames out_;
    bool is_second_try_ = false;
    size_t fetched_ = 0;  ///< LLRs that have been asked into the cache.
    size_t unpolled_edges_ = 0;
    Support trapped_;
};

}  // namespace cavity
