#pragma once

#include <algorithm>

#include "cavity/base/semiring.h"
#include "cavity/graph/answer.h"
#include "cavity/graph/evidence.h"

namespace cavity::loopy {

/// Flooding belief propagation straight from its equations, on logarithms and full tables.
template <typename S>
class ReferenceBp {
    using Row = std::vector<double>;

  public:
    ReferenceBp(const FactorGraph& model, const Evidence& evidence)
        : model_(model), priors_(model.cardinalities(), 0) {
        for (const auto& [variable, observed] : evidence.observations) {
            for (State x = 0; x < model.cardinality(variable); ++x)
                priors_[variable][x] += x == observed ? 0 : kLogZero;
        }
        for (const auto& [variable, weights] : evidence.likelihoods) {
            for (State x = 0; x < weights.size(); ++x) priors_[variable][x] += std::log(weights[x]);
        }
        for (FactorId a = 0; a < model.factor_count(); ++a) {
            tables_.push_back(model.potential(a).to_table(Scale::log));
            sent_.emplace_back();
            for (const VariableId i : model.scope(a)) sent_[a].emplace_back(model.cardinality(i), 0);
        }
    }

    void sweep() {
        auto next = sent_;
        for (FactorId a = 0; a < model_.factor_count(); ++a) {
            const auto in = incoming(a);
            for (size_t slot = 0; slot < in.size(); ++slot) {
                Row& message = next[a][slot];
                std::ranges::fill(message, kLogZero);
                for_each_entry(a, in, slot, [&](const auto& x, double weight) {
                    message[x[slot]] = S::add(message[x[slot]], weight);
                });
                normalise(message);
            }
        }
        sent_ = std::move(next);
    }

    /// The beliefs, and the Bethe free energy from its definition in terms of them.
    Answer answer() const {
        Answer answer;
        double energy = 0, entropy = 0;
        std::vector<int> degrees(model_.variable_count(), 0);
        for (FactorId a = 0; a < model_.factor_count(); ++a) {
            for (const VariableId i : model_.scope(a)) ++degrees[i];
            Row belief;
            for_each_entry(a, incoming(a), kNone,
                           [&](const auto&, double weight) { belief.push_back(weight); });
            add_terms(belief, tables_[a], 1, energy, entropy);
            answer.factor_beliefs.push_back(belief);
        }
        for (VariableId i = 0; i < model_.variable_count(); ++i) {
            Row belief = product(i, kNone);
            add_terms(belief, priors_[i], 1 - degrees[i], energy, entropy);
            answer.marginals.push_back(belief);
        }
        answer.free_energy = FreeEnergy{energy, entropy};
        answer.log_z = entropy - energy;
        return answer;
    }

  private:
    static constexpr size_t kNone = ~size_t{0};

    static void normalise(Row& row) {
        double total = kLogZero;
        for (const double entry : row) total = LogSumExp::add(total, entry);
        for (double& entry : row) entry -= total;
    }

    static void add_terms(Row& belief, std::span<const double> log_potential, int count, double& energy,
                          double& entropy) {
        normalise(belief);
        for (size_t x = 0; x < belief.size(); ++x) {
            const double log_p = std::exchange(belief[x], std::exp(belief[x]));
            if (belief[x] == 0) continue;
            energy -= belief[x] * log_potential[x];
            entropy -= count * belief[x] * log_p;
        }
    }

    Row product(VariableId i, size_t skipped) const {
        Row row(priors_[i].begin(), priors_[i].end());
        for (FactorId a = 0; a < model_.factor_count(); ++a) {
            const auto scope = model_.scope(a);
            const size_t slot = std::ranges::find(scope, i) - scope.begin();
            if (a == skipped || slot == scope.size()) continue;
            for (size_t x = 0; x < row.size(); ++x) row[x] += sent_[a][slot][x];
        }
        return row;
    }

    std::vector<Row> incoming(FactorId a) const {
        std::vector<Row> in;
        for (const VariableId i : model_.scope(a)) in.push_back(product(i, a));
        return in;
    }

    template <typename Visit>
    void for_each_entry(FactorId a, const std::vector<Row>& in, size_t skipped, const Visit& visit) const {
        std::vector<State> x(in.size(), 0);
        for (const double log_psi : tables_[a]) {
            double weight = log_psi;
            for (size_t slot = 0; slot < x.size(); ++slot) weight += slot == skipped ? 0 : in[slot][x[slot]];
            visit(x, weight);
            next_assignment(x, model_.potential(a).shape);
        }
    }

    const FactorGraph& model_;
    RaggedArray priors_;
    std::vector<Row> tables_;
    std::vector<std::vector<Row>> sent_;
};

}  // namespace cavity::loopy
