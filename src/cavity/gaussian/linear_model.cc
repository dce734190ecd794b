#include "cavity/gaussian/linear_model.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "cavity/base/fail.h"
#include "cavity/base/limits.h"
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

    const double* operator[](size_t k) const { return numbers_.data() + k * stride_; }

  private:
    std::span<const double> numbers_;
    size_t stride_;
};

/// Writes [J^T C^-1 J | J^T C^-1 value], which is minus the Schur complement of C in [C J value; J^T 0 0].
void find_information(size_t rows, size_t size, const double* jacobian, const double* value,
                      const double* covariance, std::vector<double>& scratch, double* out) {
    const size_t width = rows + size + 1;
    scratch.assign((rows + size) * width + rows, 0.0);
    double* floors = scratch.data() + (rows + size) * width;
    for (size_t i = 0; i < rows; ++i) {
        double* row = std::copy_n(covariance + i * rows, rows, &scratch[i * width]);
        *std::copy_n(jacobian + i * size, size, row) = value[i];
        floors[i] = 1e-15 * std::abs(covariance[i * rows + i]);
        for (size_t j = 0; j < i; ++j) {
            const double one = covariance[i * rows + j], other = covariance[j * rows + i];
            if (std::abs(one - other) > 1e6 * std::sqrt(floors[i]) * std::sqrt(floors[j]))
                fail("a covariance must be symmetric, but one has {} opposite {}", one, other);
        }
    }
    if (!marginalise(scratch.data(), rows + size, width, rows, floors))
        fail("a covariance must be positive definite; give an exact constraint a small variance");
    for (size_t i = rows; i < rows + size; ++i) {
        for (size_t j = rows; j < width; ++j) {
            *out = -scratch[std::min(i, j) * width + std::max(i, j)];
            if (!std::isfinite(*out++)) fail("a measurement's information is too large for double precision");
        }
    }
}

void require_dimensions(size_t dimension, const char* what) {
    if (dimension == 0 || dimension > LinearModel::kMostDimensions)
        fail("{} has from 1 to {} dimensions, but got {}", what, LinearModel::kMostDimensions, dimension);
}

}  // namespace

uint32_t LinearModel::add_variables(size_t count, size_t dimension) {
    require_dimensions(dimension, "a variable");
    const size_t rows = offsets_.back() + std::min(count, kMaxVariables) * dimension;
    require_square(rows, rows);
    const uint32_t first = variable_count();
    for (size_t k = 0; k < count; ++k) offsets_.push_back(offsets_.back() + dimension);
    return first;
}

size_t LinearModel::dimension(std::span<const uint32_t> scope) const {
    require_dimensions(scope.size(), "a factor");
    size_t size = 0;
    for (const uint32_t variable : scope) {
        if (variable >= variable_count())
            fail("there is no variable {}; the graph has {}", variable, variable_count());
        if (std::ranges::count(scope, variable) > 1) fail("a factor has the variable {} twice", variable);
        size += dimension(variable);
    }
    require_dimensions(size, "a factor");
    return size;
}

uint32_t LinearModel::variable_of(size_t row) const {
    return std::ranges::upper_bound(offsets_, row) - offsets_.begin() - 1;
}

void LinearModel::add_measurements(const Measurements& batch) {
    require_dimensions(batch.rows, "a measured value");
    if (batch.arity == 0 || batch.variables.size() % batch.arity != 0)
        fail("{} variables do not make measurements of {} each", batch.variables.size(), batch.arity);
    const size_t count = batch.variables.size() / batch.arity;
    if (count == 0) return;
    const auto scope_of = [&](size_t k) { return batch.variables.subspan(k * batch.arity, batch.arity); };
    const size_t size = dimension(scope_of(0)), each = size * (size + 1);
    require_memory(16.0 * count * each, "the measurements");
    const BatchItems jacobians(batch.jacobians, batch.rows * size, count, "Jacobian");
    const BatchItems values(batch.values, batch.rows, count, "value");
    const BatchItems covariances(batch.covariances, batch.rows * batch.rows, count, "covariance");
    for (size_t k = 0; k < count; ++k) {
        dimension(scope_of(k));
        for (size_t slot = 0; slot < batch.arity; ++slot) {
            const uint32_t first = scope_of(0)[slot], own = scope_of(k)[slot];
            if (dimension(own) != dimension(first))
                fail("the variables {} and {} share a place in one batch, but differ in dimension", first,
                     own);
        }
    }
    std::vector<double> scratch;
    const size_t first = information_.items.size();
    information_.items.resize(first + count * each);
    try {
        for (size_t k = 0; k < count; ++k)
            find_information(batch.rows, size, jacobians[k], values[k], covariances[k], scratch,
                             &information_.items[first + k * each]);
    } catch (...) {
        information_.items.resize(first);
        throw;
    }
    for (size_t k = 0; k < count; ++k) {
        scopes_.push_back(scope_of(k));
        information_.starts.push_back(first + (k + 1) * each);
    }
}

void LinearModel::add_prior(uint32_t variable, std::span<const double> mean,
                            std::span<const double> covariance) {
    const size_t size = dimension({&variable, 1});
    std::vector<double> identity(size * size);
    for (size_t i = 0; i < size; ++i) identity[i * size + i] = 1;
    add_measurements({1, size, {&variable, 1}, identity, mean, covariance});
}

void LinearModel::add_information(std::span<const uint32_t> scope, std::span<const double> information) {
    const size_t size = dimension(scope);
    if (information.size() != size * (size + 1))
        fail("a factor on {} numbers has {} entries, but got {}", size, size * (size + 1),
             information.size());
    scopes_.push_back(scope);
    information_.push_back(information);
}

FactorsOfVariables LinearModel::factors_of_variables() const {
    return FactorsOfVariables::grouped(variable_count(), [&](const auto& add) {
        for (uint32_t f = 0; f < factor_count(); ++f) {
            for (const uint32_t variable : scope(f)) add(variable, f);
        }
    });
}

NormalEquations assemble(const LinearModel& model, const FactorsOfVariables& factors_of) {
    const std::vector<uint32_t>& offsets = model.offsets();
    Buffer<double> diagonal(offsets.back()), b(offsets.back(), 0.0), row(offsets.back(), 0.0);
    // Room for every factor's own triangle. What they share is never touched, and so costs nothing.
    size_t most_edges = 0;
    for (size_t f = 0; f < model.factor_count(); ++f) most_edges += model.information(f).size() / 2;
    LowerTriangle lower;
    lower.starts.reserve(offsets.back() + 1);
    lower.columns.reserve(most_edges);
    lower.values.reserve(most_edges);
    std::vector<uint32_t> neighbours;
    for (uint32_t v = 0; v < model.variable_count(); ++v) {
        neighbours.assign(1, v);
        for (const uint32_t f : factors_of[v])
            std::ranges::copy_if(model.scope(f), std::back_inserter(neighbours),
                                 [&](uint32_t u) { return u < v; });
        std::ranges::sort(neighbours);
        neighbours.erase(std::unique(neighbours.begin(), neighbours.end()), neighbours.end());
        for (uint32_t i = offsets[v]; i < offsets[v + 1]; ++i) {
            for (const uint32_t f : factors_of[v]) {
                size_t size = 0, place = 0;
                for (const uint32_t u : model.scope(f)) {
                    if (u == v) place = size + i - offsets[v];
                    size += model.dimension(u);
                }
                const double* entry = model.information(f).data() + place * (size + 1);
                for (const uint32_t u : model.scope(f)) {
                    for (uint32_t j = offsets[u]; j < offsets[u + 1]; ++j, ++entry)
                        row[j] += j <= i ? *entry : 0;
                }
                b[i] += *entry;
            }
            for (const uint32_t u : neighbours) {
                for (uint32_t j = offsets[u]; j < std::min(offsets[u + 1], i); ++j) {
                    lower.columns.push_back(j);
                    lower.values.push_back(std::exchange(row[j], 0));
                }
            }
            diagonal[i] = std::exchange(row[i], 0);
            lower.starts.push_back(lower.values.size());
        }
    }
    return {{std::move(diagonal), std::move(lower)}, std::move(b)};
}

}  // namespace cavity::gaussian
