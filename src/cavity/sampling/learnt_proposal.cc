#include "cavity/sampling/learnt_proposal.h"

#include <algorithm>

#include "cavity/base/costs.h"

namespace cavity::sampling {

namespace {

/// AdaGrad's rates for θ_i and for θ_ij, and the squared gradient below which its steps shrink. At twice
/// these rates, proposals for planning problems settle on a light part of the model more often.
constexpr float kRateOfBias = 0.17, kRateOfPair = 0.04, kLeastSumOfSquares = 1e-3;
constexpr size_t kDrawsPerStep = 32, kExamplesPerStep = 5;
/// β is lowered until the tempered weights are worth this share of the draws that met no dead end.
constexpr double kEffectiveShareToLearn = 0.8, kFallOfBeta = 0.7;

/// w^β / Σ w^β for each draw. At least one must have weight.
std::vector<double> tempered_shares(std::span<const double> log_weights) {
    const double largest = std::ranges::max(log_weights);
    const double alive = log_weights.size() - std::ranges::count(log_weights, kLogZero);
    std::vector<double> shares(log_weights.size());
    for (double beta = 1;; beta *= kFallOfBeta) {
        std::ranges::transform(log_weights, shares.begin(),
                               [&](double log_weight) { return std::exp(beta * (log_weight - largest)); });
        const double total = std::reduce(shares.begin(), shares.end());
        for (double& share : shares) share /= total;
        const double squares = std::inner_product(shares.begin(), shares.end(), shares.begin(), 0.0);
        if (1 / squares >= kEffectiveShareToLearn * alive) return shares;
    }
}

}  // namespace

void Examples::offer(double log_weight, std::span<const State> states, RandomStream& random) {
    picks_[random.below(kCount)].offer(log_weight, states, random);
}

LearntProposal::Structure::Structure(const SampledModel& model, const tables::ScaledTables& tables)
    : model(model), tables(tables) {
    const tables::ReducedModel& reduced = model.reduced;
    for (uint32_t table = 0; table < reduced.tables.size(); ++table) {
        if (std::ranges::any_of(std::span(tables.values(table), tables.entries(table)),
                                [](double value) { return value < 0 && value > kLogZero; }))
            soft_tables.push_back(table);
    }
    soft_tables_of = Lists<uint32_t>::grouped(model.size(), [&](const auto& add) {
        for (const uint32_t table : soft_tables) {
            for (const VariableId variable : reduced.scopes[table]) add(variable, table);
        }
    });
    for (VariableId variable = 0; variable < model.size(); ++variable) {
        size_t rows = 1;
        for (const VariableId other : model.graph.neighbours[variable]) rows += reduced.cardinalities[other];
        first_parameter.push_back(first_parameter.back() + rows * reduced.cardinalities[variable]);
    }
}

double LearntProposal::Structure::bytes(size_t proposals) const {
    const double draw_bytes = sizeof(uint32_t) * model.graph.neighbours.items.size() / 2.0 +
                              sizeof(float) * model.first_state.back() + 3 * sizeof(size_t) * model.size();
    return soft_tables_of.bytes() + 1.0 * proposals * sizeof(Parameter) * first_parameter.back() +
           DrawBatch::kCount * draw_bytes + 1.0 * Examples::kCount * model.size() * sizeof(State);
}

double LearntProposal::Structure::batch_work() const {
    return DrawBatch::kCount * (Costs::kProposedChoice / 2 * model.size() +
                                Costs::kSeenNeighbour / 2 * model.graph.neighbours.items.size()) +
           2 * Costs::kParameter * first_parameter.back();
}

LearntProposal::LearntProposal(const Structure& structure, std::vector<VariableId> order)
    : structure_(&structure), order_(std::move(order)), parameters_(structure.first_parameter.back()) {}

void LearntProposal::add_completed_tables(VariableId variable, std::span<const State> states) {
    const tables::ReducedModel& model = structure_->model.reduced;
    for (const uint32_t table : structure_->soft_tables_of[variable]) {
        size_t entry = 0, stride = 0, open = 0;
        for (const VariableId member : model.scopes[table]) {
            const bool is_open = states[member] == ZeroPropagation::kOpen;
            open += is_open;
            entry = entry * model.cardinalities[member] + (is_open ? 0 : states[member]);
            stride = member == variable ? 1 : stride * model.cardinalities[member];
        }
        work_ += Costs::kProposalAxis * model.scopes[table].size();
        for (State state = 0; open == 1 && state < chances_.size(); ++state)
            chances_[state] += structure_->tables.values(table)[entry + state * stride];
    }
}

void LearntProposal::find_chances(VariableId variable, const ZeroPropagation& zeros, Lists<uint32_t>& rows) {
    const SampledModel& model = structure_->model;
    const State states = model.reduced.cardinalities[variable];
    size_t row = structure_->first_parameter[variable];
    rows.items.push_back(row);
    row += states;
    for (const VariableId other : model.graph.neighbours[variable]) {
        const State state = zeros.states()[other];
        if (state != ZeroPropagation::kOpen) rows.items.push_back(row + size_t{state} * states);
        row += size_t{model.reduced.cardinalities[other]} * states;
    }
    chances_.assign(states, kLogZero);
    for (State state = 0; state < states; ++state) {
        if (!zeros.is_possible(variable, state)) continue;
        float sum = 0;
        for (const uint32_t read : rows.open()) sum += parameters_[read + state].value;
        chances_[state] = sum;
    }
    work_ += Costs::kProposedChoice + Costs::kSeenNeighbour * model.graph.neighbours[variable].size() +
             Costs::kParameter * rows.open().size() * states;
    rows.close();
    add_completed_tables(variable, zeros.states());

    const double largest = std::ranges::max(chances_);
    double total = 0;
    for (double& chance : chances_) total += chance = std::exp(chance - largest);
    for (double& chance : chances_) chance /= total;
}

double LearntProposal::draw_one(ZeroPropagation& zeros, std::span<const State> example, double exploration,
                                RandomStream& random, Choices& choices) {
    zeros.restart();
    if (zeros.is_refuted()) structure_->model.evidence.fail_as_impossible();
    work_ += Costs::kProposedChoice + Costs::kPassedVariable * order_.size();
    double log_weight = structure_->tables.log_constant();
    for (const VariableId variable : order_) {
        if (zeros.states()[variable] != ZeroPropagation::kOpen) continue;
        find_chances(variable, zeros, choices.rows);
        size_t possible = 0;
        for (State state = 0; state < chances_.size(); ++state)
            possible += zeros.is_possible(variable, state);
        const auto chance_of = [&](State state) {
            return (1 - exploration) * chances_[state] + exploration / possible;
        };
        State chosen = example.empty() ? 0 : example[variable];
        double left = random.uniform();
        for (State state = 0; example.empty() && state < chances_.size() && left >= 0; ++state) {
            if (!zeros.is_possible(variable, state)) continue;
            chosen = state;
            left -= chance_of(state);
        }
        for (State state = 0; state < chances_.size(); ++state)
            choices.gradients.items.push_back(static_cast<float>((state == chosen) - chances_[state]));
        choices.gradients.close();
        if (!zeros.choose(variable, chosen)) return kLogZero;
        log_weight -= std::log(chance_of(chosen));
    }
    for (const uint32_t table : structure_->soft_tables)
        log_weight += structure_->tables.log_entry(table, zeros.states());
    work_ += Costs::kProposalAxis * structure_->soft_tables_of.items.size();
    return log_weight;
}

void LearntProposal::draw(ZeroPropagation& zeros, Examples& examples, double exploration,
                          RandomStream& random, DrawBatch& batch, Budget& budget) {
    batch.states.assign(order_.size() * DrawBatch::kCount, 0);
    for (size_t draw = 0; draw < DrawBatch::kCount;) {
        Choices choices;
        const auto record = [&](std::span<const State> example) {
            choices.log_weights.push_back(draw_one(zeros, example, exploration, random, choices));
            choices.firsts.push_back(choices.rows.size());
            budget.spend(std::exchange(work_, 0) + zeros.take_work());
            return choices.log_weights.back();
        };
        for (const size_t end = draw + kDrawsPerStep; draw < end; ++draw) {
            batch.log_weights[draw] = record({});
            if (batch.log_weights[draw] == kLogZero) continue;
            examples.offer(batch.log_weights[draw], zeros.states(), random);
            for (size_t variable = 0; variable < order_.size(); ++variable)
                batch.states[variable * DrawBatch::kCount + draw] = zeros.states()[variable];
        }
        for (size_t i = 0; i < kExamplesPerStep; ++i) record(examples.any(random));
        learn(choices);
    }
}

void LearntProposal::learn(const Choices& choices) {
    if (std::ranges::max(choices.log_weights) == kLogZero) return;
    const std::vector<double> shares = tempered_shares(choices.log_weights);
    for (size_t draw = 0; draw < shares.size(); ++draw) {
        const auto lead = static_cast<float>(shares[draw] - 1.0 / shares.size());
        for (size_t choice = choices.firsts[draw]; choice < choices.firsts[draw + 1]; ++choice) {
            const auto gradients = choices.gradients[choice];
            for (State state = 0; state < gradients.size(); ++state) {
                for (const uint32_t row : choices.rows[choice])
                    parameters_[row + state].gradient += lead * gradients[state];
            }
        }
    }
    for (VariableId variable = 0; variable < order_.size(); ++variable) {
        const size_t first = structure_->first_parameter[variable];
        const size_t first_pair = first + structure_->model.reduced.cardinalities[variable];
        for (size_t i = first; i < structure_->first_parameter[variable + 1]; ++i) {
            auto& [value, gradient, sum_of_squares] = parameters_[i];
            sum_of_squares += gradient * gradient;
            value += (i < first_pair ? kRateOfBias : kRateOfPair) * std::exchange(gradient, 0) /
                     std::sqrt(sum_of_squares + kLeastSumOfSquares);
        }
    }
    work_ += Costs::kParameter * parameters_.size();
}

}  // namespace cavity::sampling
