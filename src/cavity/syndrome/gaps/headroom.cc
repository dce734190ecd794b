#include "cavity/syndrome/gaps/headroom.h"

#include <algorithm>

#include "cavity/base/philox.h"
#include "cavity/syndrome/gaps/census.h"
#include "cavity/syndrome/gaps/unseen.h"
#include "cavity/syndrome/relay.h"

namespace cavity::syndrome {

namespace {

/// The measurement ends after this many shots, or when their sweeps have visited this many edges.
constexpr size_t kMostPilotShots = 8192;
constexpr double kMostPilotWork = 1.6e10;
/// With this many misses, more shots would not change the headroom much.
constexpr double kEnoughMisses = 12;
/// Batches double in size between these limits, since the shots of a noisy model are slow.
constexpr size_t kFirstPilotBatch = 8, kLargestPilotBatch = 1024;
/// The law's prediction is averaged over this many shots. Later ones need a census only if they are wrong.
constexpr size_t kPredictingShots = 1024;
/// The shots could not show more headroom than this, and it is found to within the step.
constexpr double kMostHeadroom = 12, kHeadroomStep = 0.125;

class Pilot {
  public:
    Pilot(const SearchGraph& graph, std::span<const float> weights)
        : graph_(graph),
          weights_(weights),
          solver_(make_relay_solver(graph, weights, {})),
          census_(graph, weights, 1),
          referee_(graph, ClassRule::keep) {
        double sum = 0;
        for (const float weight : weights) hazards_.push_back(sum += std::log1p(std::exp(-double{weight})));
    }

    double measure(Poll poll) {
        while (shots_ < kMostPilotShots && misses_ < kEnoughMisses && work_ < kMostPilotWork) {
            run_batch(std::clamp(shots_, kFirstPilotBatch, kLargestPilotBatch), poll);
            if (shots_ >= kPredictingShots && predicted_misses(0) / shots_ * kMostPilotShots < 1) break;
        }
        // Half a miss is added, as under Jeffreys's prior, so that a run without any claims a finite
        // headroom.
        double headroom = 0;
        while (headroom < kMostHeadroom && predicted_misses(headroom + kHeadroomStep) > misses_ + 0.5)
            headroom += kHeadroomStep;
        return headroom;
    }

  private:
    /// A variable is drawn if a Poisson process of unit rate puts a point in its stretch of the hazards.
    Support draw_error(uint64_t number) const {
        RandomStream random(0, number);
        Support error;
        for (double point = 0;; point = hazards_[error.back()]) {
            const auto hit = std::ranges::upper_bound(hazards_, point - std::log1p(-random.uniform()));
            if (hit == hazards_.end()) return error;
            error.push_back(hit - hazards_.begin());
        }
    }

    void run_batch(size_t count, Poll poll) {
        std::vector<Shot> shots(count);
        std::vector<Shot*> pointers;
        std::vector<uint64_t> true_classes;
        for (Shot& shot : shots) {
            const Support error = draw_error(shots_ + pointers.size());
            shot.syndrome = graph_.tanner.matrix().times(error);
            true_classes.push_back(class_of(error, graph_.classes));
            pointers.push_back(&shot);
        }
        solver_->solve(pointers, poll);
        for (size_t i = 0; i < count; ++i, ++shots_) {
            work_ += (1.0 + shots[i].iterations) * graph_.tanner.edge_count();
            if (shots[i].valid) examine(shots[i], true_classes[i], poll);
        }
    }

    void examine(Shot& shot, uint64_t true_class, Poll poll) {
        if (shots_ >= kPredictingShots && class_of(shot.correction, graph_.classes) == true_class) return;
        poll();
        Contest contest{.decoder_sweeps = shot.iterations};
        std::ranges::sort(shot.correction);
        referee_.open(contest.standings, shot.correction, weights_);
        census_.take(contest, weights_, poll);
        if (shots_ < kPredictingShots) unseen_gaps_.push_back(unseen_gap(contest, 0));
        misses_ +=
            std::ranges::count(contest.standings.entries, true_class, &Standings::Entry::logical_class) == 0;
    }

    double predicted_misses(double headroom) const {
        double sum = 0;
        for (const double gap : unseen_gaps_) sum += 1 / (1 + std::exp(gap + headroom));
        return sum * shots_ / std::min(shots_, kPredictingShots);
    }

    const SearchGraph& graph_;
    std::span<const float> weights_;
    std::unique_ptr<Solver> solver_;
    CycleCensus census_;
    Referee referee_;
    std::vector<double> hazards_;
    std::vector<double> unseen_gaps_;
    size_t shots_ = 0;
    double misses_ = 0, work_ = 0;
};

}  // namespace

double measure_headroom(const SearchGraph& graph, std::span<const float> weights, Poll poll) {
    return Pilot(graph, weights).measure(poll);
}

}  // namespace cavity::syndrome
