#include "cavity/parity/sweep.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cavity/parity/sweep.simd.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cavity/base/float_environment.h"
#include "cavity/factors/parity_messages-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cavity::parity::HWY_NAMESPACE {

using namespace cavity::HWY_NAMESPACE;
using namespace factors::HWY_NAMESPACE;

namespace {

// A variable is named here by its cell in the `TannerGraph`.
//
// The functions below copy their rule and pointers: stores of int8 may alias anything that is behind a
// reference, and would make the compiler load every pointer again.

template <typename T>
using Widest = hn::CappedTag<T, kMaxBlockLanes>;
/// For a few problems. It does as many instructions, but on a quarter of the memory.
template <typename T>
using Narrow = hn::CappedTag<T, 16 / sizeof(T)>;

template <typename D>
HWY_INLINE hn::Mask<D> mask_of(D d, LaneMask lanes) {
    return hn::LoadMaskBits(d, reinterpret_cast<const uint8_t*>(&lanes));
}

template <typename D>
HWY_INLINE hn::TFromD<D>* vector_at(D d, void* array, size_t index) {
    return static_cast<hn::TFromD<D>*>(array) + index * hn::Lanes(d);
}

/// Each lane's gamma for a variable, times a vector.
template <typename D, bool kFloat = LlrMath<D>::kFloat>
class Strengths {
  public:
    explicit Strengths(const SweepBlock& block) {
        hn::LoadInterleaved2(Wide(), block.centres.data(), centres_[0], centres_[1]);
        hn::LoadInterleaved2(Wide(), block.spreads.data(), spreads_[0], spreads_[1]);
        hn::LoadInterleaved2(Wide(), block.multipliers.data(), multipliers_[0], multipliers_[1]);
    }
    /// `salts` are those of the cells, and `values` is the vector with this index.
    template <bool kTiled>
    HWY_INLINE hn::Vec<D> times(hn::Vec<D> values, const int16_t* salts, size_t index) const {
        const auto salt =
            kTiled ? hn::LoadU(Wide(), salts + index * hn::Lanes(Wide())) : hn::Set(Wide(), salts[index]);
        return LlrMath<D>::multiply(values, gamma(0, salt), gamma(1, salt));
    }

  private:
    using Wide = typename LlrMath<D>::Wide;
    HWY_INLINE hn::Vec<Wide> gamma(size_t half, hn::Vec<Wide> salt) const {
        const auto uniform = hn::Mul(multipliers_[half], salt);
        return hn::Add(centres_[half], hn::MulFixedPoint15(spreads_[half], uniform));
    }
    hn::Vec<Wide> centres_[2], spreads_[2], multipliers_[2];
};

template <typename D>
class Strengths<D, true> {
  public:
    explicit Strengths(const SweepBlock& block)
        : centres_(fraction(widened(block.centres.data()))),
          spreads_(fraction(widened(block.spreads.data()))),
          multipliers_(widened(block.multipliers.data())) {}
    template <bool kTiled>
    HWY_INLINE hn::Vec<D> times(hn::Vec<D> values, const int16_t* salts, size_t index) const {
        const int16_t salt = salts[index];
        const auto uniform =
            fraction(hn::ShiftLeft<16>(hn::Mul(multipliers_, hn::Set(Whole(), salt))), 0x1p-31F);
        return hn::Mul(values, hn::MulAdd(spreads_, uniform, centres_));
    }

  private:
    using Whole = hn::RebindToSigned<D>;
    static HWY_INLINE hn::Vec<Whole> widened(const int16_t* numbers) {
        return hn::PromoteTo(Whole(), hn::LoadU(hn::Rebind<int16_t, D>(), numbers));
    }
    static HWY_INLINE hn::Vec<D> fraction(hn::Vec<Whole> fixed, float unit = 0x1p-15F) {
        return hn::Mul(hn::ConvertTo(D(), fixed), hn::Set(D(), unit));
    }
    hn::Vec<D> centres_, spreads_;
    hn::Vec<Whole> multipliers_;
};

/// Gives variables their bias for this sweep. With tiles, a vector holds several variables.
template <bool kTiled, typename D>
HWY_NOINLINE void open_variables(D d, size_t begin, size_t end, const SweepRule rule,
                                 const SweepBlock& shared, const Strengths<D> strengths) {
    using Math = LlrMath<D>;
    const SweepArrays block = shared;
    const auto* priors = static_cast<const hn::TFromD<D>*>(block.priors);
    const auto fresh = mask_of(d, shared.fresh);
    const auto restarted = mask_of(d, shared.restarted);
    for (size_t v = begin; v < end; ++v) {
        const auto prior = block.lane_priors ? hn::Load(d, priors + v * hn::Lanes(d)) : hn::Set(d, priors[v]);
        auto belief = hn::IfThenElse(fresh, prior, hn::Load(d, vector_at(d, block.beliefs, v)));
        auto bias = prior;
        if (rule.memory) {
            const auto old_bias = hn::Load(d, vector_at(d, block.biases, v));
            const auto messages = hn::IfThenZeroElse(restarted, Math::subtract(belief, old_bias));
            bias = Math::add(prior,
                             strengths.template times<kTiled>(Math::subtract(belief, prior), block.salts, v));
            belief = Math::add(bias, messages);
            bias = Math::subtract(belief, messages);
            hn::Store(bias, d, vector_at(d, block.biases, v));
        }
        if (rule.schedule == SweepSchedule::flooding) {
            hn::Store(belief, d, vector_at(d, block.previous, v));
            belief = bias;
        }
        hn::Store(belief, d, vector_at(d, block.beliefs, v));
    }
}

template <CheckRule kRule, SweepSchedule kSchedule, typename D>
HWY_NOINLINE void update_checks(D d, const TannerGraph& graph, size_t begin, size_t end, const SweepRule rule,
                                const SweepBlock& shared) {
    using Math = LlrMath<D>;
    using T = hn::TFromD<D>;
    constexpr bool kLayered = kSchedule == SweepSchedule::layered;
    const SweepArrays block = shared;
    const uint32_t* starts = graph.by_turn().starts().data();
    const uint32_t* edges = graph.by_turn().rows().data();
    const uint32_t* checks = graph.check_order().data();
    const auto kept = mask_of(d, ~shared.restarted);
    const auto limit = hn::Set(d, static_cast<T>(rule.max_message));
    for (size_t turn = begin; turn < end; ++turn) {
        const uint32_t* variables = edges + starts[turn];
        T* messages = vector_at(d, block.messages, starts[turn]);
        const auto incoming = [&](size_t i) HWY_ATTR {
            const auto belief =
                hn::Load(d, vector_at(d, kLayered ? block.beliefs : block.previous, variables[i]));
            return Math::subtract(belief, hn::IfThenElseZero(kept, hn::Load(d, vector_at(d, messages, i))));
        };
        const auto outgoing = [&](size_t i, hn::Vec<D> q, hn::Vec<D> r) HWY_ATTR {
            T* belief = vector_at(d, block.beliefs, variables[i]);
            const auto before = kLayered ? q : hn::Load(d, belief);
            const auto after = Math::add(before, r);
            hn::Store(after, d, belief);
            hn::Store(Math::kFloat ? r : hn::Sub(after, before), d, vector_at(d, messages, i));
        };
        const size_t degree = starts[turn + 1] - starts[turn];
        const auto odd = mask_of(d, block.syndromes[checks[turn]]);
        T* scratch = static_cast<T*>(block.scratch);
        if constexpr (kRule == CheckRule::min_sum) {
            min_sum_messages(d, degree, odd, limit, rule.scaling, scratch, incoming, outgoing);
        } else {
            sum_product_messages(d, degree, odd, rule.max_message, scratch, incoming, outgoing);
        }
    }
}

/// Takes the hard decisions of variables that have heard from all their checks.
template <typename D>
HWY_NOINLINE LaneOnes* close_variables(D d, std::span<const uint32_t> variables, const SweepRule rule,
                                       const SweepBlock& shared, LaneOnes* ones) {
    const SweepArrays block = shared;
    const auto fresh = mask_of(d, shared.fresh);
    for (const uint32_t v : variables) {
        const auto belief = hn::Load(d, vector_at(d, block.beliefs, v));
        LaneMask negative = 0;
        hn::StoreMaskBits(d, hn::Lt(belief, hn::Zero(d)), reinterpret_cast<uint8_t*>(&negative));
        *ones = {v, negative};
        ones += negative != 0;
        if constexpr (LlrMath<D>::kFloat) {
            if (rule.trend_decay == 0) continue;
            const auto trend = hn::IfThenZeroElse(fresh, hn::Load(d, vector_at(d, block.trends, v)));
            hn::Store(hn::MulAdd(trend, hn::Set(d, rule.trend_decay), belief), d,
                      vector_at(d, block.trends, v));
        }
    }
    return ones;
}

template <typename D>
auto check_updater(const SweepRule& rule) {
    using enum CheckRule;
    using enum SweepSchedule;
    if constexpr (LlrMath<D>::kFloat) {
        if (rule.check_rule == sum_product) {
            return rule.schedule == layered ? update_checks<sum_product, layered, D>
                                            : update_checks<sum_product, flooding, D>;
        }
    }
    return rule.schedule == layered ? update_checks<min_sum, layered, D>
                                    : update_checks<min_sum, flooding, D>;
}

template <typename D>
size_t sweep_strips(D d, const TannerGraph& graph, const SweepRule& rule, const SweepBlock& block,
                    LaneOnes* ones) {
    const auto update = check_updater<D>(rule);
    const Strengths<D> strengths(block);
    LaneOnes* end = ones;
    TannerGraph::Strip last{};
    for (const TannerGraph::Strip& strip : graph.strips()) {
        open_variables<false>(d, last.opened_end, strip.opened_end, rule, block, strengths);
        update(d, graph, last.checks_end, strip.checks_end, rule, block);
        end = close_variables(d, graph.closing_order().first(strip.closed_end).subspan(last.closed_end), rule,
                              block, end);
        last = strip;
    }
    return end - ones;
}

/// The lanes of one place in a tiled block.
using Place = uint32_t;
static_assert(sizeof(Place) == CheckTiles::kLanes);

/// Updates the checks of one tile, whose beliefs and messages start at the given slots.
template <typename D>
HWY_INLINE void update_tile(D d, const CheckTiles::Tile& tile, const SweepRule& rule, const SweepBlock& block,
                            Place* beliefs, Place* messages) {
    LaneMask odd = 0;
    for (size_t k = 0; k < CheckTiles::kChecks; ++k)
        odd |= block.syndromes[tile.checks[k]] << (k * CheckTiles::kLanes);
    const auto kept = mask_of(d, ~block.restarted);
    const auto limit = hn::Set(d, static_cast<int8_t>(rule.max_message));
    for (size_t lane = 0; lane < kMaxBlockLanes; lane += hn::Lanes(d)) {
        const auto row = [lane](Place* slots, size_t i) {
            return reinterpret_cast<int8_t*>(slots + i * CheckTiles::kChecks) + lane;
        };
        const auto incoming = [=](size_t i) HWY_ATTR {
            return LlrMath<D>::subtract(hn::Load(d, row(beliefs, i)),
                                        hn::IfThenElseZero(kept, hn::Load(d, row(messages, i))));
        };
        const auto outgoing = [=](size_t i, hn::Vec<D> q, hn::Vec<D> r) HWY_ATTR {
            const auto after = LlrMath<D>::add(q, r);
            hn::Store(after, d, row(beliefs, i));
            hn::Store(hn::Sub(after, q), d, row(messages, i));
        };
        min_sum_messages(d, tile.rows, mask_of(d, odd >> lane), limit, rule.scaling,
                         static_cast<int8_t*>(block.scratch), incoming, outgoing);
    }
}

template <typename D>
size_t sweep_tiles(D d, const SweepRule rule, SweepBlock block, LaneOnes* ones) {
    // A vector repeats the block's lanes, once for each cell or slot in it.
    for (size_t lane = CheckTiles::kLanes; lane < kMaxBlockLanes; ++lane) {
        for (auto* numbers : {&block.centres, &block.spreads, &block.multipliers})
            (*numbers)[lane] = (*numbers)[lane % CheckTiles::kLanes];
    }
    for (LaneMask* lanes : {&block.fresh, &block.restarted}) *lanes = (*lanes & 0xf) * 0x1111'1111'1111'1111;
    const CheckTiles& tiles = *block.tiles;
    block.salts = tiles.salts.data();
    open_variables<true>(d, 0, tiles.cell_count * CheckTiles::kLanes / hn::Lanes(d), rule, block,
                         Strengths<D>(block));

    auto* const places = static_cast<Place*>(block.beliefs);
    places[tiles.cell_count] = 0x7f7f7f7f;
    size_t start = 0;
    for (const CheckTiles::Tile& tile : tiles.tiles) {
        Place* const beliefs = places + tiles.first_slot() + start;
        const uint32_t* const sources = tiles.sources.data() + start;
        const size_t slots = tile.rows * CheckTiles::kChecks;
        for (size_t row = 0; row < slots; row += CheckTiles::kChecks) {
            HWY_UNROLL(16)
            for (size_t k = 0; k < CheckTiles::kChecks; ++k) beliefs[row + k] = places[sources[row + k]];
        }
        update_tile(d, tile, rule, block, beliefs, static_cast<Place*>(block.messages) + start);
        start += slots;
    }

    LaneOnes* end = ones;
    const std::span<const uint32_t> last_places = tiles.last_places;
    for (uint32_t cell = 0; cell < last_places.size(); ++cell) {
        const Place signs = (places[cell] = places[last_places[cell]]) & 0x80808080;
        // The product moves the four sign bits side by side to the top.
        if (signs != 0) [[unlikely]]
            *end++ = {cell, (signs * 0x00204081) >> 28};
    }
    return end - ones;
}

constexpr bool kHasTiles = hn::MaxLanes(Widest<int8_t>()) >= CheckTiles::kLanes;

template <typename T>
size_t width_for(size_t lanes) {
    return lanes <= hn::Lanes(Narrow<T>()) ? hn::Lanes(Narrow<T>()) : hn::Lanes(Widest<T>());
}

template <typename T>
size_t sweep_numbers(const TannerGraph& graph, const SweepRule& rule, const SweepBlock& block,
                     LaneOnes* ones) {
    if constexpr (kHasTiles && std::is_same_v<T, int8_t>) {
        if (block.tiles != nullptr) return sweep_tiles(Widest<T>(), rule, block, ones);
    }
    return block.width == hn::Lanes(Narrow<T>()) ? sweep_strips(Narrow<T>(), graph, rule, block, ones)
                                                 : sweep_strips(Widest<T>(), graph, rule, block, ones);
}

}  // namespace

size_t block_width_here(LlrType type, size_t lanes) {
    return type == LlrType::int8 ? width_for<int8_t>(lanes) : width_for<float>(lanes);
}

bool has_tiles_here() {
    return kHasTiles;
}

size_t sweep_block_here(const TannerGraph& graph, const SweepRule& rule, const SweepBlock& block,
                        LaneOnes* ones) {
    if (rule.type == LlrType::int8) return sweep_numbers<int8_t>(graph, rule, block, ones);
    [[maybe_unused]] const FlushSubnormals flush;
    return sweep_numbers<float>(graph, rule, block, ones);
}

}  // namespace cavity::parity::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cavity::parity {

HWY_EXPORT(block_width_here);
HWY_EXPORT(has_tiles_here);
HWY_EXPORT(sweep_block_here);

bool can_tile(const SweepRule& rule) {
    return rule.type == LlrType::int8 && rule.schedule == SweepSchedule::layered &&
           rule.max_message <= CheckTiles::kMaxMessage && HWY_DYNAMIC_DISPATCH(has_tiles_here)();
}

size_t block_width(LlrType type, size_t lanes) {
    return HWY_DYNAMIC_DISPATCH(block_width_here)(type, lanes);
}

size_t sweep_block(const TannerGraph& graph, const SweepRule& rule, const SweepBlock& block, LaneOnes* ones) {
    return HWY_DYNAMIC_DISPATCH(sweep_block_here)(graph, rule, block, ones);
}

}  // namespace cavity::parity
#endif
