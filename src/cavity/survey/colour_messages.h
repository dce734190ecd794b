#pragma once

// Survey propagation for q colours (Mulet, Pagnani, Weigt and Zecchina, 2002). η(i→j, c) is the chance that
// i, without j, is frozen to colour c. The chance that i's other neighbours k leave it every colour of a set
// T is R(T) = ∏ (1 − ∑ η(k→i, c) over c in T). By inclusion and exclusion over the sets that are not empty,
//
//     Z = ∑ (−1)^(|T| − 1) R(T)                 the chance that some colour is left,
//     η(i→j, c) = the same sum over the sets that hold c, divided by Z.
//
// Belief propagation is the same with the sets of one colour alone.

#include <span>

#include "cavity/base/buffer.h"
#include "cavity/survey/graph.h"
#include "cavity/survey/messages.h"

namespace cavity::survey {

/// `Real` is float for decimation and double for surveys that are read.
template <typename Real>
class ColourMessages {
  public:
    /// A message is stored in pieces of this many colours, each fetched by one move.
    static constexpr size_t kPiece = 4;

    /// What the kernels work on. Vertices of like degree share a block, one to a lane. The block has a row
    /// of slots for each neighbour, and a slot holds the message that the lane's vertex *sends*.
    struct Arrays {
        std::vector<uint32_t> first_row{0};  ///< By block.
        Buffer<uint32_t> sources;  ///< By slot: that of the reply. Padding is answered by a row of zeros.
        Buffer<Real> messages;     ///< [piece][slot][kPiece]
        Buffer<uint32_t> allowed;  ///< By lane: the `ColourSet` that the vertex may take.
        Buffer<uint32_t> fixed;    ///< By lane: the one colour that it sends, as a set, or 0 if it is free.
        Buffer<Real> frozen;       ///< [block][colour][lane]
        Buffer<Real> open;         ///< The same shape.
        Buffer<Real> scratch;
        size_t colours = 0;
        Rule rule = Rule::survey;

        size_t pieces() const { return (colours + kPiece - 1) / kPiece; }
        size_t slot_count() const { return sources.size() + kLayoutLanes; }
    };

    ColourMessages() = default;
    /// `surveys` has the first messages, as [edge][from its first end, from its second][colour]. `barred`
    /// has, for each vertex, the colours that it may not take.
    ColourMessages(const Graph& graph, size_t colours, std::span<const ColourSet> barred,
                   std::span<const Real> surveys, Rule rule);

    /// Updates every vertex once, in turn.
    Change sweep(Real damping);
    /// Σ of the free vertices, or under BP their entropy. Its error is of second order in the messages'.
    double complexity();
    /// In the constructor's order.
    Buffer<Real> surveys() const;

    /// As of the last sweep: the chance that the vertex is frozen to the colour, and that it may take it.
    Real frozen(uint32_t vertex, size_t colour) const { return arrays_.frozen[place_of(vertex, colour)]; }
    Real open(uint32_t vertex, size_t colour) const { return arrays_.open[place_of(vertex, colour)]; }
    /// A fixed vertex goes on receiving, which tells how much its colour is still wanted.
    void fix(uint32_t vertex, size_t colour) { arrays_.fixed[lanes_[vertex]] = 1U << colour; }
    void release(uint32_t vertex) { arrays_.fixed[lanes_[vertex]] = 0; }

  private:
    size_t place_of(uint32_t vertex, size_t colour) const {
        const size_t lane = lanes_[vertex];
        return (lane / kLayoutLanes * arrays_.colours + colour) * kLayoutLanes + lane % kLayoutLanes;
    }
    size_t message_place(size_t slot, size_t colour) const {
        return (colour / kPiece * arrays_.slot_count() + slot) * kPiece + colour % kPiece;
    }
    void plan_blocks(const Graph& graph);

    Arrays arrays_;
    std::vector<uint32_t> lanes_;  ///< By vertex, counted through all blocks.
    std::vector<uint32_t> slots_;  ///< By edge and direction.
};

/// The kernels. `Change::mean` is left as a sum.
Change sweep_colours(ColourMessages<float>::Arrays& arrays, float damping);
Change sweep_colours(ColourMessages<double>::Arrays& arrays, double damping);
double measure_colours(ColourMessages<float>::Arrays& arrays);
double measure_colours(ColourMessages<double>::Arrays& arrays);

}  // namespace cavity::survey
