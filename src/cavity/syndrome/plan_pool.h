#pragma once

#include <array>

#include "cavity/base/pool.h"
#include "cavity/syndrome/heralds.h"
#include "cavity/syndrome/plan.h"

namespace cavity::syndrome {

/// Some shots to solve together, numbered from 0.
struct ShotGroup {
    size_t count;
    bool has_own_priors;
    /// Fills in a blank shot: its syndrome, and its `posteriors` if it wants soft output. To be appraised, it
    /// gets a valid correction instead, and its lead and iterations if those are known.
    FunctionRef<void(size_t, Shot&)> fill;
    /// A shot's own priors, which need only last until the next call. Not called unless it has them.
    FunctionRef<std::span<const ColumnPrior>(size_t)> priors_of;
    /// Receives a solved shot, whose correction holds the model's columns, ascending.
    FunctionRef<void(size_t, Shot&)> take;
    bool wants_posteriors = false;
};

/// What has been settled of one shot.
struct ShotOutcome {
    bool valid = true;
    uint32_t iterations = 0;
    Support columns;
    double lead = INFINITY;
    double gap = 0;
};

/// A model's plans, each compiled when first needed, and the solvers that no thread is using.
class PlanPool {
  public:
    /// The model must outlive the pool.
    PlanPool(const ErrorModel& model, const SyndromeOptions& options, uint32_t first_open_check = UINT32_MAX)
        : model_(model), options_(options), first_open_check_(first_open_check) {}

    const ErrorModel& model() const { return model_; }
    /// The plan that solves the shots, unless their own priors overrule the heralds.
    const SyndromePlan& plan(bool for_own_priors) const;
    /// Null if the model has none. `relay` and `bp` take them as ordinary checks.
    const Heralds* heralds() const;

    /// These may be called from several threads at once. If one is cancelled, no shot has been taken, unless
    /// the model has heralds and the shots have their own priors.
    void solve(const ShotGroup& group, Poll poll) const { run(group, nullptr, poll); }
    /// `headroom` is shared by the windows of a model.
    void appraise(const ShotGroup& group, const Lazy<double>& headroom, Poll poll) const {
        run(group, &headroom, poll);
    }

  private:
    enum Purpose : uint8_t { merged_columns, all_columns, gaps };

    /// A solver and its shots, kept between calls so that a single shot does not pay for their memory.
    struct Workspace {
        std::unique_ptr<Solver> solver;
        std::vector<Shot> shots;
        std::vector<Support> assumed;
        std::vector<Shot*> solvable;
    };
    struct Heralded;

    Purpose purpose_of(bool for_own_priors) const {
        return for_own_priors || !options_.uses_relay() ? all_columns : merged_columns;
    }
    /// Not for `gaps`.
    const SyndromePlan& plan_for(Purpose purpose) const;
    const Heralded* heralded() const;
    /// With a headroom these appraise, and otherwise they solve.
    void run(const ShotGroup& group, const Lazy<double>* headroom, Poll poll) const;
    void run_as_written(const ShotGroup& group, const Lazy<double>* headroom, Poll poll) const;
    void run_without_heralds(const ShotGroup& group, const Lazy<double>* headroom, Poll poll) const;

    const ErrorModel& model_;
    SyndromeOptions options_;
    uint32_t first_open_check_;
    Lazy<std::shared_ptr<const Heralded>> heralded_;
    // These have one for each purpose.
    std::array<Lazy<SyndromePlan>, 3> plans_;
    mutable std::array<Pool<Workspace>, 3> idle_;
};

/// How many shots a thread solves together, on a graph of this many edges.
size_t shots_per_piece(size_t shots, size_t edges, Device device, size_t threads);

/// Throws `InputError` unless `rows` holds `shots` rows of `bits` packed bits, with their padding clear.
void check_packed_syndromes(std::span<const uint8_t> rows, size_t shots, size_t bits);

}  // namespace cavity::syndrome
