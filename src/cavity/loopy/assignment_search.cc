#include "cavity/loopy/assignment_search.h"

#include <algorithm>

namespace cavity::loopy {

AssignmentSearch::AssignmentSearch(const LoopyPlan& plan, const Evidence& evidence,
                                   const graph::Domains& domains, const ProgressCallback& progress)
    : plan_(plan), model_(plan.model()), evidence_(evidence), progress_(progress), adjacency_(model_) {
    constexpr size_t kFactorsInCache = size_t{1} << 14;
    order_factors(model_.factor_count() > kFactorsInCache && !domains.model_has_zeros());
}

// Breadth first, a conflict shows soon after the choice that caused it. Where none can arise, `follows_model`
// reads memory in order instead, and comes back only for the factors that had no link yet at their turn.
void AssignmentSearch::order_factors(bool follows_model) {
    std::vector<bool> factor_seen(model_.factor_count()), variable_seen(model_.variable_count());
    FactorId passed = follows_model ? 0 : model_.factor_count();
    const auto take = [&](FactorId factor) {
        if (factor_seen[factor] ||
            plan_.catalog().rule_of(model_.potential_id(factor)) == Catalog::kNoMessages)
            return;
        factor_seen[factor] = true;
        order_.push_back(factor);
    };
    const auto visit = [&](VariableId variable) {
        if (variable_seen[variable]) return;
        variable_seen[variable] = true;
        for (const FactorId factor : adjacency_.factors(variable)) {
            if (factor < passed) take(factor);
        }
    };
    size_t next = 0;
    const auto spread = [&] {
        for (; next < order_.size(); ++next) std::ranges::for_each(model_.scope(order_[next]), visit);
    };
    order_.reserve(model_.factor_count());
    for (; passed < model_.factor_count(); ++passed) {
        const auto is_seen = [&](VariableId variable) { return variable_seen[variable]; };
        if (order_.empty() || std::ranges::any_of(model_.scope(passed), is_seen)) take(passed);
        spread();
    }
    for (VariableId seed = 0; seed < model_.variable_count(); ++seed) {
        visit(seed);
        spread();
    }
}

void AssignmentSearch::propose(FactorId factor, Messages& messages, const graph::Domains& domains) {
    const auto scope = model_.scope(factor);
    thread_local std::vector<double> storage;
    // A recognised Potts table is searched in linear time.
    const PotentialView recast = plan_.catalog().recast(model_.potential_id(factor), storage);
    kernel_.load(recast.arity() == scope.size() ? recast : model_.potential(factor));
    for (size_t slot = 0; slot < scope.size(); ++slot) {
        const std::span<double> in = kernel_.in(slot);
        const auto possible = domains.possible(scope[slot]);
        const bool is_free = domains.count(scope[slot]) > 1;
        if (is_free) messages.read_message_to_factor(model_.first_edge(factor) + slot, scope[slot], in);
        for (size_t state = 0; state < in.size(); ++state)
            in[state] = possible[state] == 0 ? kLogZero : is_free ? in[state] : 0;
    }
    proposal_.resize(scope.size());
    kernel_.find_best(proposal_);
}

/// Takes back the latest choices until the domains are consistent again. Returns false if the budget runs
/// out.
bool AssignmentSearch::backtrack(std::vector<Choice>& choices, graph::Domains& domains, size_t& position) {
    do {
        if (choices.empty()) evidence_.fail_as_impossible();
        if (retreats_left_ == 0) return false;
        --retreats_left_;
        Choice& choice = choices.back();
        domains.undo(choice.mark);
        position = choice.position;
        if (std::exchange(choice.is_whole_factor, false)) {
            domains.assign(choice.first.variable, choice.first.state);
        } else {
            domains.exclude(choice.first.variable, choice.first.state);
            choices.pop_back();
        }
    } while (!domains.propagate());
    return true;
}

void AssignmentSearch::report(size_t step) {
    if (step % 64 == 0) progress_.report({"nodes assigned", 1.0 * step, 0});
}

std::vector<State> AssignmentSearch::decode(Messages& messages) {
    messages.measure();
    graph::Domains domains = messages.domains();
    std::vector<Choice> choices;
    retreats_left_ = 1000 + order_.size();
    for (size_t position = 0; position < order_.size();) {
        report(position);
        const auto scope = model_.scope(order_[position]);
        const auto free =
            std::ranges::find_if(scope, [&](VariableId variable) { return domains.count(variable) > 1; });
        if (free == scope.end()) {
            ++position;
            continue;
        }
        propose(order_[position], messages, domains);
        if (domains.model_has_zeros())
            choices.push_back({position, domains.mark(), {*free, proposal_[free - scope.begin()]}, true});
        for (size_t slot = 0; slot < scope.size(); ++slot) domains.assign(scope[slot], proposal_[slot]);
        if (domains.model_has_zeros() && !domains.propagate() && !backtrack(choices, domains, position)) {
            domains.undo(choices.back().mark);
            break;
        }
    }

    std::vector<State> assignment(model_.variable_count());
    std::vector<double> belief;
    for (VariableId variable = 0; variable < assignment.size(); ++variable) {
        const auto possible = domains.possible(variable);
        State& chosen = assignment[variable];
        chosen = std::ranges::find(possible, 1) - possible.begin();
        if (domains.count(variable) == 1) continue;
        belief.resize(possible.size());
        messages.read_belief(variable, Scale::log, belief);
        for (State state = 0; state < belief.size(); ++state) {
            if (possible[state] != 0 && belief[state] > belief[chosen]) chosen = state;
        }
    }
    return assignment;
}

void AssignmentSearch::consider(Messages& messages, bool polish) {
    std::vector<State> assignment = decode(messages);
    if (polish) improve(assignment);
    const double log_value = model_.log_value(assignment) + evidence_.log_value(assignment);
    if (log_value < log_value_) return;
    log_value_ = log_value;
    best_ = std::move(assignment);
}

void AssignmentSearch::improve(std::vector<State>& x) {
    constexpr size_t kMostPasses = 10;
    constexpr size_t kLongestScope = 64;  // Evaluating a longer one for each of its variables is quadratic.
    const bool has_likelihoods = !evidence_.likelihoods.empty();
    RaggedArray from_evidence = has_likelihoods ? RaggedArray(model_.cardinalities(), 0) : RaggedArray();
    for (const auto& [variable, weights] : evidence_.likelihoods) {
        for (State state = 0; state < weights.size(); ++state)
            from_evidence[variable][state] += std::log(weights[state]);
    }
    std::vector<bool> fixed(model_.variable_count()), settled(model_.variable_count());
    for (const auto& observation : evidence_.observations) fixed[observation.variable] = true;
    for (const FactorId factor : order_) {
        if (model_.scope(factor).size() <= kLongestScope) continue;
        for (const VariableId variable : model_.scope(factor)) fixed[variable] = true;
    }

    std::vector<LogProduct> products;
    std::vector<double> scores;
    for (size_t pass = 0; pass < kMostPasses; ++pass) {
        for (VariableId variable = 0; variable < x.size(); ++variable) {
            if (fixed[variable] || settled[variable]) continue;
            report(variable);
            products.assign(model_.cardinality(variable), {});
            for (const FactorId factor : adjacency_.factors(variable)) {
                const auto scope = model_.scope(factor);
                const PotentialView potential = model_.potential(factor);
                proposal_.resize(scope.size());
                std::ranges::transform(scope, proposal_.begin(), [&](VariableId other) { return x[other]; });
                State& state = proposal_[std::ranges::find(scope, variable) - scope.begin()];
                const Scale scale = potential.lossless_scale();
                for (state = 0; state < products.size(); ++state)
                    factors::Divisor{potential.at(proposal_, scale), scale}.multiply_into(products[state]);
            }
            scores.resize(products.size());
            for (State state = 0; state < scores.size(); ++state)
                scores[state] =
                    products[state].log() + (has_likelihoods ? from_evidence[variable][state] : 0);
            const State likeliest = std::ranges::max_element(scores) - scores.begin();
            if (scores[likeliest] > scores[x[variable]]) {
                x[variable] = likeliest;
                for (const FactorId factor : adjacency_.factors(variable)) {
                    for (const VariableId other : model_.scope(factor)) settled[other] = false;
                }
            }
            settled[variable] = true;
        }
    }
}

}  // namespace cavity::loopy
