#include "cavity/simulate/shot_sampler.h"

#include <algorithm>
#include <cmath>

#include "cavity/cuda/gpu.h"
#include "cavity/simulate/gpu/gpu_shots.h"

namespace cavity::simulate {

namespace {

class CpuShotSource final : public ShotSource {
  public:
    explicit CpuShotSource(const ShotSampler& sampler) : sampler_(sampler) {}

    PackedShots draw(uint64_t key, uint64_t first, size_t count) override {
        const size_t detectors = sampler_.usual_detectors().size(),
                     observables = sampler_.usual_observables().size();
        detectors_.resize(count * detectors);
        observables_.resize(count * observables);
        for (size_t i = 0; i < count; ++i) {
            RandomStream random(key, first + i);
            sampler_.sample(random, std::span(detectors_).subspan(i * detectors, detectors),
                            std::span(observables_).subspan(i * observables, observables));
        }
        return {detectors_, observables_};
    }

  private:
    const ShotSampler& sampler_;
    std::vector<uint8_t> detectors_, observables_;
};

}  // namespace

std::unique_ptr<ShotSource> make_shot_source(Device device, const ShotSampler& sampler) {
    if constexpr (cuda::kHasCuda) {
        if (device == Device::cuda) return make_gpu_shot_source(sampler);
    }
    return std::make_unique<CpuShotSource>(sampler);
}

ShotSampler::ShotSampler(const ErrorModel& model)
    : model_(model),
      usual_detectors_(packed_size(model.checks.row_count())),
      usual_observables_(packed_size(model.observables.row_count())) {
    double end = 0;
    for (const double p : model.priors) {
        if (p > 0.5) apply(ends_.size(), usual_detectors_, usual_observables_);
        ends_.push_back(end -= std::log1p(-std::min(p, 1 - p)));
    }
}

void ShotSampler::apply(size_t mechanism, std::span<uint8_t> detectors,
                        std::span<uint8_t> observables) const {
    for (const uint32_t detector : model_.checks.column(mechanism)) flip_bit(detectors, detector);
    for (const uint32_t observable : model_.observables.column(mechanism)) flip_bit(observables, observable);
}

void ShotSampler::sample(RandomStream& random, std::span<uint8_t> detectors,
                         std::span<uint8_t> observables) const {
    std::ranges::copy(usual_detectors_, detectors.begin());
    std::ranges::copy(usual_observables_, observables.begin());
    double place = 0;
    for (auto next = ends_.begin();; place = *next++) {
        next = std::upper_bound(next, ends_.end(), place - std::log(1 - random.uniform()));
        if (next == ends_.end()) return;
        apply(next - ends_.begin(), detectors, observables);
    }
}

}  // namespace cavity::simulate
