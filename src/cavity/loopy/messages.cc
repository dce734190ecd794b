#include "cavity/loopy/messages.h"

#include "cavity/base/float_environment.h"
#include "cavity/base/parallel.h"

namespace cavity::loopy {

Messages::Messages(const LoopyPlan& plan, Schedule schedule, Reduction reduction, size_t threads)
    : plan_(plan),
      layout_(plan.layout(schedule)),
      schedule_(schedule),
      reduction_(reduction),
      threads_(threads) {}

void Messages::start(const Evidence& evidence, Precision precision) {
    if (is_warm_) {
        std::optional<graph::Domains> domains;  // Impossible evidence leaves everything as it was.
        plan_.find_domains(evidence, domains);
        // Going through float32 lifts huge logarithms to its floor, from which they can soon recover.
        if (precision_ == Precision::log) to_variables_.convert(Precision::float32);
        forget_stale_zeros(*domains);
        domains_ = std::move(domains);
    } else {
        plan_.find_domains(evidence, domains_);
        to_variables_.reset(precision, layout_.to_variables_size, layout_.stride());
    }
    is_warm_ = true;
    evidence_ = evidence;
    begin_sweeps(precision);
}

// The factors answer at once, since a damped sweep, or one in stages, would dilute the start.
void Messages::lean_towards(std::span<const State> assignment) {
    constexpr double kWeightOfOtherStates = 1e-4;
    const Scale scale = scale_of(precision_);
    PackedArray leanings = priors_;
    std::vector<double> row;
    for (VariableId variable = 0; variable < assignment.size(); ++variable) {
        const auto possible = domains_->possible(variable);
        if (possible[assignment[variable]] == 0) continue;
        row.resize(possible.size());
        for (State state = 0; state < row.size(); ++state) {
            const double weight = state == assignment[variable] ? 1 : kWeightOfOtherStates;
            row[state] = rescale(possible[state] == 0 ? 0 : weight, Scale::linear, scale);
        }
        leanings.write(layout_.prior_of(variable), row);
    }
    MessageArrays leaning = arrays();
    leaning.priors = &leanings;
    run(kernels_.update_variables, leaning, layout_.all_variables);
    for (const Layout::Stage& stage : layout_.stages) run(kernels_.update_factors, arrays(), stage.factors);
    run(kernels_.update_variables, arrays(), layout_.all_variables);
}

void Messages::begin_sweeps(Precision precision) {
    residual_schedule_.reset();
    opening_sweeps_.reset();
    if (schedule_ == Schedule::residual && OpeningSweeps::suit(layout_)) opening_sweeps_.emplace();
    anchors_.reset();
    sweeps_ = 0;
    set_precision(precision);
}

void Messages::restart(Precision precision, bool double_loop) {
    if (double_loop) precision = Precision::log;
    to_variables_.reset(precision, layout_.to_variables_size, layout_.stride());
    begin_sweeps(precision);
    if (double_loop) anchors_ = priors_;
}

// A loop of hard constraints would otherwise keep ruling out a state that only the old evidence ruled out.
void Messages::forget_stale_zeros(const graph::Domains& domains) {
    for (const auto& [variable, state] : domains_->exclusions()) {
        if (domains.possible(variable)[state] == 0) continue;
        const auto [index, lane] = layout_.place_of(variable);
        const Layout::VariableBlock& block = layout_.variable_blocks[index];
        const std::vector<double> uniform(block.states, 1);
        Route route(layout_.variable_routes.data() + block.first_route);
        for (size_t edge = 0; edge < block.degree; ++edge, route = route.next()) {
            for (size_t i = lane; i < (block.is_hub ? kBlockWidth : lane + 1); ++i)
                to_variables_.write(route.address(i), uniform);
        }
    }
}

void Messages::set_precision(Precision precision) {
    precision_ = precision == Precision::float64 && reduction_ == Reduction::max ? Precision::log : precision;
    kernels_ = sweep_kernels(reduction_, precision_);
    const PackedModel& packed = plan_.packed(schedule_, precision_);
    weights_ = &packed.weights;
    priors_ = packed.priors;
    log_scale_ = packed.log_scale + plan_.add_evidence(evidence_, *domains_, layout_, priors_);
    to_variables_.convert(precision_);
    to_factors_.reset(precision_, layout_.to_factors_size, layout_.stride());
    if (run(kernels_.update_variables, arrays(), layout_.all_variables).out_of_range) widen();
}

void Messages::widen() {
    set_precision(precision_ == Precision::float32 ? Precision::float64 : Precision::log);
}

MessageArrays Messages::arrays(double damping) {
    return {&layout_, &plan_.catalog(), weights_, &priors_, &to_variables_, &to_factors_, damping};
}

SweepReport Messages::run(SweepKernels::Kernel kernel, const MessageArrays& arrays,
                          std::span<const Layout::Piece> pieces) {
    size_t work = 0;
    for (const Layout::Piece& piece : pieces) work += piece.work;
    SweepReport total;
    if (threads_ == 1 || work <= 3 * Layout::Piece::kFullWork) {
        [[maybe_unused]] const FlushSubnormals flush;
        for (const Layout::Piece& piece : pieces) total.merge(kernel(arrays, piece));
        return total;
    }
    reports_.resize(pieces.size());
    parallel_for(threads_, pieces.size(), 1, [&](size_t piece, size_t) {
        [[maybe_unused]] const FlushSubnormals flush;
        reports_[piece] = kernel(arrays, pieces[piece]);
    });
    for (const SweepReport& report : reports_) total.merge(report);
    return total;
}

Messages::Sweep Messages::sweep(double damping, double tolerance) {
    constexpr size_t kSweepsPerAnchor = 6;
    constexpr size_t kFirstSweeps = 4;
    constexpr double kSettlingResidual = 1e-2;
    MessageArrays current = arrays(damping);
    if (anchors_) {
        current.anchors = &*anchors_;
        current.moves_anchors = sweeps_ % kSweepsPerAnchor == 0;
    }
    SweepReport report;
    bool is_complete = true;
    if (opening_sweeps_ && opening_sweeps_->are_over()) opening_sweeps_.reset();
    const bool starts_queue = schedule_ == Schedule::residual && !opening_sweeps_ && !residual_schedule_;
    if (starts_queue) residual_schedule_.emplace(plan_.catalog(), layout_);
    if (residual_schedule_) {
        [[maybe_unused]] const FlushSubnormals flush;
        is_complete = residual_schedule_->is_settled();
        report = is_complete ? residual_schedule_->sweep_all(kernels_, current, tolerance)
                             : residual_schedule_->sweep_queue(kernels_, current, tolerance);
    } else {
        if (opening_sweeps_) {
            [[maybe_unused]] const FlushSubnormals flush;
            report = opening_sweeps_->sample(kernels_, current, tolerance);
        }
        for (const Layout::Stage& stage : layout_.stages) {
            report.merge(run(kernels_.update_factors, current, stage.factors));
            report.merge(run(kernels_.update_variables, current, stage.variables));
        }
        if (opening_sweeps_) opening_sweeps_->judge(report);
    }
    // An oscillation amplifies its own certainties without end, so no type would hold them and the floor may
    // as well clip them. Range matters at the start, where it is the model's own, and once the messages
    // settle.
    const bool is_swinging = ++sweeps_ > kFirstSweeps && report.residual > kSettlingResidual;
    if (report.out_of_range && !is_swinging) widen();
    return {report, is_complete && !report.out_of_range, starts_queue};
}

double Messages::measure() {
    if (residual_schedule_ || anchors_) run(kernels_.update_variables, arrays(), layout_.all_variables);
    beliefs_.reset(precision_, layout_.prior_size, kBlockWidth);
    MessageArrays measuring = arrays();
    measuring.beliefs = &beliefs_;
    double log_z = log_scale_ + run(kernels_.update_variables, measuring, layout_.all_variables).log_z;
    if (reduction_ == Reduction::sum) {
        for (const Layout::Stage& stage : layout_.stages)
            log_z += run(kernels_.update_factors, measuring, stage.factors).log_z;
    }
    return log_z;
}

void Messages::read(const PackedArray& array, Address address, VariableId variable, Scale scale,
                    std::span<double> row) const {
    array.read(address, row);
    if (domains_->count(variable) < row.size()) {
        const auto possible = domains_->possible(variable);
        for (size_t state = 0; state < row.size(); ++state) {
            if (possible[state] == 0) row[state] = zero_of(scale_of(precision_));
        }
    }
    if (scale == scale_of(precision_)) return;
    const double shift = precision_ == Precision::log ? std::ranges::max(row) : 0;
    for (double& weight : row) weight = rescale(weight - shift, scale_of(precision_), scale);
}

void Messages::read_belief(VariableId variable, Scale scale, std::span<double> belief) const {
    read(beliefs_, layout_.prior_of(variable), variable, scale, belief);
}

void Messages::read_message_to_factor(size_t edge, VariableId variable, std::span<double> message) {
    if (edge_addresses_.empty()) edge_addresses_ = layout_.addresses_by_edge(plan_.catalog());
    if (edge_addresses_[edge] == Layout::kNoAddress) return read_belief(variable, Scale::log, message);
    read(to_factors_, edge_addresses_[edge], variable, Scale::log, message);
}

}  // namespace cavity::loopy
