// Transposes between messages that each lie in one piece and vectors that hold one state of each.

#if defined(CAVITY_LOOPY_TRANSPOSE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CAVITY_LOOPY_TRANSPOSE_INL_H
#undef CAVITY_LOOPY_TRANSPOSE_INL_H
#else
#define CAVITY_LOOPY_TRANSPOSE_INL_H
#endif

#include <algorithm>

#include "cavity/base/transpose-inl.h"
#include "cavity/loopy/routes.h"

HWY_BEFORE_NAMESPACE();
namespace cavity::loopy::HWY_NAMESPACE {

using namespace cavity::HWY_NAMESPACE;

/// Lane i's message starts at `base + offsets[i]`, and has room for at least 16 bytes.
template <typename D>
class Transposer {
    using T = hn::TFromD<D>;
    using V = hn::Vec<D>;

  public:
    static HWY_NOINLINE void load(const T* base, const Address* offsets, size_t states,
                                  V* HWY_RESTRICT rows) {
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
                                   const Address* HWY_RESTRICT offsets) {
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

}  // namespace cavity::loopy::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
