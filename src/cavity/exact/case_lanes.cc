#include "cavity/exact/case_lanes.h"

#include "cavity/graph/bayesian_network.h"
#include "cavity/junction/assignments.h"

namespace cavity::exact {

void BeliefSums::add(FactorId factor, std::span<const double> belief, double weight) {
    const std::span<double> row = sums[factor];
    for (size_t entry = 0; entry < row.size(); ++entry) row[entry] += weight * belief[entry];
}

CaseLanes::CaseLanes(const CasePlan& shared, const Cases& cases, CaseAnswers& answers, BeliefSums* beliefs,
                     size_t threads, Budget& budget)
    : shared_(shared),
      plan_(shared.plan),
      cases_(cases),
      answers_(answers),
      beliefs_(beliefs),
      budget_(budget),
      messages_(plan_.reduced, *plan_.tree, shared.lanes, threads, budget) {}

void CaseLanes::answer(std::span<const size_t> rows) {
    rows_ = rows;
    observe();
    for (const Scale scale : {Scale::linear, Scale::log}) {
        if (waiting_.empty() || (scale == Scale::linear && plan_.reduction == Reduction::max)) continue;
        messages_.collect(shared_.tables(scale, budget_), plan_.reduction);
        ready_.clear();
        std::erase_if(waiting_, [&](size_t lane) {
            if (!messages_.in_range(lane)) return false;
            answers_.log_values[rows[lane]] = log_value(lane);
            messages_.log_total(lane) != kLogZero ? ready_.push_back(lane)
                                                  : answers_.set_impossible(rows[lane]);
            return true;
        });
        if (ready_.empty()) continue;
        if (answers_.task == Task::marginals) write_marginals();
        if (finds_assignment(answers_.task)) write_assignments();
        if (beliefs_ != nullptr) add_beliefs();
    }
}

double CaseLanes::log_value(size_t lane) const {
    const double total = messages_.log_total(lane);
    const bool is_zero = answers_.task != Task::map && graph::is_rounded_zero(plan_.model, total) &&
                         cases_.evidence(rows_[lane], shared_.evidence).empty();
    return is_zero ? 0 : total;
}

void CaseLanes::observe() {
    waiting_.resize(rows_.size());
    std::iota(waiting_.begin(), waiting_.end(), 0);
    const size_t columns = cases_.columns.size();
    for (size_t column = 0; column < columns; ++column) {
        const double* lane_states = shared_.lane_states[column].data() + 1;
        const auto observed = [&](size_t lane) {
            return lane_states[cases_.states[rows_[lane] * columns + column]];
        };
        const VariableId variable = plan_.reduced.free_variable(cases_.columns[column]);
        if (variable == kNoVariable) {
            std::erase_if(waiting_, [&](size_t lane) {
                if (observed(lane) > 0) answers_.set_impossible(rows_[lane]);
                return observed(lane) > 0;
            });
            continue;
        }
        const std::span<double> lanes = messages_.observations(variable);
        for (size_t lane = 0; lane < rows_.size(); ++lane) lanes[lane] = observed(lane);
        std::ranges::fill(lanes.subspan(rows_.size()), kUnobserved);
    }
}

void CaseLanes::write_marginals() {
    messages_.distribute(plan_.wanted, plan_.reach);
    std::array<double, junction::Propagation::kMostCases> certain;
    certain.fill(1);
    for (size_t column = 0; column < answers_.variables.size(); ++column) {
        const VariableId variable = answers_.variables[column];
        const auto states = plan_.reduced.states(variable);
        const double* weights =
            states.size() == 1 ? certain.data() : messages_.marginal(plan_.reduced.free_variable(variable));
        const size_t stride = answers_.first_state.back();
        const size_t all_states = plan_.model.cardinality(variable);
        double* first = answers_.marginals.data() + answers_.first_state[column];
        if (states.size() < all_states) {
            for (const size_t lane : ready_) std::fill_n(first + rows_[lane] * stride, all_states, 0);
        }
        for (const State state : states) {
            for (const size_t lane : ready_) first[rows_[lane] * stride + state] = weights[lane];
            weights += shared_.lanes;
        }
    }
}

void CaseLanes::add_beliefs() {
    std::array<double, junction::Propagation::kMostCases> weights{};
    for (const size_t lane : ready_) total_weight_ += weights[lane] = beliefs_->weight_of(rows_[lane]);
    messages_.distribute(std::vector<bool>(plan_.wanted.size()), plan_.reach, weights.data());
}

void CaseLanes::finish() {
    if (total_weight_ == 0) return;
    plan_.for_each_region(messages_, total_weight_, [&](size_t region, std::span<double> table) {
        if (region != 0) beliefs_->add(region - 1, table);
    });
}

void CaseLanes::write_assignments() {
    std::vector<State> free_states(plan_.reduced.cardinalities.size());
    std::vector<State> states(plan_.model.variable_count());
    for (const size_t lane : ready_) {
        answers_.task == Task::map ? junction::read_best(*plan_.tree, messages_, lane, free_states)
                                   : junction::read_maximised(*plan_.tree, messages_, lane, free_states);
        plan_.reduced.expand_assignment(free_states, states);
        int32_t* row = answers_.assignments.data() + rows_[lane] * answers_.variables.size();
        for (const VariableId variable : answers_.variables) *row++ = states[variable];
    }
}

}  // namespace cavity::exact
