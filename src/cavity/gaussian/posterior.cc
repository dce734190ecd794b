#include "cavity/gaussian/posterior.h"

#include <atomic>
#include <cmath>
#include <numbers>

#include "cavity/base/fail.h"
#include "cavity/base/normals.h"
#include "cavity/base/parallel.h"
#include "cavity/gaussian/elimination/factor.h"

namespace cavity::gaussian {

Posterior::Posterior(std::shared_ptr<const Factor> factor, Solution mean, double log_peak,
                     const SolveOptions& options)
    : factor_(std::move(factor)),
      mean_(std::move(mean)),
      log_peak_(log_peak),
      threads_(options.threads),
      progress_(options.progress) {}

const Buffer<double>& Posterior::mean() const {
    if (!mean_.converged()) fail("the mean is not known, since {}", mean_.reason);
    return mean_.x;
}

double Posterior::log_determinant() const {
    return factor_->log_determinant();
}

double Posterior::log_z() const {
    if (std::isnan(log_peak_))
        fail(
            "log Z is not known, because a factor was given in information form, as those pickled by cavity "
            "0.3.0 or earlier are; add the measurements again");
    return log_peak_ + (mean().size() * std::log(2 * std::numbers::pi) - log_determinant()) / 2;
}

template <typename Work>
void Posterior::for_each_solve(size_t count, const char* unit, const Work& work) const {
    ProgressReporter reporter(progress_);
    std::atomic<size_t> done = 0;
    parallel_for(threads_, count, 1 + 10'000 / (size() + 1), [&](size_t begin, size_t end) {
        Buffer<double> scratch(size());
        for (size_t k = begin; k < end; ++k) work(k, scratch);
        reporter.report({unit, static_cast<double>(done += end - begin), static_cast<double>(count)});
    });
}

Buffer<double> Posterior::sample(size_t count, uint64_t seed) const {
    const size_t size = mean().size();
    require_memory(8.0 * count * size, "the samples");
    Buffer<double> samples(count * size);
    for_each_solve(size > 0 ? count : 0, "samples", [&](size_t k, std::span<double> normals) {
        const std::span<double> x = std::span(samples).subspan(k * size, size);
        draw_gaussians(seed, k, normals);
        factor_->colour(normals, x);
        for (size_t i = 0; i < size; ++i) x[i] += mean_.x[i];
    });
    return samples;
}

Buffer<double> Posterior::covariance(std::span<const uint32_t> rows,
                                     std::span<const uint32_t> columns) const {
    for (const std::span<const uint32_t> indices : {rows, columns}) {
        for (const uint32_t index : indices) {
            if (index >= size()) fail("there is no row {}; the matrix has {}, counted from 0", index, size());
        }
    }
    require_memory(8.0 * rows.size() * columns.size(), "the covariances");
    Buffer<double> block(rows.size() * columns.size());
    const bool by_rows = rows.size() <= columns.size();
    const std::span<const uint32_t> solved = by_rows ? rows : columns, read = by_rows ? columns : rows;
    for_each_solve(solved.size(), "covariances", [&](size_t k, std::span<double> unit) {
        std::ranges::fill(unit, 0);
        unit[solved[k]] = 1;
        const Buffer<double> found = factor_->solve(unit);
        for (size_t i = 0; i < read.size(); ++i)
            block[by_rows ? k * read.size() + i : i * solved.size() + k] = found[read[i]];
    });
    return block;
}

}  // namespace cavity::gaussian
