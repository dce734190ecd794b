#include "cavity/syndrome/pieces.h"

#include <algorithm>

namespace cavity::syndrome {

void Pieces::find(const Support& own, std::span<const uint32_t> other, std::span<const float> weights) {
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
        piece.gain += std::ranges::binary_search(own, v) ? weights[v] : -weights[v];
        piece.is_open &= (graph_.classes[v] & kOpenEnd) != 0;
        piece.logical_class ^= graph_.classes[v];
        piece.residual ^= graph_.columns.fingerprint_of(v);
        for (const uint32_t check : graph_.tanner.checks_of(v)) first_place_[check] = kNoPiece;
    }
}

bool Pieces::have_news() const {
    return std::ranges::any_of(pieces_,
                               [](const Piece& piece) { return piece.is_logical() || piece.improves(); });
}

void Pieces::list_improvements(Support& variables, uint32_t also) {
    for (uint32_t place = 0; place < difference_.size(); ++place) {
        const uint32_t piece = places_.find(place);
        if (piece == also || pieces_[piece].improves()) variables.push_back(difference_[place]);
    }
}

}  // namespace cavity::syndrome
