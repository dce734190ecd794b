#include "cavity/simulate/code_experiment.h"

#include <algorithm>
#include <ranges>

#include "cavity/base/fail.h"
#include "cavity/base/options.h"
#include "cavity/base/pool.h"
#include "cavity/codes/code_name.h"
#include "cavity/codes/frame_kernels.h"
#include "cavity/codes/ldpc/standards.h"
#include "cavity/simulate/fingerprint.h"

namespace cavity {

namespace {

/// Two codes that differ almost surely give some of 16 random messages different words.
std::string fingerprint_of(const Code& code) {
    std::vector<uint8_t> messages(16 * code.k());
    draw_bits(0, 0, messages);
    Fingerprint fingerprint;
    for (const uint8_t bit : encode_batch(code, messages)) fingerprint.add(bit);
    return fingerprint.text();
}

}  // namespace

std::optional<NamedCode> former_code(std::string_view name, const Setting& earlier) {
    constexpr std::string_view kJoint = " + ";
    std::string former;
    std::vector<LdpcCode> parts;
    try {
        for (const auto range : std::views::split(name, kJoint)) {
            std::string part(range.begin(), range.end());
            CodeName keys(part);
            if (keys.family() != "nr") return std::nullopt;
            NrOptions options = take_nr_options(keys);
            if (has_left_first_graph(options)) {
                options.bg = 1;
                part += ",bg=1";
            }
            parts.emplace_back(nr_definition(options));
            former += (former.empty() ? "" : std::string(kJoint)) + part;
        }
        if (former == name) return std::nullopt;
        std::vector<const LdpcCode*> transmissions(parts.size());
        std::ranges::transform(parts, transmissions.begin(), [](const LdpcCode& part) { return &part; });
        const auto code = std::make_shared<LdpcCode>(combine_transmissions(transmissions));
        if (fingerprint_of(*code) != earlier.fingerprint) return std::nullopt;
        return NamedCode{former, code};
    } catch (const InputError&) {
        return std::nullopt;  // The name stood for no code then.
    }
}

void LinkOptions::check() const {
    if (all_zero && (modulation == Modulation::qam16 || modulation == Modulation::qam64))
        fail("all_zero would give wrong error rates: {} protects zeros and ones unequally",
             name_of(modulation));
}

struct CodeExperiment::Workspace {
    Buffer<uint8_t> messages, words;
    Buffer<float> llrs;
    DecodedBatch decoded;
};

CodeExperiment::CodeExperiment(std::string name, std::shared_ptr<const CodeDecoder> decoder,
                               const LinkOptions& link, uint64_t seed)
    : decoder_(std::move(decoder)), link_(link), workspaces_(std::make_shared<Pool<Workspace>>()) {
    link.check();
    setting_ = {.name = std::move(name),
                .fingerprint = fingerprint_of(decoder_->code()),
                .k = decoder_->code().k(),
                .n = decoder_->code().n(),
                .channel = std::string(name_of(link.channel)),
                .modulation = std::string(is_binary(link.channel) ? "" : name_of(link.modulation)),
                .messages = link.all_zero ? "zero" : "random",
                .decoder = decoder_->description(),
                .seed = seed,
                .blocks = link.blocks.value_or(0)};
}

Channel CodeExperiment::channel_at(double level) const {
    const Channel channel(link_.channel, link_.modulation, level,
                          static_cast<double>(setting_.k) / setting_.n, link_.blocks);
    channel.check_frame(setting_.n);
    return channel;
}

Trace CodeExperiment::run(const FrameRange& range, const ProgressCallback& poll) const {
    Workspace space = workspaces_->take_or([] { return Workspace(); });
    Trace trace;
    const auto report = [&] {
        if (poll) poll({"frames", static_cast<double>(trace.total.frames), static_cast<double>(range.count)});
    };
    while (trace.total.frames < range.count) {
        report();
        const uint64_t count = std::min<uint64_t>(least_range(), range.count - trace.total.frames);
        run_batch({range.level, range.first + trace.total.frames, count}, report, space, trace);
    }
    workspaces_->give_back(std::move(space));
    return trace;
}

void CodeExperiment::run_batch(const FrameRange& batch, FunctionRef<void()> poll, Workspace& space,
                               Trace& trace) const {
    const size_t k = setting_.k, n = setting_.n;
    const uint64_t key = key_of(batch.level);
    const auto row = [](auto& rows, size_t i, size_t width) {
        return std::span(rows).subspan(i * width, width);
    };
    space.messages.resize(batch.count * k);
    space.words.resize(batch.count * n);
    space.llrs.resize(batch.count * n);
    space.decoded.resize(batch.count, k, link_.all_zero);

    if (link_.all_zero) {
        std::ranges::fill(space.messages, 0);
        std::ranges::fill(space.words, 0);
    } else {
        for (size_t i = 0; i < batch.count; ++i) draw_bits(key, batch.first + i, row(space.messages, i, k));
        decoder_->code().encode(space.messages, space.words);
    }
    const Channel channel = channel_at(batch.level);
    for (size_t i = 0; i < batch.count; ++i)
        channel.transmit(key, batch.first + i, row(space.words, i, n), row(space.llrs, i, n));
    DecodedFrames out = space.decoded.rows(0, batch.count);
    out.poll = poll;
    decoder_->decode_into(space.llrs, out);

    for (size_t i = 0; i < batch.count; ++i) {
        const bool valid = space.decoded.valid[i] != 0;
        const std::span message = row(space.messages, i, k);
        if (link_.all_zero && !valid) {
            // A decoder that knows nothing of a bit says 0, so such a bit is compared with a random one.
            draw_bits(key, batch.first + i, message);
            for (size_t j = 0; j < k; ++j) message[j] &= out.llrs[i * k + j] == 0;
        }
        const size_t wrong = hamming_distance(message, row(space.decoded.bits, i, k));
        trace.add_frame(wrong > 0, wrong, valid, space.decoded.iterations[i]);
    }
}

}  // namespace cavity
