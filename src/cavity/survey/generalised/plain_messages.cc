#include "cavity/survey/generalised/plain_messages.h"

#include <algorithm>

#include "cavity/base/costs.h"
#include "cavity/base/known_size.h"
#include "cavity/graph/bayesian_network.h"

namespace cavity::survey {

namespace {

/// The states' weights are scaled up when their sum falls below the first. The second is their floor, whose
/// square is still a normal number.
constexpr double kFaintStates = 1e-10, kLeastStateWeight = 1e-150;
/// A node with more edges reads them in a scattered order, so that like ones cannot press a state to the
/// floor before those that would raise it.
constexpr size_t kMostEdgesInOrder = 32;
constexpr double kNotableRise = 1.1;
constexpr size_t kNodesAhead = 2;

/// Returns the logarithm of what they were divided by.
double keep_in_range(std::span<double> states, double total) {
    if (total < kFaintStates) graph::normalise_row(states);
    for (double& weight : states) weight = PlainMessages::floored(weight, kLeastStateWeight);
    return total < kFaintStates ? std::log(total) : 0;
}

}  // namespace

PlainMessages::PlainMessages(const CoverProblem& problem, const std::vector<bool>& is_plain, SurveyForm form)
    : problem_(problem),
      symbols_(problem.symbols()),
      ends_at_(problem.ends_by_node([&](size_t edge) { return is_plain[edge]; })),
      form_(std::move(form)),
      fresh_(symbols_) {
    for (uint32_t node = 0; node < ends_at_.size(); ++node) {
        if (degree(node) <= kMostEdgesInOrder) continue;
        std::ranges::sort(std::span(&ends_at_.items[ends_at_.starts[node]], degree(node)), {},
                          [](uint32_t end) { return end * 0x9e3779b9U; });
    }
    for (const NodeAutomaton& rule : problem.rules) {
        for (const auto& steps : rule.steps) {
            for (State from = 0; from < rule.states(); ++from) {
                for (const auto [symbol, to] : steps[from]) transitions_.items.push_back({from, symbol, to});
            }
            transitions_.close();
        }
    }
    for (size_t first = 0; first < form_.sent.size(); first += symbols_)
        graph::normalise_row({&form_.sent[first], symbols_});
    for (double& weight : form_.sent) weight = std::max(weight, kFloor);
}

double PlainMessages::sweep_work(const CoverProblem& problem) {
    std::vector<double> transitions;
    for (const NodeAutomaton& rule : problem.rules) {
        transitions.push_back(0);
        for (State from = 0; from < rule.states(); ++from) transitions.back() += rule.steps[0][from].size();
    }
    double work = 0;
    for (const auto& end : problem.ends)
        work += Costs::kPlainEnd + Costs::kPlainTransition * transitions[problem.rule_of[end.node]];
    return work;
}

double PlainMessages::work(uint32_t node) const {
    return degree(node) * (Costs::kPlainEnd + Costs::kPlainTransition * transitions(node, 0).size());
}

std::span<const double> PlainMessages::listen(uint32_t node) {
    const NodeAutomaton& rule = problem_.rule(node);
    const size_t states = rule.states();
    forward_.assign((degree(node) + 1) * states, 0);
    double* before = forward_.data();
    for (const State state : rule.initial) before[state] = 1;
    log_unit_ = 0;
    if (node + kNodesAhead < ends_at_.size()) {
        for (const uint32_t end : ends_at_[node + kNodesAhead]) {
            __builtin_prefetch(&form_.sent[(end & ~1U) * symbols_]);
            __builtin_prefetch(&form_.sent[((end | 1) + 1) * symbols_ - 1]);
            __builtin_prefetch(&problem_.ends[end]);
        }
    }
    for (const uint32_t end : ends_at_[node]) {
        const double* heard = &form_.sent[(end ^ 1) * symbols_];
        double* after = before + states;
        double total = 0;
        for (const auto [from, symbol, to] : transitions(node, end)) {
            const double weight = before[from] * heard[symbol];
            after[to] += weight;
            total += weight;
        }
        log_unit_ += keep_in_range({after, states}, total);
        before = after;
    }
    return {before, states};
}

void PlainMessages::reply(uint32_t node, std::span<const double> finals, double damping,
                          regions::RegionMessages::Sweep& sweep) {
    const size_t states = finals.size();
    const auto ends = ends_at_[node];
    backward_.assign(forward_.size(), 0);
    std::ranges::copy(finals, &backward_[ends.size() * states]);
    for (size_t i = ends.size(); i-- > 0;) {
        const double* heard = &form_.sent[(ends[i] ^ 1) * symbols_];
        const double* reached = &forward_[i * states];
        double* before = &backward_[i * states];
        const double* after = before + states;
        double total = 0;
        for (const auto [from, symbol, to] : transitions(node, ends[i])) {
            fresh_[symbol] += reached[from] * after[to];
            const double weight = heard[symbol] * after[to];
            before[from] += weight;
            total += weight;
        }
        keep_in_range({before, states}, total);
        with_known_size<3>(symbols_, [&](auto symbols) { send(ends[i], symbols, damping, sweep); });
    }
}

template <typename Symbols>
void PlainMessages::send(uint32_t end, Symbols symbols, double damping,
                         regions::RegionMessages::Sweep& sweep) {
    double* fresh = fresh_.data();
    double* sent = &form_.sent[end * symbols];
    const double* heard = &form_.sent[(end ^ 1) * symbols];
    // A symbol whose weight is shared is tied to itself, so the order does not matter.
    for (size_t i = 0; i < symbols; ++i) {
        const State source = form_.ties[end % 2][i];
        if (fresh[i] > 0 && fresh[source] > 0 && heard[source] > 0) fresh[i] = fresh[source];
    }
    const double scale = 1 / std::reduce(fresh, fresh + symbols);
    double old_overlap = 0, new_overlap = 0;
    for (size_t i = 0; i < symbols; ++i) {
        fresh[i] = floored(fresh[i] * scale);
        old_overlap += sent[i] * heard[i];
        new_overlap += fresh[i] * heard[i];
    }
    const double old_scale = 1 / old_overlap, new_scale = 1 / new_overlap;
    double residual = 0;
    for (size_t i = 0; i < symbols; ++i) {
        residual = std::max(residual, heard[i] * std::abs(fresh[i] * new_scale - sent[i] * old_scale));
        const double weight = fresh[i] == 0 ? 0 : (1 - damping) * fresh[i] + damping * sent[i];
        fresh[i] = 0;
        sweep.is_growing |= weight > kNotableRise * std::exchange(sent[i], weight);
    }
    sweep.residual = std::max(sweep.residual, residual);
    sweep.residual_sum += residual;
}

double PlainMessages::read_belief(size_t edge, std::span<double> belief) const {
    const double* first = &form_.sent[2 * edge * symbols_];
    for (size_t i = 0; i < symbols_; ++i) belief[i] = first[i] * first[symbols_ + i];
    return graph::normalise_row(belief);
}

void PlainMessages::restart() {
    std::ranges::replace_if(form_.sent, [](double weight) { return weight > 0; }, 1.0 / symbols_);
}

}  // namespace cavity::survey
