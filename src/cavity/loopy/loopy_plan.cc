#include "cavity/loopy/loopy_plan.h"

#include <algorithm>
#include <numeric>

#include "cavity/base/parallel.h"

namespace cavity::loopy {

namespace {

/// Drops the impossible states from a row, and divides it by its largest entry, which it returns.
factors::Divisor normalise_prior(std::span<double> row, Scale scale, std::span<const unsigned char> possible,
                                 Scale wanted) {
    for (size_t state = 0; state < row.size(); ++state) {
        if (possible[state] == 0) row[state] = zero_of(scale);
    }
    return factors::write_weights({.scale = scale, .values = row}, wanted, row.data());
}

/// The residual schedule shares the sequential one's.
size_t layout_index(Schedule schedule) {
    return schedule == Schedule::flooding ? 0 : 1;
}

/// `write_weights` for the commonest case, a block with plain weights in each lane, with no copy on the way.
template <typename T>
void pack_tables(std::span<const double* const> tables, size_t size, T* packed, LogProduct& scale) {
    std::array<double, kBlockWidth> inverses;
    const size_t lanes = tables.size();
    for (size_t lane = 0; lane < lanes; ++lane) {
        double largest = std::numeric_limits<double>::min();  // The least that surely has an inverse.
        for (size_t i = 0; i < size; ++i) largest = std::max(largest, tables[lane][i]);
        scale.multiply(largest);
        inverses[lane] = 1 / largest;
    }
    for (size_t i = 0; i < size; ++i) {
        for (size_t lane = 0; lane < lanes; ++lane)
            *packed++ = static_cast<T>(tables[lane][i] * inverses[lane]);
    }
}

/// The same for Ising couplings.
void pack_pairs(std::span<const double* const> pairs, size_t first, PackedArray& packed, LogProduct& scale) {
    for (const double* pair : pairs) {
        const double largest = pair[0] + pair[1] > 0 ? std::max(pair[0], pair[1]) : 1;
        scale.multiply(largest);
        packed.write(first++, std::array{pair[0] / largest, pair[1] / largest});
    }
}

}  // namespace

LoopyPlan::LoopyPlan(const FactorGraph& model, size_t threads, std::optional<Schedule> expected,
                     const LoopyPlan* earlier)
    : model_(model), threads_(threads) {
    constexpr size_t kLeastFactorsToShare = 10'000;
    const auto side_by_side = [&](const auto& first, const auto& second) {
        parallel_for(model.factor_count() < kLeastFactorsToShare ? 1 : threads, 2, 1,
                     [&](size_t job, size_t) { job == 0 ? first() : second(); });
    };
    side_by_side([&] { possible_ = domains_.emplace(model).propagate(); }, [&] { catalog_.emplace(model); });
    side_by_side([&] { priors_.emplace(model, *catalog_); },
                 [&] {
                     const bool shares =
                         earlier != nullptr && Layout::is_same_for(earlier->catalog(), *catalog_);
                     layouts_ = shares ? earlier->layouts_ : std::make_shared<Layouts>();
                     if (expected) layout(*expected);
                 });
}

void LoopyPlan::find_domains(const Evidence& evidence, std::optional<graph::Domains>& domains) const {
    evidence.check(model_);
    if (!possible_) Evidence().fail_as_impossible();
    if (domains) {
        domains->undo(domains_->mark());
    } else {
        domains = domains_;
    }
    domains->apply(evidence);
    if (!domains->propagate()) evidence.fail_as_impossible();
}

const Layout& LoopyPlan::layout(Schedule schedule) const {
    return (*layouts_)[layout_index(schedule)].get([&] { return Layout(*catalog_, schedule); });
}

const PackedModel& LoopyPlan::packed(Schedule schedule, Precision precision) const {
    return packed_[layout_index(schedule)][static_cast<size_t>(precision)].get(
        [&] { return pack(layout(schedule), precision); });
}

double LoopyPlan::pack_weights(std::span<const Layout::FactorBlock> blocks, const FactorId* factor,
                               PackedArray& packed) const {
    const Scale wanted = scale_of(packed.precision());
    // The factors may lie anywhere. In loops of their own, the loads of many are under way at once.
    size_t count = 0;
    for (const Layout::FactorBlock& block : blocks) count += block.lanes;
    std::vector<PotentialId> ids(count);
    for (size_t i = 0; i < count; ++i) ids[i] = catalog_->original(model_.potential_id(factor[i]));
    std::vector<const double*> plain(count);  // The entries, where they are weights.
    for (size_t i = 0; i < count; ++i) {
        const PotentialView given = model_.potentials()[ids[i]];
        plain[i] = given.scale == Scale::linear ? given.values.data() : nullptr;
        constexpr size_t kLine = 64 / sizeof(double), kMostPrefetched = 8 * kLine;
        for (size_t x = 0; x < std::min(given.values.size() + kLine - 1, kMostPrefetched); x += kLine)
            __builtin_prefetch(given.values.data() + x);
    }

    LogProduct scale;
    std::vector<double> storage, weights;
    std::optional<PotentialId> current;  // The table that is in `weights`.
    factors::Divisor divisor;
    for (size_t first = 0; const Layout::FactorBlock& block : blocks) {
        const factors::MessageRule& rule = catalog_->rule(block.rule);
        const size_t begin = std::exchange(first, first + block.lanes);
        const std::span<const double*> tables(&plain[begin], block.lanes);
        const bool is_potts = rule.kind == PotentialKind::potts;
        if (wanted == Scale::linear && !block.shared && (is_potts || rule.kind == PotentialKind::table) &&
            std::ranges::count(tables, nullptr) == 0) {
            const size_t size = is_potts ? 2 : model_.potentials()[ids[begin]].values.size();
            if (is_ising(rule)) {
                pack_pairs(tables, block.first_weight, packed, scale);
            } else if (packed.precision() == Precision::float32) {
                pack_tables(tables, size, packed.data<float>() + block.first_weight, scale);
            } else {
                pack_tables(tables, size, packed.data<double>() + block.first_weight, scale);
            }
            continue;
        }
        for (size_t lane = 0; lane < block.lanes; ++lane) {
            const PotentialId table = ids[begin + lane];
            if (table != std::exchange(current, table)) {
                const PotentialView potential = catalog_->recast(table, storage);
                weights.resize(factors::weight_count(potential));
                divisor = factors::write_weights(potential, wanted, weights.data());
            }
            divisor.multiply_into(scale);
            if (block.shared && !(block.stores_table && lane == 0)) continue;
            if (is_ising(rule)) {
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
        row.resize(model_.cardinality(variable));
        normalise_prior(row, priors_->read(variable, row), domains_->possible(variable),
                        scale_of(packed.precision()))
            .multiply_into(scale);
        packed.write(layout.prior_of(variable), row);
    }
    return scale.log();
}

PackedModel LoopyPlan::pack(const Layout& layout, Precision precision) const {
    constexpr size_t kBlocksPerPiece = 32, kVariablesPerPiece = 4096;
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
    packed.log_scale = std::accumulate(logs.begin(), logs.end(), priors_->log_constant());
    return packed;
}

double LoopyPlan::add_evidence(const Evidence& evidence, const graph::Domains& domains, const Layout& layout,
                               PackedArray& priors) const {
    // The variables that the evidence reaches, each with its likelihoods if it has any.
    std::vector<std::pair<VariableId, const std::vector<double>*>> changes;
    changes.reserve(domains.mark() - domains_->mark() + evidence.likelihoods.size());
    for (const auto& exclusion : domains.exclusions().subspan(domains_->mark()))
        changes.emplace_back(exclusion.variable, nullptr);
    for (const auto& [variable, weights] : evidence.likelihoods) changes.emplace_back(variable, &weights);
    std::ranges::sort(changes);

    LogProduct before, after;
    std::vector<double> row;
    for (auto change = changes.begin(); change != changes.end();) {
        const VariableId variable = change->first;
        row.resize(model_.cardinality(variable));
        Scale scale = priors_->read(variable, row);
        normalise_prior(row, scale, domains_->possible(variable), scale).multiply_into(before);
        priors_->read(variable, row);
        for (; change != changes.end() && change->first == variable; ++change) {
            if (change->second == nullptr) continue;
            for (size_t state = 0; state < row.size(); ++state)
                row[state] = rescale(row[state], scale, Scale::log) + std::log((*change->second)[state]);
            scale = Scale::log;
        }
        normalise_prior(row, scale, domains.possible(variable), scale_of(priors.precision()))
            .multiply_into(after);
        priors.write(layout.prior_of(variable), row);
    }
    return after.log() - before.log();
}

}  // namespace cavity::loopy
