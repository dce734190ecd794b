#pragma once

// The twin of ../sweep.simd.cc. A block sweeps the lanes of one word.

#include <type_traits>

#include "cavity/factors/parity_messages.cuh"
#include "cavity/parity/gpu/chain_kernel.h"

namespace cavity::parity {

using namespace cuda;

__device__ inline uint32_t blend(uint32_t lanes, uint32_t inside, uint32_t outside) {
    return (inside & lanes) | (outside & ~lanes);
}

/// Two lanes of int8 in a word. A set of lanes is a word too, with all bits of those lanes set.
struct Int8Word {
    using Number = Steps;
    using Stored = uint16_t;
    static constexpr uint32_t kLanes = kInt8ChainLanes, kZero = 0x8080, kCertain = 0xffff;

    __device__ static uint32_t mask_of(uint32_t lane) { return 0xffU << 8 * lane; }
    __device__ static uint32_t repeat(float units) { return (int(units) + 128) * 0x0101U; }
    __device__ static float value_in(uint32_t word, uint32_t lane) {
        return int(word >> 8 * lane & 0xff) - 128;
    }
    /// The top bit of each lane whose number is negative.
    __device__ static uint32_t negative(uint32_t word) { return ~word & kZero; }

    /// Words hold raised numbers. The lanes in `zeroed` read as zero: the permutation takes a 128 in their
    /// place.
    __device__ static Number unpack(uint32_t word, uint32_t zeroed = 0) {
        return bits_as<Number>(__byte_perm(word, 128, blend(zeroed, 0x5454, 0x5150)));
    }
    __device__ static uint32_t pack(Number x) { return __byte_perm(x.bits, 0, 0x4420); }
    /// Numbers that are negative in the lanes whose top bit is set.
    __device__ static Number signs_of(uint32_t word) { return Number(127) - unpack(word); }

    /// Multiplies each lane by its gamma; see `MemoryStrengths`.
    template <typename Uniform>
    __device__ static Number times_gamma(Number x, int centre, int spread, const Uniform& uniform_of) {
        const uint32_t pair = raised(x).bits ^ 0x800080;
        uint32_t products[kLanes];  // Each is raised, and lies in the third byte.
        for_range(0, Fixed<kLanes>(), [&](uint32_t lane) {
            const int gamma = (spread * uniform_of(lane) + (centre * 2 + 1) * (1 << 14)) >> 15;
            products[lane] = static_cast<int8_t>(pair >> 16 * lane) * gamma * 2 + (128 * 2 + 1) * (1 << 15);
        });
        return bits_as<Number>(__byte_perm(products[0], products[1], 0x602) & 0xff00ff) - Number(128);
    }
};

struct FloatWord {
    using Number = float;
    using Stored = uint32_t;
    static constexpr uint32_t kLanes = 1, kZero = 0, kCertain = 0x7149f2ca;  // This is `kCertainLlr`.

    __device__ static uint32_t mask_of(uint32_t) { return ~0U; }
    __device__ static uint32_t repeat(float units) { return pack(units); }
    __device__ static float value_in(uint32_t word, uint32_t) { return unpack(word); }
    __device__ static uint32_t negative(uint32_t word) { return unpack(word) < 0 ? 0x80000000 : 0; }

    __device__ static float unpack(uint32_t word, uint32_t zeroed = 0) {
        return bits_as<float>(word & ~zeroed);
    }
    __device__ static uint32_t pack(float x) { return bits_as<uint32_t>(x); }
    __device__ static float signs_of(uint32_t word) { return unpack(word); }

    template <typename Uniform>
    __device__ static float times_gamma(float x, int centre, int spread, const Uniform& uniform_of) {
        return x * fmaf(spread * 0x1p-15F, uniform_of(0) * 0x1p-15F, centre * 0x1p-15F);
    }
};

/// With `kQuick` the schedule is layered, and all that the checks touch is in shared memory.
template <typename Word, CheckRule kRule, bool kQuick>
class BlockSweep {
    using Number = typename Word::Number;
    using Stored = typename Word::Stored;
    static constexpr bool kFloat = std::is_same_v<Number, float>;

  public:
    /// The block needs a barrier before it uses the arrays.
    __device__ explicit BlockSweep(const ChainArguments& arguments)
        : syndromes(address_of<uint32_t, kQuick>(arguments.rooms.syndromes, arguments.memory)),
          beliefs(address_of<Stored, kQuick>(arguments.rooms.beliefs, arguments.memory)),
          priors(address_of<Stored>(arguments.rooms.priors, arguments.memory)),
          trends(address_of<float>(arguments.rooms.trends, arguments.memory)),
          graph_(arguments.graph),
          rule_(arguments.rule),
          centre_(arguments.centre),
          spread_(arguments.spread),
          is_layered_(kQuick || rule_.schedule == SweepSchedule::layered),
          residuals_(address_of<uint32_t, kQuick>(arguments.rooms.residuals, arguments.memory)),
          messages_(address_of<Stored, kQuick>(arguments.rooms.messages, arguments.memory)),
          seen_(is_layered_ ? beliefs : address_of<Stored>(arguments.rooms.previous, arguments.memory)),
          biases_(address_of<Stored>(arguments.rooms.biases, arguments.memory)) {
        block_for(graph_.check_count, [&](uint32_t check) { syndromes[check] = 0; });
        block_for(graph_.edge_count, [&](uint32_t edge) { messages_[edge] = Word::kZero; });
        block_for(graph_.variable_count, [&](uint32_t v) {
            beliefs[v] = priors[v] = Word::repeat(graph_.priors[v]);
            if (rule_.memory) biases_[v] = Word::kZero;
        });
        if (threadIdx.x == 0) seen_[graph_.variable_count] = beliefs[graph_.variable_count] = Word::kCertain;
    }

    /// Sweeps once, and returns the top bits of the lanes in which this thread has seen an unmet check.
    /// `multipliers` holds those of the lanes' `MemoryStrengths`.
    __device__ uint32_t run(uint32_t fresh, uint32_t restarted, const int (&multipliers)[Word::kLanes]) {
        CheckSlot next = graph_.slot_count > 0 ? graph_.slots[threadIdx.x] : CheckSlot{};
        block_for(graph_.check_count, [&](uint32_t check) { residuals_[check] = syndromes[check]; });
        open_variables(fresh, restarted, multipliers);
        __syncthreads();
        for (uint32_t place = threadIdx.x; place < graph_.slot_count;) {
            const CheckSlot slot = next;
            place += blockDim.x;
            if (place < graph_.slot_count) next = graph_.slots[place];
            const auto update = [&](auto edge_count) { update_check(slot, edge_count, restarted); };
            if (slot.edge_count() == 0) {
                // This warp has no check in this step.
            } else if constexpr (kQuick) {
                with_fixed<9, 8, 7, 6, 5, 4, 3>(slot.edge_count(), update);
            } else {
                update(slot.edge_count());
            }
            if (slot.ends_level()) __syncthreads();
        }
        close_variables(fresh);
        __syncthreads();
        uint32_t unmet = 0;
        block_for(graph_.check_count, [&](uint32_t check) { unmet |= residuals_[check]; });
        return unmet;
    }

    /// Calls `visit(v, top bits of its negative lanes)` for this thread's variables that have any. These are
    /// few, so they are found first: the warp then takes the long branch a few times, not once for each.
    template <typename Visit>
    __device__ void for_each_negative(const Visit& visit) const {
        for (uint32_t first = threadIdx.x; first < graph_.variable_count; first += 32 * blockDim.x) {
            const uint32_t count = min(32U, (graph_.variable_count - first - 1) / blockDim.x + 1);
            uint32_t found = 0;
#pragma unroll 4
            for (uint32_t i = 0; i < count; ++i)
                found |= uint32_t{Word::negative(beliefs[first + i * blockDim.x]) != 0} << i;
            for (; found != 0; found &= found - 1) {
                const uint32_t v = first + (__ffs(found) - 1) * blockDim.x;
                visit(v, Word::negative(beliefs[v]));
            }
        }
    }

    uint32_t* const syndromes;  ///< The top bit of a lane says whether its check is odd.
    Stored* const beliefs;
    Stored* const priors;
    float* const trends;

  private:
    __device__ static Number difference(uint32_t a, uint32_t b, uint32_t zeroed_in_b = 0) {
        return saturate_by_ramps(Word::unpack(a) - Word::unpack(b, zeroed_in_b));
    }

    /// Gives variables their bias for this sweep. Each prior is fetched a turn ahead.
    __device__ void open_variables(uint32_t fresh, uint32_t restarted,
                                   const int (&multipliers)[Word::kLanes]) {
        const uint32_t last = graph_.variable_count - 1;
        if (threadIdx.x >= graph_.variable_count) return;
        uint32_t next_prior = priors[threadIdx.x];
        int next_salt = graph_.salts[threadIdx.x];
        block_for(graph_.variable_count, [&](uint32_t v) {
            const uint32_t prior = next_prior;
            const int salt = next_salt;
            next_prior = priors[min(v + blockDim.x, last)];
            next_salt = graph_.salts[min(v + blockDim.x, last)];
            uint32_t belief = blend(fresh, prior, beliefs[v]), bias = prior;
            if (rule_.memory) {
                const auto uniform = [&](uint32_t lane) {
                    return static_cast<int16_t>(multipliers[lane] * salt);
                };
                const Number messages = difference(belief, blend(restarted, belief, biases_[v]));
                const Number memory = Word::times_gamma(difference(belief, prior), centre_, spread_, uniform);
                const Number sum = add_to_raised(add_to_raised(Word::unpack(prior), memory), messages);
                belief = Word::pack(sum);
                biases_[v] = bias = Word::pack(add_to_raised(sum, -messages));
            }
            if (!is_layered_) seen_[v] = belief;
            beliefs[v] = is_layered_ ? belief : bias;
        });
    }

    __device__ auto check_rule() const {
        if constexpr (kRule == CheckRule::sum_product) {
            return factors::GpuSumProduct{fmaxf(rule_.max_message, 80)};
        } else {
            return factors::GpuMinSum<Number>{Number(rule_.max_message), rule_.scaling, Number(0)};
        }
    }

    /// A thread with a `Fixed` count keeps its incoming LLRs in registers. Any other reads them twice.
    template <typename Count>
    __device__ __forceinline__ void update_check(const CheckSlot& slot, Count count, uint32_t restarted) {
        constexpr bool kHolds = kFixedCount<Count> != 0;
        Number held[kFixedCount<Count> + 1];
        Stored* messages = messages_ + slot.first_edge;
        const auto variable_at = [&](uint32_t e) {
            return kHolds ? slot.variables[e] : graph_.edge_variables[slot.first_edge + e * kWarpSize];
        };
        const auto incoming = [&](uint32_t e) {
            return held[kHolds ? e : 0] =
                       difference(seen_[variable_at(e)], messages[e * kWarpSize], restarted);
        };
        const auto rule = check_rule();
        factors::CheckSummary<Number> check(rule, incoming(0));
        for_range(1, count, [&](uint32_t e) { check.add(rule, incoming(e)); });
        for (uint32_t bit = 1; bit < slot.group_size(); bit *= 2) check.add_partner(rule, bit);
        check.signs = joint_sign(check.signs, Word::signs_of(syndromes[slot.check]));
        const auto message_for = rule.messages(check);
        for_range(0, count, [&](uint32_t e) {
            const uint32_t v = variable_at(e);
            const Number q = kHolds ? held[e] : incoming(e), r = message_for(q);
            const Number before = is_layered_ ? q : difference(beliefs[v], Word::kZero);
            const Number after = raised_sum(before, r);
            const uint32_t belief = Word::pack(after), message = Word::pack(kFloat ? r : after - before);
            if (v == graph_.variable_count) return;
            beliefs[v] = belief;
            messages[e * kWarpSize] = message;
        });
    }

    /// Adds the hard decisions' syndromes to the residuals, and moves the trends.
    __device__ void close_variables(uint32_t fresh) {
        for_each_negative([&](uint32_t v, uint32_t lanes) {
            const uint32_t end = graph_.column_starts[v + 1];
            for (uint32_t first = graph_.column_starts[v]; first < end; first += 8) {
                uint32_t checks[8];  // All are asked for before the first has come.
                for_range(0, Fixed<8>(),
                          [&](uint32_t i) { checks[i] = graph_.column_checks[min(first + i, end - 1)]; });
                for_range(0, Fixed<8>(), [&](uint32_t i) {
                    if (first + i < end) atomicXor(&residuals_[checks[i]], lanes);
                });
            }
        });
        if (!kFloat || rule_.trend_decay == 0) return;
        block_for(graph_.variable_count, [&](uint32_t v) {
            trends[v] = fmaf(fresh != 0 ? 0 : trends[v], rule_.trend_decay, FloatWord::unpack(beliefs[v]));
        });
    }

    const GpuGraph& graph_;
    const SweepRule& rule_;
    const int centre_, spread_;
    const bool is_layered_;
    uint32_t* const residuals_;
    Stored* const messages_;
    Stored* const seen_;  ///< The beliefs that the checks read.
    Stored* const biases_;
};

}  // namespace cavity::parity
