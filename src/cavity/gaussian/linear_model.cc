#include "cavity/gaussian/linear_model.h"

#include <algorithm>
#include <utility>

#include "cavity/base/fail.h"
#include "cavity/base/limits.h"
#include "cavity/gaussian/whitening.h"

namespace cavity::gaussian {

namespace {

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
    covariance_size_ += count * dimension * dimension;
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

void LinearModel::fail_as_undetermined(size_t row) const {
    const size_t variable = std::ranges::upper_bound(offsets_, row) - offsets_.begin() - 1;
    throw NotPositiveDefinite(
        fmt::format("the factors leave the variable {} undetermined; add a prior or a measurement", variable),
        row);
}

/// Checks that `count` scopes have the same dimensions, and returns the number of unknowns in one.
size_t LinearModel::checked_columns(std::span<const uint32_t> variables, size_t count) const {
    const size_t arity = variables.size() / count, columns = dimension(variables.first(arity));
    for (size_t k = 1; k < count; ++k) {
        const std::span<const uint32_t> scope = variables.subspan(k * arity, arity);
        dimension(scope);
        for (size_t slot = 0; slot < arity; ++slot) {
            if (dimension(scope[slot]) != dimension(variables[slot]))
                fail("the variables {} and {} share a place in one batch, but differ in dimension",
                     variables[slot], scope[slot]);
        }
    }
    return columns;
}

size_t LinearModel::append(std::span<const uint32_t> variables, WhitenedBatch batch) {
    if (factor_count() + batch.count > kMaxEdges) fail<LimitError>("a graph may have {} factors", kMaxEdges);
    first_factors_.push_back(factor_count());
    batch_of_.insert(batch_of_.end(), batch.count, batches_.size());
    for (size_t k = 0; k < batch.count; ++k)
        scopes_.starts.push_back(scopes_.starts.back() + variables.size() / batch.count);
    scopes_.items.insert(scopes_.items.end(), variables.begin(), variables.end());
    batches_.push_back(std::move(batch));
    return batches_.size() - 1;
}

size_t LinearModel::add_measurements(const Measurements& batch) {
    require_dimensions(batch.rows, "a measured value");
    if (batch.arity == 0 || batch.variables.size() % batch.arity != 0)
        fail("{} variables do not make measurements of {} each", batch.variables.size(), batch.arity);
    const size_t count = batch.variables.size() / batch.arity;
    return append(batch.variables, count == 0
                                       ? WhitenedBatch{}
                                       : whiten(batch, count, checked_columns(batch.variables, count)));
}

size_t LinearModel::add_prior(uint32_t variable, std::span<const double> mean,
                              std::span<const double> covariance) {
    const size_t size = dimension({&variable, 1});
    std::vector<double> identity(size * size);
    for (size_t i = 0; i < size; ++i) identity[i * size + i] = 1;
    return add_measurements({1, size, {&variable, 1}, identity, mean, covariance});
}

size_t LinearModel::add_information(std::span<const uint32_t> scope, std::span<const double> information) {
    return add_whitened(scope, square_root_of(information, dimension(scope)));
}

size_t LinearModel::add_whitened(std::span<const uint32_t> variables, WhitenedBatch batch) {
    if (batch.count == 0) return append({}, {});
    require_dimensions(batch.rows, "a measured value");
    if (variables.size() % batch.count != 0 || checked_columns(variables, batch.count) != batch.columns)
        fail("{} variables do not make {} measurements on {} numbers each", variables.size(), batch.count,
             batch.columns);
    require_sound(batch);
    return append(variables, std::move(batch));
}

void LinearModel::replace_measurements(size_t batch, const Measurements& numbers) {
    if (variables_of(batch).empty()) return;
    require_dimensions(numbers.rows, "a measured value");
    batches_[batch] = whiten(numbers, batches_[batch].count, batches_[batch].columns);
    ++replacements_;
}

std::span<const uint32_t> LinearModel::variables_of(size_t batch) const {
    if (batch >= batches_.size()) fail("there is no batch {}; the graph has {}", batch, batches_.size());
    const size_t first = first_factors_[batch], end = first + batches_[batch].count;
    return std::span(scopes_.items).subspan(first_link(first), first_link(end) - first_link(first));
}

FactorsOfVariables LinearModel::factors_of_variables() const {
    return FactorsOfVariables::grouped(variable_count(), [&](const auto& add) {
        for (uint32_t f = 0; f < factor_count(); ++f) {
            for (const uint32_t variable : scope(f)) add(variable, f);
        }
    });
}

}  // namespace cavity::gaussian
