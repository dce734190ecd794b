// Transposition in registers. Shuffles are cheap within 16 bytes on every processor, so the work is done on
// squares of that side. As many of them lie next to each other as fill a vector.

#if defined(CAVITY_BASE_TRANSPOSE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CAVITY_BASE_TRANSPOSE_INL_H
#undef CAVITY_BASE_TRANSPOSE_INL_H
#else
#define CAVITY_BASE_TRANSPOSE_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>

HWY_BEFORE_NAMESPACE();
namespace cavity::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// The scalar target has squares of side 1 and lacks the shuffles, which are therefore called without `hn::`.

template <typename D>
constexpr size_t kSquareSide = HWY_MIN(16 / sizeof(hn::TFromD<D>), hn::MaxLanes(D()));

/// Transposes each square of `kSquareSide` vectors, by a perfect shuffle for each bit of a row's number.
template <typename D>
HWY_INLINE void transpose_squares(D d, hn::Vec<D>* rows) {
    constexpr size_t kSide = kSquareSide<D>;
    if constexpr (kSide > 1) {
#pragma GCC unroll 4
        for (size_t bit = 1; bit < kSide; bit *= 2) {
            hn::Vec<D> mixed[kSide];
#pragma GCC unroll 8
            for (size_t i = 0; i < kSide / 2; ++i) {
                mixed[2 * i] = InterleaveLower(d, rows[i], rows[i + kSide / 2]);
                mixed[2 * i + 1] = InterleaveUpper(d, rows[i], rows[i + kSide / 2]);
            }
#pragma GCC unroll 16
            for (size_t i = 0; i < kSide; ++i) rows[i] = mixed[i];
        }
    }
}

/// Loads one row of each square. The row of the square that starts at a lane is at `address(lane)`.
template <size_t kLane = 0, typename D, typename Address>
HWY_INLINE hn::Vec<D> load_square_rows(D d, const Address& address) {
    if constexpr (hn::MaxLanes(D()) == kSquareSide<D>) {
        return hn::LoadU(d, address(kLane));
    } else {
        constexpr hn::Half<D> half;
        return Combine(d, load_square_rows<kLane + hn::MaxLanes(half)>(half, address),
                       load_square_rows<kLane>(half, address));
    }
}

template <size_t kLane = 0, typename D, typename Address>
HWY_INLINE void store_square_rows(hn::Vec<D> rows, D d, const Address& address) {
    if constexpr (hn::MaxLanes(D()) == kSquareSide<D>) {
        hn::StoreU(rows, d, address(kLane));
    } else {
        constexpr hn::Half<D> half;
        store_square_rows<kLane>(LowerHalf(half, rows), half, address);
        store_square_rows<kLane + hn::MaxLanes(half)>(UpperHalf(half, rows), half, address);
    }
}

/// Transposes between messages that each lie in one piece and vectors that hold one state of each. Lane i's
/// message starts at `base + offsets[i]`, and has room for at least 16 bytes.
template <typename D, typename Offset>
class Transposer {
    using T = hn::TFromD<D>;
    using V = hn::Vec<D>;

  public:
    static HWY_NOINLINE void load(const T* base, const Offset* offsets, size_t states, V* HWY_RESTRICT rows) {
        for (size_t next = 0; next < states; next += kSide) {
            const size_t x = first_state(next, states);
            V square[kSide];
            for (size_t i = 0; i < kSide; ++i)
                square[i] = load_square_rows(D(), [&](size_t lane) { return base + x + offsets[lane + i]; });
            transpose_squares(D(), square);
            for (size_t i = 0; i < kSide; ++i) {
                if (i < states) rows[x + i] = square[i];
            }
        }
    }

    static HWY_NOINLINE void store(const V* rows, size_t states, T* base,
                                   const Offset* HWY_RESTRICT offsets) {
        for (size_t next = 0; next < states; next += kSide) {
            const size_t x = first_state(next, states);
            V square[kSide];
            for (size_t i = 0; i < kSide; ++i) square[i] = rows[i < states ? x + i : 0];
            transpose_squares(D(), square);
            for (size_t i = 0; i < kSide; ++i)
                store_square_rows(square[i], D(), [&](size_t lane) { return base + x + offsets[lane + i]; });
        }
    }

  private:
    static constexpr size_t kSide = kSquareSide<D>;

    /// The last square overlaps the one before it, rather than the next message.
    static HWY_INLINE size_t first_state(size_t next, size_t states) {
        return std::min(next, std::max(states, kSide) - kSide);
    }
};

}  // namespace cavity::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
