#pragma once

#include <array>

#include "cavity/base/pool.h"
#include "cavity/syndrome/plan.h"

namespace cavity::syndrome {

/// Some shots to solve together, numbered from 0.
struct ShotGroup {
    size_t count;
    bool has_own_priors;
    /// Sets a shot's syndrome, and its `posteriors` if it wants soft output.
    FunctionRef<void(size_t, Shot&)> fill;
    /// A shot's own priors, which need only last until the next call. Not called unless it has them.
    FunctionRef<std::span<const double>(size_t)> priors_of;
    /// Receives a solved shot, whose correction holds the model's columns, ascending.
    FunctionRef<void(size_t, const Shot&)> take;
};

/// A model's plans, each compiled when first needed, and the solvers that no thread is using.
class PlanPool {
  public:
    /// The model must outlive the pool.
    PlanPool(const ErrorModel& model, const SyndromeOptions& options, uint32_t first_open_check = UINT32_MAX)
        : model_(model), options_(options), first_open_check_(first_open_check) {}

    const SyndromePlan& plan(bool for_own_priors) const;
    /// It may be called from several threads at once. If it is cancelled, no shot has been taken.
    void solve(const ShotGroup& group, Poll poll) const;

  private:
    /// A solver and its shots, kept between calls so that a single shot does not pay for their memory.
    struct Workspace {
        std::unique_ptr<Solver> solver;
        std::vector<Shot> shots;
        std::vector<Shot*> solvable;
    };

    bool keeps_columns(bool for_own_priors) const { return for_own_priors || !options_.uses_relay(); }

    const ErrorModel& model_;
    SyndromeOptions options_;
    uint32_t first_open_check_;
    // Each pair is without and with the model's own columns.
    std::array<Lazy<SyndromePlan>, 2> plans_;
    mutable std::array<Pool<Workspace>, 2> idle_;
};

/// How many shots a thread solves together, on a graph of this many edges.
size_t shots_per_piece(size_t shots, size_t edges, Device device, size_t threads);

/// Throws `InputError` unless `rows` holds `shots` rows of `bits` packed bits, with their padding clear.
void check_packed_syndromes(std::span<const uint8_t> rows, size_t shots, size_t bits);

}  // namespace cavity::syndrome
