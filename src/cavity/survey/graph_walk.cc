#include <cmath>

#include "cavity/survey/local_search.h"
#include "cavity/survey/partial_colouring.h"

namespace cavity::survey {

namespace {

class GraphWalk {
  public:
    GraphWalk(const ListColouring& problem, Values& values, double noise, RandomStream& random)
        : graph_(problem.graph),
          values_(values),
          random_(random),
          objections_(problem),
          in_conflict_(graph_.vertex_count()) {
        for (size_t i = 0; i + 1 < weights_.size(); ++i) weights_[i] = std::pow(noise, i);
        const Values start = std::exchange(values, Values(values.size(), kUnset));
        for (uint32_t v = 0; v < start.size(); ++v) {
            if (start[v] != kUnset) take(v, start[v]);
        }
        for (uint32_t v = 0; v < start.size(); ++v) {
            if (start[v] == kUnset) take(v, draw_colour(v));
        }
    }

    const DrawableSet& in_conflict() const { return in_conflict_; }

    size_t move() {
        const uint32_t vertex = in_conflict_.draw(random_), colour = draw_colour(vertex);
        const size_t work = objections_.of(vertex).size();
        if (colour == values_[vertex]) return work;
        give_up(vertex);
        take(vertex, colour);
        return work + 2 * graph_.degree(vertex);
    }

  private:
    uint32_t draw_colour(uint32_t vertex) {
        const std::span<const uint32_t> counts = objections_.of(vertex);
        const uint32_t fewest = std::ranges::min(counts);
        const auto weight = [&](uint32_t count) {
            return weights_[std::min<size_t>(count - fewest, weights_.size() - 1)];
        };
        float total = 0;
        for (const uint32_t count : counts) total += weight(count);
        // Strictly between 0 and the total, so that a barred colour, of weight 0, is never drawn.
        const float target = total * 0x1p-21F * ((random_.bits32() >> 11) | 1);
        float sum = 0;
        uint32_t colour = 0;
        for (const uint32_t count : counts.first(counts.size() - 1)) {
            sum += weight(count);
            colour += sum < target;
        }
        return colour;
    }

    void take(uint32_t vertex, uint32_t colour) {
        values_[vertex] = colour;
        if (objections_.of(vertex)[colour] > 0) in_conflict_.insert(vertex);
        for (const uint32_t u : graph_.neighbours(vertex)) {
            if (objections_.add(u, colour) == 1 && values_[u] == colour) in_conflict_.insert(u);
        }
    }

    void give_up(uint32_t vertex) {
        const uint32_t colour = values_[vertex];
        in_conflict_.erase(vertex);
        for (const uint32_t u : graph_.neighbours(vertex)) {
            if (objections_.remove(u, colour) == 0 && values_[u] == colour) in_conflict_.erase(u);
        }
    }

    const Graph& graph_;
    Values& values_;
    RandomStream& random_;
    Objections objections_;
    DrawableSet in_conflict_;
    std::array<float, 12> weights_{};
};

}  // namespace

size_t walk_graph(const ListColouring& problem, Values& values, double noise, uint64_t patience,
                  RandomStream& random, Budget& budget) {
    GraphWalk walk(problem, values, noise, random);
    walk_until_stalled(walk.in_conflict(), patience, budget, [&] { return walk.move(); });
    return problem.graph.count_conflicts(values);
}

}  // namespace cavity::survey
