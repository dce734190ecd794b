#include "cavity/pairwise/solve.h"

#include <algorithm>
#include <limits>

#include "cavity/base/limits.h"
#include "cavity/graph/gap.h"
#include "cavity/pairwise/kernels.h"

namespace cavity::pairwise {

namespace {

/// The tolerance is for the mean fall over this many sweeps.
constexpr size_t kSweepsForTolerance = 20;
/// Boldness rises evenly to this, in this share of the sweeps that the bound took. On stereo pairs, noisy
/// images and volumes, anything from 1.6 to 2 does about as well.
constexpr double kLastBoldness = 2, kBoldPerPlainSweep = 0.75;
/// The share of the nodes that a forest leaves out at random, so that no two forests are alike.
constexpr double kShareLeftOut = 0.1;
/// Exact moves go on until a move of the regions, with the forest after it, gains less than this share of the
/// cost.
constexpr double kNegligibleMove = 1e-4;
constexpr size_t kMostForests = 100;
/// The time of two forests, a decoding and the answer, in sweeps.
constexpr double kSweepsToFinish = 4;

/// What outlasts a change from floats to doubles. Logarithms are in the units of `FieldValues`.
struct Standing {
    std::vector<State> best;  ///< By node.
    double value = kLogZero;
    double bound = HUGE_VAL;     ///< This allows for rounding.
    std::vector<double> bounds;  ///< That of each sweep, with no such allowance.
    size_t first_wide = 0;       ///< How many of those are from floats, once doubles have taken over.
    bool is_closed = false, has_stopped = false;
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
            // A float's value is not exact enough for a proof, unless there is no cost at all.
            standing_.is_closed = graph::is_closed(values_.unit * standing_.bound,
                                                   values_.unit * (standing_.value * (1 + kRounding)));
            if (is_last || (standing_.is_closed && !runs_on)) return true;
        }
    }

    void settle() {
        const size_t sweeps =
            std::clamp(affordable_sweeps(), 0.0, kBoldPerPlainSweep * standing_.bounds.size());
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
            if (move % 2 == 1 && standing_.value - before <= kNegligibleMove * -before) return;
        }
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
        if (options_.negligible_share > 0 && graph::has_levelled_off(bounds, options_.negligible_share))
            return true;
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
FieldAnswer finish(Solver<T>& solver, const FieldValues<T>& values, const Evidence& evidence,
                   Standing& standing) {
    if (!standing.is_closed) {
        solver.settle();
        solver.move_exactly();
    }
    const Field& field = values.field;
    Answer answer{.method = Method::trw, .iterations = standing.bounds.size(), .details = "TRW-S"};
    for (double before = 0; const double bound : standing.bounds)
        answer.residuals.push_back(values.unit * std::max(std::exchange(before, bound) - bound, 0.0));
    answer.assignment.resize(field.size());
    for (Node node = 0; node < field.size(); ++node)
        answer.assignment[field.order.variables[node]] = standing.best[node];
    answer.log_value = field.model.log_value(answer.assignment) + evidence.log_value(answer.assignment);
    const double slack =
        field.recognition_error + graph::rounding_slack(values.log_magnitude, field.model.factor_count());
    answer.log_value_upper = std::max(*answer.log_value, values.log_value(standing.bound) + slack);
    answer.proved_optimal = standing.is_closed;
    answer.converged = standing.is_closed || standing.has_stopped;
    return {std::move(answer), standing.is_closed ? 0 : 1 - standing.bound / standing.value};
}

}  // namespace

FieldAnswer solve(const Field& field, const Evidence& evidence, const FieldOptions& options, Budget& budget) {
    const double narrow_bytes = FieldValues<float>::bytes(field);
    require_memory(narrow_bytes, "TRW-S", options.memory_limit);
    const bool may_widen =
        3 * narrow_bytes <= (options.memory_limit != 0 ? options.memory_limit : usable_memory() / 2);
    Standing standing;
    std::optional<FieldValues<float>> narrow(std::in_place, field, evidence, options.threads, budget);
    if (Solver solver(*narrow, options, standing, budget); solver.descend(may_widen))
        return finish(solver, *narrow, evidence, standing);

    FieldValues<double> wide(field, evidence, options.threads, budget);
    std::ranges::copy(narrow->messages, wide.messages.begin());
    narrow.reset();
    // What floats found may be too good by their rounding.
    standing.value = kLogZero;
    standing.first_wide = standing.bounds.size();
    Solver solver(wide, options, standing, budget);
    solver.descend(false);
    return finish(solver, wide, evidence, standing);
}

}  // namespace cavity::pairwise
