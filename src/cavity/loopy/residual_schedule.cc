#include "cavity/loopy/residual_schedule.h"

namespace cavity {

ResidualSchedule::ResidualSchedule(const FactorGraph& model, const Layout& layout)
    : model_(model),
      layout_(layout),
      adjacency_(model),
      node_of_factor_(model.factor_count(), kSeveral),
      pending_(model.variable_count() + layout.factors.size(), 0),
      cause_(pending_.size(), kSeveral),
      queue_(pending_.size()) {
    for (uint32_t block = 0; block < layout.factors.size(); ++block)
        node_of_factor_[layout.factors[block]] = model.variable_count() + block;
}

size_t ResidualSchedule::cost(uint32_t node) const {
    const size_t variables = model_.variable_count();
    return node < variables ? adjacency_.factors(node).size()
                            : model_.scope(layout_.factors[node - variables]).size();
}

void ResidualSchedule::unsettle(uint32_t node, uint32_t cause, double change) {
    cause_[node] = pending_[node] == 0 || cause_[node] == cause ? cause : kSeveral;
    pending_[node] += change;
    if (pending_[node] > tolerance_) queue_.raise(node, static_cast<float>(pending_[node] / cost(node)));
}

SweepReport ResidualSchedule::update_factor(uint32_t block, const SweepKernels& kernels,
                                            const SweepArrays& arrays) {
    const uint32_t node = model_.variable_count() + block;
    const SweepReport report = kernels.update_factors(arrays, {block, block + 1});
    const uint32_t cause = std::exchange(cause_[node], kSeveral);
    pending_[node] = 0;
    if (report.residual == 0) return report;
    for (const VariableId variable : model_.scope(layout_.factors[block])) {
        if (variable != cause || arrays.damping != 0) unsettle(variable, node, report.residual);
    }
    if (arrays.damping != 0) unsettle(node, kSeveral, arrays.damping * report.residual);
    return report;
}

SweepReport ResidualSchedule::update_variable(VariableId variable, const SweepKernels& kernels,
                                              const SweepArrays& arrays) {
    const uint32_t block = layout_.variable_places[variable];
    const double change = std::exchange(pending_[variable], 0);
    for (const FactorId factor : adjacency_.factors(variable)) {
        const uint32_t node = node_of_factor_[factor];
        if (node != kSeveral && node != cause_[variable]) unsettle(node, variable, change);
    }
    return kernels.update_variables(arrays, {block, block + 1});
}

SweepReport ResidualSchedule::sweep_all(const SweepKernels& kernels, const SweepArrays& arrays,
                                        double tolerance) {
    tolerance_ = tolerance;
    SweepReport report;
    for (const Layout::Piece piece : layout_.all_variables)
        report.merge(kernels.update_variables(arrays, piece));
    for (uint32_t block = 0; block < layout_.factors.size(); ++block) {
        cause_[model_.variable_count() + block] = kSeveral;
        report.merge(update_factor(block, kernels, arrays));
    }
    return report;
}

SweepReport ResidualSchedule::sweep_queue(const SweepKernels& kernels, const SweepArrays& arrays,
                                          double tolerance) {
    tolerance_ = tolerance;
    SweepReport report;
    for (size_t work = 0; work < 2 * layout_.message_count && !queue_.empty();) {
        const uint32_t node = queue_.pop();
        const size_t variables = model_.variable_count();
        report.merge(node < variables ? update_variable(node, kernels, arrays)
                                      : update_factor(node - variables, kernels, arrays));
        work += cost(node);
    }
    return report;
}

}  // namespace cavity
