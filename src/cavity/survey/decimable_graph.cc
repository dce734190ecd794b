#include <cmath>

#include "cavity/survey/colour_messages.h"
#include "cavity/survey/decimable.h"
#include "cavity/survey/partial_colouring.h"

namespace cavity::survey {

namespace {

/// Above a mean degree of 2 q ln q, a random graph has no colouring but a planted one. Undamped beliefs often
/// fail to settle on that.
bool is_overconstrained(const ListColouring& problem) {
    return problem.graph.edges().size() >
           problem.graph.vertex_count() * problem.colours * std::log(problem.colours);
}

class DecimableGraph final : public Decimable {
  public:
    DecimableGraph(ListColouring problem, std::span<const float> surveys, Rule rule)
        : problem_(std::move(problem)),
          colouring_(problem_),
          messages_(problem_.graph, problem_.colours, problem_.barred, surveys, rule),
          rule_(rule),
          damping_(rule == Rule::belief && is_overconstrained(problem_) ? 0.5F : 0) {}

    size_t value_count() const override { return problem_.colours; }
    /// Small, or it would favour vertices that are frozen to every colour alike, which cost the most.
    float idle_weight() const override { return 0.03F; }

    const Values& values() const override { return colouring_.values(); }
    Change sweep() override { return messages_.sweep(damping_); }
    double complexity() override { return messages_.complexity(); }

    void rate(std::span<Rating> ratings) const override {
        for (uint32_t v = 0; v < ratings.size(); ++v) {
            uint32_t best = 0;
            float most_open = -1, frozen = 0;
            for (uint32_t c = 0; c < problem_.colours; ++c) {
                const float open = messages_.open(v, c);
                best += (c - best) * (open > most_open);
                most_open = std::max(most_open, open);
                frozen += messages_.frozen(v, c);
            }
            const uint32_t colour = values()[v] == kUnset ? best : values()[v];
            ratings[v] = {colour, std::max(1 - messages_.open(v, colour), 0.0F), frozen};
        }
    }

    size_t fix(uint32_t vertex, uint32_t colour) override {
        colouring_.assign(vertex, colour);
        for (const uint32_t v : colouring_.assigned()) messages_.fix(v, values()[v]);
        return colouring_.assigned().size();
    }

    void release(uint32_t vertex) override {
        messages_.release(vertex);
        colouring_.release(vertex);
    }

    Smaller shrink(const Values& settled) override {
        Core core = core_of(problem_, settled);
        std::vector<bool> stays(settled.size());
        for (const uint32_t v : core.vertices) stays[v] = true;
        Buffer<float> surveys = messages_.surveys();
        messages_ = {};
        const size_t per_edge = 2 * problem_.colours;
        size_t kept = 0, from = 0;
        for (const auto [u, v] : problem_.graph.edges()) {
            for (size_t i = 0; i < per_edge; ++i) surveys[kept + i] = surveys[from++];
            if (stays[u] && stays[v]) kept += per_edge;
        }
        return {make_decimable(std::move(core.problem), surveys, rule_), std::move(core.vertices)};
    }

  private:
    ListColouring problem_;
    PartialColouring colouring_;
    ColourMessages<float> messages_;
    Rule rule_;
    float damping_;
};

}  // namespace

std::unique_ptr<Decimable> make_decimable(ListColouring problem, std::span<const float> surveys, Rule rule) {
    return std::make_unique<DecimableGraph>(std::move(problem), surveys, rule);
}

}  // namespace cavity::survey
