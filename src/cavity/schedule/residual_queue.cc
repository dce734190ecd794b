#include "cavity/schedule/residual_queue.h"

namespace cavity {

void ResidualQueue::raise(uint32_t node, float priority) {
    size_t place = places_[node];
    if (place == kAbsent) {
        place = heap_.size();
        heap_.emplace_back();
    }
    for (; place > 0 && heap_[(place - 1) / 2].priority < priority; place = (place - 1) / 2)
        put(place, heap_[(place - 1) / 2]);
    put(place, {priority, node});
}

uint32_t ResidualQueue::pop() {
    const uint32_t top = heap_.front().node;
    const Item last = heap_.back();
    size_t place = 0;
    for (size_t child = 1; child + 1 < heap_.size(); child = 2 * place + 1) {
        child += heap_[child + 1].priority > heap_[child].priority ? 1 : 0;
        if (heap_[child].priority <= last.priority) break;
        put(place, heap_[child]);
        place = child;
    }
    put(place, last);
    heap_.pop_back();
    places_[top] = kAbsent;
    return top;
}

}  // namespace cavity
