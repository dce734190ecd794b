#pragma once

#include <algorithm>
#include <functional>

#include "cavity/matching/flood.h"

namespace cavity::matching {

/// Something that was due to happen to a tree. Rates may have changed since, so it is checked when it is due.
struct Forecast {
    /// Forecasts for the same time are taken in this order, so that no ball is entered at its centre.
    enum class Kind : uint8_t {
        collapse,  ///< The dual variable of region `subject` reaches 0.
        contact,   ///< The growing visit `subject` makes the first contact of a block, along `arc`.
        approach,  ///< A growing ball reaches the resting visit `subject`, against the direction of `arc`.
    };

    Forecast() = default;
    Forecast(Length time, Kind kind, uint32_t subject, uint32_t arc = 0)
        : key(4 * time + static_cast<Length>(kind)), subject(subject), arc(arc) {}

    Length time() const { return key >> 2; }
    Kind kind() const { return static_cast<Kind>(key & 3); }

    Length key;
    uint32_t subject;
    uint32_t arc;
};

/// A priority queue of the forecasts up to a horizon.
class Agenda {
  public:
    void reset(Length horizon) {
        heap_.clear();
        horizon_ = horizon;
        first_ignored_ = kNever;
    }

    bool empty() const { return heap_.empty(); }
    /// The time of the first forecast beyond the horizon, or `kNever`.
    Length first_ignored() const { return first_ignored_; }

    void add(Length time, Forecast::Kind kind, uint32_t subject, uint32_t arc = 0) {
        if (time > horizon_) {
            first_ignored_ = std::min(first_ignored_, time);
            return;
        }
        heap_.emplace_back(time, kind, subject, arc);
        std::ranges::push_heap(heap_, std::greater(), &Forecast::key);
    }

    Forecast take_first() {
        std::ranges::pop_heap(heap_, std::greater(), &Forecast::key);
        const Forecast first = heap_.back();
        heap_.pop_back();
        return first;
    }

  private:
    Buffer<Forecast> heap_;
    Length horizon_ = kStartTime;
    Length first_ignored_ = kNever;
};

}  // namespace cavity::matching
