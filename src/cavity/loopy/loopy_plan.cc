#include "cavity/loopy/loopy_plan.h"

#include <algorithm>
#include <numeric>

#include "cavity/base/parallel.h"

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

/// The residual schedule shares the sequential one's.
size_t layout_index(Schedule schedule) {
    return schedule == Schedule::flooding ? 0 : 1;
}

/// `write_weights` for the commonest case, plain weights in a lane of their own, with no copy on the way.
double pack_plainly(std::span<const double> values, bool ising, const Layout::FactorBlock& block, size_t lane,
                    PackedArray& packed) {
    double largest = std::ranges::max(values);
    if (largest == 0) largest = 1;
    if (ising) {
        packed.write(block.first_weight + lane, std::array{values[0] / largest, values[1] / largest});
    } else {
        for (size_t i = 0; i < values.size(); ++i)
            packed.set(block.first_weight + i * block.lanes + lane, values[i] / largest);
    }
    return largest;
}

}  // namespace

LoopyPlan::LoopyPlan(const FactorGraph& model, size_t threads, std::optional<Schedule> expected)
    : model_(model), threads_(threads), catalog_(model) {
    const auto find_priors = [&] {
        possible_ = domains_.emplace(model).propagate();
        log_priors_ = RaggedArray(model.cardinalities(), 0);
        for (FactorId factor = 0; factor < model.factor_count(); ++factor) {
            if (catalog_.rule_of(model.potential_id(factor)) == Catalog::kNoMessages)
                fold_into_priors(factor);
        }
    };
    constexpr size_t kLeastFactorsToShare = 10'000;
    parallel_for(model.factor_count() < kLeastFactorsToShare ? 1 : threads, expected ? 2 : 1, 1,
                 [&](size_t job, size_t) {
                     if (job == 0) return find_priors();
                     layout(*expected);
                 });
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
    Domains domains = *domains_;
    domains.apply(evidence);
    if (!domains.propagate()) evidence.fail_as_impossible();
    return domains;
}

const Layout& LoopyPlan::layout(Schedule schedule) const {
    Lazy<Layout>& lazy = layouts_[layout_index(schedule)];
    const std::scoped_lock lock(lazy.mutex);
    if (!lazy.value) lazy.value.emplace(model_, catalog_, schedule);
    return *lazy.value;
}

const PackedModel& LoopyPlan::packed(Schedule schedule, Precision precision) const {
    Lazy<PackedModel>& lazy = packed_[layout_index(schedule)][static_cast<size_t>(precision)];
    const std::scoped_lock lock(lazy.mutex);
    if (!lazy.value) lazy.value = pack(layout(schedule), precision);
    return *lazy.value;
}

double LoopyPlan::pack_weights(std::span<const Layout::FactorBlock> blocks, const FactorId* factor,
                               PackedArray& packed) const {
    const Scale wanted = scale_of(packed.precision());
    LogProduct scale;
    std::vector<double> storage, weights;
    std::optional<PotentialId> current;  // The table that is in `weights`.
    Divisor divisor;
    for (const Layout::FactorBlock& block : blocks) {
        const MessageRule& rule = catalog_.rule(block.rule);
        const bool ising = is_ising(rule), is_potts = rule.kind == PotentialKind::potts;
        const bool is_plain =
            wanted == Scale::linear && !block.shared && (is_potts || rule.kind == PotentialKind::table);
        for (size_t lane = 0; lane < block.lanes; ++lane) {
            const PotentialId table = catalog_.original(model_.potential_id(*factor++));
            if (const PotentialView given = model_.potentials()[table]; is_plain && given.scale == wanted) {
                scale.multiply(pack_plainly(is_potts ? given.values.first(2) : given.values, ising, block,
                                            lane, packed));
                continue;
            }
            if (table != std::exchange(current, table)) {
                const PotentialView potential = catalog_.recast(table, storage);
                weights.resize(weight_count(potential));
                divisor = write_weights(potential, wanted, weights.data());
            }
            divisor.multiply_into(scale);
            if (block.shared && !(block.stores_table && lane == 0)) continue;
            if (ising) {
                packed.write(block.first_weight + lane, weights);
            } else {
                const size_t stride = block.shared ? 1 : block.lanes;
                for (size_t i = 0; i < weights.size(); ++i)
                    packed.set(block.first_weight + i * stride + lane, weights[i]);
            }
        }
    }
    return scale.log();
}

double LoopyPlan::pack_priors(const Layout& layout, VariableId begin, VariableId end,
                              PackedArray& packed) const {
    LogProduct scale;
    std::vector<double> row;
    for (VariableId variable = begin; variable < end; ++variable) {
        row.assign(log_priors_[variable].begin(), log_priors_[variable].end());
        scale.add_log(store_prior(row, domains_->possible(variable), packed.precision(), packed,
                                  layout.prior_of(variable)));
    }
    return scale.log();
}

PackedModel LoopyPlan::pack(const Layout& layout, Precision precision) const {
    constexpr size_t kBlocksPerPiece = 256, kVariablesPerPiece = 4096;
    PackedModel packed{{precision, layout.weights_size, 1}, {precision, layout.prior_size, kBlockWidth}};
    const std::span blocks = layout.factor_blocks;
    std::vector<const FactorId*> first_factors;
    const FactorId* factor = layout.factors.data();
    for (size_t block = 0; block < blocks.size(); factor += blocks[block++].lanes) {
        if (block % kBlocksPerPiece == 0) first_factors.push_back(factor);
    }
    std::vector<double> logs(first_factors.size() + model_.variable_count() / kVariablesPerPiece + 1, 0);
    parallel_for(threads_, blocks.size(), kBlocksPerPiece, [&](size_t begin, size_t end) {
        const size_t piece = begin / kBlocksPerPiece;
        logs[piece] = pack_weights(blocks.subspan(begin, end - begin), first_factors[piece], packed.weights);
    });
    parallel_for(threads_, model_.variable_count(), kVariablesPerPiece, [&](size_t begin, size_t end) {
        logs[first_factors.size() + begin / kVariablesPerPiece] =
            pack_priors(layout, begin, end, packed.priors);
    });
    packed.log_scale = std::accumulate(logs.begin(), logs.end(), log_constant_);
    return packed;
}

std::pair<PackedArray, double> LoopyPlan::priors_given(const Evidence& evidence, const Domains& domains,
                                                       Schedule schedule, Precision precision) const {
    const PackedModel& base = packed(schedule, precision);
    const Layout& places = layout(schedule);
    // The variables that the evidence reaches, each with its likelihoods if it has any.
    std::vector<std::pair<VariableId, const std::vector<double>*>> changes;
    for (const auto& exclusion : domains.exclusions().subspan(domains_->mark()))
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
            if (domains_->possible(variable)[state] != 0) old_divisor = std::max(old_divisor, row[state]);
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
