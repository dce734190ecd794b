#include "cavity/parity/bits.h"

#include <algorithm>
#include <cstring>

namespace cavity::parity {

void cancel_pairs(Support& ones) {
    std::ranges::sort(ones);
    size_t kept = 0;
    for (const uint32_t place : ones) {
        if (kept > 0 && ones[kept - 1] == place) {
            --kept;
        } else {
            ones[kept++] = place;
        }
    }
    ones.resize(kept);
}

void find_ones(std::span<const uint8_t> packed, Support& ones) {
    static_assert(std::endian::native == std::endian::little);
    ones.clear();
    for (size_t byte = 0; byte < packed.size(); byte += 8) {
        uint64_t word = 0;
        std::memcpy(&word, &packed[byte], std::min<size_t>(8, packed.size() - byte));
        for_each_one(word, [&](uint32_t bit) { ones.push_back(8 * byte + bit); });
    }
}

}  // namespace cavity::parity
