#include "cavity/survey/generalised/cover_messages.h"

#include <algorithm>

#include "cavity/base/limits.h"
#include "cavity/graph/bayesian_network.h"

namespace cavity::survey {

namespace {

/// The double loop steadies only the regions, so the plain edges are damped meanwhile.
constexpr double kDampingBesideDoubleLoop = 0.5;

}  // namespace

CoverRegions::CoverRegions(const CoverProblem& problem, std::vector<bool> plain,
                           std::span<const uint32_t> groups, regions::GbpOptions options, Budget& budget)
    : is_plain(std::move(plain)),
      covers(problem, is_plain, groups, budget),
      tables(covers.model, evidence, Reduction::sum, tables::TableModel::Scopes::whole, options.memory_limit,
             budget),
      ports(tables.graph.variable_count()) {
    for (std::vector<VariableId>& cluster : options.regions) {
        for (VariableId& edge : cluster) edge = covers.symbols[edge];
    }
    const double bytes = tables.bytes + 1.0 * problem.ends.size() * problem.symbols() * sizeof(double);
    graph = regions::choose_regions(tables, options, options.memory_limit - bytes, budget).regions;

    std::vector<uint32_t> holders(ports.size());
    for (uint32_t region = 0; region < graph.outer.size(); ++region) {
        for (const VariableId variable : graph.outer[region]) holders[variable] = region;
    }
    for (const VariableId entry : covers.entries) {
        const VariableId free = entry == kNoVariable ? entry : tables.free_variable(entry);
        if (free != kNoVariable) ports[free] = graph.add_port(free, holders[free]);
    }
    cost.emplace(tables.graph, graph, options.memory_limit - bytes);
    require_memory(bytes + cost->bytes, "generalised survey propagation", options.memory_limit);
}

CoverMessages::CoverMessages(const CoverProblem& problem, const CoverRegions& regions, SurveyForm form,
                             Budget& budget)
    : regions::RegionMessages(regions.tables, regions.evidence, regions.graph, *regions.cost, 1, budget),
      problem_(problem),
      regions_(regions),
      budget_(budget),
      plain_(problem, regions.is_plain, std::move(form)),
      has_plain_edges_(std::ranges::count(regions.is_plain, true) > 0) {}

void CoverMessages::restart() {
    regions::RegionMessages::restart();
    plain_.restart();
}

double CoverMessages::tell_regions(uint32_t node, std::span<const double> heard) {
    const VariableId entry = regions_.covers.entries[node];
    port_row_.clear();
    for (const State state : regions_.tables.states(entry)) port_row_.push_back(heard[state]);
    const double total = graph::normalise_row(port_row_);
    for (double& weight : port_row_) weight = PlainMessages::floored(weight);
    if (port_row_.size() > 1) write_port(regions_.ports[regions_.tables.free_variable(entry)], port_row_);
    return std::log(total);
}

std::span<const double> CoverMessages::finals(uint32_t node) {
    const NodeAutomaton& rule = problem_.rule(node);
    finals_.assign(rule.states(), 0);
    const VariableId entry = regions_.covers.entries[node];
    if (entry == kNoVariable) {
        for (State state = 0; state < finals_.size(); ++state)
            finals_[state] = rule.outcome_of[state] == NodeAutomaton::kRejected ? 0 : 1;
        return finals_;
    }
    const auto states = regions_.tables.states(entry);
    port_row_.assign(states.size(), 1);
    if (states.size() > 1)
        read_port(regions_.ports[regions_.tables.free_variable(entry)], PlainMessages::kFloor, port_row_);
    for (size_t i = 0; i < states.size(); ++i) finals_[states[i]] = port_row_[i];
    return finals_;
}

regions::RegionMessages::Sweep CoverMessages::sweep(const Rule& rule) {
    if (rule.is_inner_loop) return regions::RegionMessages::sweep(rule);
    const double damping = rule.is_convex ? kDampingBesideDoubleLoop : rule.damping;
    Sweep plain;
    for (uint32_t node = 0; node < problem_.rule_of.size() && plain.is_complete; ++node) {
        if (plain_.degree(node) == 0) continue;
        const auto heard = plain_.listen(node);
        plain_.reply(node, finals(node), damping, plain);
        if (regions_.covers.entries[node] != kNoVariable) tell_regions(node, heard);
        plain.is_complete = budget_.tick(plain_.work(node));
    }
    const Sweep inside = regions::RegionMessages::sweep(rule);
    return {std::max(plain.residual, inside.residual), plain.residual_sum + inside.residual_sum,
            plain.is_growing || inside.is_growing, plain.is_complete && inside.is_complete};
}

// ln Z = that of the regions + Σ over the other nodes of ln z - Σ over the plain edges of ln z.
CoverMessages::Reading CoverMessages::read_covers() {
    const CoverModel& covers = regions_.covers;
    std::vector<State> outcome_counts(problem_.rule_of.size());
    for (uint32_t node = 0; node < outcome_counts.size(); ++node)
        outcome_counts[node] = problem_.rule(node).outcomes;
    Reading reading{0, RaggedArray(std::vector(covers.symbols.size(), problem_.symbols()), 0),
                    RaggedArray(outcome_counts, 0)};
    long double log_z = 0;
    for (uint32_t node = 0; node < outcome_counts.size(); ++node) {
        if (plain_.degree(node) == 0) continue;
        const auto heard = plain_.listen(node);
        log_z += plain_.log_unit();
        if (covers.entries[node] != kNoVariable) {
            log_z += tell_regions(node, heard);
            continue;
        }
        for (State state = 0; state < heard.size(); ++state) {
            if (const State outcome = problem_.rule(node).outcome_of[state];
                outcome != NodeAutomaton::kRejected)
                reading.outcomes[node][outcome] += heard[state];
        }
        log_z += std::log(graph::normalise_row(reading.outcomes[node]));
    }

    Answer inside;
    read(inside);
    for (size_t node = 0; node < covers.outcomes.size(); ++node) {
        if (covers.outcomes[node] != kNoVariable)
            std::ranges::copy(inside.marginals[covers.outcomes[node]], reading.outcomes[node].begin());
    }
    for (size_t edge = 0; edge < covers.symbols.size(); ++edge) {
        if (regions_.is_plain[edge]) {
            log_z -= std::log(plain_.read_belief(edge, reading.symbols[edge]));
        } else {
            std::ranges::copy(inside.marginals[covers.symbols[edge]], reading.symbols[edge].begin());
        }
    }
    reading.log_z = static_cast<double>(log_z + *inside.log_z);
    return reading;
}

}  // namespace cavity::survey
