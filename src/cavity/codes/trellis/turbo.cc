#include "cavity/codes/trellis/turbo.h"

#include <algorithm>
#include <array>

#include "cavity/base/fail.h"
#include "cavity/codes/code_name.h"
#include "cavity/codes/trellis/lte.h"
#include "cavity/codes/trellis/trellis_encoder.h"
#include "cavity/codes/trellis/turbo_decoder.h"

namespace cavity {

using namespace codes;

namespace {

auto lte_encoder(std::initializer_list<uint32_t> generators) {
    return std::make_shared<TrellisEncoder>(Trellis(generators, LteTrellis::kFeedback));
}

}  // namespace

TurboCode::TurboCode(size_t k)
    : interleaver_(lte_interleaver(k)),
      constituent_(lte_encoder({LteTrellis::kFeedback, LteTrellis::kForward})),
      first_(lte_encoder({LteTrellis::kFeedback, LteTrellis::kForward, 0})),
      second_(lte_encoder({0, 0, LteTrellis::kForward})) {}

const Trellis& TurboCode::constituent() const {
    return constituent_->trellis();
}

void TurboCode::encode(std::span<const uint8_t> messages, std::span<uint8_t> words) const {
    std::vector<uint8_t> interleaved(k());
    for (size_t frame = 0; frame < messages.size() / k(); ++frame) {
        const std::span message = messages.subspan(frame * k(), k());
        uint8_t *word = &words[frame * n()], *tails = word + 3 * k();
        std::fill_n(word, n(), 0);
        std::ranges::transform(interleaver_, interleaved.begin(), [message](size_t i) { return message[i]; });
        constituent_->add_tail(first_->add_message(message, word), tails);
        constituent_->add_tail(second_->add_message(interleaved, word), tails + kTailBits);
    }
}

std::unique_ptr<FrameDecoder> TurboCode::decoder(const DecodingOptions& options) const {
    return make_turbo_decoder(*this, options);
}

std::unique_ptr<Code> codes::make_lte_code(CodeName& name) {
    const std::optional<uint32_t> k = name.take_count("k");
    name.finish();
    if (!k) fail("an LTE turbo code needs its message length, as in lte:k=6144");
    return std::make_unique<TurboCode>(*k);
}

}  // namespace cavity
