#include "cavity/codes/trellis/convolutional.h"

#include <algorithm>
#include <charconv>

#include "cavity/base/fail.h"
#include "cavity/base/options.h"
#include "cavity/codes/code_name.h"
#include "cavity/codes/llr_range.h"
#include "cavity/codes/trellis/trellis_encoder.h"
#include "cavity/codes/trellis/trellis_options.h"
#include "cavity/codes/trellis/trellis_sweeps.h"

namespace cavity {

using namespace codes;

namespace {

uint32_t parse_polynomial(std::string_view text) {
    uint32_t taps = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), taps, 8);
    if (error != std::errc() || end != text.data() + text.size() || taps == 0) {
        fail("a polynomial is a positive octal number of at most {} bits, such as 171, not '{}'",
             kMaxConstraintLength, text);
    }
    return taps;
}

std::vector<bool> parse_puncturing(std::string_view text) {
    if (text.find_first_not_of("01") != std::string_view::npos || text.find('1') == std::string_view::npos) {
        fail("puncture takes a 1 for each bit sent and a 0 for each dropped, such as 111001, not '{}'", text);
    }
    std::vector<bool> pattern;
    for (const char digit : text) pattern.push_back(digit == '1');
    return pattern;
}

size_t output_count(const Trellis& trellis, size_t k, bool terminated) {
    return TrellisFrames{trellis, k, terminated}.steps() * trellis.outputs();
}

size_t sent_count(size_t outputs, const std::vector<bool>& pattern) {
    const auto sent = [&](size_t count) {
        return std::count(pattern.begin(), pattern.begin() + count, true);
    };
    return outputs / pattern.size() * sent(pattern.size()) + sent(outputs % pattern.size());
}

/// The k at which a word has n bits.
size_t message_length(const Trellis& trellis, bool terminated, const std::vector<bool>& pattern, size_t n) {
    const auto length = [&](size_t k) { return sent_count(output_count(trellis, k, terminated), pattern); };
    size_t k = 0;
    for (size_t step = std::bit_floor(n); step > 0; step /= 2) k += length(k + step) <= n ? step : 0;
    if (k == 0) fail("a frame of {} LLRs is too short: one message bit already makes {}", n, length(1));
    if (length(k) != n) {
        fail("no message makes a frame of {} LLRs: k={} makes {}, and k={} makes {}", n, k, length(k), k + 1,
             length(k + 1));
    }
    if (length(k - 1) == n)
        fail("both k={} and k={} make a frame of {} LLRs: give k in the name", k - 1, k, n);
    return k;
}

}  // namespace

ConvolutionalCode::ConvolutionalCode(Trellis trellis, size_t k, bool terminated, std::vector<bool> pattern)
    : encoder_(std::make_shared<TrellisEncoder>(std::move(trellis))),
      k_(k),
      terminated_(terminated),
      pattern_(std::move(pattern)) {
    if (k == 0) fail("k must be at least 1");
    if (k > kMaxConvolutionalK) {
        fail<LimitError>("a convolutional frame has at most {} message bits, not {}", kMaxConvolutionalK, k);
    }
    outputs_ = output_count(encoder_->trellis(), k, terminated);
    n_ = sent_count(outputs_, pattern_);
    if (n_ < k) fail("the puncturing leaves {} bits, too few for a message of {}", n_, k);
}

template <typename Visit>
void ConvolutionalCode::for_each_sent(const Visit& visit) const {
    for (size_t output = 0, sent = 0, phase = 0; output < outputs_; ++output) {
        if (pattern_[phase]) visit(sent++, output);
        if (++phase == pattern_.size()) phase = 0;
    }
}

void ConvolutionalCode::encode(std::span<const uint8_t> messages, std::span<uint8_t> words) const {
    std::vector<uint8_t> unpunctured(n_ < outputs_ ? outputs_ : 0);
    for (size_t frame = 0; frame < messages.size() / k_; ++frame) {
        uint8_t *word = &words[frame * n_], *all = n_ < outputs_ ? unpunctured.data() : word;
        std::fill_n(all, outputs_, 0);
        const uint32_t state = encoder_->add_message(messages.subspan(frame * k_, k_), all);
        if (terminated_) encoder_->add_tail(state, all + k_ * encoder_->trellis().outputs());
        if (all != word) for_each_sent([=](size_t sent, size_t output) { word[sent] = all[output]; });
    }
}

class ConvolutionalCode::Decoder final : public FrameDecoder {
  public:
    Decoder(const ConvolutionalCode& code, DecodingMethod method) : code_(code), method_(method) {}

    std::string description() const override {
        if (method_ == DecodingMethod::viterbi) return "Viterbi, float32";
        return method_ == DecodingMethod::log_map ? "log-MAP, float32" : "max-log-MAP, float32";
    }
    /// The batch is less than a vector of frames where a whole one would take gigabytes.
    size_t full_batch() const override {
        return std::clamp<size_t>((size_t{1} << 26) / code_.n_, 1, kTrellisLanes);
    }

    void decode(std::span<const float> llrs, const DecodedFrames& out) override {
        if (llrs.empty()) return;
        const TrellisFrames frames{code_.encoder_->trellis(), code_.k_, code_.terminated_, restore(llrs)};
        // Viterbi's soft output comes from max-log-MAP. Viterbi then overwrites the bits, since in a tie only
        // its own form one path.
        if (method_ != DecodingMethod::viterbi || !out.llrs.empty()) {
            bcjr_sweeps(frames, method_ != DecodingMethod::log_map, out, workspace_);
        }
        if (method_ == DecodingMethod::viterbi) viterbi_sweeps(frames, out, workspace_);
        for (size_t frame = 0; !out.llrs.empty() && frame < gains_.size(); ++frame) {
            const std::span<float> soft = out.llrs.subspan(frame * code_.k_, code_.k_);
            scale_llrs(soft, 1.0 / gains_[frame], soft.data());
        }
        std::ranges::fill(out.iterations, 1);
    }

  private:
    /// Brings each frame into range, and puts erasures where bits were punctured.
    std::span<const float> restore(std::span<const float> llrs) {
        const size_t n = code_.n_, outputs = code_.outputs_, frames = llrs.size() / n;
        gains_.resize(frames);
        for (size_t frame = 0; frame < frames; ++frame)
            gains_[frame] = static_cast<float>(gain_into_range(llrs.subspan(frame * n, n)));
        if (n == outputs && std::ranges::all_of(gains_, [](float gain) { return gain == 1; })) return llrs;
        restored_.resize(frames * outputs);
        for (size_t frame = 0; frame < frames; ++frame) {
            code_.for_each_sent(
                [from = &llrs[frame * n], to = &restored_[frame * outputs], gain = gains_[frame]](
                    size_t sent, size_t output) { to[output] = gain * from[sent]; });
        }
        return restored_;
    }

    const ConvolutionalCode& code_;
    DecodingMethod method_;
    std::vector<float> gains_, restored_;
    Buffer<std::byte> workspace_;
};

std::unique_ptr<FrameDecoder> ConvolutionalCode::decoder(const DecodingOptions& options) const {
    using enum DecodingMethod;
    check_trellis_options("convolutional", options, {viterbi, log_map, max_log_map});
    if (options.max_iter > 1U) fail("max_iter does not apply: a convolutional code is decoded in one pass");
    if (options.scaling) fail("scaling does not apply: a convolutional decoder passes on no extrinsic LLRs");
    return std::make_unique<Decoder>(*this, options.method == automatic ? viterbi : options.method);
}

std::unique_ptr<Code> codes::make_convolutional_code(CodeName& name, size_t frame_k, size_t frame_n) {
    std::vector<uint32_t> generators;
    for (const std::string& text : name.take_plain()) generators.push_back(parse_polynomial(text));
    const std::optional<uint32_t> named_k = name.take_count("k");
    const std::optional<std::string> feedback = name.take("feedback");
    const bool terminated = parse_switch("terminated", name.take("terminated").value_or("true"));
    std::vector<bool> pattern = parse_puncturing(name.take("puncture").value_or("1"));
    name.finish();
    if (generators.size() < 2) {
        fail(
            "give two or more generators in octal, as in conv:171,133 or, for a recursive systematic code, "
            "conv:13,15,feedback=13");
    }
    Trellis trellis(generators, feedback ? parse_polynomial(*feedback) : 0);
    const size_t k = named_k       ? *named_k
                     : frame_k > 0 ? frame_k
                     : frame_n > 0 ? message_length(trellis, terminated, pattern, frame_n)
                                   : kDefaultConvolutionalK;
    return std::make_unique<ConvolutionalCode>(std::move(trellis), k, terminated, std::move(pattern));
}

}  // namespace cavity
