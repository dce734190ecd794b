// Decodes a frame of the LTE turbo code in which every fourth bit is erased.

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <vector>

#include "cavity/codes/batch.h"
#include "cavity/codes/trellis/turbo.h"

int main() {
    const auto code = std::make_shared<cavity::TurboCode>(/*k=*/40);
    const std::vector<uint8_t> message(code->k(), 1);  // A bit takes a byte.
    const auto word = cavity::encode_batch(*code, message);
    std::vector<float> llrs(code->n());
    for (size_t i = 0; i < llrs.size(); ++i) llrs[i] = word[i] == 0 ? 4 : -4;
    for (size_t i = 0; i < llrs.size(); i += 4) llrs[i] = 0;  // Erased.

    cavity::DecodingOptions options;
    options.method = cavity::DecodingMethod::max_log_map;
    const cavity::DecodedBatch decoded = cavity::CodeDecoder(code, options).decode(llrs);
    std::printf("valid: %d, after %u iterations\n", decoded.valid[0], decoded.iterations[0]);

    return decoded.valid[0] && std::ranges::equal(decoded.bits, message) ? 0 : 1;
}
