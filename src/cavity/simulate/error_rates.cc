#include "cavity/simulate/error_rates.h"

#include <boost/math/special_functions/beta.hpp>
#include "cavity/base/options.h"
#include "cavity/channel/channel.h"

namespace cavity {

Interval error_rate_interval(uint64_t errors, uint64_t frames) {
    constexpr double kTail = 0.025;
    constexpr boost::math::policies::policy<boost::math::policies::promote_double<false>> kInDoubles;
    const auto wrong = static_cast<double>(errors), right = static_cast<double>(frames - errors);
    return {wrong == 0 ? 0 : boost::math::ibeta_inv(wrong, right + 1, kTail, kInDoubles),
            right == 0 ? 1 : boost::math::ibeta_inv(wrong + 1, right, 1 - kTail, kInDoubles)};
}

std::string_view Setting::level_name() const {
    if (channel == "dem") return "";
    if (has_gaps()) return "min_gap";
    return is_binary(parse_enum<ChannelKind>("channel", channel)) ? "channel_p" : "ebn0_db";
}

}  // namespace cavity
