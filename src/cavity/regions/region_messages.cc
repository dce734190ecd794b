#include "cavity/regions/region_messages.h"

#include <algorithm>

#include "cavity/base/known_size.h"
#include "cavity/graph/bayesian_network.h"
#include "cavity/tables/table_scaling.h"

namespace cavity::regions {

namespace {

/// Messages around a loop of hard constraints can square at each sweep. They stop this far below any exact
/// one.
constexpr double kFloorMargin = 100;
/// Keeps ratios of messages, and their inverses, finite.
constexpr double kMostLogRatio = 300;
constexpr double kNotableGrowth = 0.1;

/// A short row is quicker in scalar code. Most entries are changes of messages, which soon become so small
/// that a short series suffices.
template <typename Size>
void exponentiate(double* table, Size size) {
    if (!kIsKnownSize<Size> || size > 4) return tables::take_exponentials({table, size});
    for (double& x : std::span(table, size)) {
        x = std::abs(x) < 0x1p-7
                ? 1 + x * (1 +
                           x * (1 / 2.0 + x * (1 / 6.0 + x * (1 / 24.0 + x * (1 / 120.0 + x * (1 / 720.0))))))
                : std::exp(x);
    }
}

}  // namespace

RegionMessages::RegionMessages(const tables::TableModel& model, const Evidence& evidence,
                               const RegionGraph& regions, const RegionCost& cost, size_t threads,
                               Budget& budget)
    : model_(model),
      evidence_(evidence),
      regions_(regions),
      budget_(budget),
      outer_(model.graph, regions, cost, threads, budget),
      floor_(-model.log_range - kFloorMargin) {
    size_t largest_update = 0;
    for (size_t region = 0; region < regions.inner.size(); ++region) {
        const auto size = static_cast<size_t>(region_entries(model.graph, regions.inner[region]));
        starts_.push_back(starts_.back() + size);
        largest_update = std::max(largest_update,
                                  round_up(size, tables::kTablePadding) * (regions.links[region].size() + 1));
    }
    for (const State states : model.graph.cardinalities()) floor_ -= std::log(states);
    beliefs_.assign(starts_.back(), 0);
    scratch_.assign(largest_update, 0);
}

template <typename Size>
void RegionMessages::subtract_largest(double* table, Size size) const {
    double largest = kLogZero;
    for (size_t i = 0; i < size; ++i) largest = std::max(largest, table[i]);
    if (largest == kLogZero) evidence_.fail_as_impossible();
    for (size_t i = 0; i < size; ++i) table[i] -= largest;
}

void RegionMessages::write_port(size_t port, std::span<const double> weights) {
    const size_t link = regions_.links.starts[port];
    double* incoming = outer_.incoming(link);
    double largest_change = 0;
    for (size_t i = 0; i < weights.size(); ++i) {
        const double old = std::exchange(incoming[i], std::log(weights[i]));
        scratch_[i] = old == kLogZero ? 0 : incoming[i] - old;
        largest_change = std::max(largest_change, std::abs(scratch_[i]));
    }
    exponentiate(scratch_.data(), weights.size());
    outer_.rescale(link, scratch_.data(), largest_change);
}

void RegionMessages::read_port(size_t port, double least, std::span<double> weights) {
    const size_t link = regions_.links.starts[port];
    outer_.send(link, scratch_.data());
    for (size_t i = 0; i < weights.size(); ++i)
        weights[i] = outer_.incoming(link)[i] == kLogZero ? kLogZero : scratch_[i];
    subtract_largest(weights.data(), weights.size());
    for (double& weight : weights) weight = weight == kLogZero ? 0 : std::max(std::exp(weight), least);
}

void RegionMessages::restart() {
    for (size_t region = 0; region < regions_.inner.size(); ++region) {
        const std::span belief(&beliefs_[starts_[region]], starts_[region + 1] - starts_[region]);
        std::ranges::replace_if(belief, [](double entry) { return entry != kLogZero; }, 0);
        for (size_t link = regions_.links.starts[region]; link < regions_.links.starts[region + 1]; ++link) {
            std::ranges::copy(belief, outer_.incoming(link));
            outer_.rescale(link, nullptr, HUGE_VAL);
        }
    }
}

template <typename Size>
void RegionMessages::update(size_t region, Size size, const Rule& rule, Sweep& sweep) {
    const size_t stride = round_up(size, tables::kTablePadding);
    const size_t first_link = regions_.links.starts[region];
    const size_t links = regions_.links[region].size();
    double* const belief = &beliefs_[starts_[region]];
    double* const next = scratch_.data();
    const auto row = [&](size_t j) { return next + (j + 1) * stride; };

    const double counting = regions_.counting_numbers[region];

    const double raised = std::max(counting, rule.is_convex ? 0.0 : 1.0 - links);
    const double* anchor = rule.is_convex ? &anchors_[starts_[region]] : belief;
    for (size_t i = 0; i < size; ++i)
        next[i] = belief[i] == kLogZero ? kLogZero : (raised - counting) * anchor[i];
    for (size_t j = 0; j < links; ++j) {
        // In a join graph, only the message that runs in the sweep's direction can have changed.
        const bool is_fresh = rule.is_convex || !regions_.is_join_graph || j == is_backward_;
        double* message = row(j);
        const double* incoming = outer_.incoming(first_link + j);
        if (is_fresh) outer_.send(first_link + j, message);
        for (size_t i = 0; i < size; ++i) {
            if (belief[i] == kLogZero) continue;
            const double old = belief[i] - incoming[i];
            message[i] = is_fresh ? (1 - rule.damping) * message[i] + rule.damping * old : old;
            next[i] += message[i];
        }
    }
    subtract_largest(next, size);
    const double power = 1 / (links + raised);
    for (size_t i = 0; i < size; ++i) belief[i] = next[i] *= power;
    exponentiate(next, size);
    double total = 0;
    for (size_t i = 0; i < size; ++i) total += next[i];

    double residual = 0;
    for (size_t j = 0; j < links; ++j) {
        double* change = row(j);
        double* incoming = outer_.incoming(first_link + j);
        for (size_t i = 0; i < size; ++i)
            change[i] = belief[i] == kLogZero ? kLogZero : belief[i] - change[i];
        subtract_largest(change, size);
        double rise = 0, fall = 0;
        bool has_new_zero = false;
        for (size_t i = 0; i < size; ++i) {
            const bool is_zero = change[i] == kLogZero;
            const double message = is_zero ? kLogZero : std::max(change[i], floor_);
            has_new_zero |= is_zero && incoming[i] != kLogZero;
            change[i] = is_zero ? 0 : std::clamp(message - incoming[i], -kMostLogRatio, kMostLogRatio);
            incoming[i] = message;
            rise = std::max(rise, change[i]);
            fall = std::max(fall, -change[i]);
        }
        exponentiate(change, size);
        outer_.rescale(first_link + j, change, has_new_zero ? HUGE_VAL : std::max(rise, fall));
        sweep.is_growing |= rise > kNotableGrowth || fall == kMostLogRatio;

        // The outer region's marginal was the new belief over the ratios.
        double old_total = 0;
        for (size_t i = 0; i < size; ++i) old_total += change[i] = next[i] / change[i];
        const double scale = total / old_total;
        for (size_t i = 0; i < size; ++i)
            residual = std::max(residual, std::abs(next[i] - scale * change[i]));
        if (has_new_zero) residual = total;
    }
    residual = std::min(residual / (total * (1 - rule.damping)), 1.0);
    sweep.residual = std::max(sweep.residual, residual);
    sweep.residual_sum += residual;
}

RegionMessages::Sweep RegionMessages::sweep(const Rule& rule) {
    Sweep sweep;
    const size_t count = updated_regions();
    for (size_t i = 0; i < count && sweep.is_complete; ++i) {
        const size_t region = is_backward_ ? count - 1 - i : i;
        with_known_size<2, 3, 4, 9>(starts_[region + 1] - starts_[region],
                                    [&](auto size) { update(region, size, rule, sweep); });
        sweep.is_complete = budget_.tick(outer_.take_work()) || i + 1 == count;
    }
    is_backward_ = !is_backward_;
    return sweep;
}

std::span<const double> RegionMessages::belief(uint32_t region, std::span<const VariableId> variables) {
    outer_.marginalise(region, variables, table_);
    budget_.tick(outer_.take_work());
    subtract_largest(table_.data(), table_.size());
    for (double& entry : table_) entry = std::exp(entry);
    graph::normalise_row(table_);
    return table_;
}

// -F = Σ_α ln Σ ψ_α Π n  -  Σ_β Σ b_β (c_β ln b_β + Σ_α ln n_βα).
void RegionMessages::read(Answer& answer) {
    const FactorGraph& graph = model_.graph;
    std::vector<std::pair<double, uint32_t>> smallest(graph.variable_count(), {HUGE_VAL, 0});
    for (uint32_t region = 0; region < regions_.outer.size(); ++region) {
        const std::pair candidate(region_entries(graph, regions_.outer[region]), region);
        for (const VariableId variable : regions_.outer[region])
            smallest[variable] = std::min(smallest[variable], candidate);
    }
    const auto readings = Lists<VariableId>::grouped(regions_.outer.size(), [&](const auto& add) {
        for (VariableId variable = 0; variable < smallest.size(); ++variable)
            add(smallest[variable].second, variable);
    });
    RaggedArray marginals(graph.cardinalities(), 0);
    long double log_z = model_.log_constant - inner_terms();
    for (uint32_t region = 0; region < regions_.outer.size(); ++region) {
        log_z += outer_.summarise(region, readings[region], marginals);
        budget_.tick(outer_.take_work());
    }
    if (log_z == kLogZero) evidence_.fail_as_impossible();
    for (VariableId variable = 0; variable < marginals.size(); ++variable)
        graph::normalise_row(marginals[variable]);
    answer.log_z = static_cast<double>(log_z);
    answer.marginals = model_.expand_marginals(marginals);
}

double RegionMessages::inner_terms() {
    long double sum = 0;
    for (size_t region = 0; region < updated_regions(); ++region) {
        const std::span belief(&beliefs_[starts_[region]], starts_[region + 1] - starts_[region]);
        double total = 0, weighted = 0;
        for (size_t i = 0; i < belief.size(); ++i) {
            if (belief[i] == kLogZero) continue;
            double term = regions_.counting_numbers[region] * belief[i];
            for (size_t link = regions_.links.starts[region]; link < regions_.links.starts[region + 1];
                 ++link)
                term += outer_.incoming(link)[i];
            total += std::exp(belief[i]);
            weighted += std::exp(belief[i]) * term;
        }
        sum += weighted / total - regions_.counting_numbers[region] * std::log(total);
    }
    return static_cast<double>(sum);
}

}  // namespace cavity::regions
