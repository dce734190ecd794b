#include "cavity/syndrome/plan.h"

#include <algorithm>
#include <cmath>

#include "cavity/syndrome/bp.h"
#include "cavity/syndrome/mechanism_merger.h"
#include "cavity/syndrome/osd.h"
#include "cavity/syndrome/relay.h"

namespace cavity::syndrome {

namespace {

bool is_assumed(double prior) {
    return prior > 0.5;
}
double chance_of_surprise(double prior) {
    return is_assumed(prior) ? 1 - prior : prior;
}

/// |ln((1 - p) / p)|.
float weight_of_prior(double prior) {
    const double p = chance_of_surprise(prior);
    return p == 0.5 ? 0 : static_cast<float>(std::log(1 - p) - std::log(p));
}

Support assumed_columns(std::span<const double> priors) {
    Support columns;
    for (uint32_t j = 0; j < priors.size(); ++j) {
        if (is_assumed(priors[j])) columns.push_back(j);
    }
    return columns;
}

}  // namespace

SyndromePlan::SyndromePlan(const ErrorModel& model, const SyndromeOptions& options, bool keep_columns,
                           uint32_t first_open_check)
    : model_(model),
      options_(options),
      first_open_check_(first_open_check),
      assumed_(assumed_columns(model.priors)) {
    if (options.osd_search == OsdSearch::exhaustive) check_exhaustive_order(model.checks, *options.osd_order);
    assumed_syndrome_ = model.checks.times(assumed_);
    if (keep_columns) weigh_all_columns();
    BinaryMatrix checks = keep_columns ? model.checks : merge_columns();
    edge_count_ = checks.entry_count();
    column_space_.emplace(checks);
    if (options.method == SyndromeMethod::automatic) {
        automatic_graph_.emplace(std::move(checks), weights_, find_classes());
    } else if (options.method == SyndromeMethod::relay) {
        relay_graph_.emplace(std::move(checks), find_classes());
    } else {
        bp_graph_.emplace(std::move(checks));
    }
}

SyndromePlan::SyndromePlan(const ErrorModel& model, const SyndromeOptions& options)
    : model_(model), options_(options), assumed_(assumed_columns(model.priors)) {
    weigh_all_columns();
    gap_graph_.emplace(model.checks, weights_, find_classes());
}

SyndromePlan::SyndromePlan(const ErrorModel& model, const SyndromeOptions& options,
                           const Lazy<double>& headroom, Poll poll)
    : SyndromePlan(model, options) {
    gap_graph_->measure(headroom, poll);
}

bool SyndromePlan::matches_rivals(const ErrorModel& model) {
    return SyndromePlan(model, {}).gap_graph_->is_matched();
}

void SyndromePlan::weigh_all_columns() {
    weights_.resize(model_.priors.size());
    std::ranges::transform(model_.priors, weights_.begin(), weight_of_prior);
}

std::vector<uint64_t> SyndromePlan::find_classes() const {
    std::vector<uint64_t> classes(weights_.size());
    for (size_t v = 0; v < classes.size(); ++v) {
        const size_t j = column_of_.empty() ? v : column_of_[v];
        if (model_.observables.column_count() > 0)
            classes[v] = parity::fingerprint(model_.observables.column(j)) & ~kOpenEnd;
        const std::span<const uint32_t> checks = model_.checks.column(j);
        if (!checks.empty() && checks[0] >= first_open_check_) classes[v] |= kOpenEnd;
    }
    return classes;
}

BinaryMatrix SyndromePlan::merge_columns() {
    MechanismMerger merger;
    for (uint32_t j = 0; j < model_.priors.size(); ++j) {
        const double chance = chance_of_surprise(model_.priors[j]);
        if (chance == 0 || model_.checks.column(j).empty()) continue;
        const uint32_t variable = merger.add(model_.checks.column(j), {}, chance);
        if (variable == column_of_.size()) column_of_.push_back(j);
        if (chance > chance_of_surprise(model_.priors[column_of_[variable]])) column_of_[variable] = j;
    }
    ErrorModel merged = std::move(merger).finish(model_.checks.row_count(), 0);
    for (const double prior : merged.priors) weights_.push_back(weight_of_prior(prior));
    return std::move(merged.checks);
}

std::unique_ptr<Solver> SyndromePlan::make_solver() const {
    if (gap_graph_) return gap_graph_->make_appraiser(options_);
    if (automatic_graph_) return automatic_graph_->make_solver(options_);
    if (relay_graph_) return make_relay_solver(*relay_graph_, weights_, options_);
    return make_bp_solver(*bp_graph_, weights_, options_);
}

bool SyndromePlan::prepare(Shot& shot, std::span<const ColumnPrior> own, Support& assumed) const {
    assumed = assumed_;
    const size_t flipped = shot.syndrome.size();
    const auto add = [&](std::span<const uint32_t> checks) {
        shot.syndrome.insert(shot.syndrome.end(), checks.begin(), checks.end());
    };
    add(assumed_syndrome_);
    for (const auto [j, prior] : own) {
        shot.changes.push_back({j, weight_of_prior(prior)});
        if (is_assumed(prior) == is_assumed(model_.priors[j])) continue;
        assumed.push_back(j);
        add(model_.checks.column(j));
    }
    if (assumed.size() > assumed_.size()) parity::cancel_pairs(assumed);
    if (gap_graph_) {
        shot.correction.insert(shot.correction.end(), assumed.begin(), assumed.end());
        parity::cancel_pairs(shot.correction);
        return shot.valid = true;
    }
    if (shot.syndrome.size() > flipped) parity::cancel_pairs(shot.syndrome);
    return !column_space_->rules_out(shot.syndrome);
}

void SyndromePlan::interpret(Shot& shot, const Support& assumed) const {
    if (!column_of_.empty()) {
        for (uint32_t& variable : shot.correction) variable = column_of_[variable];
    }
    shot.correction.insert(shot.correction.end(), assumed.begin(), assumed.end());
    parity::cancel_pairs(shot.correction);
    if (shot.posteriors.empty()) return;
    for (const uint32_t j : assumed) shot.posteriors[j] = -shot.posteriors[j];
}

}  // namespace cavity::syndrome
