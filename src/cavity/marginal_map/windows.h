#pragma once

#include "cavity/marginal_map/problem.h"

namespace cavity::marginal_map {

/// Some variables near a centre, on which marginal MAP is exact and cheap once all the others are held.
struct Window {
    std::vector<VariableId> order;  ///< An elimination order, with the queried variables last.
    size_t queried = 0;
    /// Whether its only neighbours outside are queried, so that holding them makes no sum inexact.
    bool is_closed = true;

    size_t summed() const { return order.size() - queried; }
};

/// Makes random windows. A window is a ball in the graph, less the variables that would make a clique too
/// large. It also takes in the whole of each *thin* component of summed variables that it touches.
class WindowMaker {
  public:
    /// The problem must outlive it.
    WindowMaker(const Problem& problem, RandomStream& random);

    /// Bounds the cliques of the windows to come. It must be called before the first.
    void set_clique_entries(double entries, Budget& budget);
    /// Returns false if the ball was already the smallest.
    bool halve_ball();

    /// Variables that are `covered` are the first to be left out.
    Window around(VariableId centre, const std::vector<bool>& covered, Budget& budget);

  private:
    bool is_in_thin_component(VariableId variable) const { return is_thin_[component_of_[variable]]; }
    bool has_summed_neighbour_outside(VariableId variable) const;
    /// Returns the variables, and marks them as inside.
    std::vector<VariableId> ball_around(VariableId centre, size_t size);

    const Problem& problem_;
    const orders::InteractionGraph& graph_;
    RandomStream& random_;
    /// A component is named by its least variable. A queried variable is alone in one that is empty, and not
    /// thin.
    std::vector<VariableId> component_of_;
    Lists<VariableId> components_;
    std::vector<bool> is_thin_;
    std::vector<bool> is_inside_;  ///< All false between calls.
    double clique_entries_ = 0;
    double ball_size_;  ///< It follows the largest size at which no summed variable has to be left out.
};

}  // namespace cavity::marginal_map
