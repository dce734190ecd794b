#include "cavity/variational/table_kernels.h"

#include <algorithm>

#include "cavity/factors/noisy_or_maximum.h"
#include "cavity/tables/contraction.h"
#include "cavity/tables/table_scaling.h"

namespace cavity::variational {

namespace {
constexpr double kUnitOfSums = 0;
constexpr double kUnitOfProducts = 1;
}  // namespace

template <typename Combine>
void TableKernels::expand(std::span<const State> shape, size_t target, Vectors in, const double* unit,
                          Combine combine) {
    const auto outer_product = [&](size_t begin, size_t end,
                                   std::vector<double>& room) -> std::span<const double> {
        if (begin == end) return {unit, 1};
        if (begin + 1 == end) return {in(begin), shape[begin]};
        room.assign(1, *unit);
        for (size_t place = end; place-- > begin;) {
            const size_t size = room.size();
            const double* vector = in(place);
            room.resize(size * shape[place]);
            for (size_t state = shape[place]; state-- > 0;) {
                for (size_t i = 0; i < size; ++i) room[state * size + i] = combine(vector[state], room[i]);
            }
        }
        return room;
    };
    before_ = outer_product(0, target, earlier_);
    after_ = outer_product(target + 1, shape.size(), later_);
}

void TableKernels::send_maxima(const PotentialView& table, size_t target, Vectors in,
                               double* __restrict out) {
    if (table.kind == PotentialKind::noisy_or) {
        earlier_.clear();
        for (size_t place = 0; place < table.arity(); ++place)
            earlier_.insert(earlier_.end(), in(place), in(place) + 2);
        return factors::noisy_or_max_message(table.values, earlier_, target, out);
    }
    expand(table.shape, target, in, &kUnitOfSums, std::plus());
    const size_t states = table.shape[target];
    const size_t later = after_.size();
    const double* after = after_.data();
    std::fill_n(out, states, kLogZero);
    const double* row = table.values.data();
    for (const double before : before_) {
        if (before == kLogZero) {
            row += states * later;
        } else if (later == 1) {
            for (size_t state = 0; state < states; ++state)
                out[state] = std::max(out[state], before + row[state]);
            row += states;
        } else {
            for (size_t state = 0; state < states; ++state, row += later) {
                // Two chains, so that each maximum need not wait for the last.
                double even = row[later - 1] + after[later - 1], odd = even;
                for (size_t i = 0; i + 1 < later; i += 2) {
                    even = std::max(even, row[i] + after[i]);
                    odd = std::max(odd, row[i + 1] + after[i + 1]);
                }
                out[state] = std::max(out[state], before + std::max(even, odd));
            }
        }
    }
}

void TableKernels::send_sums(const PotentialView& table, double power, size_t target, Vectors in,
                             double* out) {
    expand(table.shape, target, in, &kUnitOfSums, std::plus());
    const size_t states = table.shape[target];
    const size_t later = after_.size();
    const size_t count = before_.size() * later;
    if (terms_.size() < states * count + tables::kTablePadding)
        terms_.assign(states * count + tables::kTablePadding, 0);
    for (size_t state = 0; state < states; ++state) {
        double* const first = &terms_[state * count];
        double* term = first;
        double largest = kLogZero;
        for (size_t i = 0; i < before_.size(); ++i) {
            const double* row = &table.values[(i * states + state) * later];
            for (size_t j = 0; j < later; ++j)
                largest = std::max(largest, *term++ = power * row[j] + before_[i] + after_[j]);
        }
        out[state] = largest;
        if (largest == kLogZero) continue;
        for (term = first; term != first + count; ++term) *term -= largest;
    }
    tables::take_exponentials({terms_.data(), states * count});
    for (size_t state = 0; state < states; ++state) {
        double sum = 0;
        for (size_t i = 0; i < count; ++i) sum += terms_[state * count + i];
        out[state] += std::log(sum);
    }
}

void TableKernels::send_means(const PotentialView& table, double floor, size_t target, Vectors in,
                              double* out) {
    expand(table.shape, target, in, &kUnitOfProducts, std::multiplies());
    const size_t states = table.shape[target];
    const size_t later = after_.size();
    std::fill_n(out, states, 0);
    for (size_t i = 0; i < before_.size(); ++i) {
        for (size_t j = 0; j < later; ++j) {
            const double weight = before_[i] * after_[j];
            if (weight == 0) continue;
            const double* column = &table.values[i * states * later + j];
            for (size_t state = 0; state < states; ++state)
                out[state] += weight * std::max(column[state * later], floor);
        }
    }
}

}  // namespace cavity::variational
