#include "cavity/syndrome/windows/window_run.h"

#include <algorithm>
#include <numeric>

#include "cavity/parity/bits.h"

namespace cavity::syndrome {

void WindowRun::Track::find_syndrome(DetectorRange range, Support& syndrome) const {
    syndrome.clear();
    auto carried = carry.begin();
    for (size_t i = next; i < events.size() && events[i] < range.end; ++i) {
        const uint32_t event = events[i] - range.begin;
        while (carried != carry.end() && *carried < event) syndrome.push_back(*carried++);
        if (carried != carry.end() && *carried == event) {
            ++carried;
        } else {
            syndrome.push_back(event);
        }
    }
    while (carried != carry.end() && *carried < range.size()) syndrome.push_back(*carried++);
}

/// Forgets the first `detectors` of the window that starts at `begin`.
void WindowRun::Track::pass(uint64_t begin, uint32_t detectors) {
    carry.erase(carry.begin(), std::ranges::lower_bound(carry, detectors));
    for (uint32_t& detector : carry) detector -= detectors;
    while (next < events.size() && events[next] < begin + detectors) ++next;
    // Erasing only when half are spent keeps the cost linear, however many events came at once.
    if (2 * next < events.size()) return;
    events.erase(events.begin(), events.begin() + next);
    next = 0;
}

WindowRun::WindowRun(const WindowPlan& plan, size_t shots, Purpose purpose, ShotPriors priors)
    : plan_(plan), purpose_(purpose), tracks_(shots), active_(shots) {
    if (priors.size() > 0) own_priors_.emplace(plan.model(), std::move(priors));
    std::iota(active_.begin(), active_.end(), 0);
}

void WindowRun::add_events(std::span<const uint8_t> rows, uint64_t detectors) {
    // `find_ones` counts in 32 bits.
    constexpr size_t kBytesAtOnce = size_t{1} << 20;
    const TimedModel& model = plan_.model();
    const size_t width = packed_size(detectors);
    for (size_t shot = 0; shot < tracks_.size(); ++shot) {
        std::vector<uint64_t>& events = tracks_[shot].events;
        const size_t held = events.size();
        for (size_t byte = 0; byte < width; byte += kBytesAtOnce) {
            parity::find_ones(rows.subspan(shot * width + byte, std::min(kBytesAtOnce, width - byte)), ones_);
            for (const uint32_t one : ones_) events.push_back(model.place_of(arrived_ + 8 * byte + one));
        }
        if (!model.is_reordered()) continue;
        std::sort(events.begin() + held, events.end());
        std::inplace_merge(events.begin(), events.begin() + held, events.end());
    }
    arrived_ += detectors;
}

void WindowRun::advance(std::span<uint8_t> observables, Poll poll) {
    while (windows_done_ < plan_.window_count() &&
           plan_.model().arrivals_for(plan_.range_of(windows_done_).end) <= arrived_) {
        poll();
        if (!active_.empty()) decode_window(observables, poll);
        ++windows_done_;
    }
}

void WindowRun::decode_window(std::span<uint8_t> observables, Poll poll) {
    const std::shared_ptr<const WindowPlan::Stage> stage = plan_.stage(windows_done_, signature_);
    const Window& window = stage->compiled->window;
    const DetectorRange range = plan_.range_of(windows_done_);
    const size_t width = observables.size() / tracks_.size();
    if (own_priors_) own_priors_->turn_to(*stage, range);

    const auto fill = [&](size_t i, Shot& shot) { tracks_[active_[i]].find_syndrome(range, shot.syndrome); };
    const auto priors_of = [&](size_t i) { return own_priors_->priors_of(active_[i]); };
    const auto commit = [&](size_t i, const Shot& shot) {
        Track& track = tracks_[active_[i]];
        track.pass(range.begin, window.committed_detectors);
        track.outcome.valid &= shot.valid;
        track.outcome.iterations += shot.iterations;
        for (const uint32_t j : shot.correction) {
            if (j >= window.carries.column_count()) break;
            for (const uint32_t detector : window.carries.column(j)) track.carry.push_back(detector);
            if (purpose_ == Purpose::stream) {
                flip_observables(window.model, j, observables.subspan(active_[i] * width, width));
            } else {
                track.outcome.columns.push_back(stage->sources[j][0]);
            }
        }
        parity::cancel_pairs(track.carry);
    };
    stage->compiled->plans.solve({active_.size(), own_priors_.has_value(), fill, priors_of, commit}, poll);
    if (purpose_ == Purpose::whole_shots)
        std::erase_if(active_, [&](uint32_t shot) { return !tracks_[shot].outcome.valid; });
}

void WindowRun::save(std::vector<uint64_t>& checkpoint) const {
    for (const Track& track : tracks_) {
        checkpoint.insert(checkpoint.end(), {track.outcome.valid, track.outcome.iterations});
        write_list(std::span(track.events).subspan(track.next), checkpoint);
        write_list(track.carry, checkpoint);
    }
}

void WindowRun::restore(CheckpointReader& in, uint64_t arrived, uint64_t windows_done) {
    arrived_ = arrived;
    windows_done_ = windows_done;
    const uint64_t begin = plan_.range_of(windows_done).begin,
                   end = plan_.model().timeline().detector_count();
    for (Track& track : tracks_) {
        track.outcome.valid = in.number(0, 1) == 1;
        track.outcome.iterations = in.number(0, UINT32_MAX);
        track.events = in.ascending<uint64_t>(begin, plan_.model().is_reordered() ? end : arrived);
        track.carry = in.ascending<uint32_t>(0, UINT32_MAX);
    }
}

}  // namespace cavity::syndrome
