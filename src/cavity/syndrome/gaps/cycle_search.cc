#include "cavity/syndrome/gaps/cycle_search.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

namespace cavity::syndrome {

namespace {

/// A check's debt is at least its share of its lightest variable. That bound is seldom met, and this multiple
/// of it finds rivals sooner.
constexpr float kDebtPerBound = 2.5F;
/// The share of a variable's weight that a check gets if the correction holds it more than once, against 1
/// for any other.
constexpr float kShareOfInnerCheck = 0.3F;
/// Cycles that cost this many nats more than the best add little to a sum.
constexpr float kDepthOfSums = 5;
/// A cycle that avoids the correction holds a variable that flips an observable. The best few are tried.
constexpr size_t kLogicalStarts = 64;
constexpr size_t kStepsPerPoll = 4096;

}  // namespace

CycleSearch::CycleSearch(const SearchGraph& graph, std::span<const float> weights)
    : graph_(graph),
      weights_(weights),
      shared_debts_(graph.tanner.check_count(), INFINITY),
      checks_(graph.tanner.check_count()),
      roles_(weights.size()) {
    for (uint32_t v = 0; v < weights.size(); ++v) {
        const std::span<const uint32_t> checks = graph.tanner.checks_of(v);
        for (const uint32_t check : checks)
            shared_debts_[check] = std::min(shared_debts_[check], kDebtPerBound * weights[v] / checks.size());
        if (graph.classes[v] != 0 && !checks.empty()) logical_starts_.push_back(v);
    }
    Support by_degree(weights.size());
    std::iota(by_degree.begin(), by_degree.end(), 0);
    std::ranges::stable_sort(by_degree, {}, [&](uint32_t v) { return graph.tanner.checks_of(v).size(); });
    branches_ = Lists<uint32_t, uint32_t>::grouped(checks_.size(), [&](const auto& add) {
        for (const uint32_t v : by_degree) {
            for (const uint32_t check : graph.tanner.checks_of(v)) add(check, v);
        }
    });
    open_.resize(graph.tanner.max_check_degree());
    closing_.resize(open_.size());
    std::ranges::replace(shared_debts_, INFINITY, 0);
    debts_ = shared_debts_;
    std::ranges::stable_sort(logical_starts_, {}, [&](uint32_t v) { return rise_by(v); });
    logical_starts_.resize(std::min(logical_starts_.size(), kLogicalStarts));
}

void CycleSearch::run(const Support& correction, std::span<const float> weights,
                      std::span<const parity::PriorChange> changes, size_t steps, Poll poll) {
    begin(correction, weights, changes, steps);
    seeks_rivals_ = true;
    add_starts(correction, changes);
    explore(steps, poll);
    reset_debts(correction, changes);
}

void CycleSearch::run_for_detours(const Support& correction, const Support& other,
                                  std::span<const float> weights,
                                  std::span<const parity::PriorChange> changes, size_t steps_per_start,
                                  Poll poll) {
    Support starts;
    std::ranges::set_difference(correction, other, std::back_inserter(starts));
    begin(correction, weights, changes, steps_per_start * starts.size());
    seeks_rivals_ = false;
    for (const uint32_t v : starts) agenda_.add({kRoot, v}, rise_by(v));
    explore(steps_per_start * starts.size(), poll);
    reset_debts(correction, changes);
}

void CycleSearch::begin(const Support& correction, std::span<const float> weights,
                        std::span<const parity::PriorChange> changes, size_t steps) {
    weights_ = weights;
    paths_.assign(1, {});
    unmet_.clear();
    cycles_.clear();
    met_keys_.assign(std::bit_ceil(2 * steps + 2), 0);
    met_count_ = 0;
    best_logical_cost_ = INFINITY;
    agenda_.reset(steps);
    set_debts(correction, changes);
}

void CycleSearch::explore(size_t steps, Poll poll) {
    for (size_t taken = 0; taken < steps;) {
        const std::optional<PathAgenda::Step> step = agenda_.take(best_logical_cost_ + kDepthOfSums);
        if (!step) break;
        const Path path = extended(step->path, step->variable);
        if (!is_new(path)) continue;
        add_path(path);
        if (path.residual != 0) branch(paths_.size() - 1);
        if (++taken % kStepsPerPoll == 0) poll();
    }
}

void CycleSearch::set_debts(const Support& correction, std::span<const parity::PriorChange> changes) {
    for (const auto [v, weight] : changes) {
        const std::span<const uint32_t> checks = graph_.tanner.checks_of(v);
        for (const uint32_t check : checks)
            debts_[check] = std::min(debts_[check], kDebtPerBound * weight / checks.size());
    }
    for (const uint32_t v : correction) {
        roles_[v] = kInCorrection;
        for (const uint32_t check : graph_.tanner.checks_of(v)) ++checks_[check].holders;
    }
    const auto share_of = [&](uint32_t check) {
        return checks_[check].holders == 1 ? 1 : kShareOfInnerCheck;
    };
    for (const uint32_t v : correction) {
        float shares = 0;
        for (const uint32_t check : graph_.tanner.checks_of(v)) shares += share_of(check);
        for (const uint32_t check : graph_.tanner.checks_of(v)) {
            checks_[check].refund += weights_[v] * share_of(check) / shares / checks_[check].holders;
            debts_[check] = -checks_[check].refund;
        }
    }
}

void CycleSearch::reset_debts(const Support& correction, std::span<const parity::PriorChange> changes) {
    const auto reset = [&](uint32_t v) {
        roles_[v] = 0;
        for (const uint32_t check : graph_.tanner.checks_of(v)) {
            checks_[check] = {};
            debts_[check] = shared_debts_[check];
        }
    };
    for (const uint32_t v : correction) reset(v);
    for (const parity::PriorChange& change : changes) reset(change.variable);
}

void CycleSearch::add_starts(const Support& correction, std::span<const parity::PriorChange> changes) {
    const auto add = [&](uint32_t v) { agenda_.add({kRoot, v}, rise_by(v)); };
    for (const uint32_t v : correction) add(v);
    for (const uint32_t v : logical_starts_) {
        if (roles_[v] == 0) add(v);
    }
    for (const auto [v, weight] : changes) {
        if (roles_[v] == 0 && graph_.classes[v] != 0 && !graph_.tanner.checks_of(v).empty()) add(v);
    }
}

CycleSearch::Path CycleSearch::extended(uint32_t path, uint32_t variable) const {
    const Path& parent = paths_[path];
    const float weight = weights_[variable];
    return {.parent = path,
            .variable = variable,
            .cost = parent.cost + (roles_[variable] == kInCorrection ? -weight : weight),
            .logical_class = parent.logical_class ^ graph_.classes[variable],
            .key = parent.key ^ parity::scramble(variable),
            .residual = parent.residual ^ graph_.columns.fingerprint_of(variable)};
}

bool CycleSearch::is_new(const Path& path) {
    const auto slot_of = [&](uint64_t key) -> uint64_t& {
        const size_t mask = met_keys_.size() - 1;
        size_t slot = key & mask;
        while (met_keys_[slot] != 0 && met_keys_[slot] != key) slot = (slot + 1) & mask;
        return met_keys_[slot];
    };
    if (std::exchange(slot_of(path.key), path.key) == path.key) return false;
    if (2 * ++met_count_ < met_keys_.size()) return true;
    for (const uint64_t key : std::exchange(met_keys_, std::vector<uint64_t>(2 * met_keys_.size())))
        slot_of(key) = key;
    return true;
}

void CycleSearch::add_path(Path path) {
    if (path.residual == 0) {
        cycles_.push_back({static_cast<uint32_t>(paths_.size()), path.cost, path.logical_class});
        if (path.logical_class != 0 && seeks_rivals_)
            best_logical_cost_ = std::min(best_logical_cost_, path.cost);
        return paths_.push_back(path);
    }
    const Path& parent = paths_[path.parent];
    const std::span<const uint32_t> flipped = graph_.tanner.checks_of(path.variable);
    path.unmet_begin = unmet_.size();
    unmet_.resize(unmet_.size() + parent.unmet_end - parent.unmet_begin + flipped.size());
    const auto before = std::span(unmet_).first(parent.unmet_end).subspan(parent.unmet_begin);
    const auto end =
        std::ranges::set_symmetric_difference(before, flipped, unmet_.begin() + path.unmet_begin).out;
    unmet_.erase(end, unmet_.end());
    path.unmet_end = unmet_.size();
    paths_.push_back(path);
}

void CycleSearch::close_after(PathAgenda::Step step) {
    const Path last_but_one = extended(step.path, step.variable);
    const auto keep = [&](const Path& cycle) {
        const float most = cycle.logical_class == 0 ? kDepthOfSums : best_logical_cost_ + kDepthOfSums;
        if (cycle.cost >= most || !is_new(cycle)) return false;
        add_path(cycle);
        return true;
    };
    if (last_but_one.residual == 0) return void(keep(last_but_one));
    graph_.columns.find(last_but_one.residual, [&](uint32_t last) {
        if ((roles_[last] & kOnPath) != 0 || last == step.variable) return false;
        paths_.push_back(last_but_one);
        if (!keep(extended(paths_.size() - 1, last))) paths_.pop_back();
        return false;
    });
}

[[gnu::flatten]] void CycleSearch::branch(uint32_t path) {
    const auto unmet = std::span(unmet_).first(paths_[path].unmet_end).subspan(paths_[path].unmet_begin);
    const auto flip_unmet = [&] {
        for (const uint32_t check : unmet) {
            debts_[check] = -debts_[check];
            checks_[check].is_unmet ^= true;
        }
    };
    enter_path(path);
    float outlook = paths_[path].cost;
    for (const uint32_t check : unmet) outlook += debts_[check];
    // The dearest check goes first, so that a hopeless path shows itself early.
    const uint32_t dearest = std::ranges::max(unmet, {}, [&](uint32_t check) { return debts_[check]; });
    flip_unmet();
    // Which branches are worth a second look cannot be predicted, so they are listed without a test.
    const uint64_t residual = paths_[path].residual;
    const float limit = agenda_.limit();
    size_t open = 0, closing = 0;
    for (const uint32_t v : branches_[dearest]) {
        const uint64_t rest = residual ^ graph_.columns.fingerprint_of(v);
        const int is_free = (roles_[v] & kOnPath) == 0, closes = rest == 0;
        const float next = outlook + rise_by(v);
        open_[open] = {v, next};
        closing_[closing] = v;
        open += is_free & (1 - closes) & static_cast<int>(next < limit);
        closing += is_free & (closes | static_cast<int>(graph_.columns.may_hold(rest)));
    }
    for (const auto& [v, next] : std::span(open_).first(open)) agenda_.add({path, v}, next);
    for (const uint32_t v : std::span(closing_).first(closing)) close_after({path, v});
    flip_unmet();
    leave_path(path);
}

void CycleSearch::enter_path(uint32_t path) {
    for_each_variable(path, [&](uint32_t v) {
        roles_[v] |= kOnPath;
        if (roles_[v] == kOnPath) return;
        for (const uint32_t check : graph_.tanner.checks_of(v)) {
            if (--checks_[check].holders == 0) debts_[check] = checks_[check].refund;
        }
    });
}

void CycleSearch::leave_path(uint32_t path) {
    for_each_variable(path, [&](uint32_t v) {
        roles_[v] &= kInCorrection;
        if (roles_[v] == 0) return;
        for (const uint32_t check : graph_.tanner.checks_of(v)) {
            ++checks_[check].holders;
            debts_[check] = -checks_[check].refund;
        }
    });
}

float CycleSearch::rise_by(uint32_t variable) const {
    if (roles_[variable] != kInCorrection) [[likely]] {
        float rise = weights_[variable];
        for (const uint32_t check : graph_.tanner.checks_of(variable)) rise += debts_[check];
        return rise;
    }
    float rise = -weights_[variable];
    for (const uint32_t check : graph_.tanner.checks_of(variable)) {
        const auto [refund, holders, is_unmet] = checks_[check];
        rise += is_unmet || holders > 1 ? debts_[check] : refund;
    }
    return rise;
}

}  // namespace cavity::syndrome
