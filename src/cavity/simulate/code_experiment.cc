#include "cavity/simulate/code_experiment.h"

#include <algorithm>
#include <ranges>

#include "cavity/base/fail.h"
#include "cavity/base/options.h"
#include "cavity/base/pool.h"
#include "cavity/codes/code_name.h"
#include "cavity/codes/frame_kernels.h"
#include "cavity/codes/ldpc/standards.h"
#include "cavity/cuda/gpu.h"
#include "cavity/simulate/fingerprint.h"
#include "cavity/simulate/gpu/gpu_link.h"

namespace cavity {

using namespace simulate;

namespace {

/// Two codes that differ almost surely give some of 16 random messages different words.
std::string fingerprint_of(const Code& code) {
    std::vector<uint8_t> messages(16 * code.k());
    codes::draw_bits(0, 0, messages);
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
            codes::CodeName keys(part);
            if (keys.family() != "nr") return std::nullopt;
            NrOptions options = codes::take_nr_options(keys);
            if (codes::has_left_first_graph(options)) {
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
    std::unique_ptr<GpuLink> gpu;
    std::vector<FrameVerdict> verdicts;  ///< There is one for each frame of the current batch.
    Support open;                        ///< The frames that have no final verdict yet.
};

CodeExperiment::CodeExperiment(std::string name, std::shared_ptr<const CodeDecoder> decoder,
                               const LinkOptions& link, uint64_t seed)
    : decoder_(std::move(decoder)), link_(link), workspaces_(std::make_shared<Pool<Workspace>>()) {
    link.check();
    device_ = decoder_->options().device;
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
        run_batch({range.level, range.first + trace.total.frames, count}, report, space);
        for (const auto [wrong, iterations, is_valid] : space.verdicts)
            trace.add_frame(wrong > 0, wrong, is_valid, iterations);
    }
    workspaces_->give_back(std::move(space));
    return trace;
}

void CodeExperiment::run_batch(const FrameRange& batch, FunctionRef<void()> poll, Workspace& space) const {
    space.verdicts.assign(batch.count, {});
    if constexpr (cuda::kHasCuda) {
        if (device_ == Device::cuda && !space.gpu) space.gpu = make_gpu_link(*decoder_, link_.all_zero);
    }
    if (space.gpu)
        space.gpu->run(channel_at(batch.level), key_of(batch.level), batch.first, space.verdicts, poll);
    space.open.clear();
    for (uint32_t i = 0; i < batch.count; ++i) {
        if (!space.verdicts[i].is_valid) space.open.push_back(i);
    }
    if (!space.open.empty()) run_open_frames(batch, poll, space);
}

/// Draws the frames on this thread, and gives them to the whole decoder.
void CodeExperiment::run_open_frames(const FrameRange& batch, FunctionRef<void()> poll,
                                     Workspace& space) const {
    const size_t k = setting_.k, n = setting_.n, count = space.open.size();
    const uint64_t key = key_of(batch.level);
    const auto row = [](auto& rows, size_t i, size_t width) {
        return std::span(rows).subspan(i * width, width);
    };
    space.messages.resize(count * k);
    space.words.resize(count * n);
    space.llrs.resize(count * n);
    space.decoded.resize(count, k, link_.all_zero);

    if (link_.all_zero) {
        std::ranges::fill(space.messages, 0);
        std::ranges::fill(space.words, 0);
    } else {
        for (size_t i = 0; i < count; ++i)
            codes::draw_bits(key, batch.first + space.open[i], row(space.messages, i, k));
        decoder_->code().encode(space.messages, space.words);
    }
    const Channel channel = channel_at(batch.level);
    for (size_t i = 0; i < count; ++i)
        channel.transmit(key, batch.first + space.open[i], row(space.words, i, n), row(space.llrs, i, n));
    DecodedFrames out = space.decoded.rows(0, count);
    out.poll = poll;
    decoder_->decode_into(space.llrs, out);

    for (size_t i = 0; i < count; ++i) {
        const bool valid = space.decoded.valid[i] != 0;
        const std::span message = row(space.messages, i, k);
        if (link_.all_zero && !valid) {
            // A decoder that knows nothing of a bit says 0, so such a bit is compared with a random one.
            codes::draw_bits(key, batch.first + space.open[i], message);
            for (size_t j = 0; j < k; ++j) message[j] &= out.llrs[i * k + j] == 0;
        }
        const uint32_t wrong = codes::hamming_distance(message, row(space.decoded.bits, i, k));
        space.verdicts[space.open[i]] = {wrong, space.decoded.iterations[i], valid};
    }
}

}  // namespace cavity
