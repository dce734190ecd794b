// Between messages that each lie in one piece and vectors that hold one state of each.

#if defined(CAVITY_LOOPY_TRANSPOSE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CAVITY_LOOPY_TRANSPOSE_INL_H
#undef CAVITY_LOOPY_TRANSPOSE_INL_H
#else
#define CAVITY_LOOPY_TRANSPOSE_INL_H
#endif

#include "cavity/base/vector_math-inl.h"
#include "cavity/loopy/routes.h"

HWY_BEFORE_NAMESPACE();
namespace cavity::HWY_NAMESPACE {

/// Lane i's message starts at `base + offsets[i]`, and has room for at least 16 bytes.
template <typename D>
class Transposer {
    using T = hn::TFromD<D>;
    using V = hn::Vec<D>;

#if HWY_TARGET == HWY_SCALAR
  public:
    static HWY_INLINE void load(const T* base, const Address* offsets, size_t states, V* rows) {
        for (size_t x = 0; x < states; ++x) rows[x] = hn::LoadU(D(), base + offsets[0] + x);
    }
    static HWY_INLINE void store(const V* rows, size_t states, T* base, const Address* offsets) {
        for (size_t x = 0; x < states; ++x) hn::StoreU(rows[x], D(), base + offsets[0] + x);
    }
#else
  public:
    static HWY_NOINLINE void load(const T* base, const Address* offsets, size_t states,
                                  V* HWY_RESTRICT rows) {
        for (size_t next = 0; next < states; next += kSide) {
            const size_t x = first_state(next, states);
            V square[kSide];
            for (size_t i = 0; i < kSide; ++i) square[i] = load_squares(D(), base + x, offsets + i);
            transpose(square);
            for (size_t i = 0; i < kSide; ++i) {
                if (i < states) rows[x + i] = square[i];
            }
        }
    }

    static HWY_NOINLINE void store(const V* rows, size_t states, T* base,
                                   const Address* HWY_RESTRICT offsets) {
        for (size_t next = 0; next < states; next += kSide) {
            const size_t x = first_state(next, states);
            V square[kSide];
            for (size_t i = 0; i < kSide; ++i) square[i] = rows[i < states ? x + i : 0];
            transpose(square);
            for (size_t i = 0; i < kSide; ++i) store_squares(square[i], D(), base + x, offsets + i);
        }
    }

  private:
    /// Shuffles are cheap within 16 bytes, so the work is done on squares of that side.
    static constexpr size_t kSide = 16 / sizeof(T);

    /// The last square overlaps the one before it, rather than the next message.
    static HWY_INLINE size_t first_state(size_t next, size_t states) {
        return std::min(next, std::max(states, kSide) - kSide);
    }

    static HWY_INLINE void transpose(V* square) {
        for (size_t step = 1; step < kSide; step *= 2) {
            V mixed[kSide];
            for (size_t i = 0; i < kSide / 2; ++i) {
                mixed[2 * i] = hn::InterleaveLower(D(), square[i], square[i + kSide / 2]);
                mixed[2 * i + 1] = hn::InterleaveUpper(D(), square[i], square[i + kSide / 2]);
            }
            for (size_t i = 0; i < kSide; ++i) square[i] = mixed[i];
        }
    }

    /// One row of each square.
    template <typename Part>
    static HWY_INLINE hn::Vec<Part> load_squares(Part d, const T* base, const Address* offsets) {
        if constexpr (hn::MaxLanes(Part()) == kSide) {
            return hn::LoadU(d, base + offsets[0]);
        } else {
            const hn::Half<Part> half;
            return hn::Combine(d, load_squares(half, base, offsets + hn::MaxLanes(half)),
                               load_squares(half, base, offsets));
        }
    }

    template <typename Part>
    static HWY_INLINE void store_squares(hn::Vec<Part> row, Part d, T* base, const Address* offsets) {
        if constexpr (hn::MaxLanes(Part()) == kSide) {
            hn::StoreU(row, d, base + offsets[0]);
        } else {
            const hn::Half<Part> half;
            store_squares(hn::LowerHalf(half, row), half, base, offsets);
            store_squares(hn::UpperHalf(half, row), half, base, offsets + hn::MaxLanes(half));
        }
    }
#endif
};

}  // namespace cavity::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
