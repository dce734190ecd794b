#include "cavity/exact/junction_tree.h"

#include <mutex>

#include "cavity/base/fail.h"
#include "cavity/base/limits.h"
#include "cavity/base/parallel.h"
#include "cavity/exact/assignments.h"
#include "cavity/exact/exact_answer.h"
#include "cavity/exact/exact_plan.h"

namespace cavity {

namespace {

/// More lanes spread the cost of starting each clique, until the messages leave the second-level cache.
constexpr double kCacheBytes = 1 << 20;
/// What planning for one case's own evidence costs, in operations.
constexpr double kPlanningPerVariable = 30'000;
constexpr double kPlanningPerEntry = 60;
/// The operations that a thread takes on at once.
constexpr double kWorkPerTask = 1e8;

}  // namespace

struct JunctionTree::Shared {
    Shared(const FactorGraph& model, std::vector<VariableId> observable, Query asked, Evidence common,
           ExactOptions limits, WorkMeter& meter)
        : columns(std::move(observable)),
          query(std::move(asked)),
          evidence(std::move(common)),
          options(std::move(limits)),
          plan(model, evidence, query, options, meter, &columns) {
        options.progress = nullptr;
        plan.require_fit(options);
        // A large tree shrinks so much under a case's evidence that planning for each case pays.
        plans_each_case = plan.cost.operations > 4 * (kPlanningPerVariable * model.variable_count() +
                                                      kPlanningPerEntry * plan.tree->table_starts.back());
        cases = Propagation::kMostCases;
        while (cases > kTablePadding && bytes_per_thread() > kCacheBytes) cases /= 2;
        if (plans_each_case || threads_that_fit() == 0) cases = 1;
        for (const VariableId variable : columns) {
            const auto left = plan.reduced.states(variable);
            lane_states.items.push_back(kUnobserved);
            lane_states.items.resize(lane_states.items.size() + model.cardinality(variable), left.size());
            for (size_t i = 0; i < left.size(); ++i) lane_states.open()[left[i] + 1] = i;
            lane_states.close();
        }
    }

    double bytes_per_thread() const { return plan.bytes(cases, Scale::log) - plan.own_bytes(); }
    size_t threads_that_fit() const {
        const double spare = options.memory_allowed() - plan.own_bytes() - plan.tree->bytes();
        return std::clamp(spare / (bytes_per_thread() + 1), 0.0, 1e6);
    }
    const CliqueTables& tables(Scale scale) {
        auto& [made, table] = tables_by_scale[static_cast<size_t>(scale)];
        std::call_once(made, [&, &table = table] { table.emplace(plan.reduced, *plan.tree, scale); });
        return *table;
    }

    std::vector<VariableId> columns;
    Query query;
    Evidence evidence;
    ExactOptions options;
    ExactPlan plan;
    bool plans_each_case;
    size_t cases;  ///< Fixed by the plan, since it shapes the sums.
    /// For each column, what `kUnobserved` and then each of its states is to the propagation.
    Lists<int32_t> lane_states;
    std::array<std::pair<std::once_flag, std::optional<CliqueTables>>, 2> tables_by_scale;
};

/// One thread's messages, which answer a group of rows at a time.
class JunctionTree::Lanes {
  public:
    Lanes(Shared& shared, const Cases& cases, CaseAnswers& answers, size_t threads, WorkMeter& meter)
        : shared_(shared),
          plan_(shared.plan),
          cases_(cases),
          answers_(answers),
          messages_(plan_.reduced, *plan_.tree, shared.cases, threads, meter) {}

    void answer(size_t first_row, size_t count) {
        first_row_ = first_row;
        observe(count);
        for (const Scale scale : {Scale::linear, Scale::log}) {
            if (waiting_.empty() || (scale == Scale::linear && plan_.reduction == Reduction::max)) continue;
            messages_.collect(shared_.tables(scale), plan_.reduction);
            ready_.clear();
            std::erase_if(waiting_, [&](size_t lane) {
                if (!messages_.in_range(lane)) return false;
                answers_.log_values[first_row + lane] = messages_.log_total(lane);
                answers_.possible(first_row + lane) ? ready_.push_back(lane)
                                                    : answers_.set_impossible(first_row + lane);
                return true;
            });
            if (ready_.empty()) continue;
            if (answers_.task == Task::marginals) write_marginals();
            if (answers_.task == Task::map) write_assignments();
        }
    }

  private:
    void observe(size_t count) {
        waiting_.resize(count);
        std::iota(waiting_.begin(), waiting_.end(), 0);
        const size_t columns = cases_.columns.size();
        for (size_t column = 0; column < columns; ++column) {
            const int32_t* lane_state = shared_.lane_states[column].data() + 1;
            const int32_t* states = &cases_.row(first_row_)[column];
            const VariableId variable = plan_.reduced.free_variable(cases_.columns[column]);
            if (variable == kNoVariable) {
                std::erase_if(waiting_, [&](size_t lane) {
                    const bool contradicts = lane_state[states[lane * columns]] > 0;
                    if (contradicts) answers_.set_impossible(first_row_ + lane);
                    return contradicts;
                });
                continue;
            }
            const std::span<int32_t> lanes = messages_.observations(variable);
            for (size_t lane = 0; lane < count; ++lane) lanes[lane] = lane_state[states[lane * columns]];
            std::ranges::fill(lanes.subspan(count), kUnobserved);
        }
    }

    void write_marginals() {
        messages_.distribute(plan_.wanted, plan_.reach);
        const size_t lanes = shared_.cases;
        std::array<double, Propagation::kMostCases> certain, sums;
        certain.fill(1);
        for (size_t column = 0; column < answers_.variables.size(); ++column) {
            const VariableId variable = answers_.variables[column];
            const auto states = plan_.reduced.states(variable);
            const double* weights = states.size() == 1
                                        ? certain.data()
                                        : messages_.marginal(plan_.reduced.free_variable(variable));
            std::copy_n(weights, lanes, sums.begin());
            for (size_t i = 1; i < states.size(); ++i) {
                for (size_t lane = 0; lane < lanes; ++lane) sums[lane] += weights[i * lanes + lane];
            }
            const std::span<double> first = answers_.marginal(column, first_row_);
            for (const size_t lane : ready_) {
                double* row = first.data() + lane * first.size();
                if (states.size() < first.size()) std::fill_n(row, first.size(), 0);
                for (size_t i = 0; i < states.size(); ++i)
                    row[states[i]] = weights[i * lanes + lane] / sums[lane];
            }
        }
    }

    void write_assignments() {
        std::vector<State> free_states(plan_.tree->size());
        std::vector<State> states(plan_.model.variable_count());
        for (const size_t lane : ready_) {
            read_best(*plan_.tree, messages_, lane, free_states);
            plan_.reduced.expand_assignment(free_states, states);
            int32_t* row = answers_.assignments.data() + (first_row_ + lane) * answers_.variables.size();
            for (const VariableId variable : answers_.variables) *row++ = states[variable];
        }
    }

    Shared& shared_;
    const ExactPlan& plan_;
    const Cases& cases_;
    CaseAnswers& answers_;
    Propagation messages_;
    size_t first_row_ = 0;
    std::vector<size_t> waiting_,
        ready_;  ///< Lanes that still need an answer, and those that this pass gives one.
};

JunctionTree::JunctionTree(const FactorGraph& model, std::vector<VariableId> columns, const Query& query,
                           const Evidence& shared, const ExactOptions& options) {
    shared.check(model);
    query.check_for_cases(model, columns);
    WorkMeter meter(options.progress);
    shared_ = std::make_unique<Shared>(model, std::move(columns), query, shared, options, meter);
}

JunctionTree::JunctionTree(JunctionTree&&) noexcept = default;
JunctionTree::~JunctionTree() = default;

const ExactCost& JunctionTree::cost() const {
    return shared_->plan.cost;
}

CaseAnswers JunctionTree::query_batch(std::span<const int32_t> states, size_t rows, size_t threads,
                                      const ProgressCallback& progress) const {
    Shared& shared = *shared_;
    const FactorGraph& model = shared.plan.model;
    const Cases cases{shared.columns, states, rows};
    cases.check(model);
    CaseAnswers answers(model, shared.query.task, shared.query.variables_or_all(model), rows);

    // Work is counted in operations, which finer work reports too, and shown in rows.
    std::atomic<size_t> rows_done = 0;
    const ProgressCallback in_rows = [&](const Progress&) {
        if (progress) progress({"rows", static_cast<double>(rows_done), static_cast<double>(rows)});
    };
    WorkMeter meter(in_rows);
    const size_t outer_threads = std::clamp<size_t>(shared.threads_that_fit(), 1, thread_count(threads));
    const double groups_per_task =
        std::clamp(kWorkPerTask / (cost().operations * shared.cases + 1), 1.0, 64.0);
    const size_t grain = shared.cases * static_cast<size_t>(groups_per_task);
    const size_t inner_threads = outer_threads == 1 || rows <= grain ? threads : 1;

    const auto answer_on_own_plan = [&](size_t row) {
        ExactOptions options = shared.options;
        options.memory_limit = static_cast<size_t>(cost().bytes) + 1;
        options.work_limit = cost().seconds();
        options.threads = inner_threads;
        options.progress = [&](const Progress&) { meter.add(0); };
        try {
            const Answer answer =
                exact_answer(model, cases.evidence(row, shared.evidence), shared.query, options);
            answers.set(row, answer);
            return answer.log_z || answer.log_value;
        } catch (const ImpossibleEvidence&) {
            answers.set_impossible(row);
            return true;
        } catch (const LimitError&) {
            return false;  // The shared plan, which had a longer search, is the better one.
        }
    };
    parallel_for(outer_threads, rows, grain, [&](size_t begin, size_t end) {
        std::optional<Lanes> lanes;
        for (size_t row = begin; row < end; row += shared.cases) {
            const size_t count = std::min(shared.cases, end - row);
            if (!shared.plans_each_case || !answer_on_own_plan(row)) {
                if (!lanes) lanes.emplace(shared, cases, answers, inner_threads, meter);
                lanes->answer(row, count);
            }
            rows_done += count;
            meter.add(0);
        }
    });
    return answers;
}

}  // namespace cavity
