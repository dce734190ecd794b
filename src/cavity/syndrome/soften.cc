#include "cavity/syndrome/soften.h"

#include <algorithm>
#include <cmath>

#include "cavity/syndrome/bp.h"
#include "cavity/syndrome/short_search.h"

namespace cavity::syndrome {

namespace {

/// Softening takes several times as long as matching. From this share of flipped checks on, it saves up to 7%
/// of the errors.
constexpr double kDenseEvents = 0.125;
constexpr uint32_t kSweeps = 5;
/// Short cycles make the beliefs too sure of themselves, so the priors keep the rest.
constexpr float kShareOfBeliefs = 0.6F;
/// A softened shot has a weight for every variable, so only enough to fill the lanes are held at once.
constexpr size_t kShotsAtOnce = 16;

class Softener final : public Solver {
  public:
    Softener(std::unique_ptr<Solver> solver, const SearchGraph& graph, std::span<const float> weights,
             Softened which)
        : solver_(std::move(solver)),
          graph_(graph),
          shared_weights_(weights),
          which_(which),
          weights_(weights),
          short_search_(graph) {}

    void solve(std::span<Shot* const> shots, Poll poll) override {
        if (which_ == Softened::shots_with_orphans) {
            solver_->solve(shots, poll);
            orphaned_.clear();
            std::ranges::copy_if(shots, std::back_inserter(orphaned_), &Shot::has_orphans);
            shots = orphaned_;
        }
        if (!shots.empty() && !sum_product_) make_room();
        for (size_t first = 0; first < shots.size(); first += kShotsAtOnce)
            solve_few(shots.subspan(first, std::min(kShotsAtOnce, shots.size() - first)), poll);
    }

  private:
    void make_room() {
        const size_t count = shared_weights_.size();
        sum_product_ = make_bp_solver(graph_.tanner, shared_weights_,
                                      {.method = SyndromeMethod::bp, .max_iter = kSweeps});
        beliefs_.resize(kShotsAtOnce * count);
        for (size_t i = 0; i < kShotsAtOnce; ++i) {
            copies_[i].posteriors = std::span(beliefs_).subspan(i * count, count);
            pointers_[i] = &copies_[i];
        }
    }

    void solve_few(std::span<Shot* const> shots, Poll poll) {
        const std::span<Shot* const> copies = std::span(pointers_).first(shots.size());
        for (size_t i = 0; i < shots.size(); ++i) {
            copies[i]->syndrome = shots[i]->syndrome;
            copies[i]->changes = shots[i]->changes;
            copies[i]->iterations = shots[i]->iterations;
        }
        sum_product_->solve(copies, poll);
        for (Shot* copy : copies) soften(*copy);
        solver_->solve(copies, poll);
        for (size_t i = 0; i < shots.size(); ++i) {
            Shot& shot = *shots[i];
            shot.correction = copies[i]->correction;
            shot.valid = copies[i]->valid;
            shot.lead = copies[i]->lead;
            shot.iterations = copies[i]->iterations;
            // The promise about light errors is made in the true weights.
            if (shot.valid) short_search_.improve(shot, weights_.of(shot));
        }
    }

    void soften(Shot& shot) {
        const std::span<const float> weights = weights_.of(shot);
        shot.changes.resize(weights.size());
        for (uint32_t v = 0; v < weights.size(); ++v) {
            const float mixed = std::lerp(weights[v], shot.posteriors[v], kShareOfBeliefs);
            shot.changes[v] = {v, std::isinf(weights[v]) ? weights[v] : std::max(0.F, mixed)};
        }
    }

    std::unique_ptr<Solver> solver_;
    const SearchGraph& graph_;
    std::span<const float> shared_weights_;
    Softened which_;
    std::unique_ptr<Solver> sum_product_;
    std::vector<Shot*> orphaned_;
    ShotWeights weights_;
    ShortSearch short_search_;
    std::vector<float> beliefs_;
    std::array<Shot, kShotsAtOnce> copies_;
    std::array<Shot*, kShotsAtOnce> pointers_{};
};

}  // namespace

bool has_dense_events(const parity::TannerGraph& graph, std::span<const float> weights) {
    // A check is flipped with probability (1 - prod (1 - 2p)) / 2, and 1 - 2p = tanh(w / 2).
    std::vector<double> biases(graph.check_count(), 1);
    for (uint32_t v = 0; v < weights.size(); ++v) {
        const double bias = std::tanh(weights[v] / 2);
        for (const uint32_t check : graph.checks_of(v)) biases[check] *= bias;
    }
    double events = 0;
    for (const double bias : biases) events += (1 - bias) / 2;
    return events > kDenseEvents * static_cast<double>(biases.size());
}

std::unique_ptr<Solver> make_softener(std::unique_ptr<Solver> solver, const SearchGraph& graph,
                                      std::span<const float> weights, Softened which) {
    return std::make_unique<Softener>(std::move(solver), graph, weights, which);
}

}  // namespace cavity::syndrome
