#include "cavity/loopy/loopy_plan.h"

#include <algorithm>

namespace cavity {

namespace {

/// Drops the impossible states from a row of logarithms, scales it to a largest entry of one and stores it.
/// Returns the logarithm of the divisor.
double store_prior(std::span<double> row, std::span<const unsigned char> possible, Precision precision,
                   PackedArray& priors, Address address) {
    double largest = kLogZero;
    for (size_t state = 0; state < row.size(); ++state) {
        if (possible[state] == 0) row[state] = kLogZero;
        largest = std::max(largest, row[state]);
    }
    for (double& entry : row) {
        entry = entry == largest ? (precision == Precision::log ? 0 : 1)
                                 : rescale(entry - largest, Scale::log, scale_of(precision));
    }
    priors.write(address, row);
    return largest;
}

}  // namespace

LoopyPlan::LoopyPlan(const FactorGraph& model)
    : model_(model),
      catalog_(model),
      domains_(model),
      possible_(domains_.propagate()),
      log_priors_(model.cardinalities(), 0) {
    for (FactorId factor = 0; factor < model.factor_count(); ++factor) {
        if (catalog_.rule_of(model.potential_id(factor)) == Catalog::kNoMessages) fold_into_priors(factor);
    }
}

VariableId LoopyPlan::prior_variable(FactorId factor) const {
    return std::ranges::max(model_.scope(factor), {},
                            [&](VariableId variable) { return model_.cardinality(variable); });
}

void LoopyPlan::fold_into_priors(FactorId factor) {
    const PotentialView potential = model_.potential(factor);
    if (potential.arity() == 0) {
        log_constant_ += potential.at({}, Scale::log);
        return;
    }
    const std::span<double> prior = log_priors_[prior_variable(factor)];
    for (State state = 0; state < prior.size(); ++state) {
        prior[state] += potential.kind == PotentialKind::table
                            ? rescale(potential.values[state], potential.scale, Scale::log)
                            : potential.at({&state, 1}, Scale::log);
    }
}

Domains LoopyPlan::domains_given(const Evidence& evidence) const {
    evidence.check(model_);
    if (!possible_) Evidence().fail_as_impossible();
    Domains domains = domains_;
    domains.apply(evidence);
    if (!domains.propagate()) evidence.fail_as_impossible();
    return domains;
}

const Layout& LoopyPlan::layout(Schedule schedule) const {
    Lazy<Layout>& lazy = layouts_[static_cast<size_t>(schedule)];
    const std::scoped_lock lock(lazy.mutex);
    if (!lazy.value) lazy.value.emplace(model_, catalog_, schedule);
    return *lazy.value;
}

const PackedModel& LoopyPlan::packed(Schedule schedule, Precision precision) const {
    Lazy<PackedModel>& lazy = packed_[static_cast<size_t>(schedule)][static_cast<size_t>(precision)];
    const std::scoped_lock lock(lazy.mutex);
    if (!lazy.value) lazy.value = pack(layout(schedule), precision);
    return *lazy.value;
}

PackedModel LoopyPlan::pack(const Layout& layout, Precision precision) const {
    PackedModel packed{{precision, layout.weights_size, 1}, {precision, layout.prior_size, layout.width}};
    LogProduct scale;
    scale.add_log(log_constant_);
    std::vector<double> storage, weights;
    std::optional<PotentialId> current;  // The table that is in `weights`.
    Divisor divisor;
    const FactorId* factor = layout.factors.data();
    for (const Layout::FactorBlock& block : layout.factor_blocks) {
        const bool ising = is_ising(catalog_.rule(block.rule));
        for (size_t lane = 0; lane < block.lanes; ++lane) {
            const PotentialId table = catalog_.original(model_.potential_id(*factor++));
            const bool is_new = table != std::exchange(current, table);
            if (is_new) {
                const PotentialView potential = catalog_.recast(table, storage);
                weights.resize(weight_count(potential));
                divisor = write_weights(potential, scale_of(precision), weights.data());
            }
            divisor.multiply_into(scale);
            if (ising) {
                packed.weights.write(block.first_weight + lane, weights);
            } else if (is_new || !block.shared) {
                const size_t stride = block.shared ? 1 : block.lanes;
                for (size_t i = 0; i < weights.size(); ++i)
                    packed.weights.set(block.first_weight + i * stride + lane, weights[i]);
            }
        }
    }
    for (VariableId variable = 0; variable < model_.variable_count(); ++variable) {
        storage.assign(log_priors_[variable].begin(), log_priors_[variable].end());
        scale.add_log(store_prior(storage, domains_.possible(variable), precision, packed.priors,
                                  layout.prior_of(variable)));
    }
    packed.log_scale = scale.log();
    return packed;
}

std::pair<PackedArray, double> LoopyPlan::priors_given(const Evidence& evidence, const Domains& domains,
                                                       Schedule schedule, Precision precision) const {
    const PackedModel& base = packed(schedule, precision);
    const Layout& places = layout(schedule);
    // The variables that the evidence reaches, each with its likelihoods if it has any.
    std::vector<std::pair<VariableId, const std::vector<double>*>> changes;
    for (const auto& exclusion : domains.exclusions().subspan(domains_.mark()))
        changes.emplace_back(exclusion.variable, nullptr);
    for (const auto& [variable, weights] : evidence.likelihoods) changes.emplace_back(variable, &weights);
    std::ranges::sort(changes);

    PackedArray priors = base.priors;
    double log_scale = base.log_scale;
    std::vector<double> row;
    for (auto change = changes.begin(); change != changes.end();) {
        const VariableId variable = change->first;
        row.assign(log_priors_[variable].begin(), log_priors_[variable].end());
        double old_divisor = kLogZero;
        for (size_t state = 0; state < row.size(); ++state) {
            if (domains_.possible(variable)[state] != 0) old_divisor = std::max(old_divisor, row[state]);
        }
        for (; change != changes.end() && change->first == variable; ++change) {
            for (size_t state = 0; change->second && state < row.size(); ++state)
                row[state] += std::log((*change->second)[state]);
        }
        log_scale +=
            store_prior(row, domains.possible(variable), precision, priors, places.prior_of(variable)) -
            old_divisor;
    }
    return {std::move(priors), log_scale};
}

}  // namespace cavity
