#pragma once

#include "cavity/survey/formula.h"
#include "cavity/survey/graph.h"
#include "cavity/survey/messages.h"
#include "cavity/survey/values.h"

namespace cavity::survey {

/// A graph to be coloured, some of whose vertices may have lost colours to neighbours that are gone.
struct ListColouring {
    Graph graph;
    size_t colours = 0;
    /// By vertex. Only decimation bars colours, so none is past `kMaxSurveyColours`.
    std::vector<ColourSet> barred = std::vector<ColourSet>(graph.vertex_count(), 0);

    bool is_barred(uint32_t vertex, size_t colour) const {
        return colour < kMaxSurveyColours && (barred[vertex] >> colour & 1) != 0;
    }
    /// Whether no colour is barred, so that all are alike.
    bool is_symmetric() const;
};

/// What is left of a graph once some vertices have colours. A vertex with more colours to choose from than
/// uncoloured neighbours can wait until those have theirs, so it is peeled off too.
struct Core {
    ListColouring problem;
    std::vector<uint32_t> vertices;  ///< What each of its vertices was called before, in ascending order.
    std::vector<uint32_t> peeled;    ///< In the order of their removal.
};
Core core_of(const ListColouring& problem, const Values& values);

/// Colours the peeled vertices, once the core has its colours, without a conflict.
void colour_peeled(const ListColouring& problem, std::span<const uint32_t> peeled, Values& values);

/// The direct encoding: variable `vertex * colours + c` says that the vertex may take colour c. The vertices
/// of `clique` get the first colours in turn.
Formula encode(const ListColouring& problem, std::span<const uint32_t> clique);
Values decode(const ListColouring& problem, const Values& truth);

}  // namespace cavity::survey
