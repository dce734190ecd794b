#include "cavity/tables/loop_nest.h"
#include "cavity/base/semiring.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cavity/tables/loop_nest.simd.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cavity/base/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cavity::tables::HWY_NAMESPACE {

using namespace cavity::HWY_NAMESPACE;

namespace {

constexpr hn::CappedTag<double, kTablePadding> d;
constexpr size_t kLanes = hn::MaxLanes(d);
constexpr size_t kWorkBetweenReports = size_t{1} << 20;
using Vector = hn::Vec<decltype(d)>;
using Access = LoopNest::Access;

// The lanes that pad a row hold the algebra's zero throughout, so only loads from the tables need a mask.

/// Long rows are taken in strips of this many vectors, which shares the loops' cost and hides the latency of
/// sums.
constexpr size_t kStrip = 4;

/// The product so far. Before the first input it is one row of ones, which the mask makes stand for every
/// row.
struct Product {
    const double* values;
    size_t place_mask = ~size_t{0};
};

/// result = product ⊗ table on a strip of vectors from `column`, for which `load(row, i)` gives the table's
/// lanes.
template <Scale S, size_t kVectors, typename Load>
HWY_INLINE void combine_strip(const LoopNest& nest, const Access& table, size_t column, Product product,
                              double* result, const Load& load) {
    const uint32_t* place = nest.places.data() + table.first_place;
    const size_t width = table.width;
    const uint32_t repeats = table.repeats;
    for (const double *row = table.values, *end = row + table.distinct * width; row != end; row += width) {
        Vector factors[kVectors];
        for (size_t i = 0; i < kVectors; ++i) factors[i] = load(row, i);
        for (const uint32_t* last = place + repeats; place != last; ++place) {
            const double* from = product.values + column + (*place & product.place_mask);
            double* to = result + column + *place;
            for (size_t i = 0; i < kVectors; ++i) {
                const Vector value = hn::Load(d, from + i * kLanes);
                hn::Store(S == Scale::log ? hn::Add(value, factors[i]) : hn::Mul(value, factors[i]), d,
                          to + i * kLanes);
            }
        }
    }
}

template <Scale S>
void combine(const LoopNest& nest, const Access& table, Product product, double* result) {
    const auto broadcast = [](const double* row, size_t) HWY_ATTR { return hn::Set(d, *row); };
    size_t column = 0;
    if (table.width == 1 || table.width == nest.row) {
        for (; column + kStrip * kLanes <= nest.row; column += kStrip * kLanes) {
            const auto load = [=](const double* row, size_t i)
                                  HWY_ATTR { return hn::LoadU(d, row + column + i * kLanes); };
            table.width == 1 ? combine_strip<S, kStrip>(nest, table, column, product, result, broadcast)
                             : combine_strip<S, kStrip>(nest, table, column, product, result, load);
        }
    }
    for (; column < nest.row; column += kLanes) {
        const auto with = [&](const auto& load)
                              HWY_ATTR { combine_strip<S, 1>(nest, table, column, product, result, load); };
        if (table.width == 1) {
            with(broadcast);
        } else if (table.width == nest.row) {
            const auto inside = hn::FirstN(d, std::min(kLanes, nest.row - column));
            with([=](const double* row, size_t)
                     HWY_ATTR { return hn::IfThenElseZero(inside, hn::LoadU(d, row + column)); });
        } else if (const int64_t* columns = &nest.columns[table.first_column + column];
                   table.width <= kLanes) {
            const auto shuffle = hn::SetTableIndices(d, columns);
            with([=](const double* row, size_t)
                     HWY_ATTR { return hn::TableLookupLanes(hn::LoadU(d, row), shuffle); });
        } else {
            const auto indices = hn::LoadU(hn::RebindToSigned<decltype(d)>(), columns);
            with([=](const double* row, size_t) HWY_ATTR { return hn::GatherIndex(d, row, indices); });
        }
    }
}

template <Reduction R>
HWY_INLINE Vector plus(Vector a, Vector b) {
    return R == Reduction::max ? hn::Max(a, b) : hn::Add(a, b);
}

/// Calls `use(row, i, sum)` for each of the table's rows and each vector of a strip, with the sum of the
/// block's rows.
template <Reduction R, size_t kVectors, typename Use>
HWY_INLINE void sum_strip(const LoopNest& nest, const Access& table, const double* strip, const Use& use) {
    const uint32_t* place = nest.places.data() + table.first_place;
    const uint32_t repeats = table.repeats;
    for (size_t row = 0, rows = table.distinct; row < rows; ++row) {
        const uint32_t* last = place + repeats;
        Vector sums[kVectors];
        for (size_t i = 0; i < kVectors; ++i) sums[i] = hn::Load(d, strip + *place + i * kLanes);
        while (++place != last) {
            for (size_t i = 0; i < kVectors; ++i)
                sums[i] = plus<R>(sums[i], hn::Load(d, strip + *place + i * kLanes));
        }
        for (size_t i = 0; i < kVectors; ++i) use(row, i, sums[i]);
    }
}

/// table ⊕= block. `spare` has room for a vector per row.
template <Reduction R>
void reduce(const LoopNest& nest, const Access& table, const double* block, double* spare) {
    using Scalar = Semiring<R, Scale::linear>;
    double* const values = table.values;
    const size_t width = table.width;
    const size_t rows = table.distinct;
    const auto add_to = [](double* target, size_t stride) {
        return [=](size_t row, size_t i, Vector sum) HWY_ATTR {
            double* place = target + row * stride + i * kLanes;
            hn::StoreU(plus<R>(hn::LoadU(d, place), sum), d, place);
        };
    };
    const auto keep = [=](size_t row, size_t, Vector sum)
                          HWY_ATTR { hn::Store(sum, d, spare + row * kLanes); };
    size_t column = 0;
    if (width == 1) {
        sum_strip<R, 1>(nest, table, block, keep);
        while ((column += kLanes) < nest.row)
            sum_strip<R, 1>(nest, table, block + column, add_to(spare, kLanes));
        for (size_t row = 0; row < rows; ++row) {
            const Vector lanes = hn::Load(d, spare + row * kLanes);
            const Vector sum = R == Reduction::max ? hn::MaxOfLanes(d, lanes) : hn::SumOfLanes(d, lanes);
            values[row] = Scalar::add(values[row], hn::GetLane(sum));
        }
    } else if (width == nest.row) {
        for (; column + kStrip * kLanes <= width; column += kStrip * kLanes) {
            sum_strip<R, kStrip>(nest, table, block + column, add_to(values + column, width));
        }
        for (; column + kLanes <= width; column += kLanes) {
            sum_strip<R, 1>(nest, table, block + column, add_to(values + column, width));
        }
    }
    for (; column < nest.row; column += kLanes) {
        sum_strip<R, 1>(nest, table, block + column, keep);
        // Lanes that share a target take turns over all the rows, so that no addition waits for the one
        // before.
        for (size_t lane = 0; lane < std::min(kLanes, nest.row - column); ++lane) {
            double* target = values + (width == nest.row ? column + lane
                                                         : nest.columns[table.first_column + column + lane]);
            for (size_t row = 0; row < rows; ++row, target += width)
                *target = Scalar::add(*target, spare[row * kLanes + lane]);
        }
    }
}

template <Scale S, Reduction R>
class Loops {
  public:
    Loops(LoopNest& nest, Budget& budget) : nest_(nest), budget_(budget), block_(nest.block) {}

    void run(bool has_inputs) {
        const size_t needed = LoopNest::scratch_blocks(nest_.depth) * block_;
        if (nest_.scratch.size() < needed) nest_.scratch = Buffer<double>(needed);
        double* ones = product_at(nest_.depth + 1);
        const size_t filled = has_inputs ? nest_.padded_row : block_;
        for (size_t column = 0; column < nest_.row; column += kLanes) {
            const auto inside = hn::FirstN(d, std::min(kLanes, nest_.row - column));
            const Vector one = hn::IfThenElse(inside, hn::Set(d, Inputs::one()), hn::Set(d, Inputs::zero()));
            for (size_t i = column; i < filled; i += nest_.padded_row) hn::Store(one, d, ones + i);
        }
        visit(0, {ones, 0}, nullptr);
    }

  private:
    using Inputs = Semiring<R, S>;

    double* spare() const { return nest_.scratch.data(); }
    double* product_at(size_t level) const { return spare() + (2 * level + 1) * block_; }
    double* sum_at(size_t level) const { return spare() + (2 * level + 2) * block_; }

    bool is_zero(const double* block) const {
        for (size_t i = 0; i < block_; i += kLanes) {
            if (!hn::AllTrue(d, hn::Eq(hn::Load(d, block + i), hn::Set(d, Inputs::zero())))) return false;
        }
        return true;
    }

    /// One turn of the loop at `depth`. Adds all that lies within it to `outer_sum`, if there is one.
    void visit(size_t depth, Product product, double* outer_sum) {
        const LoopNest::Level& level = nest_.levels[depth];
        const size_t block = block_;
        nest_.unreported_work += block * (level.inputs.size() + 2);
        if (nest_.unreported_work > kWorkBetweenReports)
            budget_.advance(std::exchange(nest_.unreported_work, 0));

        if (!level.constants.empty()) {
            double constant = Inputs::one();
            for (const uint32_t input : level.constants)
                constant = Inputs::mul(constant, *nest_.accesses[input].values);
            if (constant == Inputs::zero()) return;
            Access all_at_once = nest_.accesses[level.constants.front()];
            all_at_once.values = &constant;
            combine<S>(nest_, all_at_once, product, product_at(depth));
            product = {product_at(depth)};
        }
        for (const uint32_t input : level.inputs) {
            combine<S>(nest_, nest_.accesses[input], product, product_at(depth));
            product = {product_at(depth)};
            if (depth > 0 && is_zero(product.values)) return;
        }
        double* own_sum = sum_at(depth);
        const double* sum = own_sum;
        if (depth < nest_.depth) {
            if (level.outputs.empty()) return loop(depth + 1, product, outer_sum);
            const Vector zero = hn::Set(d, R == Reduction::max ? kLogZero : 0);
            for (size_t i = 0; i < block; i += kLanes) hn::Store(zero, d, own_sum + i);
            loop(depth + 1, product, own_sum);
        } else if constexpr (S == Scale::log && R == Reduction::sum) {
            for (size_t i = 0; i < block; i += kLanes)
                hn::Store(vector_exp(d, hn::Load(d, product.values + i)), d, own_sum + i);
        } else {
            sum = product.values;
        }
        for (const uint32_t output : level.outputs) reduce<R>(nest_, nest_.accesses[output], sum, spare());
        if (outer_sum == nullptr) return;
        for (size_t i = 0; i < block; i += kLanes) {
            hn::Store(plus<R>(hn::Load(d, outer_sum + i), hn::Load(d, sum + i)), d, outer_sum + i);
        }
    }

    void loop(size_t depth, Product product, double* sum) {
        const LoopNest::Level& level = nest_.levels[depth];
        visit(depth, product, sum);
        for (State state = 1; state < level.extent; ++state) {
            for (const auto& [access, stride] : level.steps) nest_.accesses[access].values += stride;
            visit(depth, product, sum);
        }
        for (const auto& [access, stride] : level.steps)
            nest_.accesses[access].values -= stride * (level.extent - 1);
    }

    LoopNest& nest_;
    Budget& budget_;
    size_t block_;
};

}  // namespace

void build_and_run(const Contraction& contraction, AxisMask fixed, LoopNest& nest, Budget& budget) {
    nest.build(contraction, fixed, kLanes);
    switch (contraction.algebra) {
        case Algebra::sum_product:
            return Loops<Scale::linear, Reduction::sum>(nest, budget).run(!contraction.inputs.empty());
        case Algebra::max_sum:
            return Loops<Scale::log, Reduction::max>(nest, budget).run(!contraction.inputs.empty());
        case Algebra::sum_exp:
            return Loops<Scale::log, Reduction::sum>(nest, budget).run(!contraction.inputs.empty());
    }
}

}  // namespace cavity::tables::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cavity::tables {

HWY_EXPORT(build_and_run);

void run_loops(const Contraction& contraction, AxisMask fixed, LoopNest& nest, Budget& budget) {
    HWY_DYNAMIC_DISPATCH(build_and_run)(contraction, fixed, nest, budget);
}

}  // namespace cavity::tables
#endif
