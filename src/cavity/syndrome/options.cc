#include "cavity/syndrome/options.h"

#include <cmath>

#include "cavity/base/fail.h"

namespace cavity {

void SyndromeOptions::check() const {
    const auto only_for = [&](bool given, bool applies, const char* name, const char* methods) {
        if (given && !applies)
            fail("{} is an option of {}, but the method is {}", name, methods, name_of(method));
    };
    only_for(effort.has_value(), method == SyndromeMethod::automatic, "effort", "auto");
    only_for(gap_effort.has_value(), method == SyndromeMethod::automatic, "gap_effort", "auto");
    only_for(solutions.has_value(), uses_relay(), "solutions", "auto and relay");
    only_for(gamma_first || gamma_min || gamma_max, uses_relay(), "a memory strength", "auto and relay");
    only_for(rule == CheckRule::sum_product, !uses_relay(), "the sum-product rule", "bp, bp-osd and bp-lsd");
    only_for(osd_order.has_value(), method == SyndromeMethod::bp_osd, "osd_order", "bp-osd");
    only_for(osd_search.has_value(), method == SyndromeMethod::bp_osd, "osd_search", "bp-osd");

    if (effort && !(*effort >= 0 && *effort <= 1000))
        fail("effort must be from 0 to 1000, but got {}", *effort);
    if (gap_effort && !(*gap_effort >= 0 && *gap_effort <= 1000))
        fail("gap_effort must be from 0 to 1000, but got {}", *gap_effort);
    if (max_iter == 0U) fail("max_iter must be at least 1");
    if (solutions == 0U) fail("solutions must be at least 1");
    for (const std::optional<double>& gamma : {gamma_first, gamma_min, gamma_max}) {
        if (gamma && !(std::abs(*gamma) < 1))
            fail("a memory strength must be between -1 and 1, but got {}", *gamma);
    }
    if (gamma_min.has_value() != gamma_max.has_value()) fail("give both gamma_min and gamma_max, or neither");
    if (gamma_min > gamma_max) fail("gamma_min, {}, exceeds gamma_max, {}", *gamma_min, *gamma_max);
    if (scaling && !(*scaling > 0 && *scaling <= 1))
        fail("scaling must be above 0 and at most 1, but got {}", *scaling);
    if (scaling && rule == CheckRule::sum_product)
        fail("scaling applies to min-sum, but the rule is sum-product");
    if (osd_search == OsdSearch::exhaustive && osd_order.value_or(0) == 0) {
        fail("an exhaustive search needs an osd_order of at least 1");
    }
}

}  // namespace cavity
