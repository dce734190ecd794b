#include "cavity/syndrome/standings.h"

#include <algorithm>
#include <utility>

namespace cavity::syndrome {

namespace {

/// A class further behind than this many others is forgotten.
constexpr size_t kMostClasses = 4;

}  // namespace

void Referee::enter(Standings& standings, std::span<const uint32_t> solution,
                    std::span<const float> weights) {
    weights_ = weights;
    std::vector<Standings::Entry>& entries = standings.entries;
    if (entries.empty()) {
        entries.push_back({{solution.begin(), solution.end()}});
        polisher_.polish(entries[0].correction, weights);
        return rate(entries[0]);
    }
    solution_.assign(solution.begin(), solution.end());
    polisher_.polish(solution_, weights, standings.leader());
    find_pieces(standings.leader(), solution_);
    if (difference_.empty()) return;

    rivals_.clear();
    for (uint32_t piece = 0; piece < pieces_.size(); ++piece) {
        if (pieces_[piece].is_logical()) take_pieces(rivals_.emplace_back(entries[0]), piece);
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

void Referee::find_pieces(const Support& own, const Support& other) {
    difference_.clear();
    std::ranges::set_symmetric_difference(own, other, std::back_inserter(difference_));
    first_place_.resize(graph_.tanner.check_count(), kNoPiece);
    places_.reset(difference_.size());
    for (uint32_t place = 0; place < difference_.size(); ++place) {
        for (const uint32_t check : graph_.tanner.checks_of(difference_[place])) {
            first_place_[check] = std::min(first_place_[check], place);
            places_.join(place, first_place_[check]);
        }
    }
    pieces_.assign(difference_.size(), {});
    for (uint32_t place = 0; place < difference_.size(); ++place) {
        const uint32_t v = difference_[place];
        Piece& piece = pieces_[places_.find(place)];
        piece.gain += std::ranges::binary_search(own, v) ? weights_[v] : -weights_[v];
        piece.is_open &= (graph_.classes[v] & kOpenEnd) != 0;
        piece.logical_class ^= graph_.classes[v];
        for (const uint32_t check : graph_.tanner.checks_of(v)) first_place_[check] = kNoPiece;
    }
}

void Referee::take_pieces(Standings::Entry& entry, uint32_t logical_piece) {
    changed_ = entry.correction;
    for (uint32_t place = 0; place < difference_.size(); ++place) {
        const uint32_t piece = places_.find(place);
        const bool improves = !pieces_[piece].is_logical() && pieces_[piece].gain > kLeastGain;
        if (improves || piece == logical_piece) changed_.push_back(difference_[place]);
    }
    if (changed_.size() == entry.correction.size()) return;
    parity::cancel_pairs(changed_);
    polisher_.polish(changed_, weights_, entry.correction);
    entry.correction.swap(changed_);
    rate(entry);
}

void Referee::learn_from(Standings::Entry& entry, const Support& other) {
    find_pieces(entry.correction, other);
    take_pieces(entry);
}

}  // namespace cavity::syndrome
