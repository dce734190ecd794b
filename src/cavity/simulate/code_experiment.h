#pragma once

#include "cavity/base/function_ref.h"
#include "cavity/channel/channel.h"
#include "cavity/codes/batch.h"
#include "cavity/simulate/experiment.h"

namespace cavity {

struct LinkOptions {
    ChannelKind channel = ChannelKind::awgn;
    Modulation modulation = Modulation::bpsk;
    bool all_zero = false;
    std::optional<uint32_t> blocks;

    void describe(auto&& visit) {
        visit("channel", channel, "The noise");
        visit("blocks", blocks, "For block-fading: how many independent fades a frame meets");
        visit("modulation", modulation, "Modulation for awgn, rayleigh and block-fading");
        visit("all_zero", all_zero, "Send the all-zero word; a bit left undecided is wrong half the time");
    }
    void check() const;
};

struct NamedCode {
    std::string name;
    std::shared_ptr<const Code> code;
};

/// Helps to resume results of releases up to 0.3.0. If `name` then meant another code, and `earlier`
/// simulated that, this returns it under a name with an explicit `bg`. `name` may join several transmissions
/// with " + ".
std::optional<NamedCode> former_code(std::string_view name, const Setting& earlier);

/// Simulates a channel code: each frame's message is encoded, sent through the channel and decoded.
class CodeExperiment final : public Experiment {
  public:
    CodeExperiment(std::string name, std::shared_ptr<const CodeDecoder> decoder, const LinkOptions& link,
                   uint64_t seed);

    void check_level(double level) const override { channel_at(level); }
    size_t least_range() const override { return decoder_->full_batch(); }
    Trace run(const FrameRange& range, const ProgressCallback& poll) const override;

  private:
    struct Workspace;

    Channel channel_at(double level) const;
    void run_batch(const FrameRange& batch, FunctionRef<void()> poll, Workspace& space) const;
    void run_open_frames(const FrameRange& batch, FunctionRef<void()> poll, Workspace& space) const;

    std::shared_ptr<const CodeDecoder> decoder_;
    LinkOptions link_;
    std::shared_ptr<Pool<Workspace>> workspaces_;
};

}  // namespace cavity
