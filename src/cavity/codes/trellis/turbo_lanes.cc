#include "cavity/codes/trellis/turbo_lanes.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "cavity/base/transpose.h"

namespace cavity::codes {

template <typename T>
TurboLanes<T>::TurboLanes(const TurboCode& code, size_t windows, bool max_log)
    : windows_(windows),
      rows_(code.k() / windows),
      max_log_(max_log),
      frames_(3 * rows_, TurboRow<T>{}),
      interleaved_(rows_),
      alphas_(LteTrellis::states() * rows_) {
    for (Constituent& decoder : decoders_) decoder.extrinsics.assign(rows_, TurboRow<T>{});
    std::vector<uint16_t> inverse(code.k());
    for (size_t i = 0; i < code.k(); ++i) inverse[code.interleaver()[i]] = i;
    interleave_ = permutation(code.interleaver(), 3);
    deinterleave_ = permutation(inverse, 1);
}

template <typename T>
RowPermutation TurboLanes<T>::permutation(std::span<const uint16_t> order, size_t from_stride) const {
    RowPermutation result;
    auto& [sources, shuffles] = result;
    for (size_t row = 0; row < rows_; ++row) {
        sources.push_back({static_cast<uint16_t>(order[row] % rows_ * from_stride), 0});
        if (windows_ == 1) continue;
        std::array<uint8_t, kTurboLanes> lanes;
        for (size_t lane = 0; lane < kTurboLanes; ++lane) {
            const size_t window = lane % windows_;
            lanes[lane] = lane - window + order[window * rows_ + row] / rows_;
        }
        const LaneShuffle shuffle(lanes);
        sources.back().shuffle = std::ranges::find(shuffles, shuffle) - shuffles.begin();
        if (sources.back().shuffle == shuffles.size()) shuffles.push_back(shuffle);
    }
    return result;
}

template <typename T>
void TurboLanes<T>::permute(const RowPermutation& permutation, const Rows& from, Rows& to, size_t to_stride) {
    const auto& [sources, shuffles] = permutation;
    if constexpr (std::is_integral_v<T>) {
        if (!shuffles.empty()) return permute_rows(permutation, from.data(), to.data(), to_stride);
    }
    for (size_t i = 0; i < sources.size(); ++i) to[i * to_stride] = from[sources[i].row];
}

template <typename T>
void TurboLanes<T>::load(size_t slot, const T* llrs) {
    const size_t lane = slot * windows_;
    transpose(llrs, 3 * rows_, windows_, 3 * rows_, reinterpret_cast<T*>(frames_.data()) + lane, kTurboLanes);
    const T* tails = llrs + 3 * rows_ * windows_;
    restart(decoders_[0], lane, tails);
    restart(decoders_[1], lane, tails + TurboCode::kTailBits);
}

template <typename T>
void TurboLanes<T>::restart(Constituent& decoder, size_t first_lane, const T* tail) {
    fill_lanes(decoder.extrinsics, first_lane, T{});
    WindowEdges<T>& edges = decoder.edges;
    if (windows_ > 1) {
        fill_lanes(edges.late_alphas, first_lane, T{});
        fill_lanes(edges.early_betas, first_lane, T{});
    }
    constexpr uint32_t kStates = LteTrellis::states();
#pragma GCC unroll 8
    for (uint32_t state = 0; state < kStates; ++state) {
        edges.first_alphas[state].lanes[first_lane] = state == 0 ? 0 : TurboRange<T>::kImpossible;
        T& beta = edges.last_betas[state].lanes[first_lane + windows_ - 1];
        beta = 0;  // A state has one path through the tail.
        for (uint32_t step = 0; step < LteTrellis::memory(); ++step) {
            const uint32_t label = LteTrellis::label(state >> step);
            beta -= ((label & 1) != 0 ? tail[2 * step] : 0) + ((label & 2) != 0 ? tail[2 * step + 1] : 0);
        }
    }
}

template <typename T>
void TurboLanes<T>::fill_lanes(std::span<TurboRow<T>> rows, size_t first_lane, T value) const {
    const auto fill = [&](size_t count) {
        for (TurboRow<T>& row : rows) std::fill_n(row.lanes + first_lane, count, value);
    };
    switch (windows_) {  // A constant count makes each row one store.
        case 1:
            return fill(1);
        case 2:
            return fill(2);
        case 4:
            return fill(4);
        case 8:
            return fill(8);
        case 16:
            return fill(16);
        default:
            return fill(kTurboLanes);
    }
}

template <typename T>
void TurboLanes<T>::set_scale(size_t slot, float scale) {
    fill_lanes({&scales_, 1}, slot * windows_, std::min(scale * 32768, 32767.0F));
}

template <typename T>
std::span<const float> TurboLanes<T>::pass(size_t decoder, size_t slots, std::span<const float> upcoming) {
    Constituent& own = decoders_[decoder];
    const bool second = decoder == 1;
    if (second) permute(interleave_, frames_, interleaved_, 1);
    run_turbo_pass(TurboPass<T>{.rows = rows_,
                                .windows = windows_,
                                .lanes = slots * windows_,
                                .max_log = max_log_,
                                .scales = &scales_,
                                .posteriors = second ? interleaved_.data() : frames_.data(),
                                .posterior_stride = second ? 1U : 3U,
                                .parities = &frames_[1 + decoder],
                                .extrinsics = own.extrinsics.data(),
                                .edges = &own.edges,
                                .alphas = alphas_.data(),
                                .upcoming = upcoming},
                   result_);
    if (second) permute(deinterleave_, interleaved_, frames_, 3);
    return upcoming.subspan(std::min(upcoming.size(), rows_ * kFetchedPerRow));
}

template <typename T>
TurboConfidence TurboLanes<T>::confidence(size_t slot) const {
    T least = TurboRange<T>::kExtrinsic;
    int changed = 0;
    for (size_t lane = slot * windows_; lane < (slot + 1) * windows_;
         ++lane) {  // No branch, so it runs on vectors.
        least = std::min(least, result_.least.lanes[lane]);
        changed |= std::signbit(static_cast<float>(result_.flips.lanes[lane]));
    }
    return {static_cast<float>(least) / TurboRange<T>::kUnitsPerNat, changed != 0};
}

template <typename T>
void TurboLanes<T>::read(size_t slot, T* posteriors) const {
    const T* first = reinterpret_cast<const T*>(frames_.data()) + slot * windows_;
    transpose(first, 3 * kTurboLanes, rows_, windows_, posteriors, rows_);
}

template class TurboLanes<int16_t>;
template class TurboLanes<float>;

}  // namespace cavity::codes
