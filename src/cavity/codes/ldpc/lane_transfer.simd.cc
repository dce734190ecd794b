#include "cavity/codes/ldpc/lane_transfer.h"

#include <cstring>

#include "cavity/codes/ldpc/numbers.h"
#include "cavity/parity/bits.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cavity/codes/ldpc/lane_transfer.simd.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cavity/base/transpose-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cavity::codes::HWY_NAMESPACE {

using namespace cavity::HWY_NAMESPACE;

namespace {

/// A vector is made of 16-byte blocks of `kSide` numbers.
template <typename T>
struct Tiles {
    using D = hn::CappedTag<T, parity::kMaxBlockLanes>;
    static constexpr size_t kLanes = hn::MaxLanes(D());
    static constexpr size_t kSide = kSquareSide<D>;

    /// Takes `kSide` vectors from `row(i)` and transposes each square of blocks. The block that starts at
    /// `tile + start(j)` then holds lane j of every vector.
    template <typename Row>
    static HWY_INLINE void transpose(const Row& row, T* HWY_RESTRICT tile) {
        const D d;
        hn::Vec<D> v[kSide];
#pragma GCC unroll 16
        for (size_t i = 0; i < kSide; ++i) v[i] = hn::Load(d, row(i));
        transpose_squares(d, v);
#pragma GCC unroll 16
        for (size_t i = 0; i < kSide; ++i) hn::Store(v[i], d, tile + i * kLanes);
    }
    static constexpr size_t start(size_t lane) { return lane % kSide * kLanes + lane / kSide * kSide; }
};

template <typename T>
void enter(const DecodingGraph& graph, const T* rows, size_t stride, parity::LaneMask lanes, T* beliefs) {
    using Tile = Tiles<T>;
    const typename Tile::D d;
    const auto entering = hn::LoadMaskBits(d, reinterpret_cast<const uint8_t*>(&lanes));
    const auto set = [&](uint32_t place, hn::Vec<decltype(d)> values) HWY_ATTR {
        T* belief = beliefs + size_t{place} * Tile::kLanes;
        hn::Store(hn::IfThenElse(entering, values, hn::Load(d, belief)), d, belief);
    };
    // For each byte of a vector, the byte of a block that it takes.
    HWY_ALIGN uint8_t sources[Tile::kLanes * sizeof(T)] = {};
    uint8_t next_byte = 0;
    parity::for_each_one(lanes, [&](uint32_t lane) {
        for (size_t b = 0; b < sizeof(T); ++b) sources[lane * sizeof(T) + b] = next_byte++;
    });
    const hn::RebindToSigned<decltype(d)> whole;
    const auto spread = hn::Load(whole, reinterpret_cast<const hn::TFromD<decltype(whole)>*>(sources));

    const std::span<const uint32_t> places = graph.received;
    HWY_ALIGN T tile[Tile::kSide * Tile::kLanes];
    for (size_t first = 0; first < places.size(); first += Tile::kLanes) {
        Tile::transpose([&](size_t i) { return rows + i * stride + first; }, tile);
        const uint32_t* targets = &places[first];
        const auto enter_place = [&](size_t j) HWY_ATTR {
            const auto block = hn::BitCast(whole, hn::LoadDup128(d, tile + Tile::start(j)));
            set(targets[j], hn::BitCast(d, hn::TableLookupBytes(block, spread)));
        };
        if (first + Tile::kLanes <= places.size()) {
#pragma GCC unroll 64
            for (size_t j = 0; j < Tile::kLanes; ++j) enter_place(j);
        } else {
            for (size_t j = 0; first + j < places.size(); ++j) enter_place(j);
        }
    }
    for (const uint32_t place : graph.punctured) set(place, hn::Zero(d));
    for (const uint32_t place : graph.known) set(place, hn::Set(d, kCertainBelief<T>));
}

template <typename T>
void leave(std::span<const uint32_t> places, const T* beliefs, parity::LaneMask lanes, size_t stride,
           T* rows) {
    using Tile = Tiles<T>;
    HWY_ALIGN T tile[Tile::kSide * Tile::kLanes];
    for (size_t first = 0; first < places.size(); first += Tile::kSide) {
        Tile::transpose(
            [&](size_t i) { return beliefs + places[std::min(first + i, places.size() - 1)] * Tile::kLanes; },
            tile);
        for (parity::LaneMask left = lanes; left != 0; left &= left - 1) {
            const size_t lane = std::countr_zero(left);
            std::memcpy(rows + lane * stride + first, tile + Tile::start(lane), Tile::kSide * sizeof(T));
        }
    }
}

}  // namespace

void enter_lanes_here(const DecodingGraph& graph, LlrType type, const void* rows, size_t stride,
                      parity::LaneMask lanes, void* beliefs) {
    if (type == LlrType::int8)
        return enter(graph, static_cast<const int8_t*>(rows), stride, lanes, static_cast<int8_t*>(beliefs));
    enter(graph, static_cast<const float*>(rows), stride, lanes, static_cast<float*>(beliefs));
}

void leave_lanes_here(std::span<const uint32_t> places, LlrType type, const void* beliefs,
                      parity::LaneMask lanes, size_t stride, void* rows) {
    if (type == LlrType::int8)
        return leave(places, static_cast<const int8_t*>(beliefs), lanes, stride, static_cast<int8_t*>(rows));
    leave(places, static_cast<const float*>(beliefs), lanes, stride, static_cast<float*>(rows));
}

}  // namespace cavity::codes::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cavity::codes {

HWY_EXPORT(enter_lanes_here);
HWY_EXPORT(leave_lanes_here);

void enter_lanes(const DecodingGraph& graph, LlrType type, const void* rows, size_t stride,
                 parity::LaneMask lanes, void* beliefs) {
    HWY_DYNAMIC_DISPATCH(enter_lanes_here)(graph, type, rows, stride, lanes, beliefs);
}

void leave_lanes(std::span<const uint32_t> places, LlrType type, const void* beliefs, parity::LaneMask lanes,
                 size_t stride, void* rows) {
    HWY_DYNAMIC_DISPATCH(leave_lanes_here)(places, type, beliefs, lanes, stride, rows);
}

}  // namespace cavity::codes
#endif
