#pragma once

#include <gtest/gtest.h>

#include <random>

#include "cavity/graph/brute_force.test.h"

namespace cavity::graph {

/// Seeded potentials of every kind, and small models made of them.
struct RandomModels {
    std::mt19937_64 random;
    double zero_share = 0;
    /// Logarithms of entries are uniform in ±spread. At 740 they reach the subnormals.
    double spread = 1.5;

    explicit RandomModels(uint64_t seed) : random(seed) {}

    size_t below(size_t bound) { return random() % bound; }
    double uniform() { return static_cast<double>(random() >> 11) * 0x1p-53; }

    std::vector<double> entries(size_t count, Scale scale) {
        std::vector<double> values(count);
        for (double& value : values) {
            const double log_value =
                uniform() < zero_share ? kLogZero : std::min(spread * (2 * uniform() - 1), 709.0);
            value = rescale(log_value, Scale::log, scale);
        }
        return values;
    }

    Potential potential(PotentialKind kind, std::vector<State> shape) {
        const Scale scale = below(2) == 0 ? Scale::linear : Scale::log;
        const size_t arity = shape.size();
        switch (kind) {
            case PotentialKind::table: {
                const auto size = static_cast<size_t>(PotentialView{.shape = shape}.table_size());
                return Potential::table(shape, entries(size, scale), scale);
            }
            case PotentialKind::sparse: {
                std::vector<State> states;
                std::vector<State> x(arity, 0);
                do {
                    if (below(3) != 0) states.insert(states.end(), x.begin(), x.end());
                } while (next_assignment(x, shape));
                return Potential::sparse(shape, states, entries(states.size() / arity, scale), scale);
            }
            case PotentialKind::potts: {
                const std::vector<double> pair = entries(2, scale);
                return Potential::potts(shape[0], pair[0], pair[1], scale);
            }
            case PotentialKind::truncated_linear: {
                const double slope = spread * uniform();
                return Potential::truncated_linear(shape[0], slope, slope * uniform() * (shape[0] + 1));
            }
            case PotentialKind::truncated_quadratic: {
                const double slope = spread * uniform() / shape[0], reach = uniform() * (shape[0] + 1);
                return Potential::truncated_quadratic(shape[0], slope, slope * reach * reach);
            }
            case PotentialKind::parity:
                return Potential::parity(arity, shape[0], below(shape[0]));
            case PotentialKind::logical_or:
                return Potential::logical_or(arity - 1);
            case PotentialKind::logical_and:
                return Potential::logical_and(arity - 1);
            case PotentialKind::noisy_or: {
                std::vector<double> probabilities(arity - 1);
                for (double& p : probabilities) p = uniform() < zero_share ? below(2) : uniform();
                return Potential::noisy_or(probabilities, below(2) * uniform() * 0.2);
            }
            case PotentialKind::exactly_one:
                return Potential::exactly_one(arity);
        }
        __builtin_unreachable();
    }

    /// A potential of any kind that suits the shape.
    Potential potential(const std::vector<State>& shape) {
        using enum PotentialKind;
        std::vector<PotentialKind> kinds{table, table};
        if (!shape.empty()) kinds.push_back(sparse);
        if (shape.size() > 1 && std::ranges::min(shape) == std::ranges::max(shape)) {
            kinds.push_back(parity);
            if (shape.size() == 2) kinds.insert(kinds.end(), {potts, truncated_linear, truncated_quadratic});
            if (shape[0] == 2) kinds.insert(kinds.end(), {logical_or, logical_and, noisy_or, exactly_one});
        }
        return potential(kinds[below(kinds.size())], shape);
    }

    void add_factor(FactorGraph& model, std::vector<VariableId> scope) {
        for (size_t i = scope.size(); i > 1; --i) std::swap(scope[i - 1], scope[below(i)]);
        std::vector<State> shape(scope.size());
        for (size_t i = 0; i < scope.size(); ++i) shape[i] = model.cardinality(scope[i]);
        model.add_factor(scope, potential(shape));
    }

    /// A forest with variables of one to four states, unary factors and now and then a constant.
    FactorGraph forest(size_t variables) {
        FactorGraph model;
        while (model.variable_count() < variables) {
            std::vector<VariableId> scope;
            if (model.variable_count() > 0 && below(8) != 0) scope.push_back(below(model.variable_count()));
            const bool alike = !scope.empty() && below(3) != 0;
            for (size_t fresh = 1 + below(3); fresh > 0 && model.variable_count() < variables; --fresh) {
                scope.push_back(model.add_variable(alike           ? model.cardinality(scope[0])
                                                   : below(2) == 0 ? 2
                                                                   : 1 + below(4)));
                if (below(3) != 0) add_factor(model, {scope.back()});
            }
            add_factor(model, scope);
        }
        if (below(4) == 0) add_factor(model, {});
        return model;
    }

    FactorGraph loopy(size_t variables, size_t extra_factors) {
        FactorGraph model = forest(variables);
        for (size_t i = 0; i < extra_factors; ++i) {
            const VariableId first = below(variables);
            add_factor(model,
                       {first, static_cast<VariableId>((first + 1 + below(variables - 1)) % variables)});
        }
        return model;
    }

    /// The same structure, in which about `share` of the factors have a new potential of any kind.
    FactorGraph with_new_values(const FactorGraph& old, double share) {
        FactorGraph model;
        model.add_variables(old.cardinalities());
        for (FactorId factor = 0; factor < old.factor_count(); ++factor) {
            const PotentialView kept = old.potential(factor);
            model.add_factor(old.scope(factor), uniform() < share
                                                    ? potential({kept.shape.begin(), kept.shape.end()})
                                                    : Potential(kept));
        }
        return model;
    }

    Evidence evidence(const FactorGraph& model) {
        Evidence evidence;
        for (VariableId variable = 0; variable < model.variable_count(); ++variable) {
            const State states = model.cardinality(variable);
            if (below(8) == 0) evidence.observations.push_back({variable, static_cast<State>(below(states))});
            if (below(8) == 0) evidence.likelihoods.push_back({variable, entries(states, Scale::linear)});
        }
        return evidence;
    }
};

/// The largest difference between two sets of beliefs; infinite if one holds a NaN or their sizes differ.
inline double largest_difference(const RaggedArray& a, const RaggedArray& b) {
    if (a.starts != b.starts) return HUGE_VAL;
    double largest = 0;
    for (size_t i = 0; i < a.values.size(); ++i) {
        const double difference = std::abs(a.values[i] - b.values[i]);
        largest = std::isnan(difference) ? HUGE_VAL : std::max(largest, difference);
    }
    return largest;
}

}  // namespace cavity::graph
