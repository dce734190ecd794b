#pragma once

// The twin of ../checks.simd.cc. A block runs a `BlockProgram`.

#include <type_traits>

#include "cavity/codes/ldpc/gpu/frame_kernel.h"
#include "cavity/codes/ldpc/gpu/min_star.cuh"

namespace cavity::codes {

using namespace cuda;

/// Two frames in int8, whose beliefs and messages are kept raised. A set of lanes has a bit for each.
struct Int8Frames {
    using Value = int8_t;
    using Number = Steps;
    using Message = uint16_t;
    static constexpr uint32_t kLanes = 2;

    __device__ static int get(const Number& belief, uint32_t lane) {
        return reinterpret_cast<const uint16_t*>(&belief)[lane] - 128;
    }
    __device__ static void set(Number& belief, uint32_t lane, int value) {
        reinterpret_cast<uint16_t*>(&belief)[lane] = value + 128;
    }
    /// Has the bit `sign_bit(lane)` set where the belief is negative.
    __device__ static uint32_t signs_of(Number belief) { return ~belief.bits; }
    __device__ static uint32_t sign_bit(uint32_t lane) { return 0x80 << 16 * lane; }

    /// The lanes that are `fresh` read as zero: the byte permutation takes a 128 in their place.
    __device__ static Number unpack(Message message, uint32_t fresh) {
        const uint32_t choice = 0x5050 | (fresh & 1 ? 4 : 0) | (fresh & 2 ? 0x400 : 0x100);
        return bits_as<Number>(__byte_perm(message, 128, choice));
    }
    __device__ static Message pack(Number x) { return __byte_perm(x.bits, 0, 0x20); }
};

struct FloatFrames {
    using Value = float;
    using Number = float;
    using Message = float;
    static constexpr uint32_t kLanes = 1;

    __device__ static float get(float x, uint32_t) { return x; }
    __device__ static void set(float& x, uint32_t, float value) { x = value; }
    __device__ static uint32_t signs_of(float belief) { return bits_as<uint32_t>(belief); }
    __device__ static uint32_t sign_bit(uint32_t) { return 0x80000000; }
    __device__ static float unpack(float message, uint32_t fresh) { return fresh & 1 ? 0 : message; }
    __device__ static float pack(float x) { return x; }
};

/// With `kQuick` the schedule is layered, and the beliefs and the program are in shared memory.
template <typename Frames, CheckRule kRule, bool kQuick>
class BlockChecks {
    using Number = typename Frames::Number;
    using Message = typename Frames::Message;
    static constexpr bool kFloat = std::is_same_v<Number, float>;
    static constexpr bool kIsMinStar = kRule == CheckRule::sum_product && !kFloat;

  public:
    /// The block needs a barrier before it uses the arrays.
    __device__ explicit BlockChecks(const FrameArguments& arguments)
        : beliefs(address_of<Number, kQuick>(arguments.rooms.beliefs, arguments.memory)),
          arguments_(arguments),
          code_(arguments.code),
          is_layered_(kQuick || arguments.rule.schedule == SweepSchedule::layered),
          seen_(is_layered_ ? beliefs : address_of<Number>(arguments.rooms.previous, arguments.memory)),
          steps_(copy_if_shared(code_.steps, code_.step_count, arguments.rooms.steps)),
          edges_(copy_if_shared(code_.edges, code_.edge_count, arguments.rooms.edges)) {
        block_for(code_.belief_count, [&](uint32_t place) {
            beliefs[place] =
                raised(Number(place == code_.certain_place ? kCertainBelief<typename Frames::Value> : 0));
        });
        for (uint32_t s = 0; s < code_.step_count; ++s) {
            const BlockStep step = code_.steps[s];
            if (step.operation != BlockStep::checks) continue;
            block_for(step.message_count(), [&](uint32_t i) { messages_of(step)[i] = 0; });
        }
    }

    /// The `fresh` lanes take their messages as zero. It ends with a barrier.
    __device__ __forceinline__ void sweep(uint32_t fresh) {
        if (!is_layered_) {
            block_for(code_.belief_count, [&](uint32_t place) { seen_[place] = beliefs[place]; });
            __syncthreads();
        }
        for (uint32_t s = 0; s < code_.step_count; ++s) {
            const BlockStep step = steps_[s];
            if (step.operation != BlockStep::checks) {
                block_for(step.count, [&](uint32_t i) { run_special(step, i); });
            } else {
                for_each_check(step, [&](uint32_t check, uint32_t edge, uint32_t row) {
                    const auto update = [&](auto degree) {
                        update_check(edges_ + edge, row, messages_of(step) + step.message_of(check, 0),
                                     degree, fresh);
                    };
                    if constexpr (kQuick) {
                        with_fixed<5, 6, 7, 4, 8, 19, 9, 10, 3, 2>(step.degree, update);
                    } else if constexpr (kIsMinStar) {
                        with_fixed<2, 3, 4, 5, 6>(step.degree, update);
                    } else {
                        update(step.degree);
                    }
                });
            }
            if (step.ends_level) __syncthreads();
        }
        if (code_.step_count == 0) __syncthreads();
    }

    /// Those of `lanes` in which the signs of the beliefs meet every check. Most frames fail in the first
    /// steps, so the threads confer often at first.
    __device__ uint32_t find_codewords(uint32_t lanes) const {
        const BlockEdge* homes = code_.homes != nullptr ? code_.homes : edges_;
        uint32_t odd = 0;
        for (uint32_t s = 0; s < code_.step_count && lanes != 0; ++s) {
            const BlockStep step = steps_[s];
            if (step.operation == BlockStep::checks) {
                for_each_check(step, [&](uint32_t, uint32_t edge, uint32_t row) {
                    uint32_t signs = 0;
#pragma unroll 4
                    for (uint32_t e = edge; e < edge + step.degree; ++e) {
                        if (e != code_.hole_edge || row != code_.hole_row)
                            signs ^= Frames::signs_of(beliefs[place_of(homes[e], row)]);
                    }
                    odd |= signs;
                });
            }
            if ((s & (s + 1)) != 0 && s + 1 < code_.step_count) continue;
            for_range(0, Fixed<Frames::kLanes>(), [&](uint32_t lane) {
                if (__syncthreads_or(odd & Frames::sign_bit(lane))) lanes &= ~(1U << lane);
            });
        }
        return lanes;
    }

    Number* const beliefs;

  private:
    template <typename T>
    __device__ const T* copy_if_shared(const T* table, uint32_t count, Room room) const {
        if (!kQuick && !room.is_shared) return table;
        T* copy = address_of<T, true>(room, arguments_.memory);
        block_for(count, [&](uint32_t i) { copy[i] = table[i]; });
        return copy;
    }

    __device__ Message* messages_of(const BlockStep& step) const {
        return address_of<Message>(step.messages, arguments_.memory);
    }
    __device__ uint32_t place_of(BlockEdge edge, uint32_t row) const {
        return edge.first + (row < edge.wrap ? row : row - code_.size);
    }

    /// Calls `visit(check, its layer's first edge, its row in the layer)` for this thread's share of a step.
    template <typename Visit>
    __device__ __forceinline__ void for_each_check(const BlockStep& step, const Visit& visit) const {
        uint32_t check = threadIdx.x - step.first_thread + (threadIdx.x < step.first_thread ? blockDim.x : 0);
        for (; check < step.count; check += blockDim.x) {
            const uint32_t layer = __umul64hi(2 * check, code_.size_reciprocal);
            visit(check, step.edge + layer * step.degree, check - layer * code_.size);
        }
    }

    __device__ auto check_rule(uint32_t degree) const {
        if constexpr (kRule == CheckRule::min_sum) {
            const MinSumSizes sizes =
                degree > kLargestSmallCheck ? arguments_.large_checks : arguments_.small_checks;
            return factors::GpuMinSum<Number>{Number(sizes.limit), arguments_.rule.scaling,
                                              Number(sizes.offset)};
        } else if constexpr (kFloat) {
            return factors::GpuSumProduct{kLargestFloatMessage};
        } else {
            return GpuMinStar();
        }
    }

    /// A check of `Fixed` degree keeps its edges in registers. Any other reads them twice.
    template <typename Degree>
    __device__ __forceinline__ void update_check(const BlockEdge* edges, uint32_t row, Message* messages,
                                                 Degree degree, uint32_t fresh) {
        constexpr uint32_t kDegree = kFixedCount<Degree>;
        struct Edge {
            uint32_t place;
            Number rest;  // This is the belief less the message, before any saturation.
            Number q;
        };
        const auto load = [&](uint32_t e) -> Edge {
            const uint32_t place = place_of(edges[e], row);
            const Number message = Frames::unpack(messages[e * kWarpSize], fresh);
            return {place, beliefs[place] - message, saturate(seen_[place] - message)};
        };
        Edge held[kDegree + 1]{};
        if constexpr (kDegree > 0) for_range(0, degree, [&](uint32_t e) { held[e] = load(e); });
        const auto edge_at = [&](uint32_t e) { return kDegree > 0 ? held[e] : load(e); };
        const auto store = [&](uint32_t e, const Edge& edge, Number r) {
            const Number after = beliefs[edge.place] = raised_sum(edge.rest, r);
            messages[e * kWarpSize] = Frames::pack(kFloat ? r : after - edge.rest);
        };
        const auto rule = check_rule(degree);
        if constexpr (kIsMinStar && kDegree > 1 && kDegree <= kLargestExactCheck) {
            rule.template exact_messages<kDegree>([&](uint32_t e) { return held[e].q; },
                                                  [&](uint32_t e, Number r) { store(e, held[e], r); });
        } else {
            factors::CheckSummary<Number> check(rule, edge_at(0).q);
            for_range(1, degree, [&](uint32_t e) { check.add(rule, edge_at(e).q); });
            const auto message_for = rule.messages(check);
            for_range(0, degree, [&](uint32_t e) {
                const Edge edge = edge_at(e);
                store(e, edge, message_for(edge.q));
            });
        }
    }

    __device__ void run_special(const BlockStep& step, uint32_t i) {
        if (step.operation == BlockStep::copy) {
            beliefs[step.to + i] = beliefs[step.from + i];
            if (!is_layered_) seen_[step.to + i] = seen_[step.from + i];
        } else if (step.operation == BlockStep::forget) {
            messages_of(step)[step.message_of(step.from, step.edge)] = Frames::pack(raised(Number(0)));
        } else {
            const uint32_t column = (i + step.shift) % code_.size;
            const Number change =
                saturate(beliefs[step.from + column] - beliefs[step.from + code_.size + column]);
            const Number before = beliefs[step.to + column];
            const Number after = beliefs[step.to + column] = add_to_raised(before, change);
            Message& message = messages_of(step)[step.message_of(i, step.edge)];
            if constexpr (!kFloat)
                message = Frames::pack(add_to_raised(Frames::unpack(message, 0), after - before - change));
        }
    }

    const FrameArguments& arguments_;
    const GpuCode& code_;
    const bool is_layered_;
    Number* const seen_;  ///< The beliefs that the checks read.
    const BlockStep* const steps_;
    const BlockEdge* const edges_;
};

}  // namespace cavity::codes
