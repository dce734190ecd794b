#pragma once

#include <algorithm>

#include "cavity/graph/answer.h"
#include "cavity/loopy/packed_array.h"

namespace cavity::loopy {

/// Where one run of sum-product ended.
struct FixedPoint {
    Answer answer;           ///< It has the marginals.
    PackedArray to_factors;  ///< The variables' messages, in the run's layout.

    std::span<const double> belief(VariableId variable) const { return answer.marginals[variable]; }
    State likeliest(VariableId variable) const {
        return std::ranges::max_element(belief(variable)) - belief(variable).begin();
    }
    std::vector<State> likeliest() const {
        std::vector<State> states(answer.marginals.size());
        for (VariableId variable = 0; variable < states.size(); ++variable)
            states[variable] = likeliest(variable);
        return states;
    }
};

/// The total variation between two beliefs.
inline double variation(std::span<const double> p, std::span<const double> q) {
    double sum = 0;
    for (size_t state = 0; state < p.size(); ++state) sum += std::abs(p[state] - q[state]);
    return sum / 2;
}

}  // namespace cavity::loopy
