#include "cavity/syndrome/gaps/appraiser.h"

#include <algorithm>

#include "cavity/syndrome/gaps/headroom.h"
#include "cavity/syndrome/part_weights.h"

namespace cavity::syndrome {

namespace {

/// Whether two variables flip the same checks and different observables. A basis would take them for one.
bool has_twins(const SearchGraph& graph) {
    for (uint32_t v = 0; v < graph.tanner.variable_count(); ++v) {
        if (graph.tanner.checks_of(v).empty()) continue;
        const auto is_twin = [&](uint32_t other) { return graph.classes[other] != graph.classes[v]; };
        if (graph.columns.find(graph.columns.fingerprint_of(v), is_twin) != parity::ColumnIndex::kAbsent)
            return true;
    }
    return false;
}

class WholeAppraiser final : public Solver {
  public:
    WholeAppraiser(const JudgedGraph& judged, std::span<const float> weights, const SyndromeOptions& options)
        : classes_(judged.graph.classes), judge_(judged, weights, Judge::Weights::of_whole_model, options) {}

    void solve(std::span<Shot* const> shots, Poll poll) override {
        contests_.clear();
        for (const Shot* shot : shots) {
            poll();
            contests_.push_back(
                {.changes = shot->changes, .decoder_lead = shot->lead, .decoder_sweeps = shot->iterations});
            judge_.open(contests_.back(), shot->correction, poll);
        }
        judge_.find_rivals(contests_, poll);
        for (size_t i = 0; i < shots.size(); ++i) {
            Shot& shot = *shots[i];
            const Verdict verdict = judge_.verdict(contests_[i], class_of(shot.correction, classes_), poll);
            shot.correction = *verdict.winner;
            shot.gap = joint_gap(verdict.gap, verdict.unseen_gap);
            shot.iterations += contests_[i].sweeps;
        }
    }

  private:
    std::span<const uint64_t> classes_;
    Judge judge_;
    std::vector<Contest> contests_;
};

/// Adds the rivals that no syndrome can tell from the answer.
class UndetectableRivals final : public Solver {
  public:
    UndetectableRivals(std::unique_ptr<Solver> appraiser, const Support& variables,
                       std::span<const float> weights)
        : appraiser_(std::move(appraiser)), variables_(variables), weights_(weights) {}

    void solve(std::span<Shot* const> shots, Poll poll) override {
        appraiser_->solve(shots, poll);
        for (Shot* shot : shots) {
            const std::span<const float> weights = weights_.of(*shot);
            for (const uint32_t v : variables_) shot->gap = joint_gap(shot->gap, weights[v]);
        }
    }

  private:
    std::unique_ptr<Solver> appraiser_;
    const Support& variables_;
    ShotWeights weights_;
};

}  // namespace

GapGraph::GapGraph(const BinaryMatrix& checks, std::vector<float> weights, std::vector<uint64_t> classes)
    : weights_(std::move(weights)) {
    for (uint32_t v = 0; v < classes.size(); ++v) {
        if (classes[v] != 0 && checks.column(v).empty()) undetectable_.push_back(v);
    }
    whole_.emplace(checks, std::move(classes));
    if (is_graphlike(checks) || has_twins(whole_->graph)) return;
    std::optional<BasisSplit> split = find_basis_split(checks);
    if (!split) return;
    bases_.emplace(std::move(whole_->graph), std::move(*split));
    whole_.reset();
}

bool GapGraph::is_matched() const {
    if (whole_) return whole_->sides.has_value();
    return std::ranges::all_of(bases_->judged, [](const auto& judged) { return !judged || judged->sides; });
}

void GapGraph::measure(const Lazy<double>& shared, Poll poll) {
    if (whole_) {
        if (whole_->needs_relay())
            whole_->headroom = shared.get([&] { return measure_headroom(whole_->graph, weights_, poll); });
        return;
    }
    for (const size_t basis : {0, 1}) {
        std::optional<JudgedGraph>& judged = bases_->judged[basis];
        if (!judged || !judged->needs_relay()) continue;
        judged->headroom = shared.get([&] {
            return measure_headroom(judged->graph, PartWeights(bases_->parts.split, weights_).marginal(basis),
                                    poll);
        });
    }
}

std::unique_ptr<Solver> GapGraph::make_appraiser(const SyndromeOptions& options) const {
    std::unique_ptr<Solver> appraiser = whole_ ? std::make_unique<WholeAppraiser>(*whole_, weights_, options)
                                               : make_basis_appraiser(*bases_, weights_, options);
    if (undetectable_.empty()) return appraiser;
    return std::make_unique<UndetectableRivals>(std::move(appraiser), undetectable_, weights_);
}

}  // namespace cavity::syndrome
