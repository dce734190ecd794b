#include "cavity/syndrome/plan.h"

#include <cmath>

#include "cavity/syndrome/bp.h"
#include "cavity/syndrome/challenge.h"
#include "cavity/syndrome/mechanism_merger.h"
#include "cavity/syndrome/osd.h"
#include "cavity/syndrome/relay.h"
#include "cavity/syndrome/soften.h"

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

SyndromePlan::SyndromePlan(const ErrorModel& model, const SyndromeOptions& options, bool keep_columns)
    : model_(model), options_(options) {
    if (options.osd_search == OsdSearch::exhaustive) check_exhaustive_order(model.checks, *options.osd_order);
    add_assumed_columns(model.priors, assumed_);
    assumed_syndrome_ = model.checks.times(assumed_);
    if (keep_columns) {
        for (const double prior : model.priors) weights_.push_back(weight_of_prior(prior));
    }
    BinaryMatrix checks = keep_columns ? model.checks : merge_columns();
    edge_count_ = checks.entry_count();
    column_space_.emplace(checks);
    const bool is_automatic = options.method == SyndromeMethod::automatic;
    if (!options.uses_relay()) {
        bp_graph_.emplace(std::move(checks));
    } else if (is_automatic && is_graphlike(checks)) {
        matching_graph_.emplace(checks, find_classes());
    } else {
        std::optional<BasisSplit> split = is_automatic ? find_basis_split(checks) : std::nullopt;
        search_graph_.emplace(std::move(checks), find_classes());
        if (split) split_.emplace(std::move(*split), search_graph_->classes);
    }
}

std::vector<uint64_t> SyndromePlan::find_classes() const {
    std::vector<uint64_t> classes(weights_.size());
    for (size_t v = 0; v < classes.size() && model_.observables.column_count() > 0; ++v)
        classes[v] = parity::fingerprint(model_.observables.column(column_of_.empty() ? v : column_of_[v]));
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
    if (bp_graph_) return make_bp_solver(*bp_graph_, weights_, options_);
    if (matching_graph_) return matching_graph_->make_solver(weights_, options_);
    std::unique_ptr<Solver> proposer =
        split_ ? make_correlated_solver(*split_, *search_graph_, weights_, options_)
               : make_relay_solver(*search_graph_, weights_, options_);
    if (options_.method == SyndromeMethod::relay) return proposer;
    const double effort = options_.effort.value_or(1);
    std::unique_ptr<Solver> solver = make_challenger(std::move(proposer), *search_graph_, weights_, effort);
    const bool is_matched = split_ && split_->bases[split_->main_basis].is_matched();
    if (!is_matched || effort == 0 || !has_dense_events(search_graph_->tanner, weights_)) return solver;
    return make_softener(std::move(solver), *search_graph_, weights_);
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
