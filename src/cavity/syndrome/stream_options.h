#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace cavity {

/// How a stream cuts its model into windows. What is left unset is found from the model.
struct StreamOptions {
    std::optional<uint32_t> window;
    std::optional<uint32_t> commit;
    std::optional<uint32_t> round_size;
    /// Each detector's round, in any ascending numbering, in place of `round_size`. It unrolls the model.
    std::vector<uint32_t> rounds;

    template <typename Visit>
    void describe(Visit&& visit) {
        visit("window", window, "Rounds that a stream decodes at once (from the code's size)");
        visit("commit", commit, "Rounds that each window commits (half of it)");
        visit("round_size", round_size,
              "Detectors in a round (from coordinates, repeat blocks or their order)");
    }

    void check() const;
    bool operator==(const StreamOptions&) const = default;
};

}  // namespace cavity
