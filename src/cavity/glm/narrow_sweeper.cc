#include "cavity/glm/narrow_sweeper.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "cavity/base/parallel.h"

namespace cavity::glm {

namespace {

/// A copy's rows are padded to whole cache lines.
constexpr size_t kFloatsInLine = 16;

std::vector<uint32_t> every_column(size_t count) {
    std::vector<uint32_t> columns(count);
    std::iota(columns.begin(), columns.end(), 0);
    return columns;
}

/// Adds `step` to `travelled`, and returns whether float32's rounding of that sum could be 1e-3 of the step.
bool needs_wide_sweep(double step, double& travelled) {
    travelled += step;
    return !(step >= 1e-4 * travelled);
}

/// What to divide a vector by, so that float32 has the range for it.
double unit_for(double norm) {
    return norm > 1e-200 ? norm : 1;
}

}  // namespace

bool NarrowSweeper::suits(const DenseView& matrix, std::span<const double> column_powers) {
    constexpr size_t kLeastEntries = size_t{1} << 17;  // Fewer stay in the second-level cache.
    constexpr size_t kLeastSide = 64;                  // With fewer, the vectors cost more than the matrix.
    return matrix.rows * matrix.columns >= kLeastEntries &&
           std::min(matrix.rows, matrix.columns) >= kLeastSide &&
           std::ranges::all_of(column_powers, [](double p) { return p == 0 || (p > 1e-10 && p < 1e10); });
}

NarrowSweeper::NarrowSweeper(const DenseView& matrix, const Product& product, bool may_copy)
    : matrix_(matrix),
      product_(product),
      fields_(product.squares ? 3 : 1),
      may_copy_(may_copy),
      in_(matrix.columns),
      products_(matrix.rows),
      weights_(matrix.rows),
      sums_(matrix.columns),
      narrow_middle_(matrix.rows) {}

size_t NarrowSweeper::copy_budget() const {
    const size_t entries = matrix_.rows * matrix_.columns;
    return may_copy_ ? std::max(size_t{4} << 20, entries / (matrix_.is_float ? 8 : 4)) : 0;
}

size_t NarrowSweeper::most_columns() const {
    return std::min(copy_budget() / matrix_.rows, narrow_ ? columns_.size() / 2 : matrix_.columns / 2);
}

void NarrowSweeper::keep_only(std::vector<uint32_t> columns) {
    const size_t width = round_up(std::max<size_t>(columns.size(), 1), kFloatsInLine);
    copy_ = {};
    copy_.resize(matrix_.rows * width);
    parallel_for(product_.threads, matrix_.rows, 256, [&](size_t begin, size_t end) {
        matrix_.visit([&](const auto* entries) {
            for (size_t row = begin; row < end; ++row) {
                float* line = &copy_[row * width];
                std::fill_n(line + width - kFloatsInLine, kFloatsInLine, 0);
                if (matrix_.by_rows && columns.size() == matrix_.columns) {
                    std::copy_n(entries + row * columns.size(), columns.size(), line);
                    continue;
                }
                for (size_t j = 0; j < columns.size(); ++j) line[j] = entries[matrix_.index(row, columns[j])];
            }
        });
    });
    use(DenseView(copy_.data(), matrix_.rows, width), std::move(columns));
}

void NarrowSweeper::use(const DenseView& narrow, std::vector<uint32_t> columns) {
    narrow_ = narrow;
    columns_ = std::move(columns);
    narrow_in_ = narrow_out_ = FieldBuffers<float>(narrow.columns);
}

bool NarrowSweeper::moves_other_columns(ConstFields in) const {
    for (size_t k = 0; k < fields_ && columns_.size() < matrix_.columns; ++k) {
        const double *now = in[k], *last = in_.at()[k];
        size_t moved = 0;
        for (size_t i = 0; i < matrix_.columns; ++i) moved += now[i] != last[i];
        for (const uint32_t i : columns_) moved -= now[i] != last[i];
        if (moved > 0) return true;
    }
    return false;
}

void NarrowSweeper::sweep(ConstFields in, Fields middle, RowStep step, Fields out) {
    if (narrow_ && moves_other_columns(in)) narrow_.reset(), wide_sweeps_ = 0;
    if (!narrow_ && matrix_.is_float && matrix_.by_rows) {
        use(matrix_, every_column(matrix_.columns));
        refresh();
    } else if (!narrow_ && wide_sweeps_ >= sweeps_for_a_copy_ &&
               matrix_.rows * matrix_.columns <= copy_budget()) {
        keep_only(every_column(matrix_.columns));
    }
    const bool is_narrow = narrow_ && !is_stale_;
    is_narrow ? sweep_narrow(in, middle, step, out) : sweep_wide(in, middle, step, out);
    left_columns_out_ = is_narrow && columns_.size() < matrix_.columns;
    for (size_t k = 0; k < fields_; ++k) {
        std::copy_n(in[k], matrix_.columns, in_.at()[k]);
        std::copy_n(middle[k], matrix_.rows, weights_.at()[k]);
    }
}

bool NarrowSweeper::multiply_normal(std::span<const double> weights, std::span<const double> in,
                                    double* out) {
    std::vector<uint32_t> needed;
    for (size_t i = 0; i < in.size(); ++i) {
        if (in[i] != 0) needed.push_back(i);
    }
    if (!narrow_ || !std::ranges::includes(columns_, needed)) {
        if (needed.size() * matrix_.rows > copy_budget()) return false;
        keep_only(std::move(needed));
        refresh();
    }
    const double in_unit = unit_for(norm(in)), weight_unit = unit_for(norm(weights));
    for (size_t j = 0; j < columns_.size(); ++j) narrow_in_.mean[j] = in[columns_[j]] / in_unit;
    const auto weigh = [&, scale = 1 / weight_unit](size_t begin, size_t end) {
        for (size_t row = begin; row < end; ++row) narrow_middle_.mean[row] *= weights[row] * scale;
    };
    narrow_->sweep<float>({.threads = product_.threads}, narrow_in_.at(), narrow_middle_.at(), weigh,
                          narrow_out_.at());
    for (size_t j = 0; j < columns_.size(); ++j)
        out[columns_[j]] = in_unit * weight_unit * narrow_out_.mean[j];
    return true;
}

void NarrowSweeper::sweep_wide(ConstFields in, Fields middle, RowStep step, Fields out) {
    const auto keep_and_step = [&](size_t begin, size_t end) {
        for (size_t k = 0; k < fields_; ++k)
            std::copy(middle[k] + begin, middle[k] + end, products_.at(begin)[k]);
        step(begin, end);
    };
    matrix_.sweep<double>(product_, in, middle, keep_and_step, out);
    for (size_t k = 0; k < fields_; ++k) std::copy_n(out[k], matrix_.columns, sums_.at()[k]);
    ++wide_sweeps_;
    is_stale_ = false;
    in_travel_ = weight_travel_ = {};
}

void NarrowSweeper::sweep_narrow(ConstFields in, Fields middle, RowStep step, Fields out) {
    const FieldPointers<float> changes = narrow_middle_.at();
    const Fields products = products_.at(), weights = weights_.at();
    std::array<double, 3> in_units{}, weight_units{};
    for (size_t k = 0; k < fields_; ++k) {
        const double *now = in[k], *last = in_.at()[k];
        const double in_step = distance(now, last, matrix_.columns);
        is_stale_ |= needs_wide_sweep(in_step, in_travel_[k]);
        in_units[k] = unit_for(in_step);
        weight_units[k] = unit_for(norm({weights[k], matrix_.rows}));
        const double scale = 1 / in_units[k];
        float* change = narrow_in_.at()[k];
        for (const uint32_t i : columns_) *change++ = (now[i] - last[i]) * scale;
    }
    const auto widen_and_step = [&](size_t begin, size_t end) {
        for (size_t k = 0; k < fields_; ++k) {
            const double unit = in_units[k],
                         least = k == 0 ? -kInfinity : 0;  // Rounding must not make a variance negative.
            for (size_t row = begin; row < end; ++row)
                middle[k][row] = products[k][row] =
                    std::max(products[k][row] + unit * changes[k][row], least);
        }
        step(begin, end);
        for (size_t k = 0; k < fields_; ++k) {
            const double scale = 1 / weight_units[k];
            for (size_t row = begin; row < end; ++row)
                changes[k][row] = (middle[k][row] - weights[k][row]) * scale;
        }
    };
    narrow_->sweep<float>(product_, narrow_in_.at(), changes, widen_and_step, narrow_out_.at());
    for (size_t k = 0; k < fields_; ++k) {
        is_stale_ |= needs_wide_sweep(distance(middle[k], weights[k], matrix_.rows), weight_travel_[k]);
        double* sums = sums_.at()[k];
        const float* change = narrow_out_.at()[k];
        for (const uint32_t i : columns_) sums[i] += weight_units[k] * *change++;
        std::copy_n(sums, matrix_.columns, out[k]);
    }
}

}  // namespace cavity::glm
