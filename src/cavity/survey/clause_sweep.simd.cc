#include <algorithm>
#include <cstring>

#include "cavity/base/float_environment.h"
#include "cavity/survey/clause_messages.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cavity/survey/clause_sweep.simd.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cavity/base/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cavity::survey::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// Takes a batch through its stages, each a flat loop over the batch's edges. Scattered memory is touched by
/// plain loads and stores: they overlap better than gathers do, and two edges may share a literal.
template <typename Real>
class ClauseKernel {
  public:
    using Arrays = typename ClauseMessages<Real>::Arrays;
    using Batch = typename ClauseMessages<Real>::Batch;

    explicit ClauseKernel(Arrays& arrays)
        : arrays_(arrays),
          pairs_(arrays.scratch.data()),
          violations_(pairs_ + 2 * arrays.largest_batch),
          surveys_(violations_ + arrays.largest_batch),
          joker_(arrays.rule == Rule::survey ? 1 : 0) {}

    Change sweep(Real damping) {
        double total = 0;
        V largest = hn::Zero(kTag);
        auto hub_edge = arrays_.hub_edges.begin();
        for (const Batch batch : arrays_.batches) {
            find_surveys(batch);
            Real* silences = arrays_.silences.data() + batch.first;
            Real* ratios = violations_;
            V sum = hn::Zero(kTag);
            for (size_t e = 0; e < batch.padded_size(); e += kLanes) {
                const V old = hn::Load(kTag, silences + e);
                const V target = floored_complement(hn::Load(kTag, surveys_ + e));
                const V step = hn::Sub(old, target);
                const V fresh = hn::MulAdd(step, hn::Set(kTag, damping), target);
                largest = hn::Max(largest, hn::Abs(step));
                sum = hn::Add(sum, hn::Abs(step));
                hn::Store(fresh, kTag, silences + e);
                hn::Store(hn::Div(fresh, old), kTag, ratios + e);
            }
            total += hn::GetLane(hn::SumOfLanes(kTag, sum));
            for (; hub_edge != arrays_.hub_edges.end() && *hub_edge < batch.first + batch.size(); ++hub_edge)
                ratios[*hub_edge - batch.first] = 1;
            multiply_products(batch, ratios);
        }
        return {hn::GetLane(hn::MaxOfLanes(kTag, largest)), total};
    }

    /// Σ = ∑ over variables ln(P + Q − PQ) + ∑ over clauses ln(1 − ∏ u) − ∑ over edges ln(1 − η u).
    double measure() {
        double total = 0;
        for (const Batch batch : arrays_.batches) {
            find_surveys(batch);
            const V one = hn::Set(kTag, 1);
            V sum = hn::Zero(kTag);
            for (size_t e = 0; e < batch.padded_size(); e += kLanes) {
                V positive, negative;
                hn::LoadInterleaved2(kTag, pairs_ + 2 * e, positive, negative);
                const V u = hn::Load(kTag, violations_ + e);
                const V stored = hn::Sub(one, hn::Load(kTag, arrays_.silences.data() + batch.first + e));
                const V edge = floored_complement(hn::Mul(stored, u));
                const V clause = floored_complement(hn::Mul(hn::Load(kTag, surveys_ + e), u));
                // A clause's term goes with its first literal.
                const V term =
                    hn::Div(hn::IfThenElse(hn::FirstN(kTag, batch.width - std::min<size_t>(e, batch.width)),
                                           clause, one),
                            hn::IfThenElse(is_fixed(hn::Or(positive, negative)), one, edge));
                sum = hn::Add(sum, hn::Log(kTag, term));
            }
            total += hn::GetLane(hn::SumOfLanes(kTag, sum));
        }
        for (size_t v = 0; v < arrays_.variable_count; v += kLanes) {
            V p, q;
            hn::LoadInterleaved2(kTag, arrays_.products.data() + 2 * v, p, q);
            const V weight = hn::Max(hn::MulAdd(p, unforced(q), q), hn::Set(kTag, kTiny));
            const auto counts = hn::AndNot(is_fixed(hn::Or(p, q)),
                                           hn::FirstN(kTag, std::min(arrays_.variable_count - v, kLanes)));
            total += hn::GetLane(hn::SumOfLanes(kTag, hn::IfThenElseZero(counts, hn::Log(kTag, weight))));
        }
        return total;
    }

  private:
    static constexpr hn::CappedTag<Real, kLayoutLanes> kTag{};
    static constexpr size_t kLanes = hn::MaxLanes(kTag);
    static constexpr Real kTiny = std::numeric_limits<Real>::min();
    using V = hn::Vec<decltype(kTag)>;

    static auto is_fixed(V product) {
        return hn::Lt(hn::CopySignToAbs(hn::Set(kTag, 1), product), hn::Zero(kTag));
    }
    static V floored_complement(V x) {
        return hn::Max(hn::Sub(hn::Set(kTag, 1), x), hn::Set(kTag, ClauseMessages<Real>::kFloor));
    }
    /// 1 − Q, or 1 under BP.
    V unforced(V q) const {
        return hn::Max(hn::NegMulAdd(hn::Set(kTag, joker_), q, hn::Set(kTag, 1)), hn::Zero(kTag));
    }

    HWY_INLINE void find_surveys(Batch batch) {
        fetch_pairs(batch);
        find_violations(batch);
        size_t column = 0;
        for (; column + kLanes <= batch.width; column += kLanes) multiply_others(kTag, batch, column);
        for (; column < batch.width; ++column) multiply_others(hn::CappedTag<Real, 1>(), batch, column);
        std::fill(surveys_ + batch.size(), surveys_ + batch.padded_size(), 0);
    }

    HWY_INLINE void fetch_pairs(Batch batch) {
        const Literal* HWY_RESTRICT literals = arrays_.literals.data() + batch.first;
        const Real* HWY_RESTRICT products = arrays_.products.data();
        Real* HWY_RESTRICT pairs = pairs_;
        for (size_t e = 0; e < batch.padded_size(); e += 8) {
#pragma GCC unroll 8
            for (size_t i = 0; i < 8; ++i)
                std::memcpy(pairs + 2 * (e + i), products + (literals[e + i] & ~1U), 2 * sizeof(Real));
        }
    }

    HWY_INLINE void find_violations(Batch batch) {
        const hn::RebindToUnsigned<decltype(kTag)> words;
        const hn::Rebind<Literal, decltype(kTag)> narrow;
        const Literal* literals = arrays_.literals.data() + batch.first;
        const Real* silences = arrays_.silences.data() + batch.first;
        for (size_t e = 0; e < batch.padded_size(); e += kLanes) {
            hn::Vec<decltype(words)> literal;
            if constexpr (sizeof(Real) == sizeof(Literal)) {
                literal = hn::Load(narrow, literals + e);
            } else {
                literal = hn::PromoteTo(words, hn::Load(narrow, literals + e));
            }
            const auto negated = hn::RebindMask(kTag, hn::TestBit(literal, hn::Set(words, 1)));
            V positive, negative;
            hn::LoadInterleaved2(kTag, pairs_ + 2 * e, positive, negative);
            const V p = hn::IfThenElse(negated, negative, positive);
            const V q = hn::IfThenElse(negated, positive, negative);
            // p still holds this edge's own silence, so the other term is multiplied by it too.
            const V forced = hn::Mul(p, unforced(q));
            const V total =
                hn::Max(hn::MulAdd(q, hn::Load(kTag, silences + e), forced), hn::Set(kTag, kTiny));
            const V u = hn::IfThenZeroElse(is_fixed(p), hn::Div(forced, total));
            hn::Store(hn::IfThenElse(is_fixed(q), hn::Set(kTag, 1), u), kTag, violations_ + e);
        }
    }

    /// Each edge gets the product of the u before it in its clause, then of those after it.
    template <typename D>
    HWY_INLINE void multiply_others(D d, Batch batch, size_t column) {
        const Real* HWY_RESTRICT u = violations_ + column;
        Real* HWY_RESTRICT surveys = surveys_ + column;
        auto product = hn::Set(d, 1);
        for (size_t e = 0; e < batch.size(); e += batch.width) {
            hn::StoreU(product, d, surveys + e);
            product = hn::Mul(product, hn::LoadU(d, u + e));
        }
        product = hn::Set(d, 1);
        for (size_t e = batch.size(); e > 0;) {
            e -= batch.width;
            hn::StoreU(hn::Mul(product, hn::LoadU(d, surveys + e)), d, surveys + e);
            product = hn::Mul(product, hn::LoadU(d, u + e));
        }
    }

    HWY_INLINE void multiply_products(Batch batch, const Real* HWY_RESTRICT ratios) {
        const Literal* HWY_RESTRICT literals = arrays_.literals.data() + batch.first;
        const Literal* HWY_RESTRICT next = literals + batch.padded_size();
        Real* HWY_RESTRICT products = arrays_.products.data();
        for (size_t e = 0; e < batch.padded_size(); e += 8) {
#pragma GCC unroll 8
            for (size_t i = 0; i < 8; ++i) {
                __builtin_prefetch(products + next[e + i]);
                products[literals[e + i]] *= ratios[e + i];
            }
        }
    }

    Arrays& arrays_;
    Real* pairs_;
    Real* violations_;
    Real* surveys_;
    Real joker_;
};

Change sweep_float_clauses(ClauseMessages<float>::Arrays& arrays, float damping) {
    return ClauseKernel<float>(arrays).sweep(damping);
}
Change sweep_double_clauses(ClauseMessages<double>::Arrays& arrays, double damping) {
    return ClauseKernel<double>(arrays).sweep(damping);
}
double measure_float_clauses(ClauseMessages<float>::Arrays& arrays) {
    return ClauseKernel<float>(arrays).measure();
}
double measure_double_clauses(ClauseMessages<double>::Arrays& arrays) {
    return ClauseKernel<double>(arrays).measure();
}

}  // namespace cavity::survey::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cavity::survey {

HWY_EXPORT(sweep_float_clauses);
HWY_EXPORT(sweep_double_clauses);
HWY_EXPORT(measure_float_clauses);
HWY_EXPORT(measure_double_clauses);

Change sweep_clauses(ClauseMessages<float>::Arrays& arrays, float damping) {
    [[maybe_unused]] const FlushSubnormals flush;
    return HWY_DYNAMIC_DISPATCH(sweep_float_clauses)(arrays, damping);
}
Change sweep_clauses(ClauseMessages<double>::Arrays& arrays, double damping) {
    [[maybe_unused]] const FlushSubnormals flush;
    return HWY_DYNAMIC_DISPATCH(sweep_double_clauses)(arrays, damping);
}
double measure_clauses(ClauseMessages<float>::Arrays& arrays) {
    return HWY_DYNAMIC_DISPATCH(measure_float_clauses)(arrays);
}
double measure_clauses(ClauseMessages<double>::Arrays& arrays) {
    return HWY_DYNAMIC_DISPATCH(measure_double_clauses)(arrays);
}

}  // namespace cavity::survey
#endif
