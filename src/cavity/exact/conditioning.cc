#include "cavity/exact/conditioning.h"

#include "cavity/base/fail.h"
#include "cavity/base/limits.h"
#include "cavity/exact/assignments.h"
#include "cavity/exact/cutset_plan.h"
#include "cavity/exact/weighted_means.h"

namespace cavity {

namespace {

/// A tree that fits is not worth annealing if it is this quick, or its cliques take this few operations each.
constexpr double kQuickSeconds = 0.5, kThinClique = 1e5;
/// Under a time limit, a plan is begun if its count is at most so many times beyond it. With enough slices
/// the first few show the machine's real speed, so that optimism costs little.
constexpr double kOptimism = 1.5, kOptimismWithSlices = 16;
constexpr double kSlicesToTime = 16;
/// The share of the time left after which the speed is believed.
constexpr double kTrialShare = 0.03;
/// Stopped early, slices give an estimate if they are worth this many and are this share of all.
constexpr double kFewestEffectiveSlices = 30, kLeastShareOfSlices = 0.4;

std::string describe(const CutsetPlan& plan) {
    std::string text = "a junction tree";
    if (plan.islands) text += fmt::format(" in {} islands", plan.islands->cliques.size());
    if (plan.held.empty()) return text;
    return fmt::format("conditioning on {} variable{} ({:.0f} slices), each slice by {}", plan.held.size(),
                       plan.held.size() == 1 ? "" : "s", plan.slices, text);
}

/// Sums, or maximises, over the slices of a plan.
class SliceRun {
  public:
    SliceRun(const ExactPlan& plain, const CutsetPlan& plan, const ScaledTables& tables, size_t threads,
             WorkMeter& meter)
        : plain_(plain),
          plan_(plan),
          whole_(tables),
          tables_(plan.part, tables, 1),
          messages_(plan.part.model, plan.part.tree, 1, threads, meter,
                    plan.islands ? &*plan.islands : nullptr),
          first_state_(first_states(plain.reduced.cardinalities)),
          means_(plain.query.task == Task::marginals ? first_state_.back() : 0),
          slices_(static_cast<uint64_t>(plan.slices)),
          stride_(static_cast<uint64_t>(0.618 * plan.slices)),
          states_(plain.reduced.cardinalities.size()) {
        while (std::gcd(stride_, slices_) != 1) ++stride_;
        std::vector<bool> is_in_part(plain.reduced.tables.size());
        for (const uint32_t table : plan.part.sources) is_in_part[table] = true;
        for (uint32_t table = 0; table < is_in_part.size(); ++table) {
            if (!is_in_part[table]) held_tables_.push_back(table);
        }
    }

    double share_done() const { return means_.draws() / plan_.slices; }
    bool gives_estimate() const {
        return plain_.reduction == Reduction::sum && share_done() >= kLeastShareOfSlices &&
               means_.effective_draws() >= kFewestEffectiveSlices;
    }
    /// Whether it would after that share of the slices, if the rest are like those so far.
    bool may_give_estimate(double share) const {
        return plain_.reduction == Reduction::sum && share >= kLeastShareOfSlices &&
               share * plan_.slices >= 4 * kFewestEffectiveSlices;
    }

    /// Returns false if linear numbers may have underflowed.
    bool add_next_slice() {
        // A stride of the golden section spreads any first few slices evenly over the held variables' states.
        uint64_t digits = slice_ = (slice_ + stride_) % slices_;
        for (const VariableId variable : plan_.held) {
            states_[variable] = digits % plain_.reduced.cardinalities[variable];
            digits /= plain_.reduced.cardinalities[variable];
        }
        double log_weight = whole_.log_constant();
        for (const uint32_t table : held_tables_) {
            if (whole_.scale() == Scale::linear && whole_.least(table) < 0x1p-1000) return false;
            log_weight += whole_.log_entry(table, states_);
        }
        if (log_weight > kLogZero) {
            messages_.collect(tables_.hold(states_), plain_.reduction);
            if (!messages_.in_range(0)) return false;
            log_weight += messages_.log_total(0);
        }
        const Task task = plain_.query.task;
        if (task == Task::map && log_weight > best_log_value_) keep_best(log_weight);
        if (task == Task::marginals && log_weight > kLogZero) messages_.distribute(plan_.wanted, plan_.reach);
        means_.make_room_for(log_weight);
        const double weight = means_.add_draw(log_weight);
        if (task == Task::marginals && weight > 0) add_marginals(weight);
        return true;
    }

    Answer answer(const Evidence& evidence) const {
        if (means_.log_total() == kLogZero) evidence.fail_as_impossible();
        const double share = share_done();
        Answer answer{.method = share == 1 ? Method::exact : Method::importance,
                      .exact = share == 1,
                      .converged = true,
                      .details = describe(plan_)};
        if (plain_.query.task == Task::map) {
            answer.assignment.resize(plain_.model.variable_count());
            plain_.reduced.expand_assignment(best_, answer.assignment);
            answer.log_value =
                plain_.model.log_value(answer.assignment) + evidence.log_value(answer.assignment);
            return answer;
        }
        if (plain_.knows_log_z) answer.log_z = means_.log_total() - std::log(share);
        if (plain_.query.task == Task::marginals) answer.marginals = expand(means_.means(), 1);
        if (!answer.exact) add_errors(answer);
        return answer;
    }

  private:
    void keep_best(double log_value) {
        std::vector<State> states(plan_.part.variables.size());
        read_best(plan_.part.tree, messages_, 0, states);
        best_ = states_;
        for (size_t place = 0; place < states.size(); ++place)
            best_[plan_.part.variables[place]] = states[place];
        best_log_value_ = log_value;
    }

    void add_marginals(double weight) {
        for (const VariableId variable : plan_.held)
            means_.add(first_state_[variable] + states_[variable], weight, 1);
        for (VariableId place = 0; place < plan_.wanted.size(); ++place) {
            if (!plan_.wanted[place]) continue;
            const size_t first = first_state_[plan_.part.variables[place]];
            for (State state = 0; state < plan_.part.model.cardinalities[place]; ++state)
                means_.add(first + state, weight, messages_.marginal(place)[state]);
        }
    }

    RaggedArray expand(const std::vector<double>& by_state, double certain) const {
        return plain_.reduced.expand_rows(plain_.model, plain_.marginal_variables, certain,
                                          [&](VariableId free) { return &by_state[first_state_[free]]; });
    }

    void add_errors(Answer& answer) const {
        const double without_replacement = std::sqrt(1 - share_done());
        answer.iterations = means_.draws();
        answer.effective_samples = means_.effective_draws();
        answer.why_not_exact =
            fmt::format("the time limit came after {} of {} slices", means_.draws(), slices_);
        if (answer.log_z) {
            answer.log_z_lower = means_.log_total();
            answer.log_z_standard_error = without_replacement * means_.log_total_error();
        }
        if (plain_.query.task != Task::marginals) return;
        answer.standard_errors = expand(means_.standard_errors(), 0);
        for (double& error : answer.standard_errors.values) error *= without_replacement;
    }

    const ExactPlan& plain_;
    const CutsetPlan& plan_;
    const ScaledTables& whole_;
    PartTables tables_;
    Propagation messages_;
    std::vector<uint32_t> held_tables_;
    std::vector<size_t> first_state_;
    WeightedMeans means_;
    uint64_t slices_, stride_, slice_ = 0;
    std::vector<State> states_, best_;
    double best_log_value_ = kLogZero;
};

[[noreturn]] void fail_as_too_slow(const ExactPlan& plain, const ExactOptions& options, double seconds) {
    if (plain.cost.bytes <= options.memory_allowed())
        fail<LimitError>("an exact answer needs about {:.3g} s (width {}), which is beyond the limit",
                         seconds, plain.cost.width);
    fail<LimitError>("{}, and within that it would take about {:.3g} s", *plain.obstacle(options), seconds);
}

/// Returns nothing if it must be done again in logarithms.
std::optional<Answer> run_slices(const ExactPlan& plain, const CutsetPlan& plan, const ScaledTables& tables,
                                 const Evidence& evidence, const ExactOptions& options, Budget& budget) {
    const Budget whole(budget, 1);
    WorkMeter meter(options.progress, budget.timed() ? std::optional(budget.seconds_left()) : std::nullopt);
    meter.expect("operations", plan.slices * plan.slice_operations);
    SliceRun run(plain, plan, tables, threads_that_fit(plan.bytes, options), meter);
    const double allowed = whole.seconds_left();
    try {
        while (run.share_done() < 1) {
            if (!run.add_next_slice()) return std::nullopt;
            meter.add(0);
            const double needed = whole.seconds_spent() / run.share_done();
            if (needed > allowed && run.share_done() < 1 && whole.seconds_spent() > kTrialShare * allowed &&
                !run.may_give_estimate(allowed / needed))
                fail_as_too_slow(plain, options, needed);
        }
    } catch (const LimitError&) {
        if (run.share_done() < 1 && !run.gives_estimate()) throw;
    }
    return run.answer(evidence);
}

}  // namespace

Answer conditioned_answer(const FactorGraph& model, const Evidence& evidence, const Query& query,
                          ExactOptions options, Budget& budget) {
    evidence.check(model);
    query.check(model);
    options.anneals = options.gives_up_early = true;
    options.work_limit = budget.seconds_left() * (budget.timed() ? kOptimism : 1);
    WorkMeter meter(options.progress, budget.timed() ? std::optional(budget.seconds_left()) : std::nullopt);
    const ExactPlan plain(model, evidence, query, options, meter);
    if (!plain.tree) plain.require_fit(options);
    if (!plain.obstacle(options) &&
        (plain.cost.seconds() < kQuickSeconds || plain.cost.operations < kThinClique * plain.cost.cliques)) {
        try {
            return run_exact_plan(plain, evidence, options, meter);
        } catch (const LimitError&) {
            if (budget.exhausted()) throw;  // Otherwise it needed logarithms, and they did not fit.
        }
    }

    ScaledTables tables(plain.reduced);
    const double states = first_states(plain.reduced.cardinalities).back();
    const double own_bytes =
        plain.reduced.bytes() + tables.bytes() + states * WeightedMeans::kBytesPerQuantity;
    for (Scale scale = query.task == Task::map ? Scale::log : Scale::linear;; scale = Scale::log) {
        auto plan = plan_cutset(plain, scale, options.memory_allowed() - own_bytes, options.seed, budget);
        if (!plan) {
            plain.require_fit(options);
            return run_exact_plan(plain, evidence, options, meter);
        }
        const double optimism = !budget.timed()                ? 1
                                : plan->slices < kSlicesToTime ? kOptimism
                                                               : kOptimismWithSlices;
        if (plan->seconds() > optimism * budget.seconds_left())
            fail_as_too_slow(plain, options, plan->seconds());
        plan->bytes += own_bytes;
        tables.write(scale, meter);
        if (auto answer = run_slices(plain, *plan, tables, evidence, options, budget))
            return *std::move(answer);
    }
}

}  // namespace cavity
