#include "cavity/pairwise/solve.h"

#include <algorithm>
#include <limits>

#include "cavity/base/limits.h"
#include "cavity/graph/gap.h"
#include "cavity/pairwise/expansion.h"
#include "cavity/pairwise/kernels.h"

namespace cavity::pairwise {

namespace {

/// The tolerance is for the mean fall over this many sweeps.
constexpr size_t kSweepsForTolerance = 20;
/// Boldness rises evenly to this, in this share of the sweeps that the bound took. On stereo pairs, noisy
/// images and volumes, anything from 1.6 to 2 does about as well.
constexpr double kLastBoldness = 2, kBoldPerPlainSweep = 0.75;
constexpr double kMostBoldSweeps = 100;
/// The share of the nodes that a forest leaves out at random, so that no two forests are alike.
constexpr double kShareLeftOut = 0.1;
/// Exact moves go on until a move of the regions, with the forest after it, gains less than this share of the
/// gap. Expansions go on while one gains the second share of the cost.
constexpr double kNegligibleMove = 0.01, kNegligibleExpansion = 1e-6;
constexpr size_t kMostForests = 100;
/// The time of two forests, a decoding and the answer, in sweeps.
constexpr double kSweepsToFinish = 4;

/// The share of the budget for the one cut of a binary field. TRW-S gives an answer if that does not end.
constexpr double kShareForOneCut = 0.6;
constexpr double kRoundingOfAFlow = 1e-12;  ///< The share of a flow that rounding may have added.

/// What outlasts a change from floats to doubles. Logarithms are in the units of `FieldValues`.
struct Standing {
    std::vector<State> best;  ///< The best state so far of each node.
    double value = kLogZero;
    double bound = 0;            ///< This allows for rounding.
    std::vector<double> bounds;  ///< That of each sweep, with no such allowance.
    size_t first_wide = 0;       ///< How many of those are from floats, once doubles have taken over.
    bool is_closed = false, has_stopped = false;
    const char* details = "TRW-S";

    double relative_gap() const { return is_closed ? 0 : 1 - bound / value; }
};

uint32_t scramble(uint64_t seed, Node node) {
    uint64_t bits = (seed + node) * 0x9e3779b97f4a7c15;
    return (bits ^ bits >> 29) * 0xbf58476d1ce4e5b9 >> 32;
}

template <typename T>
class Solver {
  public:
    Solver(FieldValues<T>& values, const FieldOptions& options, Standing& standing, Budget& budget)
        : values_(values),
          field_(values.field),
          options_(options),
          standing_(standing),
          budget_(budget),
          states_(field_.size()) {}

    /// Lowers the bound. If it `may_widen`, it returns false as soon as its numbers are too narrow.
    bool descend(bool may_widen) {
        const bool runs_on = options_.tol == 0 && options_.negligible_share == 0;
        auto& bounds = standing_.bounds;
        for (size_t next_decoding = 1;;) {
            const double started = budget_.seconds_spent();
            const PassSums sums = sweep(1);
            sweep_seconds_ = budget_.seconds_spent() - started;
            const double rounding = rounding_of(sums);
            standing_.bound = std::min(standing_.bound, sums.log_weight + rounding);
            bounds.push_back(sums.log_weight);

            standing_.has_stopped = has_stopped();
            const bool is_last = standing_.has_stopped || bounds.size() >= options_.most_sweeps ||
                                 affordable_sweeps() < kBoldPerPlainSweep * bounds.size() + 1;
            if (bounds.size() < next_decoding && !is_last) continue;
            next_decoding = bounds.size() + std::clamp<size_t>(bounds.size(), 1, 16 + bounds.size() / 8);
            decode();
            const double gap = sums.log_weight - standing_.value;
            if (may_widen && gap < 4 * rounding && bounds.size() < options_.most_sweeps &&
                affordable_sweeps() > 2 * kSweepsToFinish)
                return false;
            standing_.is_closed = graph::is_closed(standing_.bound, standing_.value * (1 + kRounding));
            if (is_last || (standing_.is_closed && !runs_on)) return true;
        }
    }

    void settle() {
        const size_t sweeps =
            std::clamp(affordable_sweeps(), 0.0,
                       std::min(kBoldPerPlainSweep * standing_.bounds.size(), kMostBoldSweeps));
        for (size_t done = 1; done <= sweeps && affordable_sweeps() > 0; ++done) {
            sweep(std::lerp(1.0, kLastBoldness, 1.0 * done / sweeps));
            // On a frustrated model, the boldest beliefs may swing.
            if (done == sweeps || done == sweeps / 2 || affordable_sweeps() <= 0) decode();
        }
    }

    void move_exactly() {
        Buffer<uint32_t> forest(field_.size());
        for (size_t move = 0; move < kMostForests && budget_.seconds_left() > 2 * sweep_seconds_; ++move) {
            grow(forest, options_.seed + (move << 32));
            states_ = standing_.best;
            if (move % 2 == 1) relabel_regions();
            take({Step::Kind::collect, 1, states_, forest});
            const double before = standing_.value;
            consider(take({Step::Kind::trace, 1, states_, forest}).log_weight);
            if (move % 2 == 1 && standing_.value - before <= kNegligibleMove * (standing_.bound - before))
                return;
        }
    }

    /// It goes on until every state has been offered since the last gain.
    void expand_states() {
        MinCut cut(field_);
        standing_.details = "TRW-S, then expansions";
        standing_.has_stopped = false;
        for (size_t turn = 0, idle = 0; idle < field_.states; ++turn) {
            const std::optional<double> value =
                expand(values_, turn % field_.states, standing_.best, cut, budget_);
            if (!value) return;
            idle = *value - standing_.value > kNegligibleExpansion * -*value ? 1 : idle + 1;
            standing_.value = *value;
        }
        standing_.has_stopped = true;
    }

  private:
    static constexpr double kRounding = std::numeric_limits<T>::epsilon() / 2;

    PassSums take(const Step& step) {
        return field_.pass(step.direction(), options_.threads,
                           field_.message_work * sizeof(T) / sizeof(float), budget_,
                           [&](NodeRange nodes) { return take_step(values_, step, nodes); });
    }

    PassSums sweep(double boldness) {
        const double spread = take({Step::Kind::send_forwards, boldness}).spread;
        PassSums sums = take({Step::Kind::send_backwards, boldness});
        sums.spread += spread;
        return sums;
    }

    /// At the best assignment, each term of a belief is rounded once for each link and a few times more, and
    /// a truncated cost once for each state that it spans. Those terms sum to no more than the spreads and
    /// the cost.
    double rounding_of(const PassSums& sums) const {
        const double cost = -sums.log_weight;
        return kRounding * ((field_.most_links + 8) * (sums.spread + cost) + field_.states * cost);
    }

    double affordable_sweeps() const {
        return budget_.seconds_left() / (sweep_seconds_ + 1e-9) - kSweepsToFinish;
    }

    bool has_stopped() const {
        const auto bounds = std::span(standing_.bounds).subspan(standing_.first_wide);
        if (graph::has_levelled_off(bounds, options_.negligible_share)) return true;
        return options_.tol > 0 && bounds.size() > kSweepsForTolerance &&
               values_.unit * (bounds.end()[-1 - kSweepsForTolerance] - bounds.back()) <
                   kSweepsForTolerance * options_.tol;
    }

    void consider(double value) {
        if (value < standing_.value) return;
        standing_.value = value;
        standing_.best = states_;
    }
    void decode() { consider(take({Step::Kind::decode, 1, states_}).log_weight); }

    void relabel_regions() {
        const Regions regions(field_, states_);
        take_step(values_, {.kind = Step::Kind::relabel, .states = states_, .regions = &regions},
                  {0, static_cast<Node>(regions.nodes.size())});
        budget_.spend(field_.message_work);
    }

    /// A node joins unless two of its later neighbours have, so there is no cycle.
    void grow(std::span<uint32_t> forest, uint64_t seed) {
        field_.pass(Direction::backwards, options_.threads, 0, budget_, [&](NodeRange nodes) {
            for (Node node = nodes.begin; node < nodes.end; ++node) {
                uint32_t place = kRoot, parents = 0;
                for (const Field::Link link : field_.later(node)) {
                    const bool is_in = forest[link.neighbour] != kHeld;
                    parents += is_in;
                    place = is_in ? link.edge : place;
                }
                const bool is_left_out = scramble(seed, node) < kShareLeftOut * 0x1p32;
                forest[node] = is_left_out || parents > 1 ? kHeld : place;
            }
            return PassSums();
        });
    }

    FieldValues<T>& values_;
    const Field& field_;
    const FieldOptions& options_;
    Standing& standing_;
    Budget& budget_;
    std::vector<State> states_;
    double sweep_seconds_ = 0;
};

template <typename T>
FieldAnswer answer_of(const FieldValues<T>& values, const Evidence& evidence, const Standing& standing) {
    const Field& field = values.field;
    Answer answer{.method = Method::trw, .iterations = standing.bounds.size(), .details = standing.details};
    for (double before = 0; const double bound : standing.bounds)
        answer.residuals.push_back(values.unit * std::max(std::exchange(before, bound) - bound, 0.0));
    answer.assignment.resize(field.size());
    for (Node node = 0; node < field.size(); ++node)
        answer.assignment[field.order.variables[node]] = standing.best[node];
    answer.log_value = field.model.log_value(answer.assignment) + evidence.log_value(answer.assignment);
    const double slack =
        field.recognition_error + graph::rounding_slack(values.log_magnitude, field.model.factor_count());
    answer.log_value_upper = std::max(*answer.log_value, values.log_value(standing.bound) + slack);
    const bool has_weight = *answer.log_value > kLogZero;
    answer.proved_optimal = has_weight && standing.is_closed;
    answer.converged = has_weight && (standing.is_closed || standing.has_stopped);
    return {std::move(answer), has_weight ? standing.relative_gap() : 1};
}

std::optional<FieldAnswer> solve_by_one_cut(const Field& field, const Evidence& evidence, size_t threads,
                                            Budget& budget) {
    const FieldValues<double> values(field, evidence, threads, budget);
    Standing standing{.best = std::vector<State>(field.size(), 0), .details = "a minimum cut"};
    MinCut cut(field);
    Budget share(budget, kShareForOneCut);
    const std::optional<double> bound = expand(values, 1, standing.best, cut, share);
    if (!bound) return std::nullopt;
    // The proof is that the flow equals the cost of the states.
    standing.value = values.log_weight(standing.best);
    standing.bound = *bound * (1 - kRoundingOfAFlow);
    standing.is_closed = graph::is_closed(standing.bound, standing.value);
    if (!standing.is_closed) return std::nullopt;
    return answer_of(values, evidence, standing);
}

}  // namespace

FieldAnswer solve(const Field& field, const Evidence& evidence, const FieldOptions& options, Budget& budget) {
    const double narrow_bytes = FieldValues<float>::bytes(field);
    require_memory(narrow_bytes, "TRW-S", options.memory_limit);
    const bool may_widen =
        3 * narrow_bytes <= (options.memory_limit != 0 ? options.memory_limit : usable_memory() / 2);
    const bool may_cut = options.gap_worth_cuts && field.is_metric;
    if (may_cut && may_widen && field.states == 2) {
        if (auto exact = solve_by_one_cut(field, evidence, options.threads, budget)) return *std::move(exact);
    }

    Standing standing;
    const auto finish = [&](auto& solver, const auto& values) {
        if (!standing.is_closed) {
            solver.settle();
            solver.move_exactly();
            if (may_cut && standing.relative_gap() > *options.gap_worth_cuts) solver.expand_states();
        }
        return answer_of(values, evidence, standing);
    };
    std::optional<FieldValues<float>> narrow(std::in_place, field, evidence, options.threads, budget);
    narrow->clear_messages(options.threads);
    if (Solver solver(*narrow, options, standing, budget); solver.descend(may_widen))
        return finish(solver, *narrow);

    FieldValues<double> wide(field, evidence, options.threads, budget);
    wide.messages.assign(narrow->messages.begin(), narrow->messages.end());
    narrow.reset();
    // What floats found may be too good by their rounding.
    standing.value = kLogZero;
    standing.first_wide = standing.bounds.size();
    Solver solver(wide, options, standing, budget);
    solver.descend(false);
    return finish(solver, wide);
}

}  // namespace cavity::pairwise
