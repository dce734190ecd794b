#include "cavity/syndrome/standings.h"

#include <algorithm>
#include <utility>

namespace cavity::syndrome {

namespace {

/// A class further behind than this many others is forgotten.
constexpr size_t kMostClasses = 4;

}  // namespace

void Referee::open(Standings& standings, Support correction, std::span<const float> weights) {
    weights_ = weights;
    standings.entries.push_back({std::move(correction)});
    rate(standings.entries[0]);
}

void Referee::add_rival(Standings& standings, const Support& correction, std::span<const float> weights) {
    weights_ = weights;
    rivals_.assign(1, {correction});
    rate(rivals_[0]);
    admit_rivals(standings.entries);
}

void Referee::enter(Standings& standings, std::span<const uint32_t> solution,
                    std::span<const float> weights) {
    weights_ = weights;
    std::vector<Standings::Entry>& entries = standings.entries;
    solution_.assign(solution.begin(), solution.end());
    if (entries.empty()) {
        polisher_.polish(solution_, weights);
        return open(standings, solution_, weights);
    }
    polisher_.polish(solution_, weights, standings.leader());
    pieces_.find(standings.leader(), solution_, weights);
    if (pieces_.all().empty()) return;

    rivals_.clear();
    for (uint32_t piece = 0; piece < pieces_.all().size(); ++piece) {
        if (pieces_.all()[piece].is_logical()) take_pieces(rivals_.emplace_back(entries[0]), piece);
    }
    take_pieces(entries[0]);
    for (Standings::Entry& rival : std::span(entries).subspan(1)) {
        learn_from(rival, solution_);
        learn_from(rival, standings.leader());
    }
    admit_rivals(entries);
}

void Referee::admit_rivals(std::vector<Standings::Entry>& entries) {
    for (Standings::Entry& rival : rivals_) {
        const auto known = std::ranges::find(entries, rival.logical_class, &Standings::Entry::logical_class);
        if (known == entries.end()) {
            entries.push_back(std::move(rival));
            continue;
        }
        if (rival.weight < known->weight) std::swap(rival, *known);
        learn_from(*known, rival.correction);
    }
    for (size_t k = 1; k < entries.size(); ++k) learn_from(entries[0], entries[k].correction);
    std::ranges::sort(entries, {},
                      [](const auto& entry) { return std::pair(entry.weight, entry.logical_class); });
    entries.resize(std::min(entries.size(), kMostClasses));
}

void Referee::rate(Standings::Entry& entry) const {
    entry.weight = weight_of(entry.correction, weights_);
    entry.logical_class = class_of(entry.correction, graph_.classes);
}

void Referee::take_pieces(Standings::Entry& entry, uint32_t logical_piece) {
    changed_ = entry.correction;
    pieces_.list_improvements(changed_, logical_piece);
    if (changed_.size() == entry.correction.size()) return;
    parity::cancel_pairs(changed_);
    polisher_.polish(changed_, weights_, entry.correction);
    entry.correction.swap(changed_);
    rate(entry);
}

void Referee::learn_from(Standings::Entry& entry, const Support& other) {
    pieces_.find(entry.correction, other, weights_);
    take_pieces(entry);
}

}  // namespace cavity::syndrome
