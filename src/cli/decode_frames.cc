#include "cli/decode_frames.h"

#include <algorithm>

#include "cavity/base/fail.h"
#include "cavity/codes/batch.h"
#include "cavity/cuda/gpu.h"
#include "cavity/io/channel_codes/frames_file.h"
#include "cavity/io/code_file.h"
#include "cavity/io/plumbing/csv_writer.h"
#include "cavity/io/plumbing/file_format.h"
#include "cavity/io/plumbing/json_writer.h"
#include "cli/terminal.h"

namespace cavity::cli {

namespace {

/// What is written as the frames stream by: their bits and LLRs, and a summary or a table of them.
class FrameReport {
  public:
    FrameReport(const FrameDecoding& job, size_t k, std::optional<size_t> frame_count)
        : format_(job.to.format),
          k_(k),
          out_(job.to.rows_path == job.to.path ? Output(&aside_) : Output(job.to.path)) {
        if (job.llrs_path == job.to.path || (!job.llrs_path.empty() && job.llrs_path == job.to.rows_path))
            fail("--soft-out needs a destination of its own");
        if (!job.to.rows_path.empty())
            bits_.emplace(bits_out_.emplace(job.to.rows_path), job.to.rows_format, k, frame_count);
        if (!job.llrs_path.empty()) {
            const std::string format = io::output_format(job.llrs_path, {"text", "csv", "npy"});
            llrs_.emplace(llrs_out_.emplace(job.llrs_path), format, k, frame_count);
        }
        if (format_ == "json") json_.begin_object();
        if (format_ == "json" && !bits_) json_.key("bits").begin_array();
        if (format_ != "csv") return;
        csv_.cell("frame").cell("valid").cell("iterations");
        for (size_t i = 0; !bits_ && i < k; ++i) csv_.cell(fmt::format("bit{}", i));
        csv_.end_row();
    }

    size_t frames() const { return frames_; }

    void add(const DecodedBatch& batch) {
        if (bits_) bits_->write(batch.bits, batch.valid.size());
        if (llrs_) llrs_->write(batch.llrs, batch.valid.size());
        for (size_t i = 0; i < batch.valid.size(); ++i, ++frames_) {
            if (batch.valid[i] == 0) invalid_.add(frames_);
            const std::span<const uint8_t> bits = std::span(batch.bits).subspan(i * k_, bits_ ? 0 : k_);
            if (format_ == "json" && !bits_) json_.value(io::bits_as_text(bits));
            if (format_ != "csv") continue;
            csv_.cell(frames_).cell(batch.valid[i] != 0).cell(batch.iterations[i]);
            for (const uint8_t bit : bits) csv_.cell(bit);
            csv_.end_row();
        }
    }

    void finish(const std::string& method, double seconds) {
        if (format_ == "json") {
            if (!bits_) json_.end_array();
            json_.field("method", method).field("frames", frames_).field("invalid", invalid_.count());
            json_.field("seconds", seconds).field("invalid_frames", invalid_.first()).end_object();
        } else if (format_ == "table") {
            out_ << fmt::format("{} frames in {:.3g} s by {}; {} invalid\n", frames_, seconds, method,
                                invalid_.count());
        }
        if (bits_) bits_->finish();
        if (llrs_) llrs_->finish();
        std::vector outputs{&out_};
        if (bits_) outputs.push_back(&*bits_out_);
        if (llrs_) outputs.push_back(&*llrs_out_);
        Output::commit_together(outputs);
        fmt::print(stderr, "{}", aside_);
        invalid_.announce("no codeword was found for these frames");
    }

  private:
    std::string format_;
    size_t k_;
    std::string aside_;
    Output out_;
    io::JsonWriter json_{out_};
    io::CsvWriter csv_{out_};
    std::optional<Output> bits_out_, llrs_out_;
    std::optional<io::FrameWriter<uint8_t>> bits_;
    std::optional<io::FrameWriter<float>> llrs_;
    size_t frames_ = 0;
    FailedRows invalid_;
};

}  // namespace

void decode_frames(const FrameDecoding& job) {
    const Stopwatch clock;
    io::FrameReader reader(job.in_path, io::FrameReader::Values::llrs, job.tables);
    const CodeDecoder decoder(load_code(job.code, {.n = reader.row_width()}, job.alist_order), job.options);
    const size_t n = decoder.code().n();
    const size_t block = cuda::worker_count(job.options.device, job.threads) *
                         round_up(1 + (size_t{1} << 18) / n, decoder.full_batch());
    FrameReport report(job, decoder.code().k(), reader.frame_count(n));
    ProgressLine line;
    const ProgressCallback show = line.callback();
    ProgressReporter progress(show);
    const auto decode_through = [&](auto llrs) {
        while (reader.read(block, n, llrs) > 0) {
            report.add(decoder.decode(llrs, !job.llrs_path.empty(), job.threads));
            progress.report({"frames", static_cast<double>(report.frames()), 0});
        }
    };
    reader.holds_doubles() ? decode_through(Buffer<double>()) : decode_through(Buffer<float>());
    report.finish(decoder.description(), clock.seconds());
}

}  // namespace cavity::cli
