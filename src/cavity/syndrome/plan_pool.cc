#include "cavity/syndrome/plan_pool.h"

#include <algorithm>

#include "cavity/base/fail.h"
#include "cavity/base/parallel.h"

namespace cavity::syndrome {

struct PlanPool::Heralded {
    Heralded(Heralds found, const PlanPool& outer)
        : heralds(std::move(found)), plans(heralds.quiet_model(), outer.options_, outer.first_open_check_) {}

    Heralds heralds;
    PlanPool plans;
};

const PlanPool::Heralded* PlanPool::heralded() const {
    const auto find = [&]() -> std::shared_ptr<const Heralded> {
        if (options_.method == SyndromeMethod::relay || options_.method == SyndromeMethod::bp) return nullptr;
        std::optional<Heralds> found = Heralds::find(model_);
        return found ? std::make_shared<Heralded>(std::move(*found), *this) : nullptr;
    };
    return heralded_.get(find).get();
}

const Heralds* PlanPool::heralds() const {
    return heralded() != nullptr ? &heralded()->heralds : nullptr;
}

const SyndromePlan& PlanPool::plan(bool for_own_priors) const {
    return heralded() != nullptr ? heralded()->plans.plan_for(all_columns)
                                 : plan_for(purpose_of(for_own_priors));
}

const SyndromePlan& PlanPool::plan_for(Purpose purpose) const {
    return plans_[purpose].get(
        [&] { return SyndromePlan(model_, options_, purpose == all_columns, first_open_check_); });
}

void PlanPool::run(const ShotGroup& group, const Lazy<double>* headroom, Poll poll) const {
    if (heralded() == nullptr || group.wants_posteriors) return run_as_written(group, headroom, poll);
    std::array<Support, 2> subsets;
    for (uint32_t i = 0; i < group.count; ++i)
        subsets[group.has_own_priors && heralds()->are_changed_by(group.priors_of(i))].push_back(i);
    for (const bool is_overruled : {false, true}) {
        const Support& subset = subsets[is_overruled];
        if (subset.empty()) continue;
        const auto fill = [&](size_t i, Shot& shot) { group.fill(subset[i], shot); };
        const auto priors_of = [&](size_t i) { return group.priors_of(subset[i]); };
        const auto take = [&](size_t i, Shot& shot) { group.take(subset[i], shot); };
        const ShotGroup part{subset.size(), group.has_own_priors, fill, priors_of, take};
        is_overruled ? run_as_written(part, headroom, poll) : run_without_heralds(part, headroom, poll);
    }
}

void PlanPool::run_without_heralds(const ShotGroup& group, const Lazy<double>* headroom, Poll poll) const {
    const Heralds& found = *heralds();
    Lists<uint32_t> fired;
    Support fired_now;
    std::vector<ColumnPrior> priors;  // Those of the shot that was filled last.
    const auto fill = [&](size_t i, Shot& shot) {
        group.fill(i, shot);
        priors.clear();
        if (group.has_own_priors) std::ranges::copy(group.priors_of(i), std::back_inserter(priors));
        if (headroom != nullptr) shot.syndrome = model_.checks.times(shot.correction);
        fired_now.clear();
        found.take_fired(shot.syndrome, fired_now, priors);
        fired.push_back(fired_now);
        found.drop_identities(shot.correction);
    };
    const auto priors_of = [&](size_t) { return std::span<const ColumnPrior>(priors); };
    const auto take = [&](size_t i, Shot& shot) {
        found.restore(fired[i], shot.correction);
        group.take(i, shot);
    };
    heralded()->plans.run_as_written({group.count, true, fill, priors_of, take}, headroom, poll);
}

void PlanPool::run_as_written(const ShotGroup& group, const Lazy<double>* headroom, Poll poll) const {
    const Purpose purpose = headroom != nullptr ? gaps : purpose_of(group.has_own_priors);
    const SyndromePlan& compiled =
        purpose == gaps ? plans_[gaps].get([&] { return SyndromePlan(model_, options_, *headroom, poll); })
                        : plan_for(purpose);
    Workspace workspace = idle_[purpose].take_or([&] { return Workspace{compiled.make_solver()}; });
    auto& [solver, shots, assumed, solvable] = workspace;
    shots.resize(std::max(shots.size(), group.count));
    assumed.resize(shots.size());
    solvable.clear();
    for (size_t i = 0; i < group.count; ++i) {
        Shot& shot = shots[i];
        shot.clear();
        group.fill(i, shot);
        const std::span<const ColumnPrior> own =
            group.has_own_priors ? group.priors_of(i) : std::span<const ColumnPrior>();
        if (compiled.prepare(shot, own, assumed[i]) || !shot.posteriors.empty()) solvable.push_back(&shot);
    }
    solver->solve(solvable, poll);
    for (size_t i = 0; i < group.count; ++i) {
        compiled.interpret(shots[i], assumed[i]);
        group.take(i, shots[i]);
    }
    idle_[purpose].give_back(std::move(workspace));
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
