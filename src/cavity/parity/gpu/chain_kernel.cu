#include "cavity/parity/gpu/chain_kernel.h"

#include "cavity/parity/gpu/sweep.cuh"

namespace cavity::parity {

using namespace cuda;

namespace {

constexpr uint32_t kIdle = ~uint32_t{0};
constexpr size_t kNoRecord = ~size_t{0};

/// A lane's chain. Thread i alone changes the state of lane i, and then all threads act on it.
struct LaneState {
    uint32_t item;
    GpuJob job;
    uint32_t sweeps, leg, leg_sweeps;
    int multiplier;
    uint32_t one_count;  ///< The negative beliefs of a solution.
    bool is_restarted, is_over;
    size_t record;  ///< Where the words of a record go.
};

template <typename Word, CheckRule kRule, bool kQuick>
class ChainBlock {
    static constexpr uint32_t kLanes = Word::kLanes;

  public:
    __device__ ChainBlock(const ChainArguments& arguments, LaneState* lanes)
        : arguments_(arguments), plan_(arguments.plan), lanes_(lanes), sweep_(arguments) {}

    __device__ void run() {
        for (uint32_t over = ~0U, restarted = ~0U, busy = 0, turn = 1;; ++turn) {
            if (over != 0) busy = refill(over, busy);
            if (busy == 0) return;
            int multipliers[kLanes];
            for_each_lane(~0U, [&](uint32_t lane) { multipliers[lane] = lanes_[lane].multiplier; });
            const uint32_t unmet = sweep_.run(over | ~busy, restarted | over | ~busy, multipliers);
            const uint32_t solved = lanes_where(busy, [&](uint32_t lane) {
                return !__syncthreads_or(unmet & Word::mask_of(lane)) && lanes_[lane].job.solutions > 0;
            });
            if (solved != 0) report_solutions(solved);
            on_own_lane(busy,
                        [&](LaneState& lane) { advance(lane, (solved & Word::mask_of(threadIdx.x)) != 0); });
            if (is_cancelled(arguments_.cancelled, turn)) return;
            restarted = lanes_where(busy, [&](uint32_t lane) { return lanes_[lane].is_restarted; });
            over = lanes_where(busy, [&](uint32_t lane) { return lanes_[lane].is_over; });
            if (over != 0 && plan_.kept != KeptBeliefs::none) report_ends(over);
        }
    }

  private:
    template <typename Visit>
    __device__ static void for_each_lane(uint32_t lanes, const Visit& visit) {
        for_range(0, Fixed<kLanes>(), [&](uint32_t lane) {
            if ((lanes & Word::mask_of(lane)) != 0) visit(lane);
        });
    }
    template <typename Test>
    __device__ static uint32_t lanes_where(uint32_t lanes, const Test& test) {
        uint32_t found = 0;
        for_each_lane(lanes, [&](uint32_t lane) { found |= test(lane) ? Word::mask_of(lane) : 0; });
        return found;
    }
    template <typename Visit>
    __device__ void on_own_lane(uint32_t lanes, const Visit& visit) {
        if (threadIdx.x < kLanes && (lanes & Word::mask_of(threadIdx.x)) != 0) visit(lanes_[threadIdx.x]);
    }

    /// Gives the lanes that are `over` their next chains, and returns the lanes that are busy then.
    __device__ uint32_t refill(uint32_t over, uint32_t busy) {
        const uint32_t signs = Word::negative(Word::repeat(-1));
        block_for(arguments_.graph.check_count, [&](uint32_t check) { sweep_.syndromes[check] &= ~over; });
        for_each_lane(over & busy, [&](uint32_t lane) { change_priors(lane, false); });
        __syncthreads();
        on_own_lane(over, [&](LaneState& lane) {
            const size_t item = atomicAdd(&arguments_.counters->next_item, 1);
            lane = {.item = item < arguments_.item_count ? static_cast<uint32_t>(item) : kIdle};
            if (lane.item == kIdle) return;
            lane.job = job_of(lane);
            lane.multiplier = plan_.strengths_of(lane.item % plan_.chains, 0).multiplier();
        });
        __syncthreads();
        busy = lanes_where(~0U, [&](uint32_t lane) { return lanes_[lane].item != kIdle; });
        for_each_lane(over & busy, [&](uint32_t lane) {
            const uint32_t* checks = arguments_.entries + lanes_[lane].job.first_entry;
            block_for(lanes_[lane].job.syndrome_size, [&](uint32_t i) {
                atomicXor(&sweep_.syndromes[checks[i]], signs & Word::mask_of(lane));
            });
            change_priors(lane, true);
        });
        __syncthreads();
        return busy;
    }

    /// Writes a job's own priors, or takes them back. Each lane has its own bytes in a word.
    __device__ void change_priors(uint32_t lane, bool applies) {
        using Part = std::conditional_t<kLanes == 1, uint32_t, uint8_t>;
        const GpuJob& job = lanes_[lane].job;
        const uint32_t* changes = arguments_.entries + job.first_entry + job.syndrome_size;
        block_for(job.change_count, [&](uint32_t i) {
            const uint32_t v = changes[2 * i];
            const float units = applies ? bits_as<float>(changes[2 * i + 1]) : arguments_.graph.priors[v];
            reinterpret_cast<Part*>(&sweep_.priors[v])[lane] = static_cast<Part>(Word::repeat(units));
        });
    }

    __device__ GpuJob& job_of(const LaneState& lane) const {
        return arguments_.jobs[lane.item / plan_.chains];
    }

    /// Takes note of a sweep. Other blocks may hold the job's other chains, and be ahead or behind.
    __device__ void advance(LaneState& lane, bool solved) {
        ++lane.sweeps;
        if (plan_.chains == 1) {
            lane.job.found += solved;
            if (solved && lane.job.found == lane.job.solutions) lane.job.last_sweep = lane.sweeps;
        } else {
            GpuJob& job = job_of(lane);
            if (solved) {
                atomicMax(&job.latest_found, lane.sweeps);
                __threadfence();
                if (atomicAdd(&job.found, 1) + 1 == lane.job.solutions) {
                    __threadfence();
                    atomicMin(&job.last_sweep, atomicMax(&job.latest_found, 0));
                }
            }
            lane.job.last_sweep = *static_cast<volatile uint32_t*>(&job.last_sweep);
        }
        lane.is_over = lane.sweeps >= lane.job.last_sweep;
        lane.is_restarted = solved || ++lane.leg_sweeps == plan_.leg_sweeps;
        if (!lane.is_restarted) return;
        lane.leg_sweeps = 0;
        lane.multiplier = plan_.strengths_of(lane.item % plan_.chains, ++lane.leg).multiplier();
    }

    __device__ void open_record(LaneState& lane, ChainRecord header) {
        const size_t words = size_t{ChainRecord::kWords} + header.size;
        const size_t start = atomicAdd(&arguments_.counters->record_words, words);
        lane.record = start + words <= arguments_.record_capacity ? start + ChainRecord::kWords : kNoRecord;
        if (lane.record != kNoRecord) *reinterpret_cast<ChainRecord*>(arguments_.records + start) = header;
    }

    __device__ void report_solutions(uint32_t solved) {
        sweep_.for_each_negative([&](uint32_t, uint32_t negative) {
            for_each_lane(negative & solved, [&](uint32_t lane) { atomicAdd(&lanes_[lane].one_count, 1); });
        });
        __syncthreads();
        on_own_lane(solved, [&](LaneState& lane) {
            open_record(lane, {ChainRecord::solution, lane.sweeps + 1, lane.item, lane.one_count});
        });
        __syncthreads();
        sweep_.for_each_negative([&](uint32_t v, uint32_t negative) {
            for_each_lane(negative & solved, [&](uint32_t lane) {
                const uint32_t place = atomicSub(&lanes_[lane].one_count, 1) - 1;
                if (lanes_[lane].record != kNoRecord) arguments_.records[lanes_[lane].record + place] = v;
            });
        });
    }

    __device__ void report_ends(uint32_t over) {
        const uint32_t n = arguments_.graph.variable_count;
        const bool has_trends = arguments_.rule.trend_decay > 0;
        const uint32_t kept = lanes_where(over, [&](uint32_t lane) {
            return plan_.kept == KeptBeliefs::of_all_jobs || lanes_[lane].sweeps == plan_.sweeps;
        });
        on_own_lane(kept, [&](LaneState& lane) {
            open_record(lane, {ChainRecord::end, lane.sweeps, lane.item, has_trends ? 2 * n : n});
        });
        __syncthreads();
        for_each_lane(kept, [&](uint32_t lane) {
            if (lanes_[lane].record == kNoRecord) return;
            auto* numbers = reinterpret_cast<float*>(arguments_.records + lanes_[lane].record);
            block_for(n, [&](uint32_t v) {
                numbers[v] = Word::value_in(sweep_.beliefs[v], lane);
                if (has_trends) numbers[n + v] = sweep_.trends[v];
            });
        });
    }

    const ChainArguments& arguments_;
    const ChainPlan& plan_;
    LaneState* const lanes_;
    BlockSweep<Word, kRule, kQuick> sweep_;
};

template <typename Word, CheckRule kRule, bool kQuick>
__global__ void __launch_bounds__(CheckSlots::kMostThreads)
    run_chains(const __grid_constant__ ChainArguments arguments) {
    __shared__ LaneState lanes[Word::kLanes];
    ChainBlock<Word, kRule, kQuick>(arguments, lanes).run();
}

}  // namespace

Kernel<ChainArguments> chain_kernel(const SweepRule& rule, const SweepRooms& rooms) {
    using enum CheckRule;
    const bool is_quick = rule.schedule == SweepSchedule::layered && rooms.syndromes.is_shared &&
                          rooms.residuals.is_shared && rooms.beliefs.is_shared && rooms.messages.is_shared;
    if (rule.check_rule == sum_product) return run_chains<FloatWord, sum_product, false>;
    if (rule.type == LlrType::float32)
        return is_quick ? run_chains<FloatWord, min_sum, true> : run_chains<FloatWord, min_sum, false>;
    return is_quick ? run_chains<Int8Word, min_sum, true> : run_chains<Int8Word, min_sum, false>;
}

}  // namespace cavity::parity
