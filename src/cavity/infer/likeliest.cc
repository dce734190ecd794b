#include "cavity/infer/likeliest.h"

#include "cavity/base/costs.h"
#include "cavity/base/error.h"
#include "cavity/exact/possibility.h"
#include "cavity/infer/anytime.h"
#include "cavity/infer/attempt.h"
#include "cavity/infer/budgeted_bp.h"
#include "cavity/infer/method_options.h"
#include "cavity/pairwise/solve.h"
#include "cavity/search/search.h"

namespace cavity::inference {

namespace {

/// A search is made only if setting it up takes at most this share of the budget. Message passing then gets
/// the next share.
constexpr double kMostShareToSetUp = 0.15, kShareBeforeASearch = 0.15;
/// A model with more variables is *large*.
constexpr size_t kMostVariablesOfASmallModel = 2000;
/// A search makes a better bound on a small model, so the field only gives it a start.
constexpr size_t kSweepsOfASmallField = 30;
/// The share of the cost that is negligible in the fall of a bound, and in a gap. A user who sets a limit is
/// ready to wait for more.
constexpr double kNegligibleFall = 6e-3, kNegligibleFallUnderALimit = 1e-6, kNegligibleGap = 0.02;
/// Without a limit, a field may take the time of this many sweeps, however large it is.
constexpr double kSweepsOfAnyField = 200;
/// Without a limit, expansions take over a metric field after this many sweeps, if they leave this much of a
/// gap.
constexpr size_t kSweepsBeforeCuts = 48;
constexpr double kGapWorthCuts = 0.01;
/// A smaller gap is worth them where a sweep for each state would take less than this long.
constexpr double kGapWorthCheapCuts = 0.001, kSecondsOfCheapCuts = 0.04;
constexpr size_t kSweepsOfMaxProduct = 1000, kSweepsBeforeASearch = 150;
constexpr double kShareForMaxProduct = 0.4, kShareForConstraints = 0.5;
/// The share of a junction tree's forecast time that a search may spend first on a proof.
constexpr double kShareForProof = 0.1;

class Likeliest {
  public:
    Likeliest(const FactorGraph& model, const Evidence& evidence, const InferOptions& options, Budget& budget)
        : model_(model),
          evidence_(evidence),
          options_(options),
          memory_limit_(options.memory_limit.value_or(ByteCount{usable_memory() / 2}).bytes),
          budget_(budget),
          affords_search_(search::set_up_work(model) <=
                          Costs::kNegligible + kMostShareToSetUp * budget.work_left()) {
        evidence.check(model);
    }

    bool affords_search() const { return affords_search_; }

    Answer run() {
        const bool is_field = solve_field() && *best_.log_value > kLogZero;
        if (!is_field) pass_max_product();
        if (best_.proved_optimal || is_good_enough_) return std::move(best_);
        bool has_searched = false;
        if (affords_search_) {
            attempt(budget_, 1, [&](Budget& rest) {
                search(rest);
                has_searched = true;
            });
        }
        if (!has_searched && !best_.log_value_upper)
            attempt(budget_, 1, [&](Budget& rest) { descend(rest); });
        return std::move(best_);
    }

  private:
    double negligible_fall() const {
        return options_.has_limit() ? kNegligibleFallUnderALimit : kNegligibleFall;
    }

    bool solve_field() {
        const std::optional<pairwise::Field> field = pairwise::Field::compile(model_, budget_);
        if (!field) return false;
        const bool is_small = model_.variable_count() <= kMostVariablesOfASmallModel && affords_search_;
        const bool is_asked = options_.has_limit();
        const double sweep_seconds = 2 * field->message_work / Budget::kWorkPerSecond;
        Budget unasked(std::nullopt, std::max(budget_.seconds_left(), kSweepsOfAnyField * sweep_seconds),
                       options_.progress);
        Budget share(is_asked || affords_search_ ? budget_ : unasked, is_small ? kShareBeforeASearch : 1);
        // As with BP, the messages grow only with the model, and the memory limit is for tables.
        const pairwise::FieldOptions limits{
            .negligible_share = negligible_fall(),
            .most_sweeps = is_small                        ? kSweepsOfASmallField
                           : field->is_metric && !is_asked ? kSweepsBeforeCuts
                                                           : SIZE_MAX,
            .gap_worth_cuts = is_asked                                              ? 0
                              : field->states * sweep_seconds < kSecondsOfCheapCuts ? kGapWorthCheapCuts
                                                                                    : kGapWorthCuts,
            .threads = options_.threads,
            .seed = options_.seed};
        try {
            auto [answer, relative_gap] = pairwise::solve(*field, evidence_, limits, share);
            best_ = std::move(answer);
            is_good_enough_ = !is_asked && !is_small && (field->is_metric || relative_gap < kNegligibleGap);
            return true;
        } catch (const LimitError&) {
            return false;
        }
    }

    void pass_max_product() {
        refuse_if_impossible(model_, evidence_, options_, budget_);
        const std::optional<double> bound = best_.log_value_upper;
        Budget share(budget_, affords_search_ ? kShareBeforeASearch : kShareForMaxProduct);
        best_ = run_bp(model_, evidence_, options_,
                       affords_search_ ? kSweepsBeforeASearch : kSweepsOfMaxProduct, share);
        best_.details = "max-product";
        best_.log_value_upper = bound;
        if (*best_.log_value > kLogZero) return;
        Budget solving(budget_, kShareForConstraints);
        if (!exact::make_possible(model_, evidence_, options_.exact_options(), solving, best_.assignment))
            return;
        best_.log_value = model_.log_value(best_.assignment) + evidence_.log_value(best_.assignment);
        best_.details = "a SAT solver";
    }

    void search(Budget& budget) {
        search::improve(model_, evidence_, {options_.has_limit(), memory_limit_, options_.seed}, budget,
                        best_);
        best_.method = Method::search;
        best_.details += ", then local search and branch and bound";
        best_.converged = *best_.log_value > kLogZero;
    }

    void descend(Budget& budget) {
        Answer dual = variational::dual_map(
            model_, evidence_, {{}, Task::map, memory_limit_, options_.seed, negligible_fall()}, budget);
        best_.log_value_upper = std::max(*dual.log_value_upper, *best_.log_value);
        if (dual.proved_optimal || *dual.log_value >= *best_.log_value) best_ = std::move(dual);
    }

    const FactorGraph& model_;
    const Evidence& evidence_;
    const InferOptions& options_;
    size_t memory_limit_;
    Budget& budget_;
    bool affords_search_, is_good_enough_ = false;
    Answer best_;
};

}  // namespace

Answer likeliest(const FactorGraph& model, const Evidence& evidence, const InferOptions& options,
                 Budget& budget) {
    Answer answer = Likeliest(model, evidence, options, budget).run();
    if (options.method == Method::search) answer.method = Method::search;
    return answer;
}

// A small model is better served by plain tables, which merge the factors on one pair of variables.
Answer likeliest_by_trw(const FactorGraph& model, const Evidence& evidence, const InferOptions& options,
                        Budget& budget) {
    evidence.check(model);
    const std::optional<pairwise::Field> field = model.variable_count() > kMostVariablesOfASmallModel
                                                     ? pairwise::Field::compile(model, budget)
                                                     : std::nullopt;
    if (!field) return variational::dual_map(model, evidence, variational_options(options), budget);
    return pairwise::solve(*field, evidence,
                           {.tol = options.tol,
                            .most_sweeps = options.max_iter.value_or(SIZE_MAX),
                            .memory_limit = options.memory_limit.value_or(ByteCount()).bytes,
                            .threads = options.threads,
                            .seed = options.seed},
                           budget)
        .answer;
}

std::optional<Answer> likeliest_in_brief(const FactorGraph& model, const Evidence& evidence,
                                         const InferOptions& options, double seconds, Budget& budget) {
    Budget share(budget, kShareForProof * std::min(1.0, seconds / budget.seconds_left()));
    InferOptions limited = options;
    if (!limited.has_limit()) limited.work_limit = share.seconds_left();
    Likeliest search(model, evidence, limited, share);
    if (!search.affords_search()) return std::nullopt;
    Answer found = search.run();
    if (!found.proved_optimal) return found;
    Answer proved{.method = Method::exact, .exact = true, .converged = true};
    proved.assignment = std::move(found.assignment);
    proved.log_value = found.log_value;
    proved.details =
        found.method == Method::trw ? found.details + ", which proved it optimal" : "branch and bound";
    return proved;
}

}  // namespace cavity::inference
