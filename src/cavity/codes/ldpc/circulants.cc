#include "cavity/codes/ldpc/circulants.h"

#include <algorithm>
#include <numeric>

#include "cavity/base/fail.h"
#include "cavity/base/limits.h"

namespace cavity::codes {

namespace {

/// A form with a hole or with overlaps can only be decoded across its circulants, so they must be at least
/// this large, to fill a good part of a vector.
constexpr uint32_t kLeastIrregularSize = 48;

/// One way to cut a matrix into blocks. If `dealt`, checks and parity bits go to the blocks in turn (DVB-S2).
struct BlockCut {
    const BinaryMatrix& matrix;
    uint32_t size;
    bool dealt;

    uint32_t block_rows() const { return matrix.row_count() / size; }

    uint32_t column_at(uint32_t block, uint32_t lane) const {
        const uint32_t first_parity = matrix.column_count() - matrix.row_count();
        if (!dealt || block * size < first_parity) return block * size + lane;
        return first_parity + lane * block_rows() + (block - first_parity / size);
    }

    /// The circulants on which a column's ones would lie.
    void circulants_through(uint32_t block, uint32_t lane, std::vector<Circulant>& found) const {
        found.clear();
        const uint32_t period = dealt ? block_rows() : size;
        for (const uint32_t row : matrix.column(column_at(block, lane))) {
            const uint32_t row_lane = dealt ? row / period : row % period;
            found.push_back({dealt ? row % period : row / period, block,
                             lane >= row_lane ? lane - row_lane : lane + size - row_lane});
        }
        std::ranges::sort(found);
    }

    std::optional<CirculantForm> form() const {
        CirculantForm form{.size = size};
        std::vector<Circulant> first, next;
        const uint32_t blocks = matrix.column_count() / size;
        for (uint32_t block = 0; block < blocks; ++block) {
            circulants_through(block, 0, first);
            for (uint32_t lane = 1; lane < size; ++lane) {
                circulants_through(block, lane, next);
                if (next == first) continue;
                if (form.hole || next.size() + 1 != first.size() || !std::ranges::includes(first, next) ||
                    count_overlaps(first) > 0) {
                    return std::nullopt;
                }
                const Circulant lacking = *std::ranges::mismatch(first, next).in1;
                form.hole = {lacking, (lane + size - lacking.shift) % size};
            }
            form.circulants.insert(form.circulants.end(), first.begin(), first.end());
        }
        std::ranges::sort(form.circulants);
        const size_t overlaps = count_overlaps(form.circulants);
        if ((form.hole || overlaps > 0) && size < kLeastIrregularSize) return std::nullopt;
        // Overlapping checks miss each other's updates within a sweep, so too many would undo the layering.
        if (2 * overlaps > form.circulants.size()) return std::nullopt;

        form.places.resize(matrix.column_count());
        for (uint32_t block = 0; block < blocks; ++block) {
            for (uint32_t lane = 0; lane < size; ++lane)
                form.places[column_at(block, lane)] = block * size + lane;
        }
        return form;
    }
};

}  // namespace

CirculantForm find_circulants(const BinaryMatrix& matrix) {
    const uint32_t common = matrix.row_count() == 0 ? 1 : std::gcd(matrix.row_count(), matrix.column_count());
    for (uint32_t size = common; size > 1; --size) {
        if (common % size != 0) continue;
        if (auto form = BlockCut{matrix, size, false}.form()) return *std::move(form);
        if (matrix.row_count() > matrix.column_count()) continue;
        if (auto form = BlockCut{matrix, size, true}.form()) return *std::move(form);
    }
    return *BlockCut{matrix, 1, false}.form();
}

size_t count_overlaps(std::span<const Circulant> circulants) {
    size_t count = 0;
    for (size_t i = 1; i < circulants.size(); ++i) {
        count +=
            circulants[i].row == circulants[i - 1].row && circulants[i].column == circulants[i - 1].column;
    }
    return count;
}

}  // namespace cavity::codes
