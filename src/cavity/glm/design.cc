#include "cavity/glm/design.h"

#include <algorithm>
#include <cmath>

#include "cavity/base/fail.h"
#include "cavity/base/limits.h"
#include "cavity/base/philox.h"

namespace cavity::glm {

namespace {

constexpr size_t kProbes = 64;

/// The mean over random signs z of `product(z)` squared estimates the squared norms of an operator's rows.
std::vector<double> probe_norms(size_t inputs, size_t outputs,
                                FunctionRef<std::vector<double>(std::vector<double>&)> product) {
    RandomStream random(0, 0);
    std::vector<double> signs(inputs), norms(outputs);
    for (size_t probe = 0; probe < kProbes; ++probe) {
        for (double& sign : signs) sign = random.below(2) ? 1 : -1;
        const std::vector<double> image = product(signs);
        for (size_t i = 0; i < outputs; ++i) norms[i] += squared(image[i]) / kProbes;
    }
    // The logarithm of each estimate has a variance of 2/kProbes. Shrinking them towards their mean by that
    // much (James and Stein) leaves equal norms equal.
    std::vector<double> logs;
    for (const double norm : norms) {
        if (norm > 0) logs.push_back(std::log(norm));
    }
    const double mean = total(logs) / logs.size();
    const double variance =
        sum_over(logs.size(), [&](size_t i) { return squared(logs[i] - mean); }) / logs.size();
    const double kept = std::max(0.0, 1 - 2 / (kProbes * variance));
    for (double& norm : norms) {
        if (norm > 0) norm = std::exp(mean + kept * (std::log(norm) - mean) + 1.0 / kProbes);
    }
    return norms;
}

}  // namespace

Design::Design(const Matrix& matrix, bool per_element, size_t threads)
    : matrix_(matrix), per_element_(per_element), threads_(threads) {
    const size_t m = observations(), n = unknowns();
    const bool has_entries = matrix.kind() != Matrix::Kind::products_only;
    std::vector<double> means(n);
    has_entries ? measure_entries(means) : probe_columns(means);
    double outlier = 0;  // For entries of mean 0, chi-squared with n degrees of freedom.
    for (size_t i = 0; i < n; ++i) {
        if (!std::isfinite(column_powers_[i]))
            fail("column {} of the matrix (from 0) holds NaN, infinity or a number too large to square", i);
        if (column_powers_[i] > 0) outlier += m * squared(means[i]) / column_powers_[i];
    }
    if (total(column_powers_) == 0) fail("the matrix is all zero, or its entries are too small to square");
    if (outlier > 1.5 * n + 5 * std::sqrt(2.0 * n)) {
        means_ = std::move(means);
        RandomStream random(0, 1);
        for (size_t i = 0; i < n; ++i) {
            const double power = column_powers_[i] - squared(means_[i]);
            column_powers_[i] = power > 1e-13 * column_powers_[i] ? power : 0;
            // Each column keeps a mean as large as independent entries would have by chance. With a mean of
            // exactly 0, nothing couples u to the rest of a row, and u oscillates against the mean output
            // almost undamped.
            means_[i] += (random.below(2) ? 1 : -1) * std::sqrt(column_powers_[i] / m);
        }
    }
    // The rows' weights must not depend on the columns' units. Those from `measure_entries` ignore the units,
    // so they serve only if the columns' powers are within a factor of 2.
    const auto [least, most] = std::ranges::minmax(column_powers_);
    if (!has_entries || centred() || most > 2 * least) weigh_rows();
    const double mean_weight = total(row_weights_) / m;
    for (double& weight : row_weights_) weight = mean_weight > 0 ? weight / mean_weight : 1;
    unscaled_powers_ = column_powers_;
}

double Design::column_size(size_t i) const {
    return unscaled_powers_[i] == 0 && centred() ? squared(means_[i]) : unscaled_powers_[i];
}

std::vector<double> Design::column_sizes() const {
    std::vector<double> sizes(unknowns());
    for (size_t i = 0; i < sizes.size(); ++i) sizes[i] = column_size(i);
    std::ranges::replace(sizes, 0.0, std::ranges::max(sizes));
    return sizes;
}

void Design::multiply(bool transposed, const double* in, double* out) const {
    matrix_.multiply({transposed, false, threads_}, {in}, {out});
}

std::vector<double> Design::times(bool transposed, const double* vector) const {
    std::vector<double> result(transposed ? unknowns() : observations());
    multiply(transposed, vector, result.data());
    return result;
}

void Design::measure_entries(std::vector<double>& means) {
    const size_t m = observations(), n = unknowns();
    const Buffer<double> ones(n, 1.0);
    FieldArrays rows(m), sums(n);
    row_weights_.resize(m);
    const auto keep_norms = [&](size_t begin, size_t end) {
        for (size_t row = begin; row < end; ++row) {
            row_weights_[row] = rows.within[row];
            rows.mean[row] = rows.within[row] = 1.0 / m;
        }
    };
    matrix_.sweep({false, true, threads_}, {ones.data(), ones.data(), ones.data()}, rows.at(), keep_norms,
                  sums.at());
    means.assign(sums.mean.begin(), sums.mean.end());
    column_powers_.assign(sums.within.begin(), sums.within.end());
}

void Design::probe_columns(std::vector<double>& means) {
    const size_t m = observations();
    means = times(true, std::vector<double>(m, 1.0 / m).data());
    column_powers_ = probe_norms(m, unknowns(), [&](std::vector<double>& signs) {
        const double mean = total(signs) / m;
        for (double& sign : signs) sign -= mean;
        return times(true, signs.data());
    });
    for (size_t i = 0; i < unknowns(); ++i) column_powers_[i] = column_powers_[i] / m + squared(means[i]);
}

void Design::weigh_rows() {
    const size_t m = observations(), n = unknowns();
    std::vector<double> inverses(n);
    for (size_t i = 0; i < n; ++i) inverses[i] = column_powers_[i] > 0 ? 1 / column_powers_[i] : 0;
    if (matrix_.kind() == Matrix::Kind::products_only) {
        row_weights_ = probe_norms(n, m, [&](std::vector<double>& signs) {
            for (size_t i = 0; i < n; ++i) signs[i] *= std::sqrt(inverses[i]);
            std::vector<double> image = times(false, signs.data());
            const double shift = dot(means_.data(), signs.data(), means_.size());
            for (double& value : image) value -= shift;
            return image;
        });
        return;
    }
    std::vector<double> shifts(n);
    for (size_t i = 0; i < means_.size(); ++i) shifts[i] = means_[i] * inverses[i];
    const double of_means = dot(means_.data(), shifts.data(), means_.size());
    FieldArrays sums(m);
    matrix_.multiply({false, true, threads_}, {shifts.data(), inverses.data(), inverses.data()}, sums.at());
    for (size_t row = 0; row < m; ++row)
        row_weights_[row] = std::max(0.0, sums.within[row] - 2 * sums.mean[row] + of_means);
}

std::span<const double> Design::normalise_columns() {
    scales_.resize(unknowns());
    scaled_ = FieldArrays(columns());
    for (size_t i = 0; i < unknowns(); ++i) {
        const double power = column_size(i);
        scales_[i] = power > 0 ? 1 / std::sqrt(unknowns() * power) : 0;
        column_powers_[i] = unscaled_powers_[i] * squared(scales_[i]);
    }
    return scales_;
}

void Design::complete(Fields variables) const {
    if (!centred()) return;
    const size_t n = unknowns();
    const auto mean = [&](size_t i) { return means_[i] * (scales_.empty() ? 1 : scales_[i]); };
    variables.mean[n] = sum_over(n, [&](size_t i) { return mean(i) * variables.mean[i]; });
    for (double* variance : {variables.between, variables.within})
        variance[n] = sum_over(n, [&](size_t i) { return squared(mean(i)) * variance[i]; });
}

NarrowSweeper* Design::narrow(bool may_copy) {
    // Centring takes differences of large products, which would magnify their rounding.
    const auto* dense = dynamic_cast<const DenseMatrix*>(&matrix_);
    if (dense == nullptr || centred() || !NarrowSweeper::suits(dense->view(), unscaled_powers_))
        return nullptr;
    return &narrow_.emplace(dense->view(), product(), may_copy);
}

void Design::sweep(ConstFields in, Fields middle, RowStep step, Fields out) {
    if (scales_.empty()) return sweep_unscaled(in, middle, step, out);
    const auto scale = [&](const double* from, double* to, bool is_variance) {
        for (size_t i = 0; i < unknowns(); ++i)
            to[i] = from[i] * (is_variance ? squared(scales_[i]) : scales_[i]);
        if (centred()) to[unknowns()] = from[unknowns()];
    };
    const auto scale_all = [&](ConstFields from, Fields to) {
        scale(from.mean, to.mean, false);
        scale(from.between, to.between, true);
        scale(from.within, to.within, true);
    };
    scale_all(in, scaled_.at());
    sweep_unscaled(scaled_.at(), middle, step, out);
    scale_all(out, out);
}

void Design::sweep_unscaled(ConstFields in, Fields middle, RowStep step, Fields out) {
    const size_t m = observations(), n = unknowns();
    /// One variance field on its way through the squared entries, which after centring are A^2 - 2 A m + m^2.
    struct Variance {
        const double* in;
        double* middle;
        double* out;
        double pooled = 0;
        double of_means = 0;
        std::vector<double> cross;
    };
    Variance variances[] = {{in.between, middle.between, out.between},
                            {in.within, middle.within, out.within}};
    const bool has_cross = per_element_ && centred();
    for (Variance& v : variances) {
        if (!per_element_) v.pooled = dot(unscaled_powers_.data(), v.in, n);
        v.of_means = sum_over(means_.size(), [&](size_t i) { return squared(means_[i]) * v.in[i]; });
        if (!has_cross) continue;
        std::vector<double> weighted(n);
        for (size_t i = 0; i < n; ++i) weighted[i] = means_[i] * v.in[i];
        v.cross = times(false, weighted.data());
    }
    const double shift = centred() ? in.mean[n] - dot(means_.data(), in.mean, n) : 0;

    const auto finish_rows = [&](size_t begin, size_t end) {
        for (const Variance& v : variances) {
            if (!per_element_) {
                for (size_t row = begin; row < end; ++row) v.middle[row] = row_weights_[row] * v.pooled;
            }
            for (size_t row = begin; centred() && row < end; ++row) {
                if (has_cross) v.middle[row] = std::max(0.0, v.middle[row] - 2 * v.cross[row] + v.of_means);
                v.middle[row] += v.in[n];
            }
        }
        for (size_t row = begin; centred() && row < end; ++row) middle.mean[row] += shift;
        step(begin, end);
    };
    narrow_ ? narrow_->sweep(in, middle, finish_rows, out)
            : matrix_.sweep(product(), in, middle, finish_rows, out);
    for (const Variance& v : variances) {
        if (per_element_) break;
        const double pooled = dot(row_weights_.data(), v.middle, m);
        for (size_t i = 0; i < n; ++i) v.out[i] = unscaled_powers_[i] * pooled;
    }
    if (!centred()) return;

    middle.mean[m] = -shift;
    for (const Variance& v : variances) v.middle[m] = v.of_means + v.in[n];
    step(m, m + 1);
    out.mean[n] = total({middle.mean, m}) - middle.mean[m];
    for (size_t i = 0; i < n; ++i) out.mean[i] -= means_[i] * out.mean[n];
    for (const Variance& v : variances) {
        v.out[n] = total({v.middle, m + 1});
        const std::vector<double> cross = has_cross ? times(true, v.middle) : std::vector<double>(n);
        const double weight = has_cross ? v.out[n] : v.middle[m];
        for (size_t i = 0; i < n; ++i) v.out[i] += means_[i] * (means_[i] * weight - 2 * cross[i]);
    }
}

SparseRows Design::entries() const {
    SparseRows plain = matrix_.entries();
    if (!centred()) return plain;
    require_memory(24.0 * rows() * columns(), "the centred matrix's entries");
    SparseRows result;
    for (size_t row = 0; row < observations(); ++row) {
        std::vector<double> line(unknowns());
        for (size_t e = plain.starts[row]; e < plain.starts[row + 1]; ++e)
            line[plain.columns[e]] = plain.values[e];
        for (size_t i = 0; i < unknowns(); ++i) result.add(i, line[i] - means_[i]);
        result.add(unknowns(), 1);
        result.end_row();
    }
    for (size_t i = 0; i < unknowns(); ++i) result.add(i, means_[i]);
    result.add(unknowns(), -1);
    result.end_row();
    return result;
}

}  // namespace cavity::glm
