#include "cavity/gaussian/whitening.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "cavity/base/fail.h"
#include "cavity/base/limits.h"
#include "cavity/base/log_product.h"
#include "cavity/gaussian/marginalise.h"

namespace cavity::gaussian {

namespace {

/// The items of a batch, or the one that it shares.
class BatchItems {
  public:
    BatchItems(std::span<const double> numbers, size_t each, size_t count, const char* what)
        : numbers_(numbers), stride_(numbers.size() == each ? 0 : each) {
        if (numbers.size() != each && numbers.size() != each * count)
            fail("a {} has {} numbers here, so {} measurements cannot have {}", what, each, count,
                 numbers.size());
        for (const double number : numbers) {
            if (!std::isfinite(number)) fail("a {} must be finite, but one has {}", what, number);
        }
    }

    bool is_shared() const { return stride_ == 0; }
    const double* operator[](size_t k) const { return numbers_.data() + k * stride_; }

  private:
    std::span<const double> numbers_;
    size_t stride_;
};

/// Holds L^-1 for one covariance L L^T at a time.
class Whitener {
  public:
    explicit Whitener(size_t size) : size_(size), joint_(2 * size * size), floors_(size) {}

    /// Factorises a covariance, and multiplies `determinants` by its determinant.
    void set(const double* covariance, LogProduct& determinants) {
        // Elimination turns [C I] into sqrt(pivots) [L^T L^-1].
        std::ranges::fill(joint_, 0);
        for (size_t i = 0; i < size_; ++i) {
            std::copy_n(covariance + i * size_, size_, &joint_[2 * i * size_]);
            inverse_row(i)[i] = 1;
            floors_[i] = 1e-15 * std::abs(covariance[i * size_ + i]);
            for (size_t j = 0; j < i; ++j) {
                const double one = covariance[i * size_ + j], other = covariance[j * size_ + i];
                if (one != other &&
                    std::abs(one - other) > 1e6 * std::sqrt(floors_[i]) * std::sqrt(floors_[j]))
                    fail("a covariance must be symmetric, but one has {} opposite {}", one, other);
            }
        }
        if (!marginalise(joint_.data(), size_, 2 * size_, size_, floors_.data()))
            fail("a covariance must be positive definite; give an exact constraint a small variance");
        for (size_t i = 0; i < size_; ++i) {
            const double pivot = joint_[2 * i * size_ + i], scale = 1 / std::sqrt(pivot);
            determinants.multiply(pivot);
            for (size_t j = 0; j <= i; ++j) inverse_row(i)[j] *= scale;
        }
    }

    /// Adds L^-1 times a row-major matrix to `out`.
    void apply(const double* __restrict matrix, size_t columns, double* __restrict out) {
        for (size_t i = 0; i < size_; ++i, out += columns) {
            for (size_t k = 0; k <= i; ++k) {
                const double weight = inverse_row(i)[k];
                if (weight == 0) continue;
                for (size_t j = 0; j < columns; ++j) out[j] += weight * matrix[k * columns + j];
            }
        }
    }

  private:
    double* inverse_row(size_t i) { return &joint_[(2 * i + 1) * size_]; }

    size_t size_;
    std::vector<double> joint_, floors_;
};

}  // namespace

WhitenedBatch whiten(const Measurements& batch, size_t count, size_t columns) {
    const size_t rows = batch.rows;
    const BatchItems jacobians(batch.jacobians, rows * columns, count, "Jacobian");
    const BatchItems values(batch.values, rows, count, "value");
    const BatchItems covariances(batch.covariances, rows * rows, count, "covariance");
    const auto items = [&](const BatchItems& each) {
        return each.is_shared() && covariances.is_shared() ? 1 : count;
    };
    require_memory(8.0 * rows * (items(jacobians) * columns + items(values)), "the measurements");
    WhitenedBatch whitened{count, rows, columns, std::vector<double>(items(jacobians) * rows * columns),
                           std::vector<double>(items(values) * rows)};
    Whitener whitener(rows);
    LogProduct determinants;
    for (size_t k = 0; k < std::max(items(jacobians), items(values)); ++k) {
        if (k < items(covariances)) whitener.set(covariances[k], determinants);
        if (k < items(jacobians))
            whitener.apply(jacobians[k], columns, &whitened.jacobians[k * rows * columns]);
        if (k < items(values)) whitener.apply(values[k], 1, &whitened.values[k * rows]);
    }
    whitened.log_volume = determinants.log() * (covariances.is_shared() ? count : 1) +
                          count * rows * std::log(2 * std::numbers::pi);
    require_sound(whitened);
    return whitened;
}

WhitenedBatch square_root_of(std::span<const double> information, size_t columns) {
    const size_t width = columns + 1;
    if (information.size() != columns * width)
        fail("a factor on {} numbers has {} entries, but got {}", columns, columns * width,
             information.size());
    // This is Cholesky's method. The next pivot is the one that has kept the largest share of its diagonal
    // entry.
    std::vector<double> rest(information.begin(), information.end()), row(width);
    const auto share = [&](size_t i) {
        return information[i * width + i] > 0 ? rest[i * width + i] / information[i * width + i] : 0;
    };
    WhitenedBatch root{.count = 1, .columns = columns, .log_volume = NAN};
    for (; root.rows < columns; ++root.rows) {
        size_t pivot = 0;
        for (size_t i = 1; i < columns; ++i) pivot = share(i) > share(pivot) ? i : pivot;
        if (share(pivot) <= 1e-15 * (columns + 10)) break;
        for (size_t j = 0; j < width; ++j)
            row[j] = rest[pivot * width + j] / std::sqrt(rest[pivot * width + pivot]);
        for (size_t i = 0; i < columns; ++i) {
            for (size_t j = 0; j < width; ++j) rest[i * width + j] -= row[i] * row[j];
        }
        root.jacobians.insert(root.jacobians.end(), row.begin(), row.end() - 1);
        root.values.push_back(row.back());
    }
    root.rows = std::max<size_t>(root.rows, 1);
    root.jacobians.resize(root.rows * columns);
    root.values.resize(root.rows);
    return root;
}

void require_sound(const WhitenedBatch& batch) {
    const auto require = [&](const std::vector<double>& numbers, size_t each) {
        if (numbers.size() != each && numbers.size() != each * batch.count)
            fail("{} measurements cannot have {} numbers, at {} each", batch.count, numbers.size(), each);
        if (!std::ranges::all_of(numbers, [](double number) { return std::isfinite(number * number); }))
            fail("a measurement's information is too large for double precision");
    };
    require(batch.jacobians, batch.rows * batch.columns);
    require(batch.values, batch.rows);
}

}  // namespace cavity::gaussian
