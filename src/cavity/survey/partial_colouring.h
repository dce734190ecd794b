#pragma once

#include <algorithm>

#include "cavity/base/buffer.h"
#include "cavity/survey/list_colouring.h"

namespace cavity::survey {

/// For each vertex and colour, how many neighbours have it. A barred colour starts with more than can.
class Objections {
  public:
    explicit Objections(const ListColouring& problem);

    std::span<const uint32_t> of(uint32_t vertex) const { return {&counts_[vertex * stride_], stride_ - 1}; }
    /// The colours with no objection.
    size_t choices(uint32_t vertex) const { return counts_[vertex * stride_ + stride_ - 1]; }
    uint32_t least_opposed(uint32_t vertex) const {
        return std::ranges::min_element(of(vertex)) - of(vertex).begin();
    }

    /// Both return the new count.
    uint32_t add(uint32_t vertex, uint32_t colour) {
        uint32_t* row = &counts_[vertex * stride_];
        row[stride_ - 1] -= row[colour] == 0;
        return ++row[colour];
    }
    uint32_t remove(uint32_t vertex, uint32_t colour) {
        uint32_t* row = &counts_[vertex * stride_];
        row[stride_ - 1] += row[colour] == 1;
        return --row[colour];
    }

  private:
    size_t stride_;  ///< A vertex's counts, then its choices.
    Buffer<uint32_t> counts_;
};

/// Colours for some of a graph's vertices. A vertex that has one colour left takes it.
class PartialColouring {
  public:
    /// `problem` must outlive this.
    explicit PartialColouring(const ListColouring& problem)
        : graph_(problem.graph), objections_(problem), values_(graph_.vertex_count(), kUnset) {}

    /// Colours a free vertex and all that follows. If one is left no colour, nothing changes and this returns
    /// false.
    bool assign(uint32_t vertex, uint32_t colour);
    /// The vertices that the last `assign` coloured.
    std::span<const uint32_t> assigned() const { return trail_; }
    void release(uint32_t vertex);

    const Values& values() const { return values_; }

  private:
    void set(uint32_t vertex, uint32_t colour);

    const Graph& graph_;
    Objections objections_;
    Values values_;
    std::vector<uint32_t> trail_;
    std::vector<uint32_t> cornered_;
};

}  // namespace cavity::survey
