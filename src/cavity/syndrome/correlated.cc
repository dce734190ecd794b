#include "cavity/syndrome/correlated.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "cavity/syndrome/part_joiner.h"
#include "cavity/syndrome/part_weights.h"
#include "cavity/syndrome/relay.h"

namespace cavity::syndrome {

namespace {

constexpr uint32_t kNoPart = BasisSplit::kNoPart;
/// Orphans that are sparser than one for this many checks are too far apart to change the class.
constexpr size_t kChecksPerOrphan = 256;

/// A part has the class of the variable that is this part alone. Failing that, it has what a Y error adds to
/// the class of its other part.
std::array<std::vector<uint64_t>, 2> classes_of_parts(const BasisSplit& split,
                                                      std::span<const uint64_t> classes) {
    std::array<std::vector<std::optional<uint64_t>>, 2> known;
    for (const size_t basis : {0, 1}) known[basis].resize(split.bases[basis].checks.column_count());
    for (const bool uses_pairs : {false, true}) {
        for (size_t v = 0; v < classes.size(); ++v) {
            for (const size_t basis : {0, 1}) {
                const uint32_t part = split.parts_of_variable[v][basis];
                const uint32_t partner = split.parts_of_variable[v][1 - basis];
                if (part == kNoPart || (partner != kNoPart) != uses_pairs) continue;
                if (!uses_pairs) {
                    known[basis][part] = classes[v];
                } else if (!known[basis][part] && known[1 - basis][partner]) {
                    known[basis][part] = classes[v] ^ (*known[1 - basis][partner] & ~kOpenEnd);
                }
            }
        }
    }
    std::array<std::vector<uint64_t>, 2> found;
    for (const size_t basis : {0, 1}) {
        for (const std::optional<uint64_t>& of_part : known[basis])
            found[basis].push_back(of_part.value_or(0));
    }
    return found;
}

class CorrelatedSolver final : public Solver {
  public:
    CorrelatedSolver(const SplitGraph& graph, const SearchGraph& whole, std::span<const float> weights,
                     const SyndromeOptions& options)
        : graph_(graph),
          split_(graph.split),
          whole_graph_(whole),
          shared_weights_(weights),
          options_(options),
          weights_(weights),
          part_weights_(split_, weights),
          joiner_(split_) {
        // Effort is better spent on challenges, which see both bases, than on more solutions of one.
        SyndromeOptions of_basis = options;
        of_basis.solutions = options.solutions.value_or(kDefaultSolutions);
        opening_solver_ =
            graph.bases[graph.main_basis].make_solver(part_weights_.marginal(graph.main_basis), of_basis);
        for (const size_t basis : {0, 1})
            work_[basis].solver = graph.bases[basis].make_solver(part_weights_.unpaired(basis), of_basis);
    }

    void solve(std::span<Shot* const> shots, Poll poll) override {
        const size_t main = graph_.main_basis;
        divide(shots);
        run_pass(*opening_solver_, main, shots, poll);
        first_classes_.clear();
        for (size_t i = 0; i < shots.size(); ++i) {
            first_classes_.push_back(class_of(work_[main].shots[i].correction, graph_.classes[main]));
            shots[i]->lead = work_[main].shots[i].lead;
        }
        for (const size_t basis : {1 - main, main}) run_pass(*work_[basis].solver, basis, shots, poll);

        unsolved_.clear();
        for (size_t i = 0; i < shots.size(); ++i) {
            Shot& shot = *shots[i];
            const Shot& last = work_[main].shots[i];
            const bool agree = class_of(last.correction, graph_.classes[main]) == first_classes_[i];
            shot.lead = agree ? std::min(shot.lead, last.lead) : 0;
            const Shot& first = work_[0].shots[i];
            const Shot& second = work_[1].shots[i];
            shot.iterations += first.iterations + second.iterations;
            const bool joined =
                joiner_.join(first.correction, second.correction, weights_.of(shot), shot.correction);
            shot.has_orphans = joiner_.orphans() * kChecksPerOrphan > whole_graph_.tanner.check_count();
            if (shot.has_orphans && !graph_.bases[main].is_matched()) shot.lead = 0;
            shot.valid = first.valid && second.valid && joined;
            if (first.valid && second.valid && !joined && !shot.is_challenge) unsolved_.push_back(&shot);
        }
        if (unsolved_.empty()) return;
        if (!whole_solver_) whole_solver_ = make_relay_solver(whole_graph_, shared_weights_, options_);
        whole_solver_->solve(unsolved_, poll);
    }

  private:
    struct BasisWork {
        std::unique_ptr<Solver> solver;
        std::vector<Shot> shots;
        std::vector<Shot*> pointers;
    };

    void divide(std::span<Shot* const> shots) {
        for (BasisWork& work : work_) {
            work.shots.resize(std::max(work.shots.size(), shots.size()));
            work.pointers.clear();
            for (size_t i = 0; i < shots.size(); ++i) {
                Shot& half = work.shots[i];
                work.pointers.push_back(&half);
                half.syndrome.clear();
                half.iterations = 0;
                half.is_challenge = shots[i]->is_challenge;
            }
        }
        for (size_t i = 0; i < shots.size(); ++i) {
            for (const uint32_t check : shots[i]->syndrome) {
                work_[split_.basis_of_check[check]].shots[i].syndrome.push_back(split_.place_of_check[check]);
            }
        }
    }

    void run_pass(Solver& solver, size_t basis, std::span<Shot* const> shots, Poll poll) {
        for (size_t i = 0; i < shots.size(); ++i) {
            Shot& half = work_[basis].shots[i];
            if (&solver == opening_solver_.get()) {
                part_weights_.find_marginal_changes(basis, *shots[i], half.changes);
            } else {
                part_weights_.find_conditioned_changes(basis, *shots[i], work_[1 - basis].shots[i].correction,
                                                       half.changes);
            }
            for (const auto [variable, extra] : shots[i]->doubts) {
                const uint32_t part = split_.parts_of_variable[variable][basis];
                if (part != kNoPart) half.doubts.push_back({part, extra});
            }
        }
        solver.solve(work_[basis].pointers, poll);
    }

    const SplitGraph& graph_;
    const BasisSplit& split_;
    const SearchGraph& whole_graph_;
    std::span<const float> shared_weights_;
    SyndromeOptions options_;
    ShotWeights weights_;
    PartWeights part_weights_;
    std::unique_ptr<Solver> opening_solver_;
    PartJoiner joiner_;
    std::unique_ptr<Solver> whole_solver_;  ///< Made when it is first needed.
    std::array<BasisWork, 2> work_;
    std::vector<uint64_t> first_classes_;
    std::vector<Shot*> unsolved_;
};

}  // namespace

SplitGraph::SplitGraph(BasisSplit found, std::span<const uint64_t> classes_of_variables)
    : split(std::move(found)), classes(classes_of_parts(split, classes_of_variables)) {
    const auto count_logical = [&](size_t basis) {
        return std::ranges::count_if(classes[basis],
                                     [](uint64_t logical_class) { return (logical_class & ~kOpenEnd) != 0; });
    };
    main_basis = count_logical(1) > count_logical(0) ? 1 : 0;
    for (const size_t basis : {0, 1}) bases.emplace_back(split.bases[basis].checks, classes[basis]);
}

std::unique_ptr<Solver> make_correlated_solver(const SplitGraph& graph, const SearchGraph& whole,
                                               std::span<const float> weights,
                                               const SyndromeOptions& options) {
    return std::make_unique<CorrelatedSolver>(graph, whole, weights, options);
}

}  // namespace cavity::syndrome
