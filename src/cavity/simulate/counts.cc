#include "cavity/simulate/counts.h"

#include <boost/math/special_functions/beta.hpp>

namespace cavity {

Interval error_rate_interval(uint64_t errors, uint64_t frames) {
    constexpr double kTail = 0.025;
    constexpr boost::math::policies::policy<boost::math::policies::promote_double<false>> kInDoubles;
    const auto wrong = static_cast<double>(errors), right = static_cast<double>(frames - errors);
    return {wrong == 0 ? 0 : boost::math::ibeta_inv(wrong, right + 1, kTail, kInDoubles),
            right == 0 ? 1 : boost::math::ibeta_inv(wrong + 1, right, 1 - kTail, kInDoubles)};
}

}  // namespace cavity
