// Decodes two shots of a repetition code. Run it from the root of the checkout.

#include <cstdint>
#include <cstdio>
#include <vector>

#include "cavity/io/dem.h"
#include "cavity/syndrome/decoder.h"

int main() {
    const cavity::SyndromeDecoder decoder(cavity::read_dem("examples/repetition.dem"));
    // The model has 16 detectors, so a shot takes two bytes. Detector 0 is the lowest bit of the first.
    const std::vector<uint8_t> events = {0b0000'0001, 0, 0b0010'0010, 0};  // D0, and then D1 with D5.
    cavity::SyndromeBatch batch;
    batch.shots = 2;
    batch.syndromes = events;
    const cavity::Corrections found = decoder.decode(batch);
    for (size_t shot = 0; shot < batch.shots; ++shot) {
        std::printf("valid: %d, L0 flipped: %d\n", found.valid[shot], found.observables[shot] & 1);
    }

    const bool all_valid = found.valid[0] && found.valid[1];
    return all_valid && found.observables == std::vector<uint8_t>{1, 0} ? 0 : 1;
}
