#include "cavity/glm/working_set.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace cavity::glm {

void WorkingSet::observe() {
    /// How far a field is expected to go yet, in units of the typical last step.
    constexpr double kReach = 2;
    if (sweeper_.left_columns_out()) return last_fields_.clear();
    const FieldArrays &inputs = iteration_.inputs, &variables = iteration_.variables;
    const std::span<const double> powers = iteration_.nodes.design.column_powers();
    const size_t n = powers.size();
    const Buffer<double> last = std::exchange(last_fields_, inputs.mean);
    const Buffer<double> last_x = std::exchange(last_x_, variables.mean);
    const size_t resting = std::count(variables.mean.begin(), variables.mean.begin() + n, 0.0);
    if (last.empty() || resting == 0 || n - resting > sweeper_.most_columns()) return;

    const double steps = sum_over(n, [&](size_t i) {
        return variables.mean[i] == 0 && powers[i] > 0 ? squared(inputs.mean[i] - last[i]) / powers[i] : 0;
    });
    std::vector<uint8_t> may_move(n);
    FieldArrays shifted = inputs, moved(n);
    for (const double direction : {-kReach, kReach}) {
        for (size_t i = 0; i < n; ++i)
            shifted.mean[i] = inputs.mean[i] + direction * std::sqrt(powers[i] * steps / resting);
        iteration_.nodes.regularizer.evaluate({{}, n, nullptr, shifted.at(), moved.at()});
        for (size_t i = 0; i < n; ++i) may_move[i] |= moved.mean[i] != 0;
    }
    std::vector<uint32_t> columns;
    for (size_t i = 0; i < n; ++i) {
        if (may_move[i] || variables.mean[i] != 0 || last_x[i] != 0) columns.push_back(i);
    }
    if (columns.size() <= sweeper_.most_columns()) sweeper_.keep_only(std::move(columns));
}

}  // namespace cavity::glm
