#include "cavity/syndrome/windows/rounds.h"

#include <algorithm>

namespace cavity::syndrome {

void Rounds::append(uint64_t count, uint64_t size) {
    if (count == 0) return;
    if (runs_.empty() || runs_.back().size != size) runs_.push_back({count_, end_, size});
    count_ += count;
    end_ += count * size;
}

void Rounds::add(uint64_t end) {
    if (end > end_) append(1, end - end_);
}

void Rounds::add_regular(uint64_t end, uint64_t size, uint64_t anchor) {
    if (end <= end_) return;
    add(std::min(end, end_ + (anchor % size + size - end_ % size) % size));
    append((end - end_) / size, size);
    add(end);
}

uint64_t Rounds::start(uint64_t round) const {
    if (round >= count_) return end_;
    const Run& run = *(std::ranges::upper_bound(runs_, round, {}, &Run::first_round) - 1);
    return run.first_detector + (round - run.first_round) * run.size;
}

uint64_t Rounds::round_of(uint64_t detector) const {
    if (detector >= end_) return count_;
    const Run& run = *(std::ranges::upper_bound(runs_, detector, {}, &Run::first_detector) - 1);
    return run.first_round + (detector - run.first_detector) / run.size;
}

}  // namespace cavity::syndrome
