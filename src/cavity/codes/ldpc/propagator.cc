#include "cavity/codes/ldpc/propagator.h"

#include <algorithm>
#include <utility>

#include "cavity/base/limits.h"
#include "cavity/codes/ldpc/lane_transfer.h"
#include "cavity/codes/ldpc/numbers.h"
#include "cavity/parity/bits.h"

namespace cavity::codes {

namespace {

/// The second-level cache of a current processor.
constexpr size_t kLdpcCacheBytes = 1 << 20;

/// Vector edge updates between calls of `poll`: about a millisecond's work.
constexpr size_t kEdgesPerPoll = 1 << 18;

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
      width_(ldpc_vector_width(settings.rule.type)) {}

template <typename T>
size_t LdpcPropagator<T>::full_batch() const {
    // Lanes idle while a batch's last frames finish, so it should fill them many times; but its LLRs
    // should not take much memory.
    const size_t frames = width_ * std::clamp<size_t>((1 << 18) / (graph_.edge_count() + graph_.n), 1, 32);
    return prefers_circulants(frames) ? 8 : frames;
}

/// Compares the vector operations that each of the two layouts spends on a circulant.
template <typename T>
bool LdpcPropagator<T>::prefers_circulants(size_t frames) const {
    if (!graph_.rows_are_independent) return true;
    const bool fits_cache = (graph_.edge_count() + graph_.place_count) * width_ * sizeof(T) < kLdpcCacheBytes;
    const double across_frames = (frames + 2.0 * width_) * graph_.size / width_ * (fits_cache ? 1.2 : 2);
    const size_t vectors = (graph_.size + width_ - 1) / width_;
    return graph_.size > 1 && frames * (vectors + 0.7) < across_frames;
}

template <typename T>
void LdpcPropagator<T>::run(const Round& round) {
    round_ = &round;
    waiting_ = round.attempts;
    fetched_ = 0;
    prefers_circulants(waiting_.size()) ? decode_across_circulants() : decode_across_frames();
}

template <typename T>
auto LdpcPropagator<T>::receive(T* row, size_t lane) -> Job {
    Attempt& attempt = waiting_.front();
    waiting_ = waiting_.subspan(1);
    const FrameRun run = receive_frame(settings_, *round_, attempt, row);
    if (run.is_watched) {
        const size_t heard = graph_.received.size();
        inputs_.resize(std::max(inputs_.size(), (lane + 1) * heard));
        std::copy_n(row, heard, &inputs_[lane * heard]);
    }
    return {&attempt, run};
}

template <typename T>
bool LdpcPropagator<T>::refutes_inputs(const T* beliefs, size_t lane) const {
    const size_t heard = graph_.received.size();
    return refutes(std::span(beliefs, heard), &inputs_[lane * heard], 1, T{kLargestInt8Input});
}

template <typename T>
void LdpcPropagator<T>::sweep(Machine& machine, parity::LaneMask fresh) {
    const SweepProgram& program = machine.program;
    unpolled_edges_ += program.edges.size();
    if (round_->out.poll && unpolled_edges_ > kEdgesPerPoll) {
        unpolled_edges_ = 0;
        round_->out.poll();
    }
    T* messages = machine.numbers.data() + program.belief_count;
    LdpcState state{machine.numbers.data(), messages, messages + program.edges.size() * width_};
    if (!waiting_.empty()) {
        const size_t next = waiting_.front().frame * graph_.n;
        fetched_ = std::max(fetched_, next);
        const std::span<const float> llrs = round_->llrs;
        state.upcoming = llrs.first(std::min(llrs.size(), next + kLdpcCacheBytes / 4 / sizeof(float)));
        state.upcoming = state.upcoming.subspan(std::min(fetched_, state.upcoming.size()));
    }
    fetched_ += state.upcoming.size();
    run_sweep(program, settings_.rule, state, fresh);
    fetched_ -= state.upcoming.size();
}

template <typename T>
bool LdpcPropagator<T>::report(Job& job, const T* message, bool is_codeword, bool is_refuted) {
    job.run.is_codeword = is_codeword;
    job.run.is_refuted = is_refuted;
    return report_frame(settings_, job.run, std::span(message, k_), *job.attempt, round_->out);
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
        Job job = receive(row, 0);
        std::fill_n(places, graph_.place_count, 0);
        for (const uint32_t place : graph_.known) places[place] = kCertainBelief<T>;
        graph_.from_received.copy(row, places);
        for (size_t b = 0; b < blocks; ++b) {
            std::copy_n(places + b * size, size, beliefs + b * stride);
            std::copy_n(places + b * size, std::min(size, width_), beliefs + b * stride + size);
        }
        for (bool done = false; !done;) {
            sweep(*rings_, job.run.iterations == 0 ? ~parity::LaneMask{0} : 0);
            const bool due = job.run.advance();
            const bool is_codeword =
                job.run.may_stop() && find_codewords(rings_->program, settings_.rule.type, beliefs, 1) != 0;
            if (!is_codeword && !due) continue;
            for (size_t b = 0; b < blocks; ++b) std::copy_n(beliefs + b * stride, size, places + b * size);
            const bool examined = job.run.is_examined(is_codeword);
            if (examined) graph_.to_received.copy(places, row);
            const bool is_refuted = examined && refutes_inputs(row, 0);
            graph_.to_message.copy(places, row);
            done = report(job, row, is_codeword, is_refuted);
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
                       std::max(at_once, width_) * std::max(in_stride, out_stride));
    }
    T* rows = lanes_->rows.data();
    T* beliefs = lanes_->numbers.data();

    const parity::LaneMask all = ~parity::LaneMask{0} >> (parity::kMaxBlockLanes - width_);
    std::array<Job, parity::kMaxBlockLanes> jobs;
    for (parity::LaneMask busy = 0, fresh = all; !waiting_.empty() || busy != 0; fresh = 0) {
        while (!waiting_.empty() && busy != all) {
            parity::LaneMask entering = 0, idle = all ^ busy;
            for (size_t i = 0; i < at_once && !waiting_.empty() && idle != 0; ++i, idle &= idle - 1) {
                const size_t lane = std::countr_zero(idle);
                jobs[lane] = receive(rows + i * in_stride, lane);
                entering |= parity::LaneMask{1} << lane;
            }
            busy |= entering;
            enter_lanes(graph_, type, rows, in_stride, entering, beliefs);
            fresh |= entering;
        }
        sweep(*lanes_, fresh);

        parity::LaneMask due = 0, stoppable = 0;
        parity::for_each_one(busy, [&](uint32_t lane) {
            due |= parity::LaneMask{jobs[lane].run.advance()} << lane;
            stoppable |= parity::LaneMask{jobs[lane].run.may_stop()} << lane;
        });
        const parity::LaneMask codewords = find_codewords(lanes_->program, type, beliefs, stoppable);
        if ((codewords | due) == 0) continue;
        parity::LaneMask examined = 0, refuted = 0;
        parity::for_each_one(codewords | due, [&](uint32_t lane) {
            examined |= parity::LaneMask{jobs[lane].run.is_examined((codewords >> lane & 1) != 0)} << lane;
        });
        if (examined != 0) leave_lanes(graph_.received, type, beliefs, examined, in_stride, rows);
        parity::for_each_one(examined, [&](uint32_t lane) {
            refuted |= parity::LaneMask{refutes_inputs(rows + lane * in_stride, lane)} << lane;
        });
        leave_lanes(graph_.information, type, beliefs, codewords | due, out_stride, rows);
        parity::for_each_one(codewords | due, [&](uint32_t lane) {
            const parity::LaneMask bit = parity::LaneMask{1} << lane;
            if (report(jobs[lane], rows + lane * out_stride, (codewords & bit) != 0, (refuted & bit) != 0))
                busy ^= bit;
        });
    }
}

template class LdpcPropagator<int8_t>;
template class LdpcPropagator<float>;

}  // namespace cavity::codes
