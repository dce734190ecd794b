#include "cavity/infer/likeliest.h"

#include "cavity/base/error.h"
#include "cavity/infer/anytime.h"
#include "cavity/infer/budgeted_bp.h"
#include "cavity/sampling/block_ascent.h"

namespace cavity::inference {

namespace {

constexpr double kShareForMaxProduct = 0.15, kShareForDual = 0.3;
constexpr size_t kSweepsOfMaxProduct = 2000;
/// The share of the junction tree's forecast time that TRW-S may spend first on proving an assignment
/// optimal.
constexpr double kShareForProof = 0.04, kMostSecondsForProof = 0.1;
/// The most by which a bound may pass the log value of an assignment that is called exact.
constexpr double kGapOfExactAnswer = 1e-9;

class Likeliest {
  public:
    Likeliest(const FactorGraph& model, const Evidence& evidence, const InferOptions& options, Budget& budget)
        : model_(model), evidence_(evidence), options_(options), budget_(budget) {
        if (!options_.memory_limit) options_.memory_limit = {usable_memory() / 2};
        options_.max_iter.reset();
        options_.tol = BpOptions::kDefaultTolerance;
    }

    Answer search(Answer best) {
        attempt(kShareForDual, [&](Budget& share) {
            Answer dual = variational::dual_map(model_, evidence_, variational_options(options_), share);
            best.log_value_upper = dual.log_value_upper;
            if (dual.proved_optimal || *dual.log_value >= *best.log_value) best = std::move(dual);
        });
        if (best.proved_optimal) return best;
        attempt(1, [&](Budget& share) {
            const sampling::SampledModel sampled(model_, evidence_, sampler_options(options_));
            if (sampling::ascend_by_blocks(sampled, options_.has_limit(), share, best))
                best.details += best.details.empty() ? "max-product, then a search of blocks"
                                                     : ", then a search of blocks";
            // No block that was tried can improve it.
            best.converged = *best.log_value > kLogZero;
        });
        if (best.log_value_upper) best.log_value_upper = std::max(*best.log_value_upper, *best.log_value);
        return best;
    }

    std::optional<Answer> prove(double seconds) {
        std::optional<Answer> proved;
        attempt(std::min(seconds / budget_.seconds_left(), kShareForProof), [&](Budget& share) {
            Answer dual = variational::dual_map(model_, evidence_, variational_options(options_), share);
            if (!dual.proved_optimal || *dual.log_value_upper - *dual.log_value > kGapOfExactAnswer) return;
            proved = Answer{.method = Method::exact, .exact = true, .converged = true};
            proved->assignment = std::move(dual.assignment);
            proved->log_value = dual.log_value;
            proved->details = "TRW-S, which proved it optimal";
        });
        return proved;
    }

  private:
    /// A method that does not fit the limits is passed over.
    void attempt(double share, FunctionRef<void(Budget&)> method) {
        if (budget_.exhausted()) return;
        Budget part(budget_, share);
        try {
            method(part);
        } catch (const LimitError&) {
            return;
        }
    }

    const FactorGraph& model_;
    const Evidence& evidence_;
    InferOptions options_;
    Budget& budget_;
};

}  // namespace

Answer likeliest(const FactorGraph& model, const Evidence& evidence, const InferOptions& options,
                 Budget& budget) {
    const bool tries_several = affords_more_than_bp(model, options, budget.seconds_left());
    refuse_if_impossible(model, evidence, options, budget);
    if (!tries_several) return budgeted_bp(model, evidence, options, budget);
    Budget share(budget, kShareForMaxProduct);
    Answer bp = run_bp(model, evidence, options, kSweepsOfMaxProduct, share);
    return Likeliest(model, evidence, options, budget).search(std::move(bp));
}

std::optional<Answer> prove_by_the_dual(const FactorGraph& model, const Evidence& evidence,
                                        const InferOptions& options, double seconds, Budget& budget) {
    return Likeliest(model, evidence, options, budget)
        .prove(std::min(kShareForProof * seconds, kMostSecondsForProof));
}

}  // namespace cavity::inference
