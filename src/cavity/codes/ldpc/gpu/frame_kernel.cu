#include "cavity/codes/ldpc/gpu/frame_kernel.h"

#include <utility>

#include "cavity/codes/ldpc/gpu/checks.cuh"

namespace cavity::codes {

using namespace cuda;

namespace {

struct LaneFrame {
    uint32_t index;
    FrameRun run;
};

/// Every thread follows the frames' runs for itself, and all come to the same conclusions. During a sweep the
/// frames are parked in shared memory, which leaves the registers to the checks.
template <typename Frames, CheckRule kRule, bool kQuick>
class FrameBlock {
    using Value = typename Frames::Value;

  public:
    __device__ explicit FrameBlock(const FrameArguments& arguments)
        : arguments_(arguments), code_(arguments.code), frames_(arguments.frames), checks_(arguments) {}

    __device__ void run() {
        constexpr uint32_t kAll = (1U << Frames::kLanes) - 1;
        __shared__ LaneFrame parked[Frames::kLanes];
        for (uint32_t busy = 0, over = kAll, turn = 1; !is_cancelled(arguments_.cancelled, turn); ++turn) {
            for_each_lane(over, [&](uint32_t lane) { busy |= uint32_t{enter(lane)} << lane; });
            if (busy == 0) return;
            if (threadIdx.x == 0) for_each_lane(kAll, [&](uint32_t lane) { parked[lane] = lanes_[lane]; });
            checks_.sweep(over | ~busy);
            for_each_lane(kAll, [&](uint32_t lane) { lanes_[lane] = parked[lane]; });
            uint32_t due = 0, stoppable = 0;
            for_each_lane(busy, [&](uint32_t lane) {
                due |= uint32_t{lanes_[lane].run.advance()} << lane;
                stoppable |= uint32_t{lanes_[lane].run.may_stop()} << lane;
            });
            const uint32_t codewords = checks_.find_codewords(stoppable);
            over = 0;
            for_each_lane(codewords | due, [&](uint32_t lane) {
                over |= uint32_t{look(lane, (codewords >> lane & 1) != 0)} << lane;
            });
            busy &= ~over;
        }
    }

  private:
    template <typename Visit>
    __device__ static void for_each_lane(uint32_t lanes, const Visit& visit) {
        for_range(0, Fixed<Frames::kLanes>(), [&](uint32_t lane) {
            if (lanes >> lane & 1) visit(lane);
        });
    }
    /// Calls `visit(i, belief)` for this thread's share of a list.
    template <typename Visit>
    __device__ void for_each_place(PlaceList list, const Visit& visit) const {
        block_gather(
            list.count, [&](uint32_t i) { return __ldg(list.places + i); },
            [&](uint32_t i, uint32_t place) { visit(i, checks_.beliefs[place]); });
    }
    /// Calls `visit(input, belief)` for this thread's share of the bits that a lane has received.
    template <typename Visit>
    __device__ void for_each_input(uint32_t lane, const Visit& visit) const {
        const PlaceList list = code_.received;
        const Value* inputs =
            static_cast<const Value*>(frames_.inputs) + size_t{lanes_[lane].index} * list.count;
        block_gather(
            list.count, [&](uint32_t i) { return std::pair(__ldg(inputs + i), __ldg(list.places + i)); },
            [&](uint32_t, const auto& loaded) { visit(loaded.first, checks_.beliefs[loaded.second]); });
    }

    /// Takes the next frame, and returns whether there was one.
    __device__ bool enter(uint32_t lane) {
        lanes_[lane].index = block_sum(threadIdx.x == 0 ? atomicAdd(arguments_.next_frame, 1) : 0);
        if (lanes_[lane].index >= frames_.count) return false;
        lanes_[lane].run = frames_.runs[lanes_[lane].index];
        for_each_input(lane, [&](Value input, auto& x) { Frames::set(x, lane, input); });
        for_each_place(code_.punctured, [&](uint32_t, auto& x) { Frames::set(x, lane, 0); });
        for_each_place(code_.known, [&](uint32_t, auto& x) { Frames::set(x, lane, kCertainBelief<Value>); });
        __syncthreads();
        return true;
    }

    /// Reaches the verdict of `report_frame`, which the host applies to the last look alone.
    __device__ bool look(uint32_t lane, bool is_codeword) {
        FrameRun& run = lanes_[lane].run;
        run.is_codeword = is_codeword;
        run.is_refuted = run.is_examined(is_codeword) && refutes_inputs(lane);
        const uint32_t k = code_.information.count;
        Value* message = static_cast<Value*>(frames_.beliefs) + size_t{lanes_[lane].index} * k;
        uint32_t high = 0;
        bool is_open = false;
        for_each_place(code_.information, [&](uint32_t i, const auto& x) {
            const auto belief = Frames::get(x, lane);
            message[i] = belief;
            is_open |= belief == 0;
            high += belief >= FrameRun::kHighBelief || belief <= -FrameRun::kHighBelief;
        });
        const bool is_valid = !__syncthreads_or(is_open) && is_codeword;
        if (run.is_narrow && !is_valid) run.was_saturated |= 2 * block_sum(high) > k;
        if (threadIdx.x == 0) frames_.runs[lanes_[lane].index] = run;
        return is_valid || run.is_last();
    }

    __device__ bool refutes_inputs(uint32_t lane) const {
        uint32_t overturned = 0;
        for_each_input(lane, [&](Value input, const auto& x) {
            overturned += overturns(Frames::get(x, lane), input, Value{kLargestInt8Input});
        });
        return is_refutation(block_sum(overturned), code_.received.count);
    }

    const FrameArguments& arguments_;
    const GpuCode& code_;
    const GpuFrames& frames_;
    BlockChecks<Frames, kRule, kQuick> checks_;
    LaneFrame lanes_[Frames::kLanes]{};
};

template <typename Frames, CheckRule kRule, bool kQuick>
__global__ void __launch_bounds__(BlockProgram::kMostThreads, 1)
    decode_frames(const __grid_constant__ FrameArguments arguments) {
    FrameBlock<Frames, kRule, kQuick>(arguments).run();
}

template <CheckRule kRule>
Kernel<FrameArguments> frame_kernel_for(LlrType type, bool is_quick) {
    if (type == LlrType::float32) return decode_frames<FloatFrames, kRule, false>;
    return is_quick ? decode_frames<Int8Frames, kRule, true> : decode_frames<Int8Frames, kRule, false>;
}

}  // namespace

Kernel<FrameArguments> frame_kernel(const LdpcRule& rule, const FrameRooms& rooms) {
    const bool is_quick = rule.schedule == SweepSchedule::layered && rooms.beliefs.is_shared &&
                          rooms.steps.is_shared && rooms.edges.is_shared;
    return rule.check_rule == CheckRule::min_sum
               ? frame_kernel_for<CheckRule::min_sum>(rule.type, is_quick)
               : frame_kernel_for<CheckRule::sum_product>(rule.type, is_quick);
}

}  // namespace cavity::codes
