#include "cavity/syndrome/windows/window_choice.h"

#include <algorithm>
#include <cmath>

#include "cavity/base/fail.h"
#include "cavity/syndrome/windows/breadth.h"
#include "cavity/syndrome/windows/hops.h"
#include "cavity/syndrome/windows/time_like.h"

namespace cavity::syndrome {

namespace {

/// The overlap, as a share of the model's breadth. At 0.4, repetition and colour codes made up to a quarter
/// more errors than whole decoding. At 0.6 no difference could be measured.
constexpr double kOverlapPerBreadth = 0.6;
/// The least overlap, in rounds. With 2, even small codes make more errors.
constexpr uint64_t kLeastOverlap = 3;
/// A whole shot's window commits this many times its overlap. More would decode fewer rounds twice, but a
/// round costs more in a longer window.
constexpr double kCommitPerOverlap = 2;
/// A whole shot's window commits at least this many ones of the check matrix. A thin model gains no speed
/// from less.
constexpr double kLeastCommittedEntries = 16384;

uint64_t default_overlap(const TimedModel& model) {
    const auto rounds = static_cast<uint64_t>(std::ceil(kOverlapPerBreadth * breadth_in_rounds(model)));
    return std::max({rounds, model.span(), kLeastOverlap, overlap_for_time_like_observables(model)});
}

WindowShape shape_of_stream(const TimedModel& model, const StreamOptions& stream) {
    if (!stream.window) {
        const uint64_t overlap = default_overlap(model);
        const uint64_t commit = stream.commit.value_or(overlap);
        return {commit + overlap, commit};
    }
    const uint64_t length = *stream.window, span = model.span();
    if (length >= model.rounds().count()) return {length, stream.commit.value_or(length)};
    const uint64_t least_commit = stream.commit.value_or(1);
    if (length < least_commit + span) {
        fail(
            "a window of {} rounds that commits {} is too short: a mechanism reaches {} rounds past its "
            "first, "
            "so the window needs at least {}",
            length, least_commit, span, least_commit + span);
    }
    return {length, stream.commit.value_or(std::clamp<uint64_t>(length / 2, 1, length - span))};
}

/// The last window can be little more than an overlap, so cutting pays from a window and a half on.
bool is_worth_cutting(const TimedModel& model, WindowShape shape) {
    return 2 * model.rounds().count() > 3 * shape.length;
}

std::optional<WindowShape> shape_of_whole_shots(const TimedModel& model) {
    const auto shape_with = [&](uint64_t overlap) {
        const double entries = model.timeline().model().unrolled().checks.entry_count();
        const auto commit = static_cast<uint64_t>(
            std::max(kCommitPerOverlap * overlap, kLeastCommittedEntries * model.rounds().count() / entries));
        return WindowShape{commit + overlap, commit};
    };
    if (!is_worth_cutting(model, shape_with(kLeastOverlap))) return std::nullopt;
    const WindowShape shape = shape_with(default_overlap(model));
    return is_worth_cutting(model, shape) ? std::optional(shape) : std::nullopt;
}

}  // namespace

std::shared_ptr<const WindowPlan> plan_stream(const FoldedModel& model, const StreamOptions& stream,
                                              const SyndromeOptions& options) {
    TimedModel timed = !stream.rounds.empty() ? TimedModel::by_labels(model, stream.rounds)
                       : stream.round_size    ? TimedModel::by_size(model, *stream.round_size)
                                              : TimedModel::found_in(model);
    const WindowShape shape = shape_of_stream(timed, stream);
    return std::make_shared<WindowPlan>(std::move(timed), shape, options);
}

std::shared_ptr<const WindowPlan> plan_whole_shots(const FoldedModel& model, const SyndromeOptions& options) {
    const BinaryMatrix& checks = model.unrolled().checks;
    if (options.method != SyndromeMethod::automatic || checks.entry_count() < kLeastCommittedEntries ||
        checks.entry_count() < checks.row_count()) {
        return nullptr;
    }
    const auto plan_on = [&](TimedModel timed) -> std::shared_ptr<const WindowPlan> {
        const std::optional<WindowShape> shape = shape_of_whole_shots(timed);
        return shape ? std::make_shared<WindowPlan>(std::move(timed), *shape, options) : nullptr;
    };
    if (auto plan = plan_on(TimedModel::by_order(model))) return plan;
    // The checks may be out of order. Hops from one end find the long direction, if there is one.
    return plan_on(TimedModel::by_labels(model, Hops(checks).levels));
}

}  // namespace cavity::syndrome
