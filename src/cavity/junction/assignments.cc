#include "cavity/junction/assignments.h"

namespace cavity::junction {

namespace {

/// Sets the own variable of each clique from `begin` to before `end`, the last first, to the state that
/// `choose(weights)` returns.
template <typename Choose>
void descend(const CliqueTree& tree, const Propagation& messages, size_t lane, size_t begin, size_t end,
             std::span<State> assignment, const Choose& choose) {
    std::vector<double> weights;
    for (size_t clique = end; clique-- > begin;) {
        weights.resize(tree.shape(clique)[0]);
        messages.weigh_states(clique, assignment, lane, weights);
        assignment[tree.variables[clique][0]] = choose(clique, std::span(weights));
    }
}

State best_state(std::span<const double> weights) {
    return std::ranges::max_element(weights) - weights.begin();
}

/// The possible state that ranks next after `state`.
std::optional<State> next_best_state(std::span<const double> weights, State state) {
    std::optional<State> next;
    for (State other = 0; other < weights.size(); ++other) {
        const bool ranks_after =
            weights[other] < weights[state] || (weights[other] == weights[state] && other > state);
        if (ranks_after && weights[other] > (next ? weights[*next] : kLogZero)) next = other;
    }
    return next;
}

/// The best assignment that follows one already found down to `clique`, and takes `state` there.
struct Departure {
    double loss;
    size_t source;
    uint32_t clique;
    State state;

    auto operator<=>(const Departure&) const = default;
};

}  // namespace

void read_best(const CliqueTree& tree, Propagation& messages, size_t lane, std::span<State> assignment) {
    std::vector<double> weights;
    messages.descend([&](size_t clique) {
        weights.resize(tree.shape(clique)[0]);
        messages.weigh_states(clique, assignment, lane, weights);
        assignment[tree.variables[clique][0]] = best_state(weights);
    });
}

void read_maximised(const CliqueTree& tree, const Propagation& messages, size_t lane,
                    std::span<State> assignment) {
    descend(tree, messages, lane, tree.size() - tree.maximised, tree.size(), assignment,
            [](size_t, std::span<const double> weights) { return best_state(weights); });
}

void list_best(const CliqueTree& tree, const Propagation& messages, size_t count, Budget& budget,
               FunctionRef<void(std::span<const State>)> found) {
    budget.expect("assignments", count);
    std::vector<State> listed;
    std::vector<State> assignment(tree.size());
    std::vector<Departure> heap;
    std::optional<Departure> taken;
    for (size_t index = 0;; ++index) {
        const size_t end = taken ? taken->clique + 1 : tree.size();
        descend(tree, messages, 0, 0, end, assignment, [&](uint32_t clique, std::span<const double> weights) {
            const State state = taken && clique == taken->clique ? taken->state : best_state(weights);
            if (const auto next = next_best_state(weights, state)) {
                heap.push_back(
                    {(taken ? taken->loss : 0) + (weights[state] - weights[*next]), index, clique, *next});
                std::ranges::push_heap(heap, std::greater());
            }
            return state;
        });
        found(assignment);
        const size_t still_wanted = count - index - 1;
        if (still_wanted == 0 || heap.empty()) return;
        listed.insert(listed.end(), assignment.begin(), assignment.end());
        if (heap.size() / 2 > still_wanted) {
            std::ranges::nth_element(heap, heap.begin() + static_cast<ptrdiff_t>(still_wanted));
            heap.resize(still_wanted);
            std::ranges::make_heap(heap, std::greater());
        }
        std::ranges::pop_heap(heap, std::greater());
        taken = heap.back();
        heap.pop_back();
        std::copy_n(&listed[taken->source * tree.size()], tree.size(), assignment.begin());
        budget.advance(1);
    }
}

void draw_sample(const CliqueTree& tree, const Propagation& messages, size_t lane, RandomStream& random,
                 std::span<State> assignment) {
    descend(tree, messages, lane, 0, tree.size(), assignment, [&](size_t, std::span<double> weights) {
        if (messages.scale() == Scale::log) {
            const double largest = std::ranges::max(weights);
            for (double& weight : weights) weight = std::exp(weight - largest);
        }
        std::partial_sum(weights.begin(), weights.end(), weights.begin());
        // The point lies below the total, and a state of weight zero has no stretch of its own.
        const double point = random.uniform() * weights.back();
        return static_cast<State>(std::ranges::count_if(weights, [&](double sum) { return sum <= point; }));
    });
}

}  // namespace cavity::junction
