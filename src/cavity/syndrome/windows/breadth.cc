#include "cavity/syndrome/windows/breadth.h"

#include <algorithm>
#include <cmath>

#include "cavity/syndrome/windows/hops.h"

namespace cavity::syndrome {

namespace {

/// A code can change along the way, so up to this many slabs are measured, evenly spaced.
constexpr uint64_t kMostSlabs = 16;
/// The limit on how much lighter a step in time counts than one in space. Without it, a measurement that is
/// pure noise would ask for a window without end.
constexpr double kMostStretch = 3;

/// The weight of a step from a detector, given the summed priors of all the steps of its kind.
double weight_of_step(double chance) {
    return -std::log(std::clamp(chance, 1e-300, 0.5));
}

double breadth_at(const TimedModel& model, uint64_t round, uint64_t span) {
    const Timeline& timeline = model.timeline();
    const uint64_t begin = model.rounds().start(round);
    const uint64_t middle = timeline.layer_end(begin), end = timeline.layer_end(middle);

    BinaryMatrix slab(end - begin);
    Support rows;
    double in_space = 0, in_time = 0;
    timeline.for_each_starting_in({begin, end}, [&](const Mechanism& mechanism) {
        rows.clear();
        for (const uint32_t check : mechanism.checks()) {
            if (mechanism.offset + check < end) rows.push_back(mechanism.offset + check - begin);
        }
        slab.add_column(rows);
        if (mechanism.first() >= middle) return;
        const double chance = std::min(mechanism.prior(), 1 - mechanism.prior()) / (middle - begin);
        (mechanism.last() < middle ? in_space : in_time) += chance;
    });

    double width = 0;
    for (const Hops::Part& part : Hops(slab).parts) {
        const double root = std::sqrt(part.checks / 2.0);
        width = std::max({width, root, 2.0 * part.diameter - root});
    }
    const double stretch = std::clamp(weight_of_step(in_space) / weight_of_step(in_time), 1.0, kMostStretch);
    // A hop crosses at most a layer, and at most the span of a mechanism.
    const uint64_t rounds = model.rounds().round_of(end) - round;
    return width * stretch * std::clamp(rounds / 2.0, 1.0, std::max(1.0, 1.0 * span));
}

}  // namespace

double breadth_in_rounds(const TimedModel& model) {
    const uint64_t count = model.rounds().count(), span = model.span();
    const uint64_t slabs = std::min(kMostSlabs, (count + 3) / 4);
    double breadth = 0;
    for (uint64_t i = 0; i < slabs; ++i)
        breadth = std::max(breadth, breadth_at(model, count * (2 * i + 1) / (2 * slabs), span));
    return breadth;
}

}  // namespace cavity::syndrome
