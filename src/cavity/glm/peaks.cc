#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "cavity/glm/channel.h"
#include "cavity/glm/quadrature.h"
#include "cavity/glm/vectors.h"

namespace cavity::glm {

namespace {

/// A local maximum that lies between `low` and `high`, with the best point seen so far.
struct Bracket {
    size_t problem;
    double low, high;
    Peak best;
};

class PeakSearch {
  public:
    explicit PeakSearch(Integrand integrand) : integrand_(integrand) {}

    /// Brackets every local maximum on a grid, which widens until both its ends fall away.
    void scan(size_t count) {
        constexpr int kHalf = 24;
        constexpr size_t kPoints = 2 * kHalf + 1;
        std::vector<size_t> open(count);
        std::iota(open.begin(), open.end(), 0);
        for (double step = 0.25; !open.empty() && step < 1e15; step *= 8) {
            for (const size_t problem : open) {
                for (int j = -kHalf; j <= kHalf; ++j) ask(problem, j * step);
            }
            const std::vector<Peak> points = answer();
            std::vector<size_t> still_open;
            for (size_t k = 0; k < open.size(); ++k) {
                const Peak* grid = &points[k * kPoints];
                const size_t known = brackets_.size();
                bracket_maxima(open[k], {grid, kPoints});
                const bool rises =
                    grid[0].height > grid[1].height || grid[kPoints - 1].height > grid[kPoints - 2].height;
                if (rises || brackets_.size() == known) still_open.push_back(open[k]);
            }
            open = std::move(still_open);
        }
    }

    /// Two peaks can share one cell of the grid. Replaces the brackets by those of any such twins.
    void scan_beside() {
        constexpr size_t kPoints = 18;
        const std::vector<Bracket> found = std::exchange(brackets_, {});
        for (const Bracket& bracket : found) {
            for (double offset : {-0.5, 0.5}) {
                for (size_t j = 0; j < kPoints; ++j, offset /= 1.5)
                    ask(bracket.problem, bracket.best.xi + offset);
            }
        }
        const std::vector<Peak> points = answer();
        for (size_t k = 0; k < 2 * found.size(); ++k)
            bracket_maxima(found[k / 2].problem, {&points[k * kPoints], kPoints});
    }

    /// Shrinks each bracket by golden-section search, which needs no smoothness.
    void narrow() {
        for (size_t round = 0; round < 56; ++round) {
            for (const auto& [problem, low, high, best] : brackets_)
                ask(problem, best.xi + 0.381966 * ((high - best.xi > best.xi - low ? high : low) - best.xi));
            const std::vector<Peak> points = answer();
            for (size_t k = 0; k < points.size(); ++k) {
                Bracket& bracket = brackets_[k];
                Peak worse = points[k];
                if (worse.height > bracket.best.height) std::swap(worse, bracket.best);
                (worse.xi < bracket.best.xi ? bracket.low : bracket.high) = worse.xi;
            }
        }
    }

    /// Comparing heights places a smooth peak to 1e-8 only. A parabola does better, unless the peak is a
    /// corner.
    void polish() {
        const auto reach = [](const Bracket& bracket) { return 1e-5 * (1 + std::abs(bracket.best.xi)); };
        for (const Bracket& bracket : brackets_) {
            for (const int side : {-1, 1}) ask(bracket.problem, bracket.best.xi + side * reach(bracket));
        }
        const std::vector<Peak> sides = answer();
        for (size_t k = 0; k < brackets_.size(); ++k) {
            const auto& [problem, low, high, best] = brackets_[k];
            const double left = best.height - sides[2 * k].height,
                         right = best.height - sides[2 * k + 1].height;
            const double shift = (left - right) / (2 * (left + right));
            ask(problem, best.xi + (std::abs(shift) < 1 ? shift * reach(brackets_[k]) : 0));
        }
        const std::vector<Peak> vertices = answer();
        for (size_t k = 0; k < brackets_.size(); ++k) {
            Peak& best = brackets_[k].best;
            if (vertices[k].height >= best.height - 1e-14 * std::abs(best.height)) best = vertices[k];
        }
    }

    void keep_best(std::vector<Peak>& peaks) const {
        for (const Bracket& bracket : brackets_) {
            if (bracket.best.height > peaks[bracket.problem].height) peaks[bracket.problem] = bracket.best;
        }
    }

  private:
    void bracket_maxima(size_t problem, std::span<const Peak> grid) {
        for (size_t j = 1; j + 1 < grid.size(); ++j) {
            if (!(grid[j].height > grid[j - 1].height && grid[j].height >= grid[j + 1].height)) continue;
            const auto [low, high] = std::minmax(grid[j - 1].xi, grid[j + 1].xi);
            brackets_.push_back({problem, low, high, grid[j]});
        }
    }

    void ask(size_t problem, double xi) {
        problems_.push_back(problem);
        xi_.push_back(xi);
    }

    std::vector<Peak> answer() {
        std::vector<double> log_weights(xi_.size());
        if (!xi_.empty()) integrand_({problems_, xi_, log_weights, {}});
        std::vector<Peak> points(xi_.size());
        for (size_t j = 0; j < points.size(); ++j) points[j] = {xi_[j], log_weights[j] - squared(xi_[j]) / 2};
        problems_.clear();
        xi_.clear();
        return points;
    }

    Integrand integrand_;
    std::vector<Bracket> brackets_;
    std::vector<size_t> problems_;
    std::vector<double> xi_;
};

}  // namespace

std::vector<Peak> find_peaks(size_t count, Integrand integrand) {
    PeakSearch search(integrand);
    std::vector<Peak> peaks(count, {NAN, -kInfinity});
    for (const bool is_first : {true, false}) {
        is_first ? search.scan(count) : search.scan_beside();
        search.narrow();
        search.polish();
        search.keep_best(peaks);
    }
    return peaks;
}

}  // namespace cavity::glm
