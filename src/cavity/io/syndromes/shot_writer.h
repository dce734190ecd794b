#pragma once

#include "cavity/io/channel_codes/frames_file.h"
#include "cavity/io/syndromes/shots.h"
#include "cavity/parity/bits.h"

namespace cavity::io {

/// Writes rows of `width` bits in one of Stim's formats, or as "csv" or "npy". In the format dets, ones are
/// written as observables.
class ShotWriter {
  public:
    ShotWriter(Output& out, std::string_view format, size_t width);

    /// `ones` ascend.
    void write(std::span<const uint32_t> ones);
    /// The output can then be committed. Refuses ptb64 unless the rows fill their groups.
    void finish();

  private:
    void write_run(size_t zeros);

    Output& out_;
    size_t width_, rows_ = 0;
    std::optional<FrameWriter<uint8_t>> frames_;  ///< For the formats that spell out every bit.
    ShotFormat format_ = ShotFormat::zero_one;
    std::vector<uint8_t> bytes_;
    std::vector<uint64_t> group_;
};

}  // namespace cavity::io
