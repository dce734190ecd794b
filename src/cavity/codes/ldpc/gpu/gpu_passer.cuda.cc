#include "cavity/codes/ldpc/gpu/gpu_passer.h"

#include "cavity/codes/ldpc/gpu/frame_launcher.cuda.h"

namespace cavity::codes {

namespace {

template <typename T>
class GpuPasser final : public MessagePasser {
  public:
    GpuPasser(const DecodingGraph& graph, const LdpcSettings& settings)
        : graph_(graph), settings_(settings), launcher_(stream_, graph, settings.rule) {}

    size_t full_batch() const override { return frames_per_launch(graph_.n); }

    void run(const Round& round) override {
        // Launches of equal size leave no short one at the end.
        const size_t launches = std::max<size_t>(1, round.attempts.size() / full_batch());
        const size_t most = (round.attempts.size() + launches - 1) / launches;
        for (size_t first = 0; first < round.attempts.size(); first += most)
            decode(round, round.attempts.subspan(first, std::min(most, round.attempts.size() - first)));
    }

  private:
    void decode(const Round& round, std::span<Attempt> attempts) {
        const size_t count = attempts.size(), heard = graph_.received.size(), k = graph_.information.size();
        const std::span<FrameRun> runs = runs_.resize(count);
        const std::span<T> inputs = inputs_.resize(count * heard);
        const std::span<const T> beliefs = beliefs_.resize(count * k);
        for (size_t i = 0; i < count; ++i)
            runs[i] = receive_frame(settings_, round, attempts[i], &inputs[i * heard]);
        runs_.upload(stream_);
        inputs_.upload(stream_);
        launcher_.launch(
            {static_cast<uint32_t>(count), runs_.on_device(), inputs_.on_device(), beliefs_.on_device()});
        runs_.download(stream_);
        beliefs_.download(stream_);
        stream_.wait([&] {
            if (round.out.poll) round.out.poll();
        });
        for (size_t i = 0; i < count; ++i)
            report_frame(settings_, runs[i], beliefs.subspan(i * k, k), attempts[i], round.out);
    }

    const DecodingGraph& graph_;
    LdpcSettings settings_;
    cuda::Stream stream_;
    FrameLauncher launcher_;
    cuda::MirroredArray<FrameRun> runs_;
    cuda::MirroredArray<T> inputs_, beliefs_;
};

}  // namespace

std::unique_ptr<MessagePasser> make_gpu_passer(const DecodingGraph& graph, const LdpcSettings& settings) {
    if (settings.rule.type == LlrType::int8) return std::make_unique<GpuPasser<int8_t>>(graph, settings);
    return std::make_unique<GpuPasser<float>>(graph, settings);
}

}  // namespace cavity::codes
