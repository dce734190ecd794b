#include "cavity/codes/ldpc/propagator.h"

#include <algorithm>
#include <cfloat>
#include <utility>

#include "cavity/base/fail.h"
#include "cavity/base/limits.h"
#include "cavity/codes/frame_kernels.h"
#include "cavity/codes/ldpc/lane_transfer.h"
#include "cavity/codes/ldpc/numbers.h"
#include "cavity/codes/llr_range.h"

namespace cavity {

namespace {

/// The second-level cache of a current processor.
constexpr size_t kLdpcCacheBytes = 1 << 20;

/// About a millisecond's work.
constexpr size_t kEdgesPerPoll = 1 << 18;

/// Sweeps between looks for saturation. A frame that it has trapped often falls apart again later.
constexpr uint32_t kSaturationPeriod = 8;

/// A short frame on its true scale seldom seems fainter than this.
constexpr float kLeastFaintGain = 1.5;

bool is_saturated(std::span<const int8_t> beliefs) {
    constexpr int8_t kHigh = 84;  // Two thirds of the range.
    uint32_t high = 0;
    for (const int8_t belief : beliefs) high += belief >= kHigh || belief <= -kHigh;
    return 2 * high > beliefs.size();
}

/// An odd multiple of the padding, so that rows spread over the cache's sets.
size_t row_stride(size_t count) {
    return round_up(count, kRowPadding) | kRowPadding;
}

}  // namespace

template <typename T>
LdpcPropagator<T>::Machine::Machine(SweepProgram planned, size_t row_room) : program(std::move(planned)) {
    const size_t count =
        program.belief_count + (program.edges.size() + 3 * program.max_degree) * program.width;
    require_memory(1.0 * (count + row_room) * sizeof(T), "decoding this code");
    numbers = Buffer<T>(count);
    rows = Buffer<T>(row_room, 0);
    std::fill_n(numbers.data(), program.belief_count, 0);
}

template <typename T>
LdpcPropagator<T>::LdpcPropagator(const DecodingGraph& graph, const LdpcSettings& settings)
    : graph_(graph),
      settings_(settings),
      k_(graph.information.size()),
      width_(ldpc_vector_width(settings.rule.type)),
      steps_(settings.rule.steps_per_nat) {}

template <typename T>
size_t LdpcPropagator<T>::full_batch() const {
    // Lanes idle while a batch's last frames finish, so it should fill them many times; but its LLRs
    // should not take much memory.
    const size_t frames = width_ * std::clamp<size_t>((1 << 18) / (graph_.edge_count() + graph_.n), 1, 32);
    return prefers_circulants(frames) ? 8 : frames;
}

/// Compares the vector operations that each way spends on a circulant.
template <typename T>
bool LdpcPropagator<T>::prefers_circulants(size_t frames) const {
    if (!graph_.rows_are_independent) return true;
    const bool fits_cache = (graph_.edge_count() + graph_.place_count) * width_ * sizeof(T) < kLdpcCacheBytes;
    const double across_frames = (frames + 2.0 * width_) * graph_.size / width_ * (fits_cache ? 1.2 : 2);
    const size_t vectors = (graph_.size + width_ - 1) / width_;
    return graph_.size > 1 && frames * (vectors + 0.7) < across_frames;
}

template <typename T>
Support LdpcPropagator<T>::decode(std::span<const float> llrs, std::span<const uint32_t> frames,
                                  const DecodedFrames& out) {
    llrs_ = llrs;
    out_ = out;
    trapped_.clear();
    run(frames, false);
    if (settings_.calibrated != Calibrated::failed) return trapped_;
    Support faint;
    std::ranges::copy_if(frames, std::back_inserter(faint), [&](size_t frame) {
        return !out.valid[frame] &&
               calibrate_llrs(llrs.subspan(frame * graph_.n, graph_.n), k_, grades_) >= kLeastFaintGain;
    });
    if (!faint.empty()) run(faint, true);
    return trapped_;
}

template <typename T>
void LdpcPropagator<T>::run(std::span<const uint32_t> frames, bool is_second_try) {
    waiting_ = frames;
    is_second_try_ = is_second_try;
    fetched_ = 0;
    prefers_circulants(frames.size()) ? decode_across_circulants() : decode_across_frames();
}

template <typename T>
auto LdpcPropagator<T>::receive(T* row) -> Job {
    const size_t frame = waiting_.front();
    waiting_ = waiting_.subspan(1);
    std::span<const float> llrs = llrs_.subspan(frame * graph_.n, graph_.n);
    if (!graph_.repeats.empty()) {
        altered_.assign(graph_.received.size(), 0);
        for (size_t i = 0; i < llrs.size(); ++i) {
            altered_[graph_.repeats[i]] +=
                std::clamp(llrs[i], -FLT_MAX, FLT_MAX);  // Opposite infinities cancel.
        }
        llrs = altered_;
    }
    if constexpr (sizeof(T) == 1) {
        if (quantize_usual_llrs(llrs, k_, steps_, row)) return {frame, 1, steps_.steps_per_nat};
    }
    if (has_nan(llrs)) fail("an LLR is NaN; an unknown bit has the LLR 0");
    const float range_gain = gain_into_range(llrs);
    if (range_gain != 1) {
        if (graph_.repeats.empty()) altered_.assign(llrs.begin(), llrs.end());
        scale_llrs(altered_, range_gain);
        llrs = altered_;
    }
    float gain =
        settings_.calibrated == Calibrated::all || is_second_try_ ? calibrate_llrs(llrs, k_, grades_) : 1;
    if constexpr (sizeof(T) == 1) gain *= steps_.steps_per_nat;
    quantize_llrs(llrs, gain, row);
    return {frame, range_gain, gain};
}

template <typename T>
void LdpcPropagator<T>::sweep(Machine& machine, LaneMask fresh) {
    const SweepProgram& program = machine.program;
    unpolled_edges_ += program.edges.size();
    if (out_.poll && unpolled_edges_ > kEdgesPerPoll) {
        unpolled_edges_ = 0;
        out_.poll();
    }
    T* messages = machine.numbers.data() + program.belief_count;
    LdpcState state{machine.numbers.data(), messages, messages + program.edges.size() * width_};
    if (!waiting_.empty()) {
        const size_t next = waiting_.front() * graph_.n;
        fetched_ = std::max(fetched_, next);
        state.upcoming = llrs_.first(std::min(llrs_.size(), next + kLdpcCacheBytes / 4 / sizeof(float)));
        state.upcoming = state.upcoming.subspan(std::min(fetched_, state.upcoming.size()));
    }
    fetched_ += state.upcoming.size();
    run_sweep(program, settings_.rule, state, fresh);
    fetched_ -= state.upcoming.size();
}

template <typename T>
bool LdpcPropagator<T>::advance(Job& job) const {
    ++job.iterations;
    return job.iterations == settings_.max_iter ||
           (sizeof(T) == 1 && job.iterations % kSaturationPeriod == 0);
}

template <typename T>
bool LdpcPropagator<T>::report(Job& job, const T* message, bool is_codeword) {
    if (is_second_try_ && !is_codeword)
        return job.iterations == settings_.max_iter;  // The first result stands.
    float* llrs = out_.llrs.empty() ? nullptr : &out_.llrs[job.frame * k_];
    const bool valid =
        read_decisions({message, k_}, job.gain, &out_.bits[job.frame * k_], llrs) && is_codeword;
    if (llrs != nullptr) scale_llrs({llrs, k_}, 1 / job.range_gain);
    out_.valid[job.frame] = valid;
    out_.iterations[job.frame] = job.iterations;
    if (valid) return true;
    if constexpr (sizeof(T) == 1) job.saturated |= is_saturated({message, k_});
    if (job.iterations < settings_.max_iter) return false;
    if (job.saturated) trapped_.push_back(job.frame);
    return true;
}

template <typename T>
void LdpcPropagator<T>::decode_across_circulants() {
    if (!rings_)
        rings_.emplace(program_across_circulants(graph_, settings_.rule.schedule, width_),
                       2 * row_stride(graph_.place_count));
    const size_t size = graph_.size, blocks = graph_.place_count / size;
    const size_t stride = rings_->program.ring_stride;
    T* beliefs = rings_->numbers.data();
    T* row = rings_->rows.data();
    T* places = row + row_stride(graph_.place_count);
    while (!waiting_.empty()) {
        Job job = receive(row);
        std::fill_n(places, graph_.place_count, 0);
        for (const uint32_t place : graph_.known) places[place] = kCertainBelief<T>;
        graph_.from_received.copy(row, places);
        for (size_t b = 0; b < blocks; ++b) {
            std::copy_n(places + b * size, size, beliefs + b * stride);
            std::copy_n(places + b * size, std::min(size, width_), beliefs + b * stride + size);
        }
        for (bool done = false; !done;) {
            sweep(*rings_, job.iterations == 0 ? ~LaneMask{0} : 0);
            const bool due = advance(job);
            const bool is_codeword =
                may_stop(job) && find_codewords(rings_->program, settings_.rule.type, beliefs, 1) != 0;
            if (!is_codeword && !due) continue;
            for (size_t b = 0; b < blocks; ++b) std::copy_n(beliefs + b * stride, size, places + b * size);
            graph_.to_message.copy(places, row);
            done = report(job, row, is_codeword);
        }
    }
}

/// A lane takes a new frame as soon as its own ends.
template <typename T>
void LdpcPropagator<T>::decode_across_frames() {
    const LlrType type = settings_.rule.type;
    const size_t at_once = frames_entered_at_once(type);
    const size_t in_stride = row_stride(graph_.received.size()), out_stride = row_stride(k_);
    if (!lanes_) {
        lanes_.emplace(program_across_frames(graph_, settings_.rule.schedule, width_),
                       std::max(at_once * in_stride, width_ * out_stride));
    }
    T* rows = lanes_->rows.data();
    T* beliefs = lanes_->numbers.data();

    const LaneMask all = ~LaneMask{0} >> (kMaxBlockLanes - width_);
    std::array<Job, kMaxBlockLanes> jobs;
    for (LaneMask busy = 0, fresh = all; !waiting_.empty() || busy != 0; fresh = 0) {
        while (!waiting_.empty() && busy != all) {
            LaneMask entering = 0, idle = all ^ busy;
            for (size_t i = 0; i < at_once && !waiting_.empty() && idle != 0; ++i, idle &= idle - 1) {
                const size_t lane = std::countr_zero(idle);
                jobs[lane] = receive(rows + i * in_stride);
                entering |= LaneMask{1} << lane;
            }
            busy |= entering;
            enter_lanes(graph_, type, rows, in_stride, entering, beliefs);
            fresh |= entering;
        }
        sweep(*lanes_, fresh);

        LaneMask due = 0, stoppable = 0;
        for_each_one(busy, [&](uint32_t lane) {
            due |= LaneMask{advance(jobs[lane])} << lane;
            stoppable |= LaneMask{may_stop(jobs[lane])} << lane;
        });
        const LaneMask codewords = find_codewords(lanes_->program, type, beliefs, stoppable);
        if ((codewords | due) == 0) continue;
        leave_lanes(graph_, type, beliefs, codewords | due, out_stride, rows);
        for_each_one(codewords | due, [&](uint32_t lane) {
            const LaneMask bit = LaneMask{1} << lane;
            if (report(jobs[lane], rows + lane * out_stride, (codewords & bit) != 0)) busy ^= bit;
        });
    }
}

template class LdpcPropagator<int8_t>;
template class LdpcPropagator<float>;

}  // namespace cavity
