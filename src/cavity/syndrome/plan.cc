#include "cavity/syndrome/plan.h"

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
    return static_cast<float>(std::log(1 - p) - std::log(p));
}

}  // namespace

SyndromePlan::SyndromePlan(const ErrorModel& model, const SyndromeOptions& options, bool keep_columns,
                           uint32_t first_open_check)
    : model_(model), options_(options), first_open_check_(first_open_check) {
    if (options.osd_search == OsdSearch::exhaustive) check_exhaustive_order(model.checks, *options.osd_order);
    add_assumed_columns(model.priors, assumed_);
    assumed_syndrome_ = model.checks.times(assumed_);
    if (keep_columns) {
        for (const double prior : model.priors) weights_.push_back(weight_of_prior(prior));
    }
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
    if (automatic_graph_) return automatic_graph_->make_solver(options_);
    if (relay_graph_) return make_relay_solver(*relay_graph_, weights_, options_);
    return make_bp_solver(*bp_graph_, weights_, options_);
}

void SyndromePlan::add_assumed_columns(std::span<const double> priors, Support& columns) const {
    if (priors.empty()) columns.insert(columns.end(), assumed_.begin(), assumed_.end());
    for (uint32_t j = 0; j < priors.size(); ++j) {
        if (is_assumed(priors[j])) columns.push_back(j);
    }
}

bool SyndromePlan::prepare(Shot& shot, std::span<const double> priors) const {
    shot.changes.clear();
    shot.correction.clear();
    shot.valid = false;
    shot.iterations = 0;
    const size_t flipped = shot.syndrome.size();
    const auto add = [&](std::span<const uint32_t> checks) {
        shot.syndrome.insert(shot.syndrome.end(), checks.begin(), checks.end());
    };
    if (priors.empty()) add(assumed_syndrome_);
    for (uint32_t j = 0; j < priors.size(); ++j) {
        if (priors[j] != model_.priors[j]) shot.changes.push_back({j, weight_of_prior(priors[j])});
        if (is_assumed(priors[j])) add(model_.checks.column(j));
    }
    if (shot.syndrome.size() > flipped) parity::cancel_pairs(shot.syndrome);
    return !column_space_->rules_out(shot.syndrome);
}

void SyndromePlan::interpret(Shot& shot, std::span<const double> priors) const {
    if (!column_of_.empty()) {
        for (uint32_t& variable : shot.correction) variable = column_of_[variable];
    }
    add_assumed_columns(priors, shot.correction);
    parity::cancel_pairs(shot.correction);
    for (size_t j = 0; j < shot.posteriors.size(); ++j) {
        if (is_assumed(priors.empty() ? model_.priors[j] : priors[j]))
            shot.posteriors[j] = -shot.posteriors[j];
    }
}

}  // namespace cavity::syndrome
