#include "cavity/codes/trellis/trellis_encoder.h"

#include <cstring>
#include <utility>

namespace cavity::codes {

namespace {

uint64_t eight_bytes(const uint8_t* bytes) {
    uint64_t word = 0;
    std::memcpy(&word, bytes, sizeof word);
    return word;
}

/// Moves the lowest bit of byte i to bit i.
uint32_t pack_eight(const uint8_t* bits) {
    static_assert(std::endian::native == std::endian::little);
    return ((eight_bytes(bits) & 0x0101010101010101) * 0x0102040810204080) >> 56;
}

}  // namespace

TrellisEncoder::TrellisEncoder(Trellis trellis) : trellis_(std::move(trellis)) {
    for (uint32_t bits = 0; bits < 256; ++bits) add_row(0, bits, by_bits_);
    for (uint32_t state = 0; state < trellis_.states(); ++state) add_row(state, 0, by_state_);
}

void TrellisEncoder::add_row(uint32_t state, uint32_t bits, Table& table) const {
    const size_t outputs = trellis_.outputs();
    uint8_t word[8 * kMaxGenerators] = {};
    for (size_t i = 0; i < 8; ++i)
        state = add_branch(trellis_.branch(state, bits >> i & 1), word + i * outputs);
    for (size_t i = 0; i < outputs; ++i) table.outputs.push_back(eight_bytes(word + 8 * i));
    table.states.push_back(state);
}

uint32_t TrellisEncoder::add_branch(uint32_t branch, uint8_t* word) const {
    for (size_t i = 0; i < trellis_.outputs(); ++i) word[i] ^= trellis_.label(branch) >> i & 1;
    return branch >> 1;
}

uint32_t TrellisEncoder::add_message(std::span<const uint8_t> bits, uint8_t* word) const {
    const size_t outputs = trellis_.outputs();
    const uint64_t *bit_outputs = by_bits_.outputs.data(), *state_outputs = by_state_.outputs.data();
    const uint16_t *bit_states = by_bits_.states.data(), *next_states = by_state_.states.data();
    uint32_t state = 0;
    size_t done = 0;
    const auto add_bytes = [&](auto width) {
        for (; done + 8 <= bits.size(); done += 8) {
            const uint32_t byte = pack_eight(&bits[done]);
            for (size_t i = 0; i < width; ++i, word += 8) {
                const uint64_t sum =
                    eight_bytes(word) ^ bit_outputs[byte * width + i] ^ state_outputs[state * width + i];
                std::memcpy(word, &sum, sizeof sum);
            }
            state = bit_states[byte] ^ next_states[state];
        }
    };
    // Constant widths for the usual rates let the inner loop unroll.
    if (outputs == 2) add_bytes(std::integral_constant<size_t, 2>());
    if (outputs == 3) add_bytes(std::integral_constant<size_t, 3>());
    add_bytes(outputs);
    for (; done < bits.size(); ++done, word += outputs) {
        state = add_branch(trellis_.branch(state, bits[done] & 1), word);
    }
    return state;
}

void TrellisEncoder::add_tail(uint32_t state, uint8_t* word) const {
    for (uint32_t i = 0; i < trellis_.memory(); ++i) state = add_branch(state, word + i * trellis_.outputs());
}

}  // namespace cavity::codes
