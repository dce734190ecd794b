#include "cavity/syndrome/learning/short_cycles.h"

#include <algorithm>

namespace cavity::syndrome {

namespace {

constexpr uint32_t kNoVariable = CycleRest::kNone;
/// The search for a variable's cycles of four is left out if it would try more pairs than this.
constexpr size_t kMostTriedPairs = 4096;

class ShortCycleFinder {
  public:
    using Cycle = std::array<uint32_t, 4>;

    explicit ShortCycleFinder(const SearchGraph& graph) : graph_(graph) {}

    std::vector<Cycle> find() && {
        const parity::TannerGraph& tanner = graph_.tanner;
        for (uint32_t a = 0; a < tanner.variable_count(); ++a) {
            if (tanner.checks_of(a).empty()) continue;
            const size_t before = cycles_.size();
            close({a, kNoVariable, kNoVariable, kNoVariable}, 1);
            const std::span<const uint32_t> neighbours = sparsest_row(tanner.checks_of(a));
            for (const uint32_t b : neighbours) close({a, b, kNoVariable, kNoVariable}, 2);
            if (cycles_.size() > before || neighbours.size() * neighbours.size() > kMostTriedPairs) continue;
            for (const uint32_t b : neighbours) {
                for (const uint32_t c : sparsest_row(tanner.matrix().times(std::array{a, b})))
                    close({a, b, c, kNoVariable}, 3);
            }
        }
        std::ranges::sort(cycles_);
        cycles_.erase(std::ranges::unique(cycles_).begin(), cycles_.end());
        return std::move(cycles_);
    }

  private:
    /// Every cycle that flips these checks has another variable in this row.
    std::span<const uint32_t> sparsest_row(std::span<const uint32_t> checks) const {
        if (checks.empty()) return {};
        const auto degree = [&](uint32_t check) { return graph_.tanner.variables_of(check).size(); };
        return graph_.tanner.variables_of(std::ranges::min(checks, {}, degree));
    }

    /// Adds the cycles that one more variable makes of the first `length`.
    void close(Cycle start, size_t length) {
        uint64_t sum = 0;
        for (const uint32_t v : std::span(start).first(length)) sum ^= graph_.columns.fingerprint_of(v);
        if (sum == 0) return;
        graph_.columns.find(sum, [&](uint32_t last) {
            Cycle cycle = start;
            cycle[length] = last;
            std::ranges::sort(cycle);
            const auto members = std::span(cycle).first(length + 1);
            if (std::ranges::adjacent_find(members) == members.end()) cycles_.push_back(cycle);
            return false;
        });
    }

    const SearchGraph& graph_;
    std::vector<Cycle> cycles_;
};

}  // namespace

Lists<CycleRest> find_short_cycles(const SearchGraph& graph) {
    const std::vector<ShortCycleFinder::Cycle> cycles = ShortCycleFinder(graph).find();
    return Lists<CycleRest>::grouped(graph.tanner.variable_count(), [&](const auto& add) {
        for (const ShortCycleFinder::Cycle& cycle : cycles) {
            for (const uint32_t v : cycle) {
                if (v == kNoVariable) break;
                CycleRest rest;
                std::ranges::remove_copy(cycle, rest.variables.begin(), v);
                add(v, rest);
            }
        }
    });
}

}  // namespace cavity::syndrome
