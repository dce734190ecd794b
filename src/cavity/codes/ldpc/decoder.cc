#include "cavity/codes/ldpc/decoder.h"

#include <fmt/format.h>

#include <algorithm>

#include "cavity/base/fail.h"
#include "cavity/base/options.h"
#include "cavity/codes/ldpc/checks.h"
#include "cavity/codes/ldpc/lane_transfer.h"
#include "cavity/codes/ldpc/numbers.h"
#include "cavity/codes/ldpc/quantizer.h"

namespace cavity {

namespace {

/// Min-sum's correction where the user gives none, in nats.
constexpr float kUsualOffset = 0.5F;

LdpcRule choose_ldpc_rule(const DecodingOptions& options) {
    using enum DecodingMethod;
    options.check();
    const DecodingMethod method = options.method;
    if (method != automatic && method != sum_product && method != min_sum) {
        fail("an LDPC code's methods are auto, sum-product and min-sum, not {}", name_of(method));
    }
    const bool corrected = options.scale || options.offset;
    if (corrected && method != min_sum)
        fail("scale and offset need the method min-sum, not {}", name_of(method));
    return {.type = options.precision.value_or(method == sum_product ? LlrType::float32 : LlrType::int8),
            .check_rule = method == min_sum ? CheckRule::min_sum : CheckRule::sum_product,
            .schedule = options.schedule.value_or(SweepSchedule::layered),
            .scale = static_cast<float>(options.scale.value_or(1)),
            .offset = static_cast<float>(options.offset.value_or(corrected ? 0 : kUsualOffset))};
}

/// A program with the memory that it runs on.
template <typename T>
struct SweepMachine {
    explicit SweepMachine(SweepProgram planned) : program(std::move(planned)) {
        const size_t vectors = program.edges.size() + 3 * program.max_degree;
        require_memory(sizeof(T) * (static_cast<double>(vectors) * program.width + program.belief_count),
                       "decoding this code");
        numbers.resize(program.belief_count + vectors * program.width);
        std::fill_n(beliefs(), program.belief_count, 0);
    }
    T* beliefs() { return numbers.data(); }
    void sweep(const LdpcRule& rule, LaneMask fresh) {
        T* messages = beliefs() + program.belief_count;
        run_sweep(program, rule, {beliefs(), messages, messages + program.edges.size() * program.width},
                  fresh);
    }

    SweepProgram program;
    Buffer<T> numbers;
};

template <typename T>
class LdpcDecoder final : public FrameDecoder {
  public:
    LdpcDecoder(const DecodingGraph& graph, const LdpcRule& rule, const DecodingOptions& options)
        : graph_(graph),
          rule_(rule),
          k_(graph.information.size()),
          width_(ldpc_vector_width(rule.type)),
          max_iter_(options.max_iter.value_or(rule.schedule == SweepSchedule::layered ? 50 : 100)),
          early_stop_(options.early_stop) {}

    std::string description() const override {
        std::string name = rule_.type == LlrType::int8 ? "min-star" : "sum-product";
        if (rule_.check_rule == CheckRule::min_sum) {
            name = "min-sum";
            if (rule_.scale != 1) name += fmt::format(", scale {}", rule_.scale);
            if (rule_.offset != 0) name += fmt::format(", offset {}", rule_.offset);
        }
        return fmt::format("{} {}, {}, {} iterations", name_of(rule_.schedule), name, name_of(rule_.type),
                           max_iter_);
    }

    size_t full_batch() const override {
        // Lanes idle while a batch's last frames finish, so it should fill them many times; but it must also
        // end soon enough to be cancelled.
        const size_t frames =
            width_ * std::clamp<size_t>((1 << 19) / (graph_.edge_count() + graph_.n), 1, 32);
        return prefers_circulants(frames) ? 8 : frames;
    }

    void decode(std::span<const float> llrs, const DecodedFrames& out) override {
        const size_t frames = llrs.size() / graph_.n;
        if (llrs.size() % graph_.n != 0)
            fail("expected {} LLRs a frame, but got {} in all", graph_.n, llrs.size());
        if (out.bits.size() != frames * k_ || out.valid.size() != frames || out.iterations.size() != frames ||
            (!out.llrs.empty() && out.llrs.size() != frames * k_)) {
            fail("the results need room for {} frames of {} bits", frames, k_);
        }
        if (frames == 0) return;
        prefers_circulants(frames) ? decode_across_circulants(llrs, out) : decode_across_frames(llrs, out);
    }

  private:
    /// A frame being decoded.
    struct Job {
        size_t frame;
        float gain;
        uint32_t iterations = 0;
    };

    /// Compares the vector operations that each way spends on a circulant. Both give the same results.
    bool prefers_circulants(size_t frames) const {
        if (!graph_.rows_are_independent) return true;
        const bool fits_cache = (graph_.edge_count() + graph_.place_count) * width_ * sizeof(T) < (1 << 20);
        const double across_frames = (frames + 2.0 * width_) * graph_.size / width_ * (fits_cache ? 1.2 : 2);
        const size_t vectors = (graph_.size + width_ - 1) / width_;
        return graph_.size > 1 && frames * (vectors + 0.7) < across_frames;
    }

    /// Leaves in `row` a number for each place that is received.
    Job receive(std::span<const float> batch, size_t frame, T* row) {
        std::span<const float> llrs = batch.subspan(frame * graph_.n, graph_.n);
        if (!graph_.repeats.empty()) {
            sums_.assign(graph_.received.size(), 0);
            for (size_t i = 0; i < llrs.size(); ++i) {
                sums_[graph_.repeats[i]] +=
                    std::clamp(llrs[i], -kCertainBelief<float>, kCertainBelief<float>);
            }
            llrs = sums_;
        }
        const float gain = rule_.type == LlrType::int8 ? calibrate_llrs(llrs, k_, grades_) : 1;
        quantize_llrs(llrs, gain, row);
        return {frame, gain};
    }

    /// Writes a frame's result, and returns whether that is its last.
    bool report(const Job& job, const T* message, bool is_codeword, const DecodedFrames& out) const {
        float* llrs = out.llrs.empty() ? nullptr : &out.llrs[job.frame * k_];
        const bool valid =
            read_decisions({message, k_}, job.gain, &out.bits[job.frame * k_], llrs) && is_codeword;
        out.valid[job.frame] = valid;
        out.iterations[job.frame] = job.iterations;
        return valid || job.iterations == max_iter_;
    }

    void decode_across_circulants(std::span<const float> llrs, const DecodedFrames& out) {
        if (!rings_) rings_.emplace(program_across_circulants(graph_, rule_.schedule, width_));
        const size_t size = graph_.size, stride = rings_->program.ring_stride,
                     blocks = graph_.place_count / size;
        T* beliefs = rings_->beliefs();
        rows_.resize(std::max(rows_.size(), 2 * graph_.place_count));
        T* row = rows_.data();
        T* places = row + graph_.place_count;
        for (size_t frame = 0; frame < out.valid.size(); ++frame) {
            Job job = receive(llrs, frame, row);
            std::fill_n(places, graph_.place_count, 0);
            for (const uint32_t place : graph_.known) places[place] = kCertainBelief<T>;
            graph_.from_received.copy(row, places);
            for (size_t b = 0; b < blocks; ++b) {
                std::copy_n(places + b * size, size, beliefs + b * stride);
                std::copy_n(places + b * size, std::min(size, width_), beliefs + b * stride + size);
            }
            for (bool done = false; !done;) {
                rings_->sweep(rule_, job.iterations == 0 ? ~LaneMask{0} : 0);
                const bool last = ++job.iterations == max_iter_;
                const bool is_codeword =
                    (early_stop_ || last) && find_codewords(rings_->program, rule_.type, beliefs, 1) != 0;
                if (!is_codeword && !last) continue;
                for (size_t b = 0; b < blocks; ++b)
                    std::copy_n(beliefs + b * stride, size, places + b * size);
                graph_.to_message.copy(places, row);
                done = report(job, row, is_codeword, out);
            }
        }
    }

    /// A lane takes a new frame as soon as its own ends.
    void decode_across_frames(std::span<const float> llrs, const DecodedFrames& out) {
        if (!lanes_) lanes_.emplace(program_across_frames(graph_, rule_.schedule, width_));
        const size_t at_once = frames_entered_at_once(rule_.type);
        const size_t in_stride = round_up(graph_.received.size(), kRowPadding) | kRowPadding;
        const size_t out_stride =
            round_up(k_, kRowPadding) | kRowPadding;  // Odd, to spread over the cache's sets.
        rows_.resize(std::max({rows_.size(), at_once * in_stride, width_ * out_stride}), 0);
        T* beliefs = lanes_->beliefs();

        const LaneMask all = ~LaneMask{0} >> (kMaxBlockLanes - width_);
        const size_t frames = out.valid.size();
        std::array<Job, kMaxBlockLanes> jobs;
        LaneMask busy = 0, fresh = all;
        for (size_t next = 0; next < frames || busy != 0; fresh = 0) {
            while (next < frames && busy != all) {
                LaneMask entering = 0;
                for (size_t i = 0; i < at_once && next < frames && busy != all; ++i) {
                    const size_t lane = std::countr_one(busy);
                    jobs[lane] = receive(llrs, next++, &rows_[i * in_stride]);
                    entering |= LaneMask{1} << lane;
                    busy |= entering;
                }
                enter_lanes(graph_, rule_.type, rows_.data(), in_stride, entering, beliefs);
                fresh |= entering;
            }
            lanes_->sweep(rule_, fresh);

            LaneMask last = 0;
            for_each_one(
                busy, [&](uint32_t lane) { last |= LaneMask{++jobs[lane].iterations == max_iter_} << lane; });
            const LaneMask codewords =
                find_codewords(lanes_->program, rule_.type, beliefs, early_stop_ ? busy : last);
            if ((codewords | last) == 0) continue;
            leave_lanes(graph_, rule_.type, beliefs, codewords | last, out_stride, rows_.data());
            for_each_one(codewords | last, [&](uint32_t lane) {
                if (report(jobs[lane], &rows_[lane * out_stride], (codewords >> lane) & 1, out))
                    busy ^= LaneMask{1} << lane;
            });
        }
    }

    const DecodingGraph& graph_;
    LdpcRule rule_;
    size_t k_, width_;
    uint32_t max_iter_;
    bool early_stop_;
    std::optional<SweepMachine<T>> rings_, lanes_;
    Buffer<T> rows_;
    Buffer<float> sums_;
    Buffer<uint8_t> grades_;
};

}  // namespace

std::unique_ptr<FrameDecoder> make_ldpc_decoder(const DecodingGraph& graph, const DecodingOptions& options) {
    const LdpcRule rule = choose_ldpc_rule(options);
    if (rule.type == LlrType::int8) return std::make_unique<LdpcDecoder<int8_t>>(graph, rule, options);
    return std::make_unique<LdpcDecoder<float>>(graph, rule, options);
}

}  // namespace cavity
