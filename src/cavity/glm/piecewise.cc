#include "cavity/glm/piecewise.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "cavity/glm/phase_kernel.h"
#include "cavity/glm/truncated_gaussian.h"

namespace cavity::glm {

namespace {

/// A piece's quadratic energy, extended over all reals and combined with the channel's Gaussian, as a
/// function of the field t.
struct Joined {
    Joined(Side side, const Quadratic& energy, double within) {
        const auto [a, b, c] = energy;
        if (side == Side::output) {
            gain = 1 / (1 + a * within);
            variance = within * gain;
            psi = {-a * gain, -b * gain, b * b * variance / 2 - c};
            volume = gain;
        } else {
            gain = variance = 1 / (a + within);
            psi = {gain, -b * gain, b * b * gain / 2 - c};
            volume = 2 * std::numbers::pi * variance;
        }
        offset = -b * variance;
    }

    double optimum(double t) const { return offset + gain * t; }
    double field_for(double x) const { return (x - offset) / gain; }

    Quadratic psi;  ///< The exponent at the optimum.
    double offset, gain, variance;
    double volume;  ///< The square of the Gaussian integral around the optimum.
};

/// psi as a function of the field, with the inner variable held at x.
Quadratic held_at(Side side, double x, double energy, double within) {
    if (side == Side::output) return {-1 / within, x / within, -x * x / (2 * within) - energy};
    return {0, x, -within * x * x / 2 - energy};
}

struct Local {
    double psi = -kInfinity, slope = 0, bend = 0;
    /// The moments of the inner variable, or of a function of it.
    double mean = 0, variance = 0;
};

Local at_point(const Quadratic& psi, double t) {
    return {psi(t), psi.slope(t), psi.a};
}

Local integrate_piece(Side side, const Piece& piece, double weight, double t, double within) {
    const Quadratic energy = piece.energy * weight;
    if (piece.low == piece.high) return at_point(held_at(side, piece.low, energy(piece.low), within), t);
    const Joined joined(side, energy, within);
    const double centre = joined.optimum(t), width = std::sqrt(joined.variance), pull = joined.gain / width;
    const Truncated cut = truncate_gaussian((piece.low - centre) / width, (piece.high - centre) / width);
    return {joined.psi(t) + std::log(joined.volume) / 2 + cut.log_mass, joined.psi.slope(t) + pull * cut.mean,
            joined.psi.a + pull * pull * (cut.variance - 1), centre + width * cut.mean,
            joined.variance * cut.variance};
}

/// The logarithm of the sum of the parts' exp(psi), with its derivatives.
Local mix(std::span<const Local> parts) {
    const Local& top = *std::ranges::max_element(parts, {}, &Local::psi);
    double mass = 0;
    Local sum{0};
    for (const Local& part : parts) {
        if (part.psi < top.psi - 100) continue;
        const double weight = &part == &top ? 1 : std::exp(part.psi - top.psi);
        mass += weight;
        sum.slope += weight * (part.slope - top.slope);
        sum.bend += weight * (part.bend + squared(part.slope - top.slope));
        sum.mean += weight * (part.mean - top.mean);
        sum.variance += weight * (part.variance + squared(part.mean - top.mean));
    }
    const double slope = sum.slope / mass, mean = sum.mean / mass;
    return {top.psi + std::log(mass), top.slope + slope, sum.bend / mass - slope * slope, top.mean + mean,
            sum.variance / mass - mean * mean};
}

/// psi at zero temperature: the greatest of the pieces' maxima.
class Envelope {
  public:
    Envelope(Side side, const Shape& shape, double within) : side_(side), shape_(shape), within_(within) {}

    Quadratic near(double t) const {
        Quadratic best{0, 0, -kInfinity};
        for (const Piece& piece : pieces()) {
            const Joined joined(side_, piece.energy, within_);
            const double x =
                piece.low == piece.high ? piece.low : std::clamp(joined.optimum(t), piece.low, piece.high);
            const bool is_free = x > piece.low && x < piece.high;
            const Quadratic psi = is_free ? joined.psi : held_at(side_, x, piece.energy(x), within_);
            if (!(psi(t) <= best(t))) best = psi;
        }
        return best;
    }

    /// The fields, in order, at which psi may change its form: where an optimum meets the end of its piece
    /// and, unless the penalty is convex, where two pieces' optima are equally good.
    void find_breaks(bool convex, std::vector<double>& breaks) const {
        breaks = {-kInfinity, kInfinity};
        std::array<Quadratic, 3> forms;
        for (size_t j = 0; j < shape_.count; ++j) {
            const Piece& piece = shape_.pieces[j];
            if (piece.low == piece.high) {
                forms[j] = held_at(side_, piece.low, piece.energy(piece.low), within_);
            } else {
                const Joined joined(side_, piece.energy, within_);
                forms[j] = joined.psi;
                for (const double end : {piece.low, piece.high}) breaks.push_back(joined.field_for(end));
            }
            for (size_t i = 0; !convex && i < j; ++i) {
                const double a = forms[j].a - forms[i].a, b = forms[j].b - forms[i].b,
                             c = forms[j].c - forms[i].c;
                const double q = -(b + std::copysign(std::sqrt(b * b - 2 * a * c), b));
                for (const double root : {q / a, 2 * c / q}) breaks.push_back(root);
            }
        }
        std::erase_if(breaks, [](double t) { return std::isnan(t); });
        std::ranges::sort(breaks);
        breaks.erase(std::unique(breaks.begin(), breaks.end()), breaks.end());
    }

  private:
    std::span<const Piece> pieces() const { return {shape_.pieces.data(), shape_.count}; }

    Side side_;
    const Shape& shape_;
    double within_;
};

double point_inside(double low, double high) {
    if (low == -kInfinity) return high == kInfinity ? 0 : high - 1 - std::abs(high);
    return high == kInfinity ? low + 1 + std::abs(low) : (low + high) / 2;
}

}  // namespace

void PiecewisePenalty::inner(const InnerCall& call) const {
    const Side side = traits().side;
    for (size_t k = 0; k < call.count; ++k) {
        const Shape shape = shape_of_(call.y ? call.y[k] : 0);
        const double t = call.field[k] - shape.origin;
        Local local;
        if (call.temperature.is_zero()) {
            local = at_point(Envelope(side, shape, call.within[k]).near(t), t);
        } else {
            std::array<Local, 3> parts;
            for (size_t j = 0; j < shape.count; ++j)
                parts[j] = integrate_piece(side, shape.pieces[j], call.temperature.beta, t, call.within[k]);
            local = mix({parts.data(), shape.count});
        }
        call.set(k, local.psi, local.slope, local.bend);
    }
}

void PiecewisePenalty::proximal(const ProximalCall& call) const {
    if (!call.temperature.is_zero()) return Penalty::proximal(call);
    for (size_t k = 0; k < call.count; ++k) {
        const Shape shape = shape_of_(call.y[k]);
        const double t = call.centre[k] - shape.origin, variance = call.variance[k];
        const auto optimum = [&](const Piece& piece) {
            return (t - variance * piece.energy.b) / (1 + variance * piece.energy.a);
        };
        const Piece* piece = shape.pieces.data();
        while (piece != &shape.pieces[shape.count - 1] && optimum(*piece) > piece->high) ++piece;
        const double free = optimum(*piece), u = std::clamp(free, piece->low, piece->high);
        call.out[k] = u == free ? Proximal{shape.origin + u, piece->energy.slope(u), piece->energy.a}
                                : Proximal{shape.origin + u, (t - u) / variance, kInfinity};
    }
}

std::vector<Tail> PiecewisePenalty::tails(std::span<const double> y, double direction) const {
    std::vector<Tail> found;
    for (const double observed : y) {
        const Shape shape = shape_of_(observed);
        const auto& [low, high, energy] = shape.pieces[direction > 0 ? shape.count - 1 : 0];
        const bool is_flat = std::isinf(direction > 0 ? high : low) && energy.a == 0 && energy.b == 0;
        found.push_back(is_flat ? Tail::flat : Tail::rises);
    }
    return found;
}

void PiecewisePenalty::average(const ChannelCall& call) const {
    const auto& [temperature, count, y, in, out, phi, box] = call;
    if (!temperature.is_zero()) return Penalty::average(call);
    const double m = temperature.s;
    std::vector<double> breaks;
    std::vector<Local> parts;
    for (size_t k = 0; k < count; ++k) {
        const Shape shape = shape_of_(y ? y[k] : 0);
        const Envelope envelope(traits().side, shape, in.within[k]);
        const double t = in.mean[k] - shape.origin;
        const double between = std::max(in.between[k], 1e-200);
        envelope.find_breaks(traits().convex, breaks);
        parts.clear();
        for (size_t j = 1; j < breaks.size(); ++j) {
            const Quadratic psi = envelope.near(point_inside(breaks[j - 1], breaks[j]));
            Local part = integrate_piece(Side::output, {breaks[j - 1], breaks[j], psi}, -m, t, between);
            part.mean = psi.slope(part.mean);
            part.variance *= squared(psi.a);
            parts.push_back(part);
        }
        const Local all = mix(parts);
        if (phi) phi[k] = all.psi / m;
        out.mean[k] = all.mean;
        out.between[k] = all.variance;
        out.within[k] = all.bend / m - m * all.variance;
    }
}

namespace {

class ElasticNet final : public PiecewisePenalty {
  public:
    ElasticNet(double l1, double l2)
        : PiecewisePenalty(
              {.side = Side::input, .curvature = l2},
              [=](double) { return Shape{2, {{{-kInfinity, 0, {l2, -l1}}, {0, kInfinity, {l2, l1}}}}}; }),
          l1_(l1) {}

  private:
    void inner(const InnerCall& call) const override {
        if (!call.temperature.is_zero()) return PiecewisePenalty::inner(call);
        for (size_t k = 0; k < call.count; ++k) {  // Soft thresholding, with no branch to mispredict.
            const double excess = call.field[k] - std::min(std::max(call.field[k], -l1_), l1_);
            const double gain = 1 / (call.within[k] + traits().curvature);
            call.set(k, excess * excess * gain / 2, excess * gain, gain * static_cast<int>(excess != 0));
        }
    }

    double l1_;
};

class PhaseLoss final : public PiecewisePenalty {
  public:
    explicit PhaseLoss(double w)
        : PiecewisePenalty({.side = Side::output, .convex = false},
                           [w](double y) {
                               return Shape{2,
                                            {{{-kInfinity, 0, Quadratic{2, 2 * y, y * y} * w},
                                              {0, kInfinity, Quadratic{2, -2 * y, y * y} * w}}}};
                           }),
          weight_(w) {}

  private:
    void average(const ChannelCall& call) const override {
        call.temperature.is_zero() && !call.phi ? average_phase_loss(call, weight_)
                                                : PiecewisePenalty::average(call);
    }

    double weight_;
};

}  // namespace

PenaltyPointer make_elastic_net(double l1, double l2) {
    return l1 == 0 ? make_quadratic(Side::input, l2) : std::make_shared<ElasticNet>(l1, l2);
}

PenaltyPointer make_phase_loss(double weight) {
    return std::make_shared<PhaseLoss>(weight);
}

}  // namespace cavity::glm
