#include "cavity/exact/loop_nest.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cavity/exact/loop_nest.simd.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cavity/base/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cavity::HWY_NAMESPACE {
namespace {

constexpr hn::CappedTag<double, kTablePadding> d;
constexpr size_t kLanes = hn::MaxLanes(d);
constexpr size_t kWorkBetweenReports = size_t{1} << 20;
using Vector = hn::Vec<decltype(d)>;
using Access = LoopNest::Access;

// The lanes that pad a row hold the algebra's zero throughout, so only loads from the tables need a mask.

/// result = block ⊗ table, where `load(row)` gives the table's lanes for the vector at `column`.
template <Scale S, typename Load>
HWY_INLINE void combine_column(const LoopNest& nest, const Access& table, size_t column, const double* block,
                               double* result, const Load& load) {
    const uint32_t* place = nest.places.data() + table.first_place;
    const size_t width = table.width;
    const uint32_t repeats = table.repeats;
    block += column;
    result += column;
    for (const double *row = table.values, *end = row + table.distinct * width; row != end; row += width) {
        const Vector factor = load(row);
        for (const uint32_t* last = place + repeats; place != last; ++place) {
            const size_t at = *place;
            const Vector value = hn::Load(d, block + at);
            hn::Store(S == Scale::log ? hn::Add(value, factor) : hn::Mul(value, factor), d, result + at);
        }
    }
}

template <Scale S>
void combine(const LoopNest& nest, const Access& table, const double* block, double* result) {
    for (size_t column = 0; column < nest.row; column += kLanes) {
        const auto with = [&](const auto& load)
                              HWY_ATTR { combine_column<S>(nest, table, column, block, result, load); };
        if (table.width == 1) {
            with([](const double* row) HWY_ATTR { return hn::Set(d, *row); });
        } else if (table.width == nest.row) {
            const auto inside = hn::FirstN(d, std::min(kLanes, nest.row - column));
            with([=](const double* row)
                     HWY_ATTR { return hn::IfThenElseZero(inside, hn::LoadU(d, row + column)); });
        } else if (const int64_t* columns = &nest.columns[table.first_column + column];
                   table.width <= kLanes) {
            const auto shuffle = hn::SetTableIndices(d, columns);
            with([=](const double* row)
                     HWY_ATTR { return hn::TableLookupLanes(hn::LoadU(d, row), shuffle); });
        } else {
            const auto indices = hn::LoadU(hn::RebindToSigned<decltype(d)>(), columns);
            with([=](const double* row) HWY_ATTR { return hn::GatherIndex(d, row, indices); });
        }
    }
}

template <Reduction R>
HWY_INLINE Vector plus(Vector a, Vector b) {
    return R == Reduction::max ? hn::Max(a, b) : hn::Add(a, b);
}

template <Reduction R>
HWY_INLINE Vector sum_of_rows(const double* block, const uint32_t* places, uint32_t count) {
    Vector sum = hn::Load(d, block + places[0]);
    for (uint32_t i = 1; i < count; ++i) sum = plus<R>(sum, hn::Load(d, block + places[i]));
    return sum;
}

/// table ⊕= block. `spare` has room for a vector per row.
template <Reduction R>
void reduce(const LoopNest& nest, const Access& table, const double* block, double* HWY_RESTRICT spare) {
    using Scalar = Semiring<R, Scale::linear>;
    const uint32_t* places = nest.places.data() + table.first_place;
    const auto [values, width, distinct, repeats, first_place, first_column] = table;
    if (width == 1) {
        for (size_t row = 0; row < distinct; ++row, places += repeats) {
            Vector sum = sum_of_rows<R>(block, places, repeats);
            for (size_t column = kLanes; column < nest.row; column += kLanes) {
                sum = plus<R>(sum, sum_of_rows<R>(block + column, places, repeats));
            }
            sum = R == Reduction::max ? hn::MaxOfLanes(d, sum) : hn::SumOfLanes(d, sum);
            values[row] = Scalar::add(values[row], hn::GetLane(sum));
        }
        return;
    }
    for (size_t column = 0; column < nest.row; column += kLanes) {
        if (width == nest.row && column + kLanes <= width) {
            for (size_t row = 0; row < distinct; ++row) {
                double* target = values + row * width + column;
                const Vector sum = sum_of_rows<R>(block + column, places + row * repeats, repeats);
                hn::StoreU(plus<R>(hn::LoadU(d, target), sum), d, target);
            }
            continue;
        }
        for (size_t row = 0; row < distinct; ++row) {
            hn::Store(sum_of_rows<R>(block + column, places + row * repeats, repeats), d,
                      spare + row * kLanes);
        }
        // Lanes that share a target take turns over all the rows, so that no addition waits for the one
        // before.
        for (size_t lane = 0; lane < std::min(kLanes, nest.row - column); ++lane) {
            double* target =
                values + (width == nest.row ? column + lane : nest.columns[first_column + column + lane]);
            for (size_t row = 0; row < distinct; ++row, target += width) {
                *target = Scalar::add(*target, spare[row * kLanes + lane]);
            }
        }
    }
}

template <Scale S, Reduction R>
class Loops {
  public:
    Loops(LoopNest& nest, WorkMeter& meter) : nest_(nest), meter_(meter), block_(nest.block) {}

    void run() {
        const size_t needed = (2 * nest_.depth + 3) * block_;
        if (nest_.scratch.size() < needed) nest_.scratch = Buffer<double>(needed);
        double* ones = product_at(0);
        for (size_t column = 0; column < nest_.row; column += kLanes) {
            const auto inside = hn::FirstN(d, std::min(kLanes, nest_.row - column));
            const Vector one = hn::IfThenElse(inside, hn::Set(d, Inputs::one()), hn::Set(d, Inputs::zero()));
            for (size_t i = column; i < block_; i += nest_.padded_row) hn::Store(one, d, ones + i);
        }
        visit(0, ones, nullptr);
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
    void visit(size_t depth, const double* product, double* outer_sum) {
        const LoopNest::Level& level = nest_.levels[depth];
        const size_t block = block_;
        nest_.unreported_work += block * (level.inputs.size() + (depth == nest_.depth ? 2 : 0));
        if (nest_.unreported_work > kWorkBetweenReports) meter_.add(std::exchange(nest_.unreported_work, 0));

        for (const uint32_t input : level.inputs) {
            combine<S>(nest_, nest_.accesses[input], product, product_at(depth));
            product = product_at(depth);
            if (depth > 0 && is_zero(product)) return;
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
                hn::Store(vector_exp(d, hn::Load(d, product + i)), d, own_sum + i);
        } else {
            sum = product;
        }
        for (const uint32_t output : level.outputs) reduce<R>(nest_, nest_.accesses[output], sum, spare());
        if (outer_sum == nullptr) return;
        for (size_t i = 0; i < block; i += kLanes) {
            hn::Store(plus<R>(hn::Load(d, outer_sum + i), hn::Load(d, sum + i)), d, outer_sum + i);
        }
    }

    void loop(size_t depth, const double* product, double* sum) {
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
    WorkMeter& meter_;
    size_t block_;
};

}  // namespace

void build_and_run(const Contraction& contraction, AxisMask fixed, LoopNest& nest, WorkMeter& meter) {
    nest.build(contraction, fixed, kLanes);
    switch (contraction.algebra) {
        case Algebra::sum_product:
            return Loops<Scale::linear, Reduction::sum>(nest, meter).run();
        case Algebra::max_sum:
            return Loops<Scale::log, Reduction::max>(nest, meter).run();
        case Algebra::sum_exp:
            return Loops<Scale::log, Reduction::sum>(nest, meter).run();
    }
}

}  // namespace cavity::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cavity {

HWY_EXPORT(build_and_run);

void run_loops(const Contraction& contraction, AxisMask fixed, LoopNest& nest, WorkMeter& meter) {
    HWY_DYNAMIC_DISPATCH(build_and_run)(contraction, fixed, nest, meter);
}

}  // namespace cavity
#endif
