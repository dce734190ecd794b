#include "cavity/loopy/residual_schedule.h"

#include <bit>
#include <utility>

#include "cavity/base/costs.h"

namespace cavity::loopy {

ResidualSchedule::ResidualSchedule(const Catalog& catalog, const Layout& layout)
    : layout_(layout),
      first_factor_(layout.variable_blocks.size() * kBlockWidth),
      nodes_(first_factor_ + layout.factor_blocks.size() * kBlockWidth + 1),
      neighbours_(layout.message_count),
      queue_(nodes_.size()) {
    neighbours_.reserve(2 * layout.message_count);
    const FactorId* factor = layout.factors.data();
    uint32_t node = first_factor_;
    for (const Layout::FactorBlock& block : layout.factor_blocks) {
        const factors::MessageRule& rule = catalog.rule(block.rule);
        largest_arity_ = std::max(largest_arity_, rule.shape.size());
        for (size_t lane = 0; lane < kBlockWidth; ++lane) {
            nodes_[node++].first_neighbour = neighbours_.size();
            if (lane >= block.lanes) continue;
            for_each_message_edge(catalog.model(), *factor++, rule, [&](size_t, VariableId variable) {
                neighbours_.push_back(layout.variable_places[variable]);
                ++nodes_[neighbours_.back()].first_neighbour;
            });
        }
    }
    nodes_.back().first_neighbour = neighbours_.size();
    // The sums are the ends of the variables' lists; filling from the back turns them into the starts.
    for (node = 1; node < first_factor_; ++node)
        nodes_[node].first_neighbour += nodes_[node - 1].first_neighbour;
    for (node = first_factor_; node + 1 < nodes_.size(); ++node) {
        for (const uint32_t variable : neighbours(node))
            neighbours_[--nodes_[variable].first_neighbour] = node;
    }
    for (node = 0; node + 1 < nodes_.size(); ++node)
        nodes_[node].inverse_degree = 1.0F / std::max<size_t>(neighbours(node).size(), 1);
}

void ResidualSchedule::unsettle(uint32_t node, uint32_t cause, float change) {
    Node& state = nodes_[node];
    state.cause = state.change == 0 || state.cause == cause ? cause : kSeveral;
    state.change += change;
    if (state.change > tolerance_) queue_.raise(node, state.change * state.inverse_degree);
}

SweepReport ResidualSchedule::update_factors(uint32_t first, uint32_t lanes, const SweepKernels& kernels,
                                             MessageArrays& arrays) {
    const uint32_t block = (first - first_factor_) / kBlockWidth;
    arrays.chosen_lanes = lanes;
    const SweepReport report = kernels.update_chosen_factors(arrays, {block, block + 1});
    for (; lanes != 0; lanes &= lanes - 1) {
        const uint32_t lane = std::countr_zero(lanes), node = first + lane;
        nodes_[node].change = 0;
        const uint32_t cause = std::exchange(nodes_[node].cause, kSeveral);
        float largest = 0;
        for (size_t slot = 0; slot < neighbours(node).size(); ++slot)
            largest = std::max(largest, static_cast<float>(residuals_.get(slot * kBlockWidth + lane)));
        if (largest == 0) continue;
        for (const uint32_t variable : neighbours(node)) {
            if (variable != cause || arrays.damping != 0) unsettle(variable, node, largest);
        }
        if (arrays.damping != 0) unsettle(node, kSeveral, static_cast<float>(arrays.damping) * largest);
    }
    return report;
}

// Updating the block's other variables too does no harm: their factors still hear of it in their own time.
SweepReport ResidualSchedule::update_variables(uint32_t first, uint32_t lanes, const SweepKernels& kernels,
                                               const MessageArrays& arrays) {
    for (; lanes != 0; lanes &= lanes - 1) {
        const uint32_t node = first + std::countr_zero(lanes);
        const float change = std::exchange(nodes_[node].change, 0);
        for (const uint32_t factor : neighbours(node)) {
            if (factor != nodes_[node].cause) unsettle(factor, node, change);
        }
    }
    const uint32_t block = first / kBlockWidth;
    return kernels.update_variables(arrays, {block, block + 1});
}

void ResidualSchedule::begin_sweep(MessageArrays& arrays, double tolerance) {
    residuals_ = PackedArray(arrays.to_variables->precision(), largest_arity_ * kBlockWidth, kBlockWidth);
    arrays.residuals = &residuals_;
    tolerance_ = tolerance;
    is_quiet_ = false;
}

SweepReport ResidualSchedule::sweep_all(const SweepKernels& kernels, MessageArrays arrays, double tolerance) {
    begin_sweep(arrays, tolerance);
    SweepReport report;
    for (const Layout::Piece piece : layout_.all_variables)
        report.merge(kernels.update_variables(arrays, piece));
    uint32_t first = first_factor_;
    for (const Layout::FactorBlock& block : layout_.factor_blocks) {
        for (size_t lane = 0; lane < block.lanes; ++lane) nodes_[first + lane].cause = kSeveral;
        report.merge(update_factors(first, (1U << block.lanes) - 1, kernels, arrays));
        first += kBlockWidth;
    }
    return report;
}

SweepReport ResidualSchedule::sweep_queue(const SweepKernels& kernels, MessageArrays arrays,
                                          double tolerance) {
    begin_sweep(arrays, tolerance);
    SweepReport report;
    for (size_t work = 0; work < 2 * layout_.message_count && !queue_.empty();) {
        uint32_t first = 0, lanes = 0;
        do {
            const uint32_t node = queue_.pop();
            first = node - node % kBlockWidth;
            lanes |= 1U << (node - first);
            work += neighbours(node).size();
        } while (queue_.round_goes_on_below(first + kBlockWidth));
        report.merge(first < first_factor_ ? update_variables(first, lanes, kernels, arrays)
                                           : update_factors(first, lanes, kernels, arrays));
    }
    // Rounding errors add up in the nodes, and could keep the queue busy for ever.
    is_quiet_ = report.residual <= tolerance;
    return report;
}

bool OpeningSweeps::suit(const Layout& layout) {
    return (layout.variable_blocks.size() + layout.factor_blocks.size()) * kBlockWidth >=
           schedule::ResidualQueue::kNodesForRounds;
}

SweepReport OpeningSweeps::sample(const SweepKernels& kernels, MessageArrays arrays, double tolerance) {
    constexpr size_t kSampledBlocks = 61;
    const auto& blocks = arrays.layout->factor_blocks;
    PackedArray residuals;
    arrays.residuals = &residuals;
    SweepReport report;
    size_t sampled = 0, changing = 0;
    for (uint32_t block = 0; block < blocks.size(); block += 1 + blocks.size() / kSampledBlocks) {
        const size_t lanes = blocks[block].lanes;
        const size_t size = arrays.catalog->rule(blocks[block].rule).shape.size() * kBlockWidth;
        residuals.reset(arrays.to_variables->precision(), size, kBlockWidth);
        arrays.chosen_lanes = (1U << lanes) - 1;
        report.merge(kernels.update_chosen_factors(arrays, {block, block + 1}));
        for (size_t row = 0; row < size; row += kBlockWidth, sampled += lanes) {
            for (size_t lane = 0; lane < lanes; ++lane)
                changing += residuals.get(row + lane) > tolerance ? 1 : 0;
        }
    }
    is_broad_ = changing * Costs::kBpQueuedPerSwept > sampled;
    return report;
}

void OpeningSweeps::judge(const SweepReport& report) {
    constexpr double kLeastFall = 0.99;
    if (!is_broad_ || report.residual_sum > kLeastFall * residual_sum_) ++wasted_;
    residual_sum_ = std::min(residual_sum_, report.residual_sum);
}

}  // namespace cavity::loopy
