#pragma once

#include <cfloat>
#include <vector>

#include "cavity/factors/potential.h"
#include "cavity/io/output.h"
#include "cavity/io/plumbing/tokenizer.h"

namespace cavity::io {

/// The entries of a table, as they are read from or written to text.
///
/// Most files hold weights, whose decimal exponent has no limit: e^-5000 is written 3.3696e-2172. If float64
/// cannot hold one weight to full precision, the whole list switches to logarithms.
struct Weights {
    std::vector<double> values;
    Scale scale = Scale::linear;

    /// The full table of a potential, in the scale that loses nothing.
    static Weights table_of(const PotentialView& potential);

    void clear() {
        values.clear();
        scale = Scale::linear;
    }
    double zero() const { return zero_of(scale); }

    /// Appends the next token.
    void read(Tokenizer& in) {
        const size_t position = in.position();
        const double weight = in.try_number().value_or(-1);
        if ((weight >= DBL_MIN || weight == 0) && weight <= DBL_MAX) {
            values.push_back(rescale(std::abs(weight), Scale::linear, scale));
        } else {
            read_extreme(in, position);
        }
    }
    /// Replaces the entries by the next `count` tokens, which are natural logarithms.
    void read_logarithms(Tokenizer& in, size_t count);
    /// Writes `count` entries from `first` on, with `separator` between them.
    void write(Output& out, size_t first, size_t count, std::string_view separator) const;

  private:
    void read_extreme(Tokenizer& in, size_t position);
};

}  // namespace cavity::io
