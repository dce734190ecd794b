#include "cavity/io/models/weights.h"

#include <fmt/format.h>

#include <numbers>

#include "cavity/base/limits.h"

namespace cavity::io {

namespace {

void write_weight(Output& out, double value, Scale scale) {
    if (const double weight = rescale(value, scale, Scale::linear); std::isnormal(weight)) {
        out << weight;
    } else if (const double log = rescale(value, scale, Scale::log); log == kLogZero) {
        out << '0';
    } else {
        const long double digits = log / std::numbers::ln10_v<long double>;
        const long double exponent = std::floor(digits);
        out << static_cast<double>(std::pow(10.0L, digits - exponent)) << fmt::format("e{:.0f}", exponent);
    }
}

}  // namespace

Weights Weights::table_of(const PotentialView& potential) {
    const Scale scale = potential.lossless_scale();
    return {potential.to_table(scale), scale};
}

void Weights::read_extreme(Tokenizer& in, size_t position) {
    in.seek(position);
    const std::optional<double> log = log_of_decimal(in.peek());
    if (!log || *log > kMaxLogPotential) {
        const bool signed_or_infinite = in.try_number().has_value();
        in.seek(position);
        in.fail_expecting(signed_or_infinite
                              ? "a weight that is finite and not negative (logarithms need a .LG file)"
                              : "a table entry");
    }
    in.token("a table entry");
    if (scale == Scale::linear) {
        for (double& value : values) value = std::log(value);
        scale = Scale::log;
    }
    values.push_back(*log);
}

void Weights::read_logarithms(Tokenizer& in, size_t count) {
    values.clear();
    scale = Scale::log;
    while (values.size() < count) {
        const size_t position = in.position();
        values.push_back(in.number("a table entry"));
        if (values.back() <= kMaxLogPotential) continue;
        in.seek(position);
        in.fail_expecting(fmt::format("a logarithm up to {}, or -inf", kMaxLogPotential));
    }
}

void Weights::write(Output& out, size_t first, size_t count, std::string_view separator) const {
    for (size_t i = 0; i < count; ++i) {
        if (i > 0) out << separator;
        write_weight(out, values[first + i], scale);
    }
}

}  // namespace cavity::io
