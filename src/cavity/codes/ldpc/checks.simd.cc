#include "cavity/codes/ldpc/checks.h"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cavity/codes/ldpc/checks.simd.cc"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cavity/base/float_environment.h"
#include "cavity/codes/ldpc/min_star-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cavity::codes::HWY_NAMESPACE {

using namespace cavity::HWY_NAMESPACE;
using namespace factors::HWY_NAMESPACE;

namespace {

// As in parity/sweep.simd.cc, pointers are copied to locals because stores of int8 may alias anything.

template <typename T>
using Vectors = hn::CappedTag<T, parity::kMaxBlockLanes>;

template <typename D>
HWY_INLINE MinSumRule<D> make_min_sum(D d, const LdpcRule& rule, float offset_in_nats) {
    using T = hn::TFromD<D>;
    const auto [limit, offset] = min_sum_sizes(rule, offset_in_nats);
    return {hn::Set(d, static_cast<T>(limit)), rule.scaling, static_cast<T>(offset)};
}

constexpr size_t kLargestFixedDegree = 8;

/// Calls `visit(degree)`. With `kFix` a common degree is a constant, so that loops over a check unroll.
template <bool kFix, size_t kDegree = 3, typename Visit>
HWY_INLINE void with_fixed_degree(size_t degree, const Visit& visit) {
    if constexpr (kFix && kDegree <= kLargestFixedDegree) {
        if (degree != kDegree) return with_fixed_degree<kFix, kDegree + 1>(degree, visit);
        visit(std::integral_constant<size_t, kDegree>());
    } else {
        visit(degree);
    }
}

template <CheckRule kRule, bool kLayered, typename T>
HWY_NOINLINE HWY_FLATTEN void update_checks(const SweepProgram& program, const SweepProgram::Step step,
                                            const LdpcRule& rule, LdpcState& state, parity::LaneMask fresh) {
    using D = Vectors<T>;
    using Math = LlrMath<D>;
    const D d;
    const size_t lanes = hn::Lanes(d);
    T* beliefs = static_cast<T*>(state.beliefs);
    T* scratch = static_cast<T*>(state.scratch);
    const uint32_t* starts = program.starts.data();
    const SweepProgram::Move* edges = program.edges.data() + starts[step.begin];
    const uint32_t* homes = program.homes.data() + starts[step.begin];
    T* messages = static_cast<T*>(state.messages) + starts[step.begin] * lanes;
    const parity::LaneMask kept_lanes = ~fresh;
    const auto kept = hn::LoadMaskBits(d, reinterpret_cast<const uint8_t*>(&kept_lanes));
    const auto even = hn::FirstN(d, 0);

    struct Edge {
        hn::Vec<D> belief, message;
    };
    const auto load_edge = [&](size_t i) HWY_ATTR -> Edge {
        return {hn::LoadU(d, beliefs + edges[i].from),
                hn::IfThenElseZero(kept, hn::Load(d, messages + i * lanes))};
    };
    const auto store_edge = [&](size_t i, Edge old, hn::Vec<D> q, hn::Vec<D> r) HWY_ATTR {
        if constexpr (Math::kFloat) {
            hn::Store(hn::Add(kLayered ? q : hn::Sub(old.belief, old.message), r), d, beliefs + edges[i].to);
            hn::Store(r, d, messages + i * lanes);
        } else {
            // The message moves as far as the belief could, so that a belief is always exactly the channel's
            // LLR plus its messages. q + r would not do: what q loses to saturation wears that LLR away.
            const auto after = Math::add(old.belief, hn::Sub(r, old.message));
            hn::Store(after, d, beliefs + edges[i].to);
            hn::Store(hn::Sub(after, hn::Sub(old.belief, old.message)), d, messages + i * lanes);
        }
    };
    // A check of fixed degree works in local arrays, and so stays in registers.
    const auto update_check = [&](auto degree, const auto& update) HWY_ATTR {
        constexpr bool kFixed = !std::is_integral_v<decltype(degree)>;
        constexpr bool kHold = kFixed && kRule == CheckRule::min_sum;  // Min-star has no registers to spare.
        HWY_ALIGN T local[3 * kLargestFixedDegree * hn::MaxLanes(D())];
        Edge held[kLargestFixedDegree];
        update(
            degree, kFixed ? local : scratch,
            [&](size_t i) HWY_ATTR {
                const Edge edge = load_edge(i);
                if constexpr (kHold) held[i] = edge;
                return Math::subtract(kLayered ? edge.belief : hn::LoadU(d, beliefs + homes[i]),
                                      edge.message);
            },
            [&](size_t i, hn::Vec<D> q, hn::Vec<D> r)
                HWY_ATTR { store_edge(i, kHold ? held[i] : load_edge(i), q, r); });
    };
    const auto for_each_check = [&](const auto& update) HWY_ATTR {
        constexpr size_t kCacheLine = 64 / sizeof(float);
        std::span<const float> upcoming = state.upcoming;
        for (size_t check = step.begin; check < step.end; ++check) {
            if (upcoming.size() >= 2 * kCacheLine) {
                hwy::Prefetch(&upcoming[0]);
                hwy::Prefetch(&upcoming[kCacheLine]);
                upcoming = upcoming.subspan(2 * kCacheLine);
            }
            const size_t degree = starts[check + 1] - starts[check];
            with_fixed_degree<kLayered && hn::MaxLanes(D()) >= 32>(
                degree, [&](auto fixed) HWY_ATTR { update_check(fixed, update); });
            edges += degree;
            homes += degree;
            messages += degree * lanes;
        }
        state.upcoming = upcoming;
    };

    if constexpr (kRule == CheckRule::min_sum) {
        const MinSumRule<D> large = make_min_sum(d, rule, rule.offset);
        const MinSumRule<D> small = make_min_sum(d, rule, rule.small_check_offset);
        for_each_check([&](auto degree, T* room, const auto& incoming, const auto& outgoing) HWY_ATTR {
            two_size_messages(d, degree, even, degree > kLargestSmallCheck ? large : small, room, incoming,
                              outgoing);
        });
    } else if constexpr (Math::kFloat) {
        for_each_check([&](size_t degree, T* room, const auto& incoming, const auto& outgoing) HWY_ATTR {
            sum_product_messages(d, degree, even, kLargestFloatMessage, room, incoming, outgoing);
        });
    } else {
        const MinStarRule<D> min_star;
        for_each_check([&](auto degree, T* room, const auto& incoming, const auto& outgoing) HWY_ATTR {
            if (degree > 1 && degree <= kLargestExactCheck)
                return min_star_messages(d, degree, min_star, room, incoming, outgoing);
            two_size_messages(d, degree, even, min_star, room, incoming, outgoing);
        });
    }
}

template <typename T>
void merge_overlaps(const SweepProgram& program, const SweepProgram::Step step, T* beliefs, T* messages) {
    const Vectors<T> d;
    using Math = LlrMath<Vectors<T>>;
    const SweepProgram::Move* edges = program.edges.data();
    for (const auto [edge, other] : std::span(program.merges).first(step.end).subspan(step.begin)) {
        const auto [from, to] = edges[edge];
        const auto change = Math::subtract(hn::Load(d, beliefs + to), hn::LoadU(d, beliefs + from));
        const auto before = hn::LoadU(d, beliefs + other);
        const auto after = Math::add(before, change);
        hn::Store(after, d, beliefs + to);
        if constexpr (!Math::kFloat) {
            T* message = messages + edge * hn::Lanes(d);
            const auto lost = hn::Sub(change, hn::Sub(after, before));
            hn::Store(Math::subtract(hn::Load(d, message), lost), d, message);
        }
    }
}

template <typename T>
void run_steps(const SweepProgram& program, const LdpcRule& rule, LdpcState& state, parity::LaneMask fresh) {
    using enum CheckRule;
    using enum SweepProgram::Operation;
    const Vectors<T> d;
    const bool layered = rule.schedule == SweepSchedule::layered;
    const auto update =
        rule.check_rule == min_sum
            ? (layered ? update_checks<min_sum, true, T> : update_checks<min_sum, false, T>)
            : (layered ? update_checks<sum_product, true, T> : update_checks<sum_product, false, T>);
    T* beliefs = static_cast<T*>(state.beliefs);
    T* messages = static_cast<T*>(state.messages);
    // The hole's check is shown a certain zero in place of the belief that it must not see.
    const auto seen_at_hole = [&]() -> T& {
        const auto [check, edge, lane] = *program.hole;
        return beliefs[(layered ? program.edges[edge].from : program.homes[edge]) + lane];
    };
    T hidden = 0;
    for (const SweepProgram::Step step : program.steps) {
        switch (step.operation) {
            case checks:
                update(program, step, rule, state, fresh);
                break;
            case copy:
                for (const auto [from, to] : std::span(program.copies).first(step.end).subspan(step.begin)) {
                    hn::StoreU(hn::LoadU(d, beliefs + from), d, beliefs + to);
                }
                break;
            case merge:
                merge_overlaps(program, step, beliefs, messages);
                break;
            case hide_hole:
                hidden = std::exchange(seen_at_hole(), kCertainBelief<T>);
                break;
            case restore_hole:
                seen_at_hole() = hidden;
                const auto [check, edge, lane] = *program.hole;
                beliefs[program.edges[edge].to + lane] = beliefs[program.edges[edge].from + lane];
                messages[edge * hn::Lanes(d) + lane] = 0;
        }
    }
}

template <typename T>
HWY_FLATTEN parity::LaneMask test_checks(const SweepProgram& program, const T* beliefs,
                                         parity::LaneMask lanes) {
    const Vectors<T> d;
    const hn::RebindToSigned<Vectors<T>> whole;
    const uint32_t* starts = program.starts.data();
    const uint32_t* homes = program.homes.data();
    const auto failing = [&](size_t check) HWY_ATTR {
        auto signs = hn::Zero(d);
        const uint32_t* places = homes + starts[check];
        with_fixed_degree<true>(starts[check + 1] - starts[check], [&](auto degree) HWY_ATTR {
            for (size_t i = 0; i < degree; ++i) signs = hn::Xor(signs, hn::LoadU(d, beliefs + places[i]));
        });
        parity::LaneMask odd = 0;
        hn::StoreMaskBits(whole, hn::Lt(hn::BitCast(whole, signs), hn::Zero(whole)),
                          reinterpret_cast<uint8_t*>(&odd));
        return odd;
    };
    const size_t check_count = program.starts.size() - 1;
    if (program.ring_size == 0) {
        for (size_t check = 0; check < check_count && lanes != 0; ++check) lanes &= ~failing(check);
        return lanes;
    }
    for (size_t check = 0; check < check_count;) {
        for (size_t row = 0; row < program.ring_size; row += hn::Lanes(d), ++check) {
            parity::LaneMask odd = failing(check);
            if (const auto& hole = program.hole; hole && hole->check == check) {
                odd ^= parity::LaneMask{std::signbit(
                           static_cast<float>(beliefs[homes[hole->edge] + hole->lane]))}
                       << hole->lane;
            }
            if (odd != 0 && row + std::countr_zero(odd) < program.ring_size) return 0;
        }
    }
    return lanes;
}

}  // namespace

size_t ldpc_vector_width_here(LlrType type) {
    return type == LlrType::int8 ? hn::Lanes(Vectors<int8_t>()) : hn::Lanes(Vectors<float>());
}

void run_sweep_here(const SweepProgram& program, const LdpcRule& rule, LdpcState& state,
                    parity::LaneMask fresh) {
    if (rule.type == LlrType::int8) return run_steps<int8_t>(program, rule, state, fresh);
    [[maybe_unused]] const FlushSubnormals flush;
    run_steps<float>(program, rule, state, fresh);
}

parity::LaneMask find_codewords_here(const SweepProgram& program, LlrType type, const void* beliefs,
                                     parity::LaneMask lanes) {
    return type == LlrType::int8 ? test_checks(program, static_cast<const int8_t*>(beliefs), lanes)
                                 : test_checks(program, static_cast<const float*>(beliefs), lanes);
}

}  // namespace cavity::codes::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cavity::codes {

HWY_EXPORT(ldpc_vector_width_here);
HWY_EXPORT(run_sweep_here);
HWY_EXPORT(find_codewords_here);

size_t ldpc_vector_width(LlrType type) {
    return HWY_DYNAMIC_DISPATCH(ldpc_vector_width_here)(type);
}

void run_sweep(const SweepProgram& program, const LdpcRule& rule, LdpcState& state, parity::LaneMask fresh) {
    HWY_DYNAMIC_DISPATCH(run_sweep_here)(program, rule, state, fresh);
}

parity::LaneMask find_codewords(const SweepProgram& program, LlrType type, const void* beliefs,
                                parity::LaneMask lanes) {
    return HWY_DYNAMIC_DISPATCH(find_codewords_here)(program, type, beliefs, lanes);
}

}  // namespace cavity::codes
#endif
