#include "cavity/simulate/gpu/gpu_shots.h"

#include "cavity/cuda/runtime.cuda.h"
#include "cavity/simulate/gpu/sampling_kernel.h"

namespace cavity::simulate {

namespace {

class GpuShotSource final : public ShotSource {
  public:
    explicit GpuShotSource(const ShotSampler& sampler) {
        const auto upload = [&](const BinaryMatrix& matrix, std::span<const uint8_t> usual) {
            return SampledRows{stream_.keep(matrix.starts()), stream_.keep(matrix.rows()),
                               stream_.keep(usual), static_cast<uint32_t>(usual.size())};
        };
        model_ = {.ends = stream_.keep(sampler.ends()),
                  .mechanism_count = static_cast<uint32_t>(sampler.ends().size()),
                  .detectors = upload(sampler.model().checks, sampler.usual_detectors()),
                  .observables = upload(sampler.model().observables, sampler.usual_observables())};
    }

    PackedShots draw(uint64_t key, uint64_t first, size_t count) override {
        constexpr uint32_t kThreads = 256;
        const size_t detector_bytes = count * model_.detectors.width;
        const std::span<const uint8_t> rows = rows_.resize(detector_bytes + count * model_.observables.width);
        model_.detectors.rows = rows_.on_device();
        model_.observables.rows = rows_.on_device() + detector_bytes;
        model_.key = key;
        model_.first_shot = first;
        model_.shot_count = count;
        stream_.launch(sampling_kernel(), {(model_.shot_count + kThreads - 1) / kThreads, kThreads}, model_);
        rows_.download(stream_);
        stream_.wait([] {});
        return {rows.first(detector_bytes), rows.subspan(detector_bytes)};
    }

  private:
    cuda::Stream stream_;
    SamplingArguments model_{};
    cuda::MirroredArray<uint8_t> rows_;
};

}  // namespace

std::unique_ptr<ShotSource> make_gpu_shot_source(const ShotSampler& sampler) {
    return std::make_unique<GpuShotSource>(sampler);
}

}  // namespace cavity::simulate
