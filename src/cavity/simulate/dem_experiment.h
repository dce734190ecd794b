#pragma once

#include "cavity/simulate/experiment.h"
#include "cavity/syndrome/decoder.h"

namespace cavity {

class ShotSampler;

/// Samples and decodes shots of a decoder's own error model. A shot fails if any observable is wrong.
class DemExperiment final : public Experiment {
  public:
    DemExperiment(std::string name, SyndromeDecoder decoder, uint64_t seed);

    void check_level(double level) const override;
    size_t least_range() const override { return 256; }
    Trace run(const FrameRange& range, const ProgressCallback& poll) const override;

  private:
    SyndromeDecoder decoder_;
    std::shared_ptr<const ShotSampler> sampler_;
};

}  // namespace cavity
