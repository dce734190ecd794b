#include "cavity/codes/ldpc/encoder.h"

#include <algorithm>

#include "cavity/base/lists.h"
#include "cavity/codes/ldpc/bit_slices.h"
#include "cavity/parity/bits.h"

namespace cavity::codes {

namespace {

/// An addition whose source is final once all additions of a lower depth are done.
struct DeepAddition {
    uint32_t depth, distance, target;  ///< The distance is target - source, modulo 2^32.
    bool operator==(const DeepAddition&) const = default;
};

/// Orders additions among `places` places by depth, then distance, then target.
void sort_additions(std::vector<DeepAddition>& additions, uint32_t places) {
    std::vector<DeepAddition> sorted(additions.size());
    Support starts;
    const auto sort_by = [&](size_t keys, const auto& key_of) {
        const auto emit = [&](const auto& add) {
            for (const DeepAddition& addition : additions) add(key_of(addition), addition);
        };
        counting_sort(keys, starts, emit,
                      [&](size_t place, DeepAddition addition) { sorted[place] = addition; });
        additions.swap(sorted);
    };
    sort_by(places, [](const DeepAddition& addition) { return addition.target; });
    sort_by(size_t{2} * places, [&](const DeepAddition& addition) { return addition.distance + places; });
    sort_by(places, [](const DeepAddition& addition) { return addition.depth; });
}

std::vector<LdpcEncoder::Addition> join_into_runs(std::vector<DeepAddition>& additions, uint32_t places) {
    sort_additions(additions, places);
    std::vector<LdpcEncoder::Addition> runs;
    DeepAddition expected{};
    for (const DeepAddition& addition : additions) {
        if (runs.empty() || addition != expected)
            runs.push_back({addition.target, addition.target - addition.distance, 0});
        ++runs.back().count;
        expected = {addition.depth, addition.distance, addition.target + 1};
    }
    return runs;
}

template <typename Word>
void run_additions(std::span<const LdpcEncoder::Addition> additions, Word* x) {
    for (const auto [target, source, count] : additions) {
        if (count == 1) {
            x[target] ^= x[source];
        } else {
            add_bytes(reinterpret_cast<const uint8_t*>(x + source), count * sizeof(Word),
                      reinterpret_cast<uint8_t*>(x + target));
        }
    }
}

}  // namespace

LdpcEncoder::LdpcEncoder(const LdpcDefinition& code, const Triangulation& triangulation,
                         std::span<const uint32_t> places)
    : k_(code.information->size()),
      n_(code.sent->size()),
      column_count_(places.size()),
      from_message_(inverse_index(compose_indices(places, *code.information), places.size())),
      to_word_(compose_indices(places, *code.sent)),
      gap_places_(compose_indices(places, triangulation.gap_columns)),
      gap_inverse_(triangulation.gap_inverse) {
    constexpr uint32_t kMessage = 0, kUnused = ~uint32_t{0};
    std::vector<uint32_t> depths(column_count_, kUnused);
    for (const uint32_t column : *code.information) depths[column] = kMessage;
    for (const uint32_t column : triangulation.gap_columns) depths[column] = kMessage + 1;

    std::vector<DeepAddition> of_message, of_parity;
    const auto add_row = [&](uint32_t row, uint32_t target) {
        uint32_t deepest = kMessage;
        for (const uint32_t column : triangulation.by_row.column(row)) {
            const uint32_t depth = depths[column];
            if (depth == kUnused) continue;  // A known bit, or this row's own pivot.
            (depth == kMessage ? of_message : of_parity).push_back({depth, target - places[column], target});
            deepest = std::max(deepest, depth);
        }
        return deepest + 1;
    };
    for (const auto [row, column] : triangulation.pivots) depths[column] = add_row(row, places[column]);
    for (size_t i = 0; i < gap_places_.size(); ++i) add_row(triangulation.gap_rows[i], column_count_ + i);
    message_additions_ = join_into_runs(of_message, column_count_ + gap_places_.size());
    parity_additions_ = join_into_runs(of_parity, column_count_ + gap_places_.size());
}

template <typename Word>
void LdpcEncoder::solve(std::vector<Word>& x, std::vector<Word>& trial) const {
    run_additions(message_additions_, x.data());
    if (const size_t gap = gap_places_.size(); gap > 0) {
        trial = x;
        run_additions(parity_additions_, trial.data());
        const size_t words = gap_inverse_.size() / gap;
        const uint32_t* places = gap_places_.data();
        Word* bits = x.data();
        for (size_t i = 0; i < gap; ++i) {
            const Word failed = trial[column_count_ + i];
            if (failed == 0) continue;
            for (size_t w = 0; w < words; ++w) {
                parity::for_each_one(gap_inverse_[i * words + w],
                                     [&](uint32_t bit) { bits[places[64 * w + bit]] ^= failed; });
            }
        }
    }
    run_additions(parity_additions_, x.data());
}

template <typename Word>
void LdpcEncoder::encode_slices(std::span<const uint8_t> messages, std::span<uint8_t> words) const {
    constexpr size_t kFrames = 8 * sizeof(Word);
    std::vector<Word> x, trial, slices(std::max(k_, n_));
    const size_t frames = messages.size() / k_;
    for (size_t first = 0; first < frames; first += kFrames) {
        const size_t count = std::min(kFrames, frames - first);
        slice_frames(messages.subspan(first * k_, count * k_), std::span(slices).first(k_));
        x.assign(column_count_ + gap_places_.size(), 0);
        from_message_.copy(slices.data(), x.data());
        solve(x, trial);
        to_word_.copy(x.data(), slices.data());
        unslice_frames(std::span<const Word>(slices).first(n_), words.subspan(first * n_, count * n_));
    }
}

void LdpcEncoder::encode(std::span<const uint8_t> messages, std::span<uint8_t> words) const {
    messages.size() <= 16 * k_ ? encode_slices<uint8_t>(messages, words)
                               : encode_slices<uint64_t>(messages, words);
}

}  // namespace cavity::codes
