#include "cavity/syndrome/windows/time_like.h"

#include <algorithm>
#include <map>

namespace cavity::syndrome {

bool has_time_like_observable(const TimedModel& model) {
    const Timeline& timeline = model.timeline();
    const Rounds& rounds = model.rounds();
    // The first and the last round in which each is flipped, at the first turn of any loop.
    std::map<uint32_t, std::pair<uint64_t, uint64_t>> lives;
    timeline.for_each_written([&](const Mechanism& mechanism) {
        for (const uint32_t observable : mechanism.observables()) {
            const uint64_t round = rounds.round_of(mechanism.first());
            auto& [first, last] = lives.try_emplace(observable, round, round).first->second;
            first = std::min(first, round);
            last = std::max(last, round);
        }
    });
    const uint64_t moment = model.span() + 1;
    if (rounds.count() <= 2 * moment) return false;
    std::erase_if(lives, [&](const auto& life) { return life.second.second - life.second.first > moment; });
    // One that a loop flips is flipped again at the loop's next turn.
    while (!lives.empty() && timeline.model().has_loops()) {
        const auto [observable, life] = *lives.begin();
        const uint64_t after = life.first + moment + 1;
        bool goes_on = false;
        timeline.for_each_starting_in(
            {rounds.start(after), rounds.start(after + moment)}, [&](const Mechanism& mechanism) {
                goes_on |= std::ranges::count(mechanism.observables(), observable) > 0;
            });
        if (!goes_on) break;
        lives.erase(observable);
    }
    return !lives.empty();
}

}  // namespace cavity::syndrome
