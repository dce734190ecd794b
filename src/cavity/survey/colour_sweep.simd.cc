#include <bit>
#include <cstring>
#include <limits>

#include "cavity/base/float_environment.h"
#include "cavity/survey/colour_messages.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cavity/survey/colour_sweep.simd.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cavity/base/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cavity::survey::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// Updates a vertex in each lane. `kColours` is 0 where the number is known only at run time.
template <typename Real, size_t kColours>
class ColourKernel {
  public:
    using Arrays = typename ColourMessages<Real>::Arrays;

    explicit ColourKernel(Arrays& arrays) : arrays_(arrays) {}

    Change sweep(Real damping) {
        double total = 0;
        V largest = hn::Zero(kTag);
        for_each_vector([&](const Vertices& vertices) HWY_ATTR {
            V sum = hn::Zero(kTag);
            for (size_t row = 0; row < vertices.rows; ++row) {
                const size_t slot = vertices.first_slot + row * kLayoutLanes;
                V incoming[kRoom], sent[kRoom], frozen[kRoom], left[kSets];
                load_incoming(row, incoming);
                find_left(incoming, left);
                for (size_t set = 1; set < sets(); ++set) left[set] = hn::Div(vertices.left[set], left[set]);
                find_frozen(left, frozen);
                load_sent(slot, sent);
                const M is_edge = is_edge_at(slot);
                for (size_t c = 0; c < colours(); ++c) {
                    const V target = hn::IfThenElseZero(
                        is_edge, hn::IfThenElse(vertices.is_free, frozen[c], vertices.fixed_to[c]));
                    const V step = hn::Sub(sent[c], target);
                    largest = hn::Max(largest, hn::Abs(step));
                    sum = hn::Add(sum, hn::Abs(step));
                    sent[c] = hn::MulAdd(step, hn::Set(kTag, damping), target);
                }
                for (size_t piece = 0; piece < pieces(); ++piece) {
                    const V* v = sent + piece * kPiece;
                    hn::StoreInterleaved4(v[0], v[1], v[2], v[3], kTag, message(piece, slot));
                }
            }
            total += hn::GetLane(hn::SumOfLanes(kTag, sum));
        });
        return {hn::GetLane(hn::MaxOfLanes(kTag, largest)), total};
    }

    /// Σ = ∑ over vertices ln Z − ∑ over edges ln(1 − ∑ η(i→j, c) η(j→i, c)). Each end takes half of an
    /// edge's term, and a fixed vertex's Z is the product of its edges' terms.
    double measure() {
        double total = 0;
        for_each_vector([&](const Vertices& vertices) HWY_ATTR {
            const V share = hn::IfThenElse(vertices.is_free, hn::Set(kTag, -0.5), hn::Set(kTag, 0.5));
            V sum = hn::IfThenElseZero(vertices.is_free,
                                       hn::Add(hn::Log(kTag, vertices.weight), vertices.log_unit));
            for (size_t row = 0; row < vertices.rows; ++row) {
                V incoming[kRoom], sent[kRoom];
                load_incoming(row, incoming);
                load_sent(vertices.first_slot + row * kLayoutLanes, sent);
                V agree = hn::Set(kTag, 1);
                for (size_t c = 0; c < colours(); ++c) agree = hn::NegMulAdd(incoming[c], sent[c], agree);
                sum = hn::MulAdd(share, hn::Log(kTag, hn::Max(agree, hn::Set(kTag, kFloor))), sum);
            }
            total += hn::GetLane(hn::SumOfLanes(kTag, sum));
        });
        return total;
    }

  private:
    static constexpr hn::CappedTag<Real, kLayoutLanes> kTag{};
    static constexpr hn::RebindToUnsigned<decltype(kTag)> kWords{};
    static constexpr size_t kLanes = hn::MaxLanes(kTag);
    static constexpr size_t kPiece = ColourMessages<Real>::kPiece;
    static constexpr size_t kMostColours = kColours == 0 ? kMaxSurveyColours : kColours;
    static constexpr size_t kRoom = round_up(kMostColours, kPiece);
    static constexpr size_t kSets = size_t{1} << kMostColours;
    /// A factor of R is at least this, so that it can be divided out.
    static constexpr Real kFloor = std::numeric_limits<Real>::epsilon() / 2;
    static constexpr Real kTiny = std::numeric_limits<Real>::min();
    /// R is scaled up after every so many neighbours, or a hub's would underflow.
    static constexpr size_t kRowsPerScale = 32;
    using V = hn::Vec<decltype(kTag)>;
    using M = hn::Mask<decltype(kTag)>;

    struct Vertices {
        size_t first_slot;
        size_t rows;
        M is_free;
        V log_unit;  ///< Z and R are in units of its exponential.
        V weight;    ///< Z, with every neighbour.
        V fixed_to[kRoom];
        V left[kSets];  ///< R, with every neighbour.
    };

    size_t colours() const { return kColours == 0 ? arrays_.colours : kColours; }
    size_t pieces() const { return (colours() + kPiece - 1) / kPiece; }
    size_t sets() const { return size_t{1} << colours(); }
    Real* message(size_t piece, size_t slot) const {
        return arrays_.messages.data() + (piece * arrays_.slot_count() + slot) * kPiece;
    }
    Real* fetched(size_t piece, size_t row) const {
        return arrays_.scratch.data() + (row * pieces() + piece) * kLanes * kPiece;
    }

    static auto load_words(const uint32_t* words) {
        const hn::Rebind<uint32_t, decltype(kTag)> narrow;
        if constexpr (sizeof(Real) == sizeof(uint32_t)) {
            return hn::Load(narrow, words);
        } else {
            return hn::PromoteTo(kWords, hn::Load(narrow, words));
        }
    }
    /// 1 in the lanes whose set includes `subset`, and 0 in the others.
    static V includes(hn::Vec<decltype(kWords)> set, size_t subset) {
        const auto wanted = hn::Set(kWords, subset);
        return hn::IfThenElseZero(hn::RebindMask(kTag, hn::Eq(hn::And(set, wanted), wanted)),
                                  hn::Set(kTag, 1));
    }
    M is_edge_at(size_t slot) const {
        const auto padding = hn::Set(kWords, arrays_.sources.size());
        return hn::Not(hn::RebindMask(kTag, hn::Eq(load_words(arrays_.sources.data() + slot), padding)));
    }
    HWY_INLINE void load_incoming(size_t row, V* v) const {
        for (size_t piece = 0; piece < pieces(); ++piece, v += kPiece)
            hn::LoadInterleaved4(kTag, fetched(piece, row), v[0], v[1], v[2], v[3]);
    }
    HWY_INLINE void load_sent(size_t slot, V* v) const {
        for (size_t piece = 0; piece < pieces(); ++piece, v += kPiece)
            hn::LoadInterleaved4(kTag, message(piece, slot), v[0], v[1], v[2], v[3]);
    }

    /// One neighbour's factor of R, for every set.
    HWY_INLINE void find_left(const V* incoming, V* left) const {
        left[0] = hn::Set(kTag, 1);
        for (size_t set = 1; set < sets(); ++set) {
            left[set] = hn::Max(hn::Sub(left[set & (set - 1)], incoming[std::countr_zero(set)]),
                                hn::Set(kTag, kFloor));
        }
    }

    /// Returns Z. `left` is overwritten.
    HWY_INLINE V find_frozen(V* left, V* frozen) const {
        V weight = hn::Zero(kTag);
        if (arrays_.rule == Rule::survey) {
            // The Möbius transform leaves the chance that exactly each set is left. The empty set is skipped.
            for (size_t bit = 1; bit < sets(); bit *= 2) {
                for (size_t set = 1; set < sets(); ++set) {
                    if ((set & bit) == 0) left[set] = hn::Sub(left[set], left[set | bit]);
                }
            }
            for (size_t set = 1; set < sets(); ++set) {
                left[set] = hn::Max(left[set], hn::Zero(kTag));
                weight = hn::Add(weight, left[set]);
            }
        } else {
            for (size_t c = 0; c < colours(); ++c) weight = hn::Add(weight, left[size_t{1} << c]);
        }
        weight = hn::Max(weight, hn::Set(kTag, kTiny));
        const V scale = hn::Div(hn::Set(kTag, 1), weight);
        for (size_t c = 0; c < colours(); ++c) frozen[c] = hn::Mul(left[size_t{1} << c], scale);
        return weight;
    }

    /// Divides R by its largest entry, which is that of a single colour, and returns the logarithm of that.
    HWY_INLINE V scale_up(V* product) const {
        V largest = hn::Set(kTag, kTiny);
        for (size_t c = 0; c < colours(); ++c) largest = hn::Max(largest, product[size_t{1} << c]);
        for (size_t set = 1; set < sets(); ++set) product[set] = hn::Div(product[set], largest);
        return hn::Log(kTag, largest);
    }

    void fetch(size_t first_slot, size_t rows) const {
        const size_t last = arrays_.sources.size() - kLanes;
        for (size_t piece = 0; piece < pieces(); ++piece) {
            const Real* HWY_RESTRICT messages = message(piece, 0);
            for (size_t row = 0; row < rows; ++row) {
                const size_t slot = first_slot + row * kLayoutLanes;
                const uint32_t* HWY_RESTRICT sources = arrays_.sources.data() + slot;
                const uint32_t* HWY_RESTRICT later =
                    arrays_.sources.data() + std::min(slot + rows * kLayoutLanes, last);
                Real* HWY_RESTRICT to = fetched(piece, row);
                for (size_t lane = 0; lane < kLanes; ++lane) {
                    std::memcpy(to + lane * kPiece, messages + sources[lane] * kPiece, kPiece * sizeof(Real));
                    __builtin_prefetch(messages + later[lane] * kPiece);
                }
            }
        }
    }

    /// Fetches the messages to a vector of vertices, and stores their biases.
    void prepare(size_t block, size_t column, Vertices& vertices) const {
        const size_t lane = block * kLayoutLanes + column;
        vertices.first_slot = arrays_.first_row[block] * kLayoutLanes + column;
        vertices.rows = arrays_.first_row[block + 1] - arrays_.first_row[block];
        fetch(vertices.first_slot, vertices.rows);
        const auto allowed = load_words(arrays_.allowed.data() + lane);
        const auto fixed = load_words(arrays_.fixed.data() + lane);
        vertices.is_free = hn::RebindMask(kTag, hn::Eq(fixed, hn::Zero(kWords)));

        V incoming[kRoom], frozen[kRoom], left[kSets], product[kSets];
        for (size_t set = 1; set < sets(); ++set) product[set] = includes(allowed, set);
        vertices.log_unit = hn::Zero(kTag);
        for (size_t row = 0; row < vertices.rows; ++row) {
            if (HWY_UNLIKELY((row + 1) % kRowsPerScale == 0))
                vertices.log_unit = hn::Add(vertices.log_unit, scale_up(product));
            load_incoming(row, incoming);
            find_left(incoming, left);
            for (size_t set = 1; set < sets(); ++set) product[set] = hn::Mul(product[set], left[set]);
        }
        for (size_t set = 1; set < sets(); ++set) vertices.left[set] = product[set];
        vertices.weight = find_frozen(product, frozen);
        for (size_t c = 0; c < colours(); ++c) {
            const size_t place = (block * colours() + c) * kLayoutLanes + column;
            vertices.fixed_to[c] = includes(fixed, size_t{1} << c);
            hn::Store(frozen[c], kTag, arrays_.frozen.data() + place);
            hn::Store(hn::Div(vertices.left[size_t{1} << c], vertices.weight), kTag,
                      arrays_.open.data() + place);
        }
    }

    template <typename Visit>
    HWY_INLINE void for_each_vector(const Visit& visit) const {
        Vertices vertices;
        for (size_t block = 0; block + 1 < arrays_.first_row.size(); ++block) {
            for (size_t column = 0; column < kLayoutLanes; column += kLanes) {
                prepare(block, column, vertices);
                visit(vertices);
            }
        }
    }

    Arrays& arrays_;
};

Change sweep_float_colours(ColourMessages<float>::Arrays& arrays, float damping) {
    if (arrays.colours == 3) return ColourKernel<float, 3>(arrays).sweep(damping);
    if (arrays.colours == 4) return ColourKernel<float, 4>(arrays).sweep(damping);
    return ColourKernel<float, 0>(arrays).sweep(damping);
}
Change sweep_double_colours(ColourMessages<double>::Arrays& arrays, double damping) {
    return ColourKernel<double, 0>(arrays).sweep(damping);
}
double measure_float_colours(ColourMessages<float>::Arrays& arrays) {
    return ColourKernel<float, 0>(arrays).measure();
}
double measure_double_colours(ColourMessages<double>::Arrays& arrays) {
    return ColourKernel<double, 0>(arrays).measure();
}

}  // namespace cavity::survey::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cavity::survey {

HWY_EXPORT(sweep_float_colours);
HWY_EXPORT(sweep_double_colours);
HWY_EXPORT(measure_float_colours);
HWY_EXPORT(measure_double_colours);

Change sweep_colours(ColourMessages<float>::Arrays& arrays, float damping) {
    [[maybe_unused]] const FlushSubnormals flush;
    return HWY_DYNAMIC_DISPATCH(sweep_float_colours)(arrays, damping);
}
Change sweep_colours(ColourMessages<double>::Arrays& arrays, double damping) {
    [[maybe_unused]] const FlushSubnormals flush;
    return HWY_DYNAMIC_DISPATCH(sweep_double_colours)(arrays, damping);
}
double measure_colours(ColourMessages<float>::Arrays& arrays) {
    return HWY_DYNAMIC_DISPATCH(measure_float_colours)(arrays);
}
double measure_colours(ColourMessages<double>::Arrays& arrays) {
    return HWY_DYNAMIC_DISPATCH(measure_double_colours)(arrays);
}

}  // namespace cavity::survey
#endif
