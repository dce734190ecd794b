#include "cavity/marginal_map/incumbent.h"

#include <algorithm>
#include <cmath>

namespace cavity::marginal_map {

bool Incumbent::is_proved() const {
    if (!has_weight() || !best_.gap()) return false;
    return *best_.gap() <= 1e-12 * (std::abs(*best_.log_value) + model_.factor_count());
}

void Incumbent::offer(const std::vector<State>& assignment, double log_value, std::string_view source) {
    if (best_.log_value >= log_value) return;
    best_.assignment = assignment;
    best_.log_value = log_value;
    best_.details = source;
    best_.converged = has_weight();
}

void Incumbent::offer_estimate(const std::vector<State>& assignment, const Answer& sum, double log_term,
                               std::string_view source) {
    if (has_weight()) return;
    // An estimate that is absent, or outside what is certain, gives way to the nearest bound.
    const double least = std::max(log_term, sum.log_z_lower.value_or(kLogZero));
    const double most = best_.log_value_upper.value_or(HUGE_VAL);
    best_.assignment = assignment;
    best_.log_value = std::min(sum.log_z >= least ? *sum.log_z : least, most);
    best_.details = source;
    best_.log_value_is_estimate = true;
    best_.converged = sum.converged && best_.log_value == sum.log_z;
}

void Incumbent::bound_by(std::optional<double> log_upper) {
    if (log_upper == kLogZero) evidence_.fail_as_impossible();
    if (log_upper) best_.log_value_upper = std::min(*log_upper, best_.log_value_upper.value_or(HUGE_VAL));
}

Answer Incumbent::answer() const {
    Answer answer = best_;
    answer.proved_optimal = is_proved();
    if (answer.proved_optimal) answer.log_value_upper = answer.log_value;
    return answer;
}

}  // namespace cavity::marginal_map
