#pragma once

#include <memory>

#include "cavity/base/device.h"
#include "cavity/base/philox.h"
#include "cavity/syndrome/error_model.h"

namespace cavity::simulate {

/// Draws shots from an error model in time proportional to the errors that happen.
///
/// Mechanism j owns a stretch of length -ln(1 - p_j) on a line, and happens if a Poisson process of unit rate
/// puts a point there, which it does with probability p_j.
class ShotSampler {
  public:
    /// The model must outlive the sampler.
    explicit ShotSampler(const ErrorModel& model);

    /// Overwrites one packed row of each kind.
    void sample(RandomStream& random, std::span<uint8_t> detectors, std::span<uint8_t> observables) const;

    const ErrorModel& model() const { return model_; }
    /// Where each mechanism's stretch ends.
    std::span<const double> ends() const { return ends_; }
    std::span<const uint8_t> usual_detectors() const { return usual_detectors_; }
    std::span<const uint8_t> usual_observables() const { return usual_observables_; }

  private:
    void apply(size_t mechanism, std::span<uint8_t> detectors, std::span<uint8_t> observables) const;

    const ErrorModel& model_;
    std::vector<double> ends_;
    /// The effect of all mechanisms with p > 1/2, each of which is then undone with probability 1 - p.
    std::vector<uint8_t> usual_detectors_, usual_observables_;
};

/// A row for each shot.
struct PackedShots {
    std::span<const uint8_t> detectors, observables;
};

/// One thread's supply of shots. Shot i comes from the Philox stream (key, i), on either device.
class ShotSource {
  public:
    virtual ~ShotSource() = default;
    /// The rows last until the next call.
    virtual PackedShots draw(uint64_t key, uint64_t first, size_t count) = 0;
};

/// The sampler must outlive the source.
std::unique_ptr<ShotSource> make_shot_source(Device device, const ShotSampler& sampler);

}  // namespace cavity::simulate
