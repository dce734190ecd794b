#include "cavity/glm/convex_function.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace cavity::glm {

namespace {

/// The user's function takes arrays, so its arguments are collected and passed together.
class Queries {
  public:
    explicit Queries(const Loss::Function& function) : function_(function) {}

    void ask(double y, double point) {
        ys_.push_back(y);
        points_.push_back(point);
    }

    std::vector<double> answer() {
        std::vector<double> values(points_.size());
        if (!values.empty()) function_(ys_, points_, values);
        ys_.clear();
        points_.clear();
        return values;
    }

  private:
    const Loss::Function& function_;
    std::vector<double> ys_, points_;
};

double size_of(std::span<const double> y) {
    return norm(y) > 0 ? norm(y) / std::sqrt(y.size()) : 1;
}

/// Returns 0 and the offsets from ±2^-16 `small` to ±2^8 `large`, in ratios of sqrt 2, sorted.
std::vector<double> probe_offsets(double small, double large) {
    std::vector<double> offsets = {0};
    for (int j = -32; j <= 16 + 2 * std::log2(large / small); ++j) {
        for (const double side : {-small, small}) offsets.push_back(side * std::exp2(0.5 * j));
    }
    std::ranges::sort(offsets);
    return offsets;
}

/// Whether no value lies above the chord of its neighbours, but for rounding, and the finite ones are one
/// run.
bool are_convex(std::span<const double> points, std::span<const double> values) {
    size_t runs = values[0] < kInfinity;
    for (size_t j = 1; j < values.size(); ++j) {
        runs += values[j] < kInfinity && values[j - 1] == kInfinity;
        if (j + 1 == values.size() || values[j] == kInfinity) continue;
        const double share = (points[j] - points[j - 1]) / (points[j + 1] - points[j - 1]);
        const double chord = (1 - share) * values[j - 1] + share * values[j + 1];
        if (!(values[j] <= chord + 1e-10 * (std::abs(values[j - 1]) + std::abs(values[j + 1])))) return false;
    }
    return runs == 1;
}

class ProximalSearch {
  public:
    ProximalSearch(const Loss::Function& function, const ProximalCall& call)
        : queries_(function), call_(call), all_(call.count), anchors_(call.centre, call.centre + call.count) {
        std::iota(all_.begin(), all_.end(), 0);
    }

    void run() {
        find_anchors();
        choose_reaches();
        bisect();
        measure_curvatures();
    }

  private:
    struct Secant {
        double point, value, slope;
    };

    /// Evaluates f and a secant slope at `place(k)` for each element k. Where f is infinite, so is the slope,
    /// with the sign that leads downhill to the anchor.
    template <typename Place>
    std::vector<Secant> secants(std::span<const size_t> elements, const Place& place) {
        for (const size_t k : elements) {
            for (const double side : {-1, 0, 1}) queries_.ask(call_.y[k], place(k) + side * reaches_[k]);
        }
        const std::vector<double> values = queries_.answer();
        std::vector<Secant> found;
        for (const size_t k : elements) {
            const double* f = &values[3 * found.size() + 1];
            const int left = f[-1] < kInfinity ? -1 : 0, right = f[1] < kInfinity ? 1 : 0;
            const double u = place(k), width = (u + right * reaches_[k]) - (u + left * reaches_[k]);
            const double slope = width > 0 ? (f[right] - f[left]) / width : 0;
            found.push_back({u, *f, *f < kInfinity ? slope : std::copysign(kInfinity, u - anchors_[k])});
        }
        return found;
    }

    /// An anchor is a point where f is finite: the centre, or else the nearest such point of `probe_offsets`.
    void find_anchors() {
        for (const size_t k : all_) queries_.ask(call_.y[k], anchors_[k]);
        const std::vector<double> at_centres = queries_.answer();
        const double size = size_of({call_.y, call_.count});
        const std::vector<double> offsets = probe_offsets(size, size);
        for (const size_t k : all_) {
            if (at_centres[k] < kInfinity) continue;
            for (const double offset : offsets) queries_.ask(call_.y[k], call_.y[k] + offset);
            const std::vector<double> values = queries_.answer();
            double nearest = kInfinity;
            for (size_t j = 0; j < offsets.size(); ++j) {
                const double point = call_.y[k] + offsets[j], gap = std::abs(point - call_.centre[k]);
                if (values[j] < kInfinity && gap < nearest) nearest = gap, anchors_[k] = point;
            }
        }
    }

    /// A secant of half-width 1e-7 f / f' blurs a corner by that much, and its slope has a relative error of
    /// 1e-9. Rounding to a power of 16 keeps the width the same from call to call. The shortest secant spans
    /// a few units in the argument's last place.
    void choose_reaches() {
        const auto shortest = [&](size_t k) {
            return 1e-10 * call_.size[k] + 16 * kEpsilon * std::abs(anchors_[k]);
        };
        for (const size_t k : all_) reaches_.push_back(1e4 * shortest(k));
        const std::vector<Secant> first = secants(all_, [&](size_t k) { return anchors_[k]; });
        for (const size_t k : all_) {
            const double length = first[k].value == 0 ? 0 : std::abs(first[k].value / first[k].slope);
            const double longest = 1e-6 * (call_.size[k] + std::abs(anchors_[k]));
            const double reach = std::clamp(1e-7 * length, shortest(k), longest);
            reaches_[k] = std::exp2(4 * std::round(std::log2(reach) / 4));
        }
    }

    /// From any point u, the answer lies between u and centre - V f'(u).
    void bisect() {
        std::vector<Secant> low = secants(all_, [&](size_t k) { return anchors_[k]; });
        std::vector<Secant> high =
            secants(all_, [&](size_t k) { return call_.centre[k] - call_.variance[k] * low[k].slope; });
        for (const size_t k : all_) {
            if (high[k].point < low[k].point) std::swap(low[k], high[k]);
        }
        const auto middle = [&](size_t k) { return std::midpoint(low[k].point, high[k].point); };
        const auto is_found = [&](size_t k) {
            return high[k].slope - low[k].slope < kNoise * std::abs(low[k].slope) ||
                   !(high[k].point - low[k].point > 1e-7 * reaches_[k] + kEpsilon * std::abs(middle(k)));
        };
        for (std::vector<size_t> open = all_; std::erase_if(open, is_found), !open.empty();) {
            const std::vector<Secant> halves = secants(open, middle);
            for (size_t j = 0; j < open.size(); ++j) {
                const size_t k = open[j];
                const double excess = halves[j].point - call_.centre[k] + call_.variance[k] * halves[j].slope;
                (excess < 0 ? low : high)[k] = halves[j];
            }
        }
        for (const size_t k : all_) {
            const double centre = call_.centre[k], variance = call_.variance[k];
            const Secant& allowed = low[k].value <= high[k].value ? low[k] : high[k];
            const double slope =
                std::min(std::max((centre - allowed.point) / variance, low[k].slope), high[k].slope);
            const bool is_at_wall = std::isinf(high[k].slope - low[k].slope);
            call_.out[k] = {
                is_at_wall ? allowed.point : centre - variance * slope, slope, 0,
                kNoise * std::abs(allowed.slope) + kEpsilon * std::abs(allowed.value) / reaches_[k]};
        }
    }

    /// Estimates f'' from differences of slopes. A corner shows within a few secants of the point. Smooth
    /// curvature needs a longer baseline, on a side that has no corner.
    void measure_curvatures() {
        constexpr double kNear = 2, kFar = 1000;
        const auto beside = [&](double offset) {
            return secants(all_, [&](size_t k) { return call_.out[k].point + offset * reaches_[k]; });
        };
        const std::vector<Secant> far_left = beside(-kFar), left = beside(-kNear), right = beside(kNear),
                                  far_right = beside(kFar);
        for (const size_t k : all_) {
            Proximal& out = call_.out[k];
            const double jump = right[k].slope - left[k].slope;
            const double rise =
                std::min(left[k].slope - far_left[k].slope, far_right[k].slope - right[k].slope);
            out.curvature = jump > 1000 * out.noise ? jump / (2 * kNear * reaches_[k])
                            : rise > 4 * out.noise  ? rise / ((kFar - kNear) * reaches_[k])
                                                    : 0;
            // A corner is mostly at y, or for a regulariser at 0, where the user looks for exact zeros.
            const double blur = (jump < kInfinity ? 1 : 1e-6) * reaches_[k];
            if (jump > 1000 * out.noise && std::abs(out.point - call_.y[k]) <= blur) out.point = call_.y[k];
        }
    }

    static constexpr double kNoise = 2e-9;  ///< The relative error of a secant's slope.

    Queries queries_;
    const ProximalCall& call_;
    std::vector<size_t> all_;
    std::vector<double> anchors_;
    std::vector<double> reaches_;  ///< Half the width of each secant.
};

}  // namespace

bool probe_convexity(const Loss::Function& function, std::span<const double> y, double size) {
    constexpr size_t kTogether = 256;
    const std::vector<double> offsets = probe_offsets(size_of(y), std::max(size, size_of(y)));
    Queries queries(function);
    for (size_t first = 0; first < y.size(); first += kTogether) {
        for (const double observed : y.subspan(first, std::min(kTogether, y.size() - first))) {
            for (const double offset : offsets) queries.ask(observed, observed + offset);
        }
        const std::vector<double> values = queries.answer();
        for (size_t j = 0; j < values.size(); j += offsets.size()) {
            if (!are_convex(offsets, {&values[j], offsets.size()})) return false;
        }
    }
    return true;
}

void search_proximal(const Loss::Function& function, const ProximalCall& call) {
    ProximalSearch(function, call).run();
}

std::vector<Tail> probe_tails(const Loss::Function& function, std::span<const double> y, double direction) {
    struct Walk {
        size_t k;
        double value = kInfinity, drop = 0, largest_drop = 0;
    };
    std::vector<Walk> walks(y.size());
    for (size_t k = 0; k < y.size(); ++k) walks[k].k = k;
    std::vector<Tail> tails(y.size(), Tail::rises);
    const double size = size_of(y);
    Queries queries(function);
    for (int j = -8; j < 100 && !walks.empty(); ++j) {
        for (const Walk& walk : walks)
            queries.ask(y[walk.k], y[walk.k] + direction * size * std::exp2(0.5 * j));
        const std::vector<double> values = queries.answer();
        std::vector<Walk> going_on;
        for (size_t w = 0; w < walks.size(); ++w) {
            const auto [k, last_value, last_drop, largest_drop] = walks[w];
            if (last_value == kInfinity) {
                going_on.push_back({k, values[w]});
                continue;
            }
            const double drop = last_value - values[w],
                         rounding = 1e-13 * (largest_drop + std::abs(last_value));
            // A hinge stops falling at once. The fall of a logistic loss fades until rounding hides it.
            const bool has_faded =
                std::abs(drop) <= rounding && last_drop > 0 && last_drop < 1e-5 * largest_drop;
            tails[k] = drop > rounding || has_faded ? Tail::falls
                       : drop >= -rounding          ? Tail::flat
                                                    : Tail::rises;
            if (tails[k] != Tail::rises && !has_faded)
                going_on.push_back({k, values[w], drop, std::max(drop, largest_drop)});
        }
        walks = std::move(going_on);
    }
    return tails;
}

}  // namespace cavity::glm
