#include "cavity/exact/conditioning.h"

#include "cavity/base/fail.h"
#include "cavity/base/limits.h"
#include "cavity/exact/cutset_plan.h"
#include "cavity/graph/weighted_means.h"
#include "cavity/junction/assignments.h"

namespace cavity {

using namespace exact;

namespace {

/// A tree that fits is not worth annealing if it is this quick, or its cliques take this few operations each.
constexpr double kQuickSeconds = 0.5, kThinClique = 1e5;
/// A shortcut is tried before a tree that takes this long. Annealing may make the tree far quicker, so until
/// then the shortcut is told of no more than the second figure.
constexpr double kSecondsWorthAShortcut = 0.05, kMostSecondsBeforeAPlan = 10;
/// Under a time limit, a plan is begun if its count is at most so many times beyond it. With enough slices
/// the first few show the machine's real speed, so that optimism costs little.
constexpr double kOptimism = 1.5, kOptimismWithSlices = 16;
constexpr double kSlicesToTime = 16;
/// The measured speed is trusted after this share of the time, and this many slices.
constexpr double kTrialShare = 0.05, kSlicesInATrial = 2;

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
    SliceRun(const ExactPlan& plain, const CutsetPlan& plan, const tables::ScaledTables& tables,
             size_t threads, Budget& budget)
        : plain_(plain),
          plan_(plan),
          whole_(tables),
          tables_(plan.part, tables, 1),
          messages_(plan.part.model, plan.part.tree, 1, threads, budget,
                    plan.islands ? &*plan.islands : nullptr),
          first_state_(tables::first_states(plain.reduced.cardinalities)),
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

    /// Returns false if linear numbers may have underflowed.
    bool add_next_slice() {
        // With a stride of the golden section, the first few slices are typical of all in the time they take.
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
        Answer answer{.method = Method::exact, .exact = true, .converged = true, .details = describe(plan_)};
        if (plain_.query.task == Task::map) {
            answer.assignment.resize(plain_.model.variable_count());
            plain_.reduced.expand_assignment(best_, answer.assignment);
            answer.log_value =
                plain_.model.log_value(answer.assignment) + evidence.log_value(answer.assignment);
            return answer;
        }
        if (!plain_.left_out) answer.log_z = means_.log_total();
        if (plain_.query.task == Task::marginals) {
            const std::vector<double> means = means_.means();
            answer.marginals =
                plain_.reduced.expand_rows(plain_.model, plain_.marginal_variables, 1,
                                           [&](VariableId free) { return &means[first_state_[free]]; });
        }
        return answer;
    }

  private:
    void keep_best(double log_value) {
        std::vector<State> states(plan_.part.variables.size());
        junction::read_best(plan_.part.tree, messages_, 0, states);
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

    const ExactPlan& plain_;
    const CutsetPlan& plan_;
    const tables::ScaledTables& whole_;
    junction::PartTables tables_;
    junction::Propagation messages_;
    std::vector<uint32_t> held_tables_;
    std::vector<size_t> first_state_;
    graph::WeightedMeans means_;
    uint64_t slices_, stride_, slice_ = 0;
    std::vector<State> states_, best_;
    double best_log_value_ = kLogZero;
};

ExactOptions for_annealing(ExactOptions options, const Budget& budget) {
    options.anneals = options.gives_up_early = true;
    options.work_limit = std::max(budget.seconds_left(), 0.0) * (budget.timed() ? kOptimism : 1);
    return options;
}

class Conditioner {
  public:
    Conditioner(const FactorGraph& model, const Evidence& evidence, const Query& query,
                const ExactOptions& options, Budget& budget)
        : evidence_(evidence),
          options_(for_annealing(options, budget)),
          budget_(budget),
          exact_budget_(Budget::all_or_nothing(options_.progress, budget.time_limit())),
          plain_(model, evidence, query, options_, exact_budget_) {
        if (!plain_.tree) plain_.require_fit(options_);
    }

    void require_plan() {
        if (plain_.obstacle(options_)) plan(first_scale());
    }

    Answer answer(const Shortcut& shortcut) {
        Answer answer = answer_for_the_part_kept(shortcut);
        plain_.check_left_out(evidence_, options_, budget_, answer);
        return answer;
    }

  private:
    Answer answer_for_the_part_kept(const Shortcut& shortcut) {
        const bool fits = !plain_.obstacle(options_);
        const bool is_thin = plain_.cost.operations < kThinClique * plain_.cost.cliques;
        if (shortcut && !(fits && is_thin) && plain_.cost.seconds() > kSecondsWorthAShortcut) {
            if (auto answer = shortcut(std::min(plain_.cost.seconds(), kMostSecondsBeforeAPlan)))
                return *std::move(answer);
        }
        if (fits && (plain_.cost.seconds() < kQuickSeconds || is_thin)) {
            try {
                return run_exact_plan(plain_, evidence_, options_, exact_budget_);
            } catch (const LimitError&) {
                if (budget_.exhausted()) throw;  // Otherwise it needed logarithms, and they did not fit.
            }
        }
        for (Scale scale = first_scale();; scale = Scale::log) {
            const std::optional<CutsetPlan> chosen = plan(scale);
            if (!chosen) return run_exact_plan(plain_, evidence_, options_, exact_budget_);
            if (shortcut && chosen->seconds() > 2 * kMostSecondsBeforeAPlan) {
                if (auto answer = shortcut(chosen->seconds())) return *std::move(answer);
            }
            tables_->write(scale, exact_budget_);
            if (auto answer = run(*chosen)) return *std::move(answer);
        }
    }

    Scale first_scale() const { return plain_.query.task == Task::map ? Scale::log : Scale::linear; }

    [[noreturn]] void fail_as_too_slow(double seconds) const {
        if (plain_.cost.bytes > options_.memory_allowed())
            fail<LimitError>("{}, and within that it would take about {:.3g} s", *plain_.obstacle(options_),
                             seconds);
        fail<LimitError>("an exact answer would take about {:.3g} s (width {}), which is beyond the limit",
                         seconds, plain_.cost.width);
    }

    /// Returns nothing where only the plain tree is within the limits, and throws where not even that is.
    std::optional<CutsetPlan> plan(Scale scale) {
        const double states = tables::first_states(plain_.reduced.cardinalities).back();
        const double own_bytes = plain_.reduced.bytes() + tables_.emplace(plain_.reduced).bytes() +
                                 states * graph::WeightedMeans::kBytesPerQuantity;
        auto best = plan_cutset(plain_, scale, options_.memory_allowed() - own_bytes, options_.seed, budget_);
        if (!best) {
            plain_.require_fit(options_);
            return std::nullopt;
        }
        const double optimism = !budget_.timed()               ? 1
                                : best->slices < kSlicesToTime ? kOptimism
                                                               : kOptimismWithSlices;
        if (best->seconds() > optimism * budget_.seconds_left()) {
            if (plain_.obstacle(options_)) fail_as_too_slow(best->seconds());
            return std::nullopt;
        }
        best->bytes += own_bytes;
        return best;
    }

    /// Returns nothing if it must be done again in logarithms.
    std::optional<Answer> run(const CutsetPlan& plan) {
        const Budget whole(budget_, 1);
        const double allowed = whole.seconds_left();
        exact_budget_.expect("operations", plan.slices * plan.slice_operations);
        SliceRun slices(plain_, plan, *tables_, threads_that_fit(plan.bytes, options_), exact_budget_);
        while (slices.share_done() < 1) {
            const double spent = whole.seconds_spent(), done = slices.share_done();
            if (spent > kTrialShare * allowed && done * plan.slices >= kSlicesInATrial &&
                spent > allowed * done)
                fail_as_too_slow(spent / done);
            exact_budget_.advance();
            if (!slices.add_next_slice()) return std::nullopt;
        }
        return slices.answer(evidence_);
    }

    const Evidence& evidence_;
    ExactOptions options_;
    Budget& budget_;
    Budget exact_budget_;
    ExactPlan plain_;
    std::optional<tables::ScaledTables> tables_;
};

}  // namespace

Answer conditioned_answer(const FactorGraph& model, const Evidence& evidence, const Query& query,
                          const ExactOptions& options, Budget& budget, const Shortcut& shortcut) {
    evidence.check(model);
    query.check(model);
    if (query.task == Task::mmap)
        fail("conditioning does not serve the task 'mmap'; use exact_answer or infer");
    return Conditioner(model, evidence, query, options, budget).answer(shortcut);
}

bool can_condition(const FactorGraph& model, const Evidence& evidence, const Query& query,
                   const ExactOptions& options, Budget& budget) {
    evidence.check(model);
    query.check(model);
    if (query.task == Task::mmap) return false;
    try {
        Conditioner(model, evidence, query, options, budget).require_plan();
        return true;
    } catch (const LimitError&) {
        return false;
    }
}

}  // namespace cavity
