#include "cavity/syndrome/windows/timed_model.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cavity/base/fail.h"

namespace cavity::syndrome {

namespace {

/// Layers that grow from an arbitrary cut line up with the model's rounds within this many.
constexpr size_t kSettlingLayers = 4;

/// The end of the layers that it takes to settle from `begin`, or of fewer if the model ends first.
uint64_t settled_cut(const Timeline& timeline, uint64_t begin) {
    for (size_t i = 0; i < kSettlingLayers; ++i) {
        const uint64_t end = timeline.layer_end(begin);
        if (end == timeline.detector_count()) break;
        begin = end;
    }
    return begin;
}

/// A loop, and where its first turn starts.
struct PlacedLoop {
    const ModelBlock* body;
    uint64_t offset;

    uint64_t length() const { return body->repetitions * body->shift; }
};

/// Descends to the loop in which most of this one's detectors lie.
PlacedLoop innermost(PlacedLoop outer) {
    for (const ModelBlock::Step& step : outer.body->steps) {
        if (step.loop.empty()) continue;
        const PlacedLoop inner{step.loop.data(), outer.offset + step.offset};
        if (inner.length() > outer.body->shift / 2) return innermost(inner);
    }
    return outer;
}

/// A turn may hold several rounds. Without coordinates to count them by, a round is the equal part of a turn
/// that comes nearest to a layer.
uint64_t round_size_of(const ModelBlock& body, uint64_t layer_size) {
    if (body.ticks > 0 && body.shift % body.ticks == 0) return body.shift / body.ticks;
    const auto misfit = [&](uint64_t size) { return std::abs(std::log(1.0 * size / layer_size)); };
    uint64_t best = body.shift;
    for (uint64_t size = std::min(2 * layer_size, body.shift); size > 0; --size) {
        if (body.shift % size == 0 && misfit(size) < misfit(best)) best = size;
    }
    return best;
}

ErrorModel with_rows_at(const ErrorModel& model, std::span<const uint32_t> places) {
    ErrorModel moved{BinaryMatrix(places.size()), model.observables, model.priors};
    Support rows;
    for (size_t j = 0; j < model.priors.size(); ++j) {
        rows.clear();
        for (const uint32_t row : model.checks.column(j)) rows.push_back(places[row]);
        std::ranges::sort(rows);
        moved.checks.add_column(rows);
    }
    return moved;
}

}  // namespace

TimedModel TimedModel::found_in(const FoldedModel& model) {
    if (!model.rounds().empty()) return by_labels(model, model.rounds());
    if (!model.has_loops()) return by_order(model);
    TimedModel timed(model);
    timed.add_rounds_of_loops();
    return timed;
}

// Each outermost loop sets the rounds from the end of the loop before it, and the last up to the model's end.
void TimedModel::add_rounds_of_loops() {
    const uint64_t count = timeline_.detector_count();
    uint64_t size = std::max<uint64_t>(count, 1), anchor = 0;
    for (const ModelBlock::Step& step : timeline_.model().content().top.steps) {
        if (step.loop.empty()) continue;
        const PlacedLoop outer{step.loop.data(), step.offset}, inner = innermost(outer);
        if (inner.length() == 0 || inner.offset >= count) continue;
        const uint64_t cut = settled_cut(timeline_, inner.offset);
        size = round_size_of(*inner.body, timeline_.layer_end(cut) - cut);
        anchor = inner.body->first_declared ? inner.offset + *inner.body->first_declared : cut;
        const uint64_t end = outer.offset + std::min(outer.length(), count);
        rounds_.add_regular(std::min(count, end + (anchor % size + size - end % size) % size), size, anchor);
    }
    rounds_.add_regular(count, size, anchor);
}

TimedModel TimedModel::by_order(const FoldedModel& model) {
    TimedModel timed(model);
    const Timeline& timeline = timed.timeline_;
    std::vector<uint64_t> first_cuts;
    uint64_t cut = settled_cut(timeline, 0);
    for (uint64_t end = cut; end > 0; end = timeline.layer_begin(end)) {
        if (first_cuts.size() > kSettlingLayers) break;
        first_cuts.push_back(end);
    }
    for (size_t i = first_cuts.size(); i-- > 0;) timed.rounds_.add(first_cuts[i]);
    while (cut < timeline.detector_count()) timed.rounds_.add(cut = timeline.layer_end(cut));
    return timed;
}

TimedModel TimedModel::by_size(const FoldedModel& model, uint64_t size) {
    TimedModel timed(model);
    timed.rounds_.add_regular(model.detector_count(), size);
    return timed;
}

TimedModel TimedModel::by_labels(const FoldedModel& model, std::span<const uint32_t> labels) {
    if (labels.size() != model.detector_count())
        fail("expected a round for each of {} detectors, but got {}", model.detector_count(), labels.size());
    Support detectors(labels.size()), places, arrivals;
    std::iota(detectors.begin(), detectors.end(), 0);
    if (!std::ranges::is_sorted(labels)) {
        std::ranges::stable_sort(detectors, {}, [&](uint32_t detector) { return labels[detector]; });
        places.resize(labels.size());
        arrivals.push_back(0);
        for (uint32_t place = 0; place < labels.size(); ++place) {
            places[detectors[place]] = place;
            arrivals.push_back(std::max(arrivals.back(), detectors[place] + 1));
        }
    }
    TimedModel timed(places.empty() ? model.without_loops()
                                    : FoldedModel(with_rows_at(model.unrolled(), places)));
    for (size_t place = 1; place < labels.size(); ++place) {
        if (labels[detectors[place]] != labels[detectors[place - 1]]) timed.rounds_.add(place);
    }
    timed.rounds_.add(labels.size());
    timed.places_ = std::move(places);
    timed.arrivals_ = std::move(arrivals);
    return timed;
}

uint64_t TimedModel::span() const {
    uint64_t most = 0;
    timeline_.for_each_written([&](const Mechanism& mechanism) {
        most = std::max(most, rounds_.round_of(mechanism.last()) - rounds_.round_of(mechanism.first()));
    });
    return most;
}

}  // namespace cavity::syndrome
