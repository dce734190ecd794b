#include "cavity/simulate/gpu/gpu_link.h"

#include "cavity/base/lists.h"
#include "cavity/codes/ldpc/decoder.h"
#include "cavity/codes/ldpc/gpu/frame_launcher.cuda.h"
#include "cavity/simulate/gpu/link_kernels.h"

namespace cavity::simulate {

namespace {

/// An addition goes to the first wave after those that write its sources or read its targets.
AdditionWaves cut_into_waves(cuda::Stream& stream, std::span<const codes::LdpcEncoder::Addition> additions,
                             size_t slices) {
    Support waves, readable_from(slices), writable_from(slices);
    uint32_t wave_count = 0;
    for (const auto [target, source, count] : additions) {
        uint32_t wave = 0;
        for (uint32_t i = 0; i < count; ++i)
            wave = std::max({wave, readable_from[source + i], writable_from[target + i]});
        for (uint32_t i = 0; i < count; ++i) {
            readable_from[target + i] = std::max(readable_from[target + i], wave + 1);
            writable_from[source + i] = std::max(writable_from[source + i], wave + 1);
        }
        waves.push_back(wave);
        wave_count = std::max(wave_count, wave + 1);
    }
    Support starts;
    std::vector<codes::LdpcEncoder::Addition> sorted(additions.size());
    const auto emit = [&](const auto& add) {
        for (size_t a = 0; a < additions.size(); ++a) add(waves[a], additions[a]);
    };
    counting_sort(wave_count, starts, emit,
                  [&](size_t place, codes::LdpcEncoder::Addition addition) { sorted[place] = addition; });
    return {stream.keep(sorted), stream.keep(starts) + 1, wave_count};
}

GpuEncoder upload_encoder(cuda::Stream& stream, const codes::LdpcEncoder& encoder) {
    const auto gap = static_cast<uint32_t>(encoder.gap_places().size());
    const size_t slices = encoder.column_count() + gap;
    return {.of_message = cut_into_waves(stream, encoder.message_additions(), slices),
            .of_parity = cut_into_waves(stream, encoder.parity_additions(), slices),
            .column_count = static_cast<uint32_t>(encoder.column_count()),
            .gap = {stream.keep(encoder.gap_places()), gap},
            .gap_inverse = stream.keep(encoder.gap_inverse())};
}

class LdpcGpuLink final : public GpuLink {
  public:
    LdpcGpuLink(const LdpcCode& code, const DecodingOptions& options, bool all_zero)
        : all_zero_(all_zero),
          settings_(codes::choose_ldpc_settings(code.decoding_graph(), options)),
          decoder_(stream_, code.decoding_graph(), settings_.rule),
          encoder_(upload_encoder(stream_, code.encoder())) {
        const codes::DecodingGraph& graph = code.decoding_graph();
        const bool repeats = !graph.repeats.empty();
        sent_ = {
            stream_.keep(repeats ? codes::compose_indices(graph.received, graph.repeats) : graph.received),
            static_cast<uint32_t>(graph.n)};
        if (!repeats) return;
        Support starts, copies(graph.n);
        const auto emit = [&](const auto& add) {
            for (uint32_t i = 0; i < graph.n; ++i) add(graph.repeats[i], i);
        };
        counting_sort(graph.received.size(), starts, emit,
                      [&](size_t place, uint32_t i) { copies[place] = i; });
        repeat_starts_ = stream_.keep(starts);
        repeats_ = stream_.keep(copies);
    }

    void run(const Channel& channel, uint64_t key, uint64_t first, std::span<FrameVerdict> verdicts,
             FunctionRef<void()> poll) override {
        const auto count = static_cast<uint32_t>(verdicts.size());
        const uint32_t groups = (count + kFramesPerGroup - 1) / kFramesPerGroup;
        const size_t work_count = size_t{2} * groups * encoder_.slice_count();
        const LlrType type = settings_.rule.type;
        const size_t bytes = size_t{count} * (type == LlrType::int8 ? 1 : sizeof(float));
        const codes::GpuCode& code = decoder_.code();
        const size_t slice_count = size_t{groups} * kSlicesPerBit * (code.information.count + sent_.count);
        const std::span<const FrameVerdict> downloaded = verdicts_.resize(count);
        const LinkArguments link{
            .code = code,
            .encoder = encoder_,
            .settings = settings_,
            .sent = sent_,
            .repeat_starts = repeat_starts_,
            .repeats = repeats_,
            .channel = channel,
            .key = key,
            .first_frame = first,
            .frames = {count, runs_.reserve(count), inputs_.reserve(bytes * code.received.count),
                       beliefs_.reserve(bytes * code.information.count)},
            .slices = slices_.reserve(slice_count),
            .work = work_.reserve(work_count),
            .llrs = llrs_.reserve(size_t{count} * sent_.count),
            .verdicts = verdicts_.on_device()};
        const uint32_t threads =
            std::min<size_t>(kMostLinkThreads, round_up(sent_.count / 32 + 1, cuda::kWarpSize));
        if (all_zero_) {
            stream_.clear(link.slices, slice_count);
        } else {
            stream_.clear(link.work, work_count);
            stream_.launch(encoding_kernel(), {groups, kMostLinkThreads}, link);
        }
        stream_.launch(sending_kernel(type), {count, std::min(threads, 256U)}, link);
        decoder_.launch(link.frames);
        stream_.launch(counting_kernel(type), {count, std::min(threads, 256U)}, link);
        verdicts_.download(stream_);
        stream_.wait(poll);
        std::ranges::copy(downloaded, verdicts.begin());
    }

  private:
    bool all_zero_;
    codes::LdpcSettings settings_;
    cuda::Stream stream_;
    codes::FrameLauncher decoder_;
    GpuEncoder encoder_;
    codes::PlaceList sent_{};
    const uint32_t *repeat_starts_ = nullptr, *repeats_ = nullptr;
    cuda::DeviceArray<uint32_t> slices_, work_;
    cuda::DeviceArray<float> llrs_;
    cuda::DeviceArray<codes::FrameRun> runs_;
    cuda::DeviceArray<std::byte> inputs_, beliefs_;
    cuda::MirroredArray<FrameVerdict> verdicts_;
};

}  // namespace

std::unique_ptr<GpuLink> make_gpu_link(const CodeDecoder& decoder, bool all_zero) {
    return std::make_unique<LdpcGpuLink>(dynamic_cast<const LdpcCode&>(decoder.code()), decoder.options(),
                                         all_zero);
}

}  // namespace cavity::simulate
