#include "cavity/glm/channel.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "cavity/base/fail.h"
#include "cavity/base/options.h"
#include "cavity/base/text.h"
#include "cavity/glm/piecewise.h"

namespace cavity::glm {

namespace {

enum class LossName { square, absolute, huber, logistic, probit, sign, phase };
constexpr auto names_of(LossName) {
    return std::array{"square", "absolute", "huber", "logistic", "probit", "sign", "phase"};
}

enum class RegularizerName { none, l2, l1, elastic_net, non_negative, pm1, gauss_bernoulli };
constexpr auto names_of(RegularizerName) {
    return std::array{"none", "l2", "l1", "elastic-net", "non-negative", "pm1", "gauss-bernoulli"};
}

/// Parses "name:1,key=2". Values without a key go to the parameters in their order.
class Specification {
  public:
    explicit Specification(std::string_view text) : name_(trim(text.substr(0, text.find(':')))) {
        for (size_t start = text.find(':'); start != std::string_view::npos;) {
            const size_t end = text.find(',', ++start);
            items_.push_back(text.substr(start, end - start));
            start = end;
        }
    }

    std::string_view name() const { return name_; }

    struct Parameter {
        const char* key;
        double value;  ///< The default.
        bool may_be_zero = false;
    };

    template <typename... Parameters>
    std::array<double, sizeof...(Parameters)> read(Parameters... given) const {
        const std::array<Parameter, sizeof...(Parameters)> parameters{given...};
        const std::array<const char*, sizeof...(Parameters)> keys{given.key...};
        std::array<double, sizeof...(Parameters)> values{given.value...};
        if (items_.size() > keys.size())
            fail("{} takes {} parameters, but got {}", name_, keys.size(), items_.size());
        for (size_t k = 0; k < items_.size(); ++k) {
            const size_t equals = items_[k].find('=');
            const size_t place = equals == std::string_view::npos
                                     ? k
                                     : find_choice(fmt::format("{} parameter", name_),
                                                   trim(items_[k].substr(0, equals)), keys);
            const std::string what = fmt::format("the {} of {}", keys[place], name_);
            const double value = values[place] = parse_real(what, trim(items_[k].substr(equals + 1)));
            const bool may_be_zero = parameters[place].may_be_zero;
            if (!std::isfinite(value) || value < 0 || (value == 0 && !may_be_zero))
                fail("{} must be finite and {}, but got {}", what, may_be_zero ? "not negative" : "positive",
                     value);
        }
        return values;
    }

  private:
    std::string_view name_;
    std::vector<std::string_view> items_;
};

using Parameter = Specification::Parameter;
constexpr Parameter kWeight{"weight", 1}, kMargin{"margin", 0, true};
constexpr Parameter kStrength{"lambda", 1, true};

/// Makes a penalty of this shape, centred on y for a loss and on 0 for a regulariser.
PenaltyPointer make_shaped(Penalty::Traits traits, const Shape& shape) {
    return std::make_shared<PiecewisePenalty>(
        traits, [shape](double y) { return Shape{shape.count, shape.pieces, y}; });
}

PenaltyPointer make_loss(LossName name, const Specification& given) {
    constexpr Penalty::Traits kConvex{Side::output};
    switch (name) {
        case LossName::square:
            return make_quadratic(Side::output, 2 * given.read(kWeight)[0]);
        case LossName::absolute: {
            const double w = given.read(kWeight)[0];
            return make_shaped(kConvex, {2, {{{-kInfinity, 0, {0, -w}}, {0, kInfinity, {0, w}}}}});
        }
        case LossName::huber: {
            const auto [delta, w] = given.read(Parameter{"delta", 1}, kWeight);
            const double slope = 2 * w * delta, drop = -w * delta * delta;
            return make_shaped({.side = Side::output, .smooth = true},
                               {3,
                                {{{-kInfinity, -delta, {0, -slope, drop}},
                                  {-delta, delta, {2 * w}},
                                  {delta, kInfinity, {0, slope, drop}}}}});
        }
        case LossName::logistic:
            return make_logistic(given.read(kWeight)[0]);
        case LossName::probit:
            return make_probit(given.read(Parameter{"noise", 1})[0]);
        case LossName::sign: {
            const double margin = given.read(kMargin)[0];
            return std::make_shared<PiecewisePenalty>(kConvex, [margin](double y) {
                return Shape{1, {y > 0 ? Piece{0, kInfinity} : Piece{-kInfinity, 0}}, y * margin};
            });
        }
        case LossName::phase:
            return make_phase_loss(given.read(kWeight)[0]);
    }
    return nullptr;
}

PenaltyPointer make_regularizer(RegularizerName name, const Specification& given) {
    switch (name) {
        case RegularizerName::none:
            given.read();
            return make_elastic_net(0, 0);
        case RegularizerName::l2:
            return make_elastic_net(0, given.read(kStrength)[0]);
        case RegularizerName::l1:
            return make_elastic_net(given.read(kStrength)[0], 0);
        case RegularizerName::elastic_net: {
            const auto [l1, l2] = given.read(Parameter{"l1", 1, true}, Parameter{"l2", 1, true});
            return make_elastic_net(l1, l2);
        }
        case RegularizerName::non_negative: {
            const auto [l1, l2] = given.read(Parameter{"l1", 0, true}, Parameter{"l2", 0, true});
            return make_shaped({Side::input, true, l2}, {1, {{{0, kInfinity, {l2, l1}}}}});
        }
        case RegularizerName::pm1:
            given.read();
            return make_shaped({Side::input, false, kInfinity}, {2, {{{-1, -1}, {1, 1}}}});
        case RegularizerName::gauss_bernoulli: {
            const auto [density, variance] = given.read(Parameter{"density", 0.1}, Parameter{"variance", 1});
            if (density >= 1) fail("the density of gauss-bernoulli must be below 1, but got {}", density);
            const Quadratic slab{1 / variance, 0,
                                 std::log(std::sqrt(2 * std::numbers::pi * variance) / density)};
            return make_shaped({Side::input, false, slab.a},
                               {2, {{{0, 0, {0, 0, -std::log1p(-density)}}, {-kInfinity, kInfinity, slab}}}});
        }
    }
    return nullptr;
}

}  // namespace

void Temperature::check() const {
    if (!(beta > 0)) fail("beta must be positive, or inf for zero temperature, but got {}", beta);
    if (!(s > 0 && s < kInfinity))
        fail("s, the Parisi parameter, must be positive and finite, but got {}", s);
}

Loss::Loss(std::string_view specification) {
    const Specification given(specification);
    const auto name = parse_enum<LossName>("loss", given.name());
    penalty_ = make_loss(name, given);
    if (name == LossName::phase) domain_ = Domain::magnitudes;
    if (name == LossName::logistic || name == LossName::probit || name == LossName::sign)
        domain_ = Domain::labels;
    is_hard_ = name == LossName::sign;
    is_met_by_zero_ = is_hard_ && given.read(kMargin)[0] == 0;
}

Loss::Loss(Function function)
    : penalty_(make_function_penalty(Side::output, std::move(function))), is_function_(true) {}

void Loss::evaluate(const ChannelCall& call) const {
    penalty_->evaluate(call);
    for (size_t k = 0; k < call.count; ++k) call.out.within[k] = -call.out.within[k];
}

void Loss::check_observations(std::span<const double> y) const {
    for (size_t k = 0; k < y.size(); ++k) {
        if (!std::isfinite(y[k]))
            fail("observation {} (from 0) is {}: NaN and infinity are not allowed", k, y[k]);
        if (domain_ == Domain::magnitudes && y[k] < 0)
            fail("observation {} (from 0) is {}, but a magnitude cannot be negative", k, y[k]);
        if (domain_ == Domain::labels && std::abs(y[k]) != 1)
            fail("observation {} (from 0) is {}, but a label must be -1 or 1", k, y[k]);
    }
}

bool Loss::is_convex() const {
    return penalty_->traits().convex;
}

Regularizer::Regularizer(std::string_view specification) {
    const Specification given(specification);
    penalty_ = make_regularizer(parse_enum<RegularizerName>("regularizer", given.name()), given);
}

Regularizer::Regularizer(Function function)
    : penalty_(make_function_penalty(
          Side::input, [function = std::move(function)](std::span<const double>, std::span<const double> x,
                                                        std::span<double> values) { function(x, values); })) {
}

void Regularizer::evaluate(const ChannelCall& call) const {
    penalty_->evaluate(call);
    for (size_t k = 0; k < call.count; ++k) call.out.within[k] = std::max(call.out.within[k], 0.0);
}

double Regularizer::curvature(Temperature temperature) const {
    return temperature.weight() * penalty_->traits().curvature;
}

bool Regularizer::is_convex() const {
    return penalty_->traits().convex;
}

}  // namespace cavity::glm
