#pragma once

#include "cavity/simulate/experiment.h"
#include "cavity/syndrome/decoder.h"

namespace cavity {

/// Samples and decodes shots of a decoder's own error model. A shot fails if any observable is wrong.
class DemExperiment final : public Experiment {
  public:
    /// With `confidence`, the shots are also counted by their gaps.
    DemExperiment(std::string name, SyndromeDecoder decoder, uint64_t seed, bool confidence = false);

    void check_level(double level) const override;
    size_t least_range() const override { return device_ == Device::cuda ? 4096 : 256; }
    Trace run(const FrameRange& range, const ProgressCallback& poll) const override;

  private:
    struct ShotSources;

    SyndromeDecoder decoder_;
    std::shared_ptr<ShotSources> sources_;
};

}  // namespace cavity
