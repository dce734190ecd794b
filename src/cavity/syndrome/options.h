#pragma once

#include <cstdint>
#include <optional>

#include "cavity/base/device.h"
#include "cavity/base/options.h"
#include "cavity/parity/sweep_options.h"

namespace cavity {

enum class SyndromeMethod : unsigned char { automatic, relay, bp, bp_osd, bp_lsd };
constexpr std::array<const char*, 5> names_of(SyndromeMethod) {
    return {"auto", "relay", "bp", "bp-osd", "bp-lsd"};
}

/// Which of the columns outside its basis ordered-statistics decoding tries.
enum class OsdSearch : unsigned char { combination_sweep, exhaustive };
constexpr std::array<const char*, 2> names_of(OsdSearch) {
    return {"combination-sweep", "exhaustive"};
}

/// An unset option takes the method's default. Setting one that the method does not use is an error.
struct SyndromeOptions {
    SyndromeMethod method = SyndromeMethod::automatic;
    std::optional<uint32_t> max_iter;
    std::optional<SweepSchedule> schedule;

    std::optional<uint32_t> solutions;
    std::optional<double> gamma_first;
    std::optional<double> gamma_min;
    std::optional<double> gamma_max;
    uint64_t seed = 0;

    std::optional<CheckRule> rule;
    std::optional<double> scaling;
    std::optional<uint32_t> osd_order;
    std::optional<OsdSearch> osd_search;

    Device device = Device::cpu;
    std::optional<double> effort;
    std::optional<double> gap_effort;

    template <typename Visit>
    void describe(Visit&& visit) {
        visit("method", method, "The decoder");
        visit("effort", effort, "auto: more is slower and makes fewer errors; from 0 to 1000 (1)");
        visit("gap_effort", gap_effort, "auto: the same for the search for gaps alone (the effort)");
        visit("max_iter", max_iter, "Most sweeps in one run of BP (30), or in one chain of a relay (600)");
        visit("schedule", schedule, "The order of the checks' updates (layered)");
        visit("solutions", solutions, "auto, relay: solutions to collect when the first leg fails (8)");
        visit("gamma_first", gamma_first, "auto, relay: memory strength in the first leg (0.05)");
        visit("gamma_min", gamma_min, "auto, relay: least memory strength in later legs (-0.24)");
        visit("gamma_max", gamma_max, "auto, relay: greatest memory strength in later legs (0.8)");
        visit("seed", seed, "Seed of the relay's memory strengths");
        visit("rule", rule,
              "bp, bp-osd, bp-lsd: the checks' rule (sum-product, or min-sum if scaling is given)");
        visit("scaling", scaling, "Factor on min-sum's messages (0.625; 1 in a relay)");
        visit("osd_order", osd_order, "bp-osd: how many columns outside the basis to search (0)");
        visit("osd_search", osd_search, "bp-osd: how to search them (combination-sweep)");
        visit("device", device, "Where the sweeps run (cpu)");
    }

    bool uses_relay() const { return method == SyndromeMethod::automatic || method == SyndromeMethod::relay; }
    double effort_for_gaps() const { return gap_effort.value_or(effort.value_or(1)); }
    void check() const;
};

}  // namespace cavity
