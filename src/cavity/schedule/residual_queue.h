#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace cavity {

/// A max-heap of nodes whose priorities can rise while they wait.
class ResidualQueue {
  public:
    explicit ResidualQueue(size_t nodes) : places_(nodes, kAbsent) {}

    bool empty() const { return heap_.empty(); }
    /// Queues a node, or lifts it. `priority` must not be below the one it has.
    void raise(uint32_t node, float priority);
    uint32_t pop();

  private:
    static constexpr uint32_t kAbsent = ~uint32_t{0};
    struct Item {
        float priority;
        uint32_t node;
    };

    void put(size_t place, Item item) {
        heap_[place] = item;
        places_[item.node] = place;
    }

    std::vector<Item> heap_;
    std::vector<uint32_t> places_;
};

}  // namespace cavity
