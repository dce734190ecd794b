// Sends a message through Gaussian noise under a 5G LDPC code, and decodes it.

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <vector>

#include "cavity/channel/channel.h"
#include "cavity/codes/batch.h"
#include "cavity/codes/ldpc/standards.h"

int main() {
    cavity::NrOptions size;
    size.k = 1000;
    size.n = 2000;
    const auto code = std::make_shared<cavity::LdpcCode>(cavity::nr_definition(size));

    const std::vector<uint8_t> message(code->k(), 1);  // A bit takes a byte.
    const auto word = cavity::encode_batch(*code, message);
    const cavity::Channel channel(cavity::ChannelKind::awgn, cavity::Modulation::bpsk, /*level=*/2.5,
                                  /*rate=*/0.5);
    std::vector<float> llrs(code->n());
    channel.transmit(/*seed=*/0, /*frame=*/0, word, llrs);

    const cavity::CodeDecoder decoder(code);
    const cavity::DecodedBatch decoded = decoder.decode(llrs);
    std::printf("valid: %d, after %u iterations\n", decoded.valid[0], decoded.iterations[0]);

    return decoded.valid[0] && std::ranges::equal(decoded.bits, message) ? 0 : 1;
}
