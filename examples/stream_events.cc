// Decodes a million rounds of a repetition code as they come, in constant memory.

#include <cstdio>
#include <vector>

#include "cavity/io/dem.h"
#include "cavity/syndrome/stream.h"

int main() {
    const cavity::SyndromeDecoder decoder(cavity::parse_folded_dem(R"(
        repeat 1000000 {
            error(0.01) D0 L0
            error(0.01) D0 D1
            error(0.01) D1
            error(0.01) D0 D2
            error(0.01) D1 D3
            shift_detectors 2
        })"));
    cavity::SyndromeStream stream(decoder);
    for (uint64_t round = 0; round < stream.round_count(); ++round) {
        // A round has two detectors, so it takes one byte. The first qubit flips in round 500.
        const std::vector<uint8_t> events = {static_cast<uint8_t>(round == 500 ? 0b01 : 0)};
        stream.push(events, 2);
    }
    const bool is_flipped = (stream.finish()[0] & 1) != 0;
    std::printf("valid: %d, L0 flipped: %d\n", stream.valid()[0], is_flipped);
    return is_flipped ? 0 : 1;
}
