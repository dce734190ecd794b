#include "cavity/codes/ldpc/decoding_graph.h"

namespace cavity::codes {

DecodingGraph::DecodingGraph(const LdpcDefinition& code, const CirculantForm& form)
    : size(form.size),
      place_count(form.places.size()),
      n(code.sent->size()),
      information(compose_indices(form.places, *code.information)),
      to_message(information) {
    Support index_of(place_count, IndexMap::kSkip);
    for (const uint32_t place : compose_indices(form.places, *code.sent)) {
        if (index_of[place] == IndexMap::kSkip) {
            index_of[place] = received.size();
            received.push_back(place);
        }
        repeats.push_back(index_of[place]);
    }
    if (received.size() == n) repeats = {};
    from_received = IndexMap(index_of);
    to_received = IndexMap(received);

    struct BlockColumn {
        uint32_t degree = 0, known = 0;
        bool matters = false;  // It holds a sent bit or a message bit.
        bool in_use = false;
    };
    std::vector<BlockColumn> blocks(place_count / size);
    std::vector<bool> is_known(place_count);
    for (const uint32_t column : code.known) {
        is_known[form.places[column]] = true;
        ++blocks[form.places[column] / size].known;
    }
    for (const uint32_t place : received) blocks[place / size].matters = true;
    for (const uint32_t place : information) blocks[place / size].matters = true;
    for (const Circulant& circulant : form.circulants) ++blocks[circulant.column].degree;

    std::vector<bool> idle_rows(code.checks.row_count() / size);
    for (const Circulant& circulant : form.circulants) {
        const BlockColumn& block = blocks[circulant.column];
        const bool whole = !form.hole || form.hole->circulant != circulant;
        if (block.degree == 1 && !block.matters && block.known == 0 && whole) idle_rows[circulant.row] = true;
    }
    for (const Circulant& circulant : form.circulants) {
        if (idle_rows[circulant.row] || blocks[circulant.column].known == size) continue;
        circulants.push_back(circulant);
        blocks[circulant.column].in_use = true;
        if (form.hole && form.hole->circulant == circulant) hole = form.hole;
    }
    rows_are_independent = !hole && count_overlaps(circulants) == 0;

    for (uint32_t place = 0; place < place_count; ++place) {
        const BlockColumn& block = blocks[place / size];
        if (index_of[place] != IndexMap::kSkip || !(block.in_use || block.matters)) continue;
        (is_known[place] ? known : punctured).push_back(place);
    }
}

}  // namespace cavity::codes
