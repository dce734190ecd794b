#pragma once

// Frames of a turbo code laid across the lanes of `turbo_rows.h`.
//
// A frame is cut into w windows of k / w steps, which take adjacent lanes, so 32 / w frames fit side by side,
// each in a slot. A quadratic interleaver commutes with reduction modulo k / w, so it takes each row to one
// other row, with its lanes permuted. It also commutes with reduction modulo 2 k / w, so of two adjacent
// lanes, one comes from an even window and one from an odd.

#include "cavity/base/buffer.h"
#include "cavity/codes/trellis/turbo.h"
#include "cavity/codes/trellis/turbo_pass.h"
#include "cavity/codes/trellis/turbo_transfer.h"

namespace cavity::codes {

/// How sure a frame's message is after a pass.
struct TurboConfidence {
    float least;   ///< The smallest posterior |LLR|, in nats.
    bool changed;  ///< Whether the pass overturned a bit.
};

template <typename T>
class TurboLanes {
  public:
    /// `windows` is a power of 2 that divides k / 2, and 1 for float. See `TurboPass` for the rest.
    TurboLanes(const TurboCode& code, size_t windows, bool max_log);

    size_t slots() const { return kTurboLanes / windows_; }
    /// Starts a frame from its n LLRs, in stored units.
    void load(size_t slot, const T* llrs);
    /// Sets the factor on a slot's extrinsic LLRs. Float ignores it.
    void set_scale(size_t slot, float scale);
    /// Runs constituent decoder 0 or 1 on the first `slots` slots. Meanwhile it prefetches the start of
    /// `upcoming`, and returns the rest.
    std::span<const float> pass(size_t decoder, size_t slots, std::span<const float> upcoming = {});
    TurboConfidence confidence(size_t slot) const;
    /// Writes k posterior LLRs, in stored units.
    void read(size_t slot, T* posteriors) const;
    /// A decoder's extrinsic LLRs in all lanes, row after row.
    std::span<const T> extrinsics(size_t decoder) const {
        return {reinterpret_cast<const T*>(decoders_[decoder].extrinsics.data()), rows_ * kTurboLanes};
    }

  private:
    using Rows = Buffer<TurboRow<T>>;
    struct Constituent {
        Rows extrinsics;
        WindowEdges<T> edges;
    };

    RowPermutation permutation(std::span<const uint16_t> order, size_t from_stride) const;
    static void permute(const RowPermutation& permutation, const Rows& from, Rows& to, size_t to_stride);
    void restart(Constituent& decoder, size_t first_lane, const T* tail);
    void fill_lanes(std::span<TurboRow<T>> rows, size_t first_lane, T value) const;

    size_t windows_, rows_;
    bool max_log_;
    TurboRow<T> scales_ = {};
    RowPermutation interleave_, deinterleave_;
    Rows frames_;  ///< For each step the posterior, which starts as the systematic LLR, and the two parities.
    Rows interleaved_, alphas_;
    Constituent decoders_[2] = {};
    TurboPassResult<T> result_ = {};
};

}  // namespace cavity::codes
