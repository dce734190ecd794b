#include "cavity/pairwise/field_values.h"

#include <algorithm>
#include <cmath>

#include "cavity/base/costs.h"
#include "cavity/base/parallel.h"

namespace cavity::pairwise {

namespace {

constexpr size_t kRowsAtOnce = 4096;
/// A state that is further below the best, in units, is raised to this, so that sums stay finite. No pair
/// could make up for either.
constexpr double kLeastInUnits = -1e20;
/// A hard zero in a pair costs this many typical costs.
constexpr double kPenaltyOfAZero = 256;

}  // namespace

/// The logarithms of one variable's own factors and evidence.
class UnaryTerms {
  public:
    UnaryTerms(const Field& field, const Evidence& evidence) : field_(field), evidence_(evidence) {
        if (evidence.empty()) return;
        items_ = Lists<uint32_t, uint32_t>::grouped(field.size(), [&](const auto& add) {
            uint32_t item = 0;
            for (const auto& observation : evidence.observations) add(observation.variable, item++);
            for (const auto& likelihood : evidence.likelihoods) add(likelihood.variable, item++);
        });
    }

    /// `room` holds the result, unless one of the model's tables is that.
    std::span<const double> of(VariableId variable, std::vector<double>& room) const {
        const auto factors = field_.unary_factors[variable];
        const auto items = evidence_.empty() ? std::span<const uint32_t>() : items_[variable];
        if (factors.size() == 1 && items.empty()) {
            const PotentialView only = field_.model.potential(factors[0]);
            if (only.kind == PotentialKind::table && only.scale == Scale::log) return only.values;
        }
        room.assign(field_.model.cardinality(variable), 0);
        for (const FactorId factor : factors) {
            const PotentialView potential = field_.model.potential(factor);
            for (State x = 0; x < room.size(); ++x) {
                room[x] += potential.kind == PotentialKind::table
                               ? rescale(potential.values[x], potential.scale, Scale::log)
                               : potential.at({&x, 1}, Scale::log);
            }
        }
        const size_t observed = evidence_.observations.size();
        for (const uint32_t item : items) {
            for (State x = 0; x < room.size(); ++x) {
                room[x] += item >= observed ? std::log(evidence_.likelihoods[item - observed].weights[x])
                           : evidence_.observations[item].state == x ? 0
                                                                     : kLogZero;
            }
        }
        return room;
    }

  private:
    const Field& field_;
    const Evidence& evidence_;
    Lists<uint32_t, uint32_t> items_;  ///< The observations, and then the likelihoods.
};

namespace {

double largest_in(std::span<const double> row) {
    std::array<double, 4> largest{kLogZero, kLogZero, kLogZero, kLogZero};
    size_t x = 0;
    for (; x + 4 <= row.size(); x += 4) {
        for (size_t i = 0; i < 4; ++i) largest[i] = std::max(largest[i], row[x + i]);
    }
    for (; x < row.size(); ++x) largest[0] = std::max(largest[0], row[x]);
    return std::ranges::max(largest);
}

template <typename T>
void write_table(const Field& field, const PairCost& cost, double unit, double penalty, T* rows) {
    const PotentialView table = field.model.potentials()[cost.potential];
    const size_t height = table.shape[0], width = table.shape[1], stride = field.stride;
    std::fill_n(rows, (height + width) * stride, static_cast<T>(-cost.range / unit));
    for (State x = 0; x < height; ++x) {
        for (State y = 0; y < width; ++y) {
            const double log_weight = table.kind == PotentialKind::table
                                          ? rescale(table.values[x * width + y], table.scale, Scale::log)
                                          : table.at(std::array{x, y}, Scale::log);
            rows[x * stride + y] = rows[(height + y) * stride + x] =
                static_cast<T>(log_weight == kLogZero ? -penalty : (log_weight - cost.log_largest) / unit);
        }
    }
}

}  // namespace

template <typename T>
FieldValues<T>::FieldValues(const Field& field, const Evidence& evidence, size_t threads, Budget& budget)
    : field(field),
      unit(std::isnormal(field.largest_range) ? std::ldexp(1.0, std::ilogb(field.largest_range)) : 1),
      log_constant(field.log_constant),
      log_magnitude(field.log_magnitude),
      nodes(field.size() * field.stride),
      weights(field.costs.size()),
      tables(field.table_rows * field.stride) {
    if (log_constant == kLogZero) evidence.fail_as_impossible();
    write_nodes(evidence, threads, budget);
    write_pairs(threads, budget);
}

template <typename T>
void FieldValues<T>::write_nodes(const Evidence& evidence, size_t threads, Budget& budget) {
    const size_t stride = field.stride;
    const UnaryTerms terms(field, evidence);
    // The model's tables lie in the order of its variables, and reading them in another would be slower.
    std::vector<std::pair<long double, double>> sums(field.size() / kRowsAtOnce + 1);
    parallel_for(threads, field.size(), kRowsAtOnce, [&](size_t begin, size_t end) {
        std::vector<double> room;
        const double per_unit = 1 / unit;
        long double constant = 0;
        double magnitude = 0;
        for (VariableId variable = begin; variable < end; ++variable) {
            const std::span<const double> logs = terms.of(variable, room);
            const double largest = largest_in(logs);
            if (largest == kLogZero) evidence.fail_as_impossible();
            constant += largest;
            magnitude += std::abs(largest);
            T* row = &nodes[field.node_of[variable] * stride];
            for (size_t x = 0; x < logs.size(); ++x) {
                const double scaled = (logs[x] - largest) * per_unit;
                row[x] =
                    static_cast<T>(scaled < kLeastInUnits && logs[x] != kLogZero ? kLeastInUnits : scaled);
            }
            std::fill(row + logs.size(), row + stride, static_cast<T>(kLogZero));
        }
        sums[begin / kRowsAtOnce] = {constant, magnitude};
        budget.spend(Costs::kFieldSetUpEntry * (end - begin) * stride);
    });
    long double constant = log_constant;
    for (const auto& [piece, magnitude] : sums) {
        constant += piece;
        log_magnitude += magnitude;
    }
    log_constant = static_cast<double>(constant);
}

template <typename T>
void FieldValues<T>::write_pairs(size_t threads, Budget& budget) {
    std::ranges::transform(field.costs, weights.begin(), [&](const PairCost& cost) {
        return Weights{static_cast<T>(cost.near / unit), static_cast<T>(cost.far / unit)};
    });
    if (tables.empty()) return;
    double typical_cost = 2;  // No pair's finite cost is more.
    for (const T entry : std::span(nodes).first(field.has_zeros ? nodes.size() : 0))
        typical_cost -= entry == kLogZero ? 0 : 1.0 * entry / nodes.size();
    parallel_for(threads, field.costs.size(), kRowsAtOnce / field.stride + 1, [&](size_t begin, size_t end) {
        for (size_t i = begin; i < end; ++i) {
            if (field.costs[i].kind == PotentialKind::table)
                write_table(field, field.costs[i], unit, kPenaltyOfAZero * typical_cost,
                            &tables[field.tables[i].first * field.stride]);
        }
        budget.spend(0);
    });
    budget.spend(Costs::kTableEntry * tables.size() / 2);
}

template <typename T>
double FieldValues<T>::log_weight(std::span<const State> states) const {
    long double sum = 0;
    for (Node node = 0; node < field.size(); ++node) {
        sum += nodes[node * field.stride + states[node]];
        for (const Field::Link link : field.later(node))
            sum += log_weight(link, states[node], states[link.neighbour]);
    }
    return static_cast<double>(sum);
}

template <typename T>
void FieldValues<T>::clear_messages(size_t threads) {
    messages.resize(field.edge_count() * field.stride);
    parallel_for(threads, messages.size(), kRowsAtOnce * 128,
                 [&](size_t begin, size_t end) { std::fill(&messages[begin], messages.data() + end, 0); });
}

template class FieldValues<float>;
template class FieldValues<double>;

}  // namespace cavity::pairwise
