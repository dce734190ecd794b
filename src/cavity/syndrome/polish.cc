#include "cavity/syndrome/polish.h"

#include <algorithm>
#include <utility>

#include "cavity/syndrome/solver.h"

namespace cavity::syndrome {

namespace {

BinaryMatrix neighbouring_checks(const parity::TannerGraph& graph) {
    BinaryMatrix neighbours(graph.check_count());
    std::vector<size_t> listed_for(graph.check_count(), graph.check_count());
    Support found;
    for (size_t check = 0; check < graph.check_count(); ++check) {
        found.clear();
        for (const uint32_t v : graph.variables_of(check)) {
            if (graph.checks_of(v).size() > kMaxPolishedDegree) continue;
            for (const uint32_t other : graph.checks_of(v)) {
                if (std::exchange(listed_for[other], check) != check) found.push_back(other);
            }
        }
        std::ranges::sort(found);
        neighbours.add_column(found);
    }
    return neighbours;
}

}  // namespace

SearchGraph::SearchGraph(BinaryMatrix checks, std::vector<uint64_t> logical_classes)
    : tanner(std::move(checks)),
      classes(std::move(logical_classes)),
      neighbours(neighbouring_checks(tanner)) {
    classes.resize(tanner.variable_count());
    for (size_t v = 0; v < tanner.variable_count(); ++v)
        columns.add(parity::fingerprint(tanner.checks_of(v)));
}

bool SearchGraph::has_few_four_cycles() const {
    double pairs = 0;
    for (size_t v = 0; v < tanner.variable_count(); ++v) {
        const auto degree = static_cast<double>(tanner.checks_of(v).size());
        pairs += degree * (degree - 1);
    }
    double distinct_pairs = 0;
    for (size_t check = 0; check < tanner.check_count(); ++check)
        distinct_pairs += std::max(0.0, static_cast<double>(neighbours.column(check).size()) - 1);
    return distinct_pairs >= 0.95 * pairs;
}

Polisher::Polisher(const SearchGraph& graph, ClassRule rule)
    : graph_(graph),
      rule_(rule),
      heads_(graph.tanner.check_count(), kEnd),
      occupied_(heads_.size()),
      candidates_(graph.tanner.max_check_degree()) {}

void Polisher::link(const Support& chosen, uint32_t place) {
    for (const uint32_t check : graph_.tanner.checks_of(chosen[place])) {
        links_.push_back({place, std::exchange(heads_[check], links_.size())});
    }
}

void Polisher::unlink(const Support& chosen) {
    for (const uint32_t v : chosen) {
        for (const uint32_t check : graph_.tanner.checks_of(v)) heads_[check] = kEnd;
    }
}

void Polisher::polish(Support& correction, std::span<const float> weights, const Support& polished) {
    // Pairs from the front of the correction, up to `settled`, are known to have no replacement.
    const auto is_polished = [&](uint32_t v) { return std::ranges::binary_search(polished, v); };
    size_t settled = std::partition(correction.begin(), correction.end(), is_polished) - correction.begin();
    while (settled < correction.size()) {
        changes_.clear();
        links_.clear();
        last_partner_.assign(correction.size(), 0);
        for (uint32_t place = 0; place < correction.size(); ++place) {
            if (place >= settled) replace_with_neighbour(correction, place, weights);
            link(correction, place);
        }
        unlink(correction);
        parity::cancel_pairs(changes_);
        std::ranges::sort(correction);
        before_.swap(correction);
        correction.clear();
        std::ranges::set_difference(before_, changes_, std::back_inserter(correction));
        settled = correction.size();
        std::ranges::set_difference(changes_, before_, std::back_inserter(correction));
    }
    std::ranges::sort(correction);
}

void Polisher::replace_with_neighbour(const Support& chosen, uint32_t place, std::span<const float> weights) {
    for (const uint32_t check : graph_.tanner.checks_of(chosen[place])) {
        // Which checks are occupied cannot be predicted, so they are listed without a branch.
        size_t count = 0;
        for (const uint32_t nearby : graph_.neighbours.column(check)) {
            occupied_[count] = heads_[nearby];
            count += heads_[nearby] != kEnd;
        }
        for (const uint32_t head : std::span(occupied_).first(count)) {
            for (uint32_t entry = head; entry != kEnd; entry = links_[entry].next) {
                const uint32_t other = links_[entry].place;
                if (last_partner_[other] >= place) continue;
                last_partner_[other] = place;
                if (!replace_pair(chosen[place], chosen[other], weights)) continue;
                last_partner_[place] = last_partner_[other] = kEnd;
                return;
            }
        }
    }
}

uint32_t Polisher::sparsest_odd_check(uint32_t a, uint32_t b) const {
    const parity::TannerGraph& graph = graph_.tanner;
    uint32_t best = kEnd;
    for (const auto& [own, other] : {std::pair(a, b), std::pair(b, a)}) {
        for (const uint32_t check : graph.checks_of(own)) {
            if (best != kEnd && graph.variables_of(check).size() >= graph.variables_of(best).size()) continue;
            if (std::ranges::count(graph.checks_of(other), check) == 0) best = check;
        }
    }
    return best;
}

bool Polisher::replace_pair(uint32_t a, uint32_t b, std::span<const float> weights) {
    const parity::ColumnIndex& columns = graph_.columns;
    const uint32_t check = sparsest_odd_check(a, b);
    float to_beat = weights[a] + weights[b] - kLeastGain;
    std::array<uint32_t, 4> cycle = {a, b};
    size_t length = 0;
    const auto is_allowed = [&](std::span<const uint32_t> members) {
        return rule_ == ClassRule::may_change || class_of(members, graph_.classes) == 0;
    };
    const auto consider = [&](float weight, std::array<uint32_t, 4> candidate, size_t size) {
        const std::span<const uint32_t> members = std::span(candidate).first(size);
        if (weight >= to_beat || !is_allowed(members) || !graph_.tanner.matrix().times(members).empty())
            return;
        to_beat = weight;
        cycle = candidate;
        length = size;
    };
    if (check == kEnd) {
        length = is_allowed(std::span(cycle).first(2)) ? 2 : 0;
    } else {
        // Whatever replaces the pair has one member on each check that the pair flips.
        const uint64_t sum = columns.fingerprint_of(a) ^ columns.fingerprint_of(b);
        uint32_t* const candidates = candidates_.data();
        size_t count = 0;
        for (const uint32_t c : graph_.tanner.variables_of(check)) {
            const uint64_t rest = sum ^ columns.fingerprint_of(c);
            candidates[count] = c;
            count += static_cast<int>(rest == 0) | static_cast<int>(columns.may_hold(rest));
        }
        for (const uint32_t c : std::span(candidates, count)) {
            const uint64_t rest = sum ^ columns.fingerprint_of(c);
            if (rest == 0) consider(weights[c], {a, b, c}, 3);
            columns.find(rest, [&](uint32_t d) {
                consider(weights[c] + weights[d], {a, b, c, d}, 4);
                return false;
            });
        }
    }
    changes_.insert(changes_.end(), cycle.begin(), cycle.begin() + length);
    return length > 0;
}

}  // namespace cavity::syndrome
