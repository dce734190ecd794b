#include "cavity/syndrome/short_search.h"

#include <algorithm>
#include <tuple>

namespace cavity::syndrome {

namespace {

/// The most edges that one search may visit.
constexpr size_t kMostWork = 1 << 22;
/// Covers the rounding in a sum of shares.
constexpr float kShareTolerance = 1e-3F;

}  // namespace

ShortSearch::ShortSearch(const SearchGraph& graph)
    : graph_(graph),
      is_barred_(graph.tanner.variable_count()),
      hits_(graph.tanner.variable_count()),
      shares_(graph.tanner.check_count()),
      near_at_(graph.tanner.check_count()) {}

bool ShortSearch::improve(Shot& shot, std::span<const float> weights) {
    work_ = 0;
    if (shot.correction.size() < 2) return false;
    const size_t most = std::min(shot.correction.size() - 1, kMostVariables);
    if (shot.syndrome.size() > most * graph_.tanner.max_variable_degree()) return false;
    weights_ = weights;
    const double weight = weight_of(shot.correction, weights);
    to_beat_ = weight;
    residuals_[0] = shot.syndrome;
    for (size_t room = std::min<size_t>(2, most); room <= most && to_beat_ == weight; ++room) extend(room, 0);
    if (to_beat_ == weight) return false;
    shot.correction = best_;
    return true;
}

void ShortSearch::extend(size_t room, double weight) {
    const size_t depth = chosen_.size();
    const Support& residual = residuals_[depth];
    if (residual.empty()) return consider(weight);
    if (residual.size() > room * graph_.tanner.max_variable_degree()) return;
    if (room == 1) return finish_with_one(parity::fingerprint(residual), weight);
    if (has_scattered_checks(residual, room)) return;
    if (room == 2) return finish_with_two(residual, parity::fingerprint(residual), weight);

    list_branches(residual, room, static_cast<float>(to_beat_ - weight), branches_[depth]);
    for (const uint32_t v : branches_[depth]) {
        is_barred_[v] = 1;
        if (weight + weights_[v] >= to_beat_ || work_ > kMostWork) continue;
        residuals_[depth + 1].clear();
        std::ranges::set_symmetric_difference(residual, graph_.tanner.checks_of(v),
                                              std::back_inserter(residuals_[depth + 1]));
        chosen_.push_back(v);
        extend(room - 1, weight + weights_[v]);
        chosen_.pop_back();
    }
    for (const uint32_t v : branches_[depth]) is_barred_[v] = 0;
}

void ShortSearch::finish_with_one(uint64_t fingerprint, double weight) {
    if (fingerprint == 0) return consider(weight);
    graph_.columns.find(fingerprint, [&](uint32_t v) {
        chosen_.push_back(v);
        consider(weight + weights_[v]);
        chosen_.pop_back();
        return false;
    });
}

void ShortSearch::finish_with_two(const Support& residual, uint64_t fingerprint, double weight) {
    const auto degree = [&](uint32_t check) { return graph_.tanner.variables_of(check).size(); };
    const uint32_t check = std::ranges::min(residual, {}, degree);
    work_ += degree(check);
    for (const uint32_t v : graph_.tanner.variables_of(check)) {
        const uint64_t rest = fingerprint ^ graph_.columns.fingerprint_of(v);
        if (rest != 0 && !graph_.columns.may_hold(rest)) continue;
        chosen_.push_back(v);
        finish_with_one(rest, weight + weights_[v]);
        chosen_.pop_back();
    }
}

void ShortSearch::consider(double weight) {
    if (weight > to_beat_ - kLeastGain || graph_.tanner.matrix().times(chosen_) != residuals_[0]) return;
    to_beat_ = weight;
    best_ = chosen_;
    parity::cancel_pairs(best_);
}

/// Checks of which no two share a variable need a variable each.
bool ShortSearch::has_scattered_checks(const Support& residual, size_t room) {
    if (graph_.tanner.max_variable_degree() > kMaxPolishedDegree) return false;
    ++visit_;
    for (const uint32_t check : residual) {
        if (near_at_[check] == visit_) continue;
        if (room-- == 0) return true;
        work_ += graph_.neighbours.column(check).size();
        for (const uint32_t near : graph_.neighbours.column(check)) near_at_[near] = visit_;
    }
    return false;
}

/// Let each variable split its count of 1, and its weight, evenly among the unmet checks that it touches, and
/// give each check the least *share* that it is offered. A completion then costs at least the sum of all
/// shares, plus what each of its variables costs beyond the shares of its checks.
void ShortSearch::list_branches(const Support& residual, size_t room, float weight_left, Support& branches) {
    const parity::TannerGraph& graph = graph_.tanner;
    for (const uint32_t check : residual) {
        work_ += 3 * graph.variables_of(check).size();
        for (const uint32_t v : graph.variables_of(check)) hits_[v] += is_barred_[v] ? 0.F : 1.F;
    }
    Cost spare{static_cast<float>(room) + kShareTolerance, weight_left};
    for (const uint32_t check : residual) {
        float most = 0;
        float least = INFINITY;
        for (const uint32_t v : graph.variables_of(check)) {
            most = std::max(most, hits_[v]);
            least = std::min(least, weights_[v] / hits_[v]);
        }
        spare -= shares_[check] = {1 / most, least};
    }
    branches.clear();
    if (spare.count >= 0 && spare.weight >= 0) {
        const auto difficulty = [&](uint32_t check) {
            return shares_[check].weight / static_cast<float>(graph.variables_of(check).size());
        };
        for (const uint32_t v : graph.variables_of(std::ranges::max(residual, {}, difficulty))) {
            Cost excess{1, weights_[v]};
            for (const uint32_t check : graph.checks_of(v)) excess -= shares_[check];
            if (excess.count <= spare.count && excess.weight <= spare.weight && !is_barred_[v])
                branches.push_back(v);
        }
        // The work may run out, so the variables that leave the fewest checks unmet go first.
        std::ranges::sort(branches, {}, [&](uint32_t v) {
            return std::tuple(static_cast<float>(graph.checks_of(v).size()) - 2 * hits_[v], weights_[v], v);
        });
    }
    for (const uint32_t check : residual) {
        shares_[check] = {};
        for (const uint32_t v : graph.variables_of(check)) hits_[v] = 0;
    }
}

}  // namespace cavity::syndrome
