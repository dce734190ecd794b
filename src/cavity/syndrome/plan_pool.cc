#include "cavity/syndrome/plan_pool.h"

#include <algorithm>

#include "cavity/base/fail.h"
#include "cavity/base/parallel.h"

namespace cavity::syndrome {

const SyndromePlan& PlanPool::plan(bool for_own_priors) const {
    const bool keep_columns = keeps_columns(for_own_priors);
    return plans_[keep_columns].get(
        [&] { return SyndromePlan(model_, options_, keep_columns, first_open_check_); });
}

void PlanPool::solve(const ShotGroup& group, Poll poll) const {
    const SyndromePlan& compiled = plan(group.has_own_priors);
    Pool<Workspace>& idle = idle_[keeps_columns(group.has_own_priors)];
    const auto priors_of = [&](size_t i) {
        return group.has_own_priors ? group.priors_of(i) : std::span<const double>();
    };

    Workspace workspace = idle.take_or([&] { return Workspace{compiled.make_solver()}; });
    workspace.shots.resize(std::max(workspace.shots.size(), group.count));
    workspace.solvable.clear();
    for (size_t i = 0; i < group.count; ++i) {
        Shot& shot = workspace.shots[i];
        shot.posteriors = {};
        group.fill(i, shot);
        if (compiled.prepare(shot, priors_of(i)) || !shot.posteriors.empty())
            workspace.solvable.push_back(&shot);
    }
    workspace.solver->solve(workspace.solvable, poll);
    for (size_t i = 0; i < group.count; ++i) {
        compiled.interpret(workspace.shots[i], priors_of(i));
        group.take(i, workspace.shots[i]);
    }
    idle.give_back(std::move(workspace));
}

// Long pieces keep the lanes full; short ones share out evenly, and end soon after a cancellation.
size_t shots_per_piece(size_t shots, size_t edges, Device device, size_t threads) {
    const size_t scale = device == Device::cuda ? 2 : 1;
    const size_t most = scale * std::clamp<size_t>((size_t{1} << 27) / (edges + 1), 256, 4096);
    const size_t pieces = round_up((shots + most - 1) / most, thread_count(threads));
    return std::max<size_t>(device == Device::cuda ? 256 : 16,
                            pieces == 0 ? 0 : (shots + pieces - 1) / pieces);
}

void check_packed_syndromes(std::span<const uint8_t> rows, size_t shots, size_t bits) {
    const size_t width = packed_size(bits);
    if (rows.size() != shots * width) {
        fail("expected {} bytes for {} syndromes of {} checks, but got {}", shots * width, shots, bits,
             rows.size());
    }
    for (size_t shot = 0; bits % 8 != 0 && shot < shots; ++shot) {
        if (rows[(shot + 1) * width - 1] >> (bits % 8) == 0) continue;
        fail("packed syndrome {} has a bit set past its {} checks; the bit order must be little-endian", shot,
             bits);
    }
}

}  // namespace cavity::syndrome
