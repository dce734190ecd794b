#include "cavity/marginal_map/windows.h"

#include "cavity/base/costs.h"
#include "cavity/base/disjoint_sets.h"
#include "cavity/orders/greedy_order.h"

namespace cavity::marginal_map {

namespace {

constexpr double kSmallestBall = 8, kLargestWindow = 4096;
constexpr double kBallGrowth = 1.1, kBallShrinkage = 0.85;
/// A window's tables may total this many of its largest cliques. Its ordering may take as many steps, or the
/// second.
constexpr double kCliquesInAWindow = 128, kOrderStepsOfAWindow = 2e5;
/// A component is thin if it is tiny, or if its cliques leave this factor for the queried variables around
/// it.
constexpr double kTinyComponent = 16, kRoomForQueried = 256;
/// No component with more neighbours for each variable is thin, and ordering it would take long.
constexpr size_t kMostThinDegree = 32;
/// How readily a variable is left out of a window, against 1 for the rest.
constexpr float kReadinessIfCovered = 4, kReadinessOfCentre = 1e-3, kReadinessIfThin = 1e-6;
constexpr orders::Greed kWindowGreed{.weighted = true, .per_degree = true, .noise = 0.5};

}  // namespace

WindowMaker::WindowMaker(const Problem& problem, RandomStream& random)
    : problem_(problem),
      graph_(problem.model.graph),
      random_(random),
      component_of_(problem.size()),
      is_inside_(problem.size()),
      ball_size_(4 * kSmallestBall) {
    DisjointSets sets(problem.size());
    for (const VariableId variable : problem.summed) {
        for (const VariableId neighbour : graph_.neighbours[variable]) {
            if (!problem.is_queried[neighbour]) sets.join(variable, neighbour);
        }
    }
    for (VariableId variable = 0; variable < problem.size(); ++variable)
        component_of_[variable] = sets.find(variable);
    components_ = Lists<VariableId>::grouped(problem.size(), [&](const auto& add) {
        for (const VariableId variable : problem.summed) add(component_of_[variable], variable);
    });
}

void WindowMaker::set_clique_entries(double entries, Budget& budget) {
    clique_entries_ = entries;
    is_thin_.assign(problem_.size(), false);
    for (VariableId name = 0; name < problem_.size(); ++name) {
        const auto members = components_[name];
        is_thin_[name] = !members.empty() && members.size() <= kTinyComponent;
        if (members.size() <= kTinyComponent || members.size() > kLargestWindow || budget.exhausted())
            continue;
        const orders::InteractionGraph component = graph_.induced(members);
        if (component.neighbours.items.size() > kMostThinDegree * members.size()) continue;
        const orders::OrderTrial trial =
            orders::greedy_order(orders::FillGraph(component), kWindowGreed, random_,
                                 kCliquesInAWindow * entries / kRoomForQueried, budget);
        is_thin_[name] = trial.order.has_value();
        budget.spend(Costs::kOrderStep * trial.steps);
    }
}

bool WindowMaker::halve_ball() {
    const bool was_smallest = ball_size_ <= kBallGrowth * kSmallestBall;
    ball_size_ = std::max(ball_size_ / 2, kSmallestBall);
    return !was_smallest;
}

bool WindowMaker::has_summed_neighbour_outside(VariableId variable) const {
    return std::ranges::any_of(graph_.neighbours[variable], [&](VariableId neighbour) {
        return !is_inside_[neighbour] && !problem_.is_queried[neighbour];
    });
}

std::vector<VariableId> WindowMaker::ball_around(VariableId centre, size_t size) {
    std::vector<VariableId> ball;
    size_t counted = 0;
    const auto take = [&](VariableId variable) {
        if (is_inside_[variable] || ball.size() >= kLargestWindow) return;
        is_inside_[variable] = true;
        ball.push_back(variable);
        counted += !is_in_thin_component(variable);
    };
    take(centre);
    for (size_t next = 0; next < ball.size();) {
        const auto neighbours = graph_.neighbours[ball[next++]];
        // Starting anywhere among them gives a hub different windows.
        const size_t start = random_.below(neighbours.size() + 1);
        for (size_t i = 0; i < neighbours.size(); ++i) {
            const VariableId neighbour = neighbours[(start + i) % neighbours.size()];
            if (counted < size || is_in_thin_component(neighbour)) take(neighbour);
        }
    }
    // The best state of a queried variable on the rim would follow the chance states of its neighbours
    // outside.
    std::erase_if(ball, [&](VariableId variable) {
        if (variable == centre || !problem_.is_queried[variable] || !has_summed_neighbour_outside(variable))
            return false;
        is_inside_[variable] = false;
        return true;
    });
    return ball;
}

Window WindowMaker::around(VariableId centre, const std::vector<bool>& covered, Budget& budget) {
    const std::vector<VariableId> ball =
        ball_around(centre, static_cast<size_t>(ball_size_ * (0.5 + 0.5 * random_.uniform())));
    orders::InteractionGraph graph = graph_.induced(ball);
    std::vector<float> readiness;
    for (const VariableId variable : ball) {
        is_inside_[variable] = false;
        graph.goes_last.push_back(problem_.is_queried[variable]);
        const float usual = is_in_thin_component(variable) ? kReadinessIfThin
                            : variable == centre           ? kReadinessOfCentre
                            : covered[variable]            ? kReadinessIfCovered
                                                           : 1;
        readiness.push_back(usual * static_cast<float>(0.5 + random_.uniform()));
    }
    const orders::Narrowing narrowing{clique_entries_, readiness};
    orders::OrderTrial trial =
        orders::greedy_order(orders::FillGraph(graph), kWindowGreed, random_, HUGE_VAL, budget, &narrowing);
    budget.spend(Costs::kOrderStep * trial.steps + Costs::kBlockVariable * ball.size());

    Window window{std::move(trial.order->variables)};
    for (VariableId& variable : window.order) {
        variable = ball[variable];
        is_inside_[variable] = true;
        window.queried += problem_.is_queried[variable];
    }
    window.is_closed =
        std::ranges::none_of(window.order, [&](VariableId v) { return has_summed_neighbour_outside(v); });
    for (const VariableId variable : window.order) is_inside_[variable] = false;

    const double most_entries = kCliquesInAWindow * clique_entries_;
    const bool was_too_large = std::cmp_less(window.summed(), std::ranges::count(graph.goes_last, false)) ||
                               trial.order->entries > most_entries ||
                               trial.steps > std::max(most_entries, kOrderStepsOfAWindow);
    ball_size_ = std::clamp(ball_size_ * (was_too_large ? kBallShrinkage : kBallGrowth), kSmallestBall,
                            std::clamp(2.0 * problem_.size(), kSmallestBall, kLargestWindow));
    return window;
}

}  // namespace cavity::marginal_map
