#include "cavity/codes/ldpc/triangulation.h"

#include <algorithm>

#include "cavity/base/fail.h"
#include "cavity/parity/elimination.h"

namespace cavity::codes {

namespace {

/// With a larger gap, the encoder gives up on having the message in the first columns.
constexpr size_t kMaxSystematicGap = 3072;

/// Tries to solve H x = 0 for bits among the `allowed` columns.
class Triangulator {
  public:
    Triangulator(const LdpcDefinition& code, const BinaryMatrix& by_row, Support allowed)
        : code_(code), by_row_(by_row), allowed_(std::move(allowed)) {
        peel();
    }

    size_t spare_row_count() const { return spare_rows_.size(); }

    /// Returns nothing if the checks also constrain the columns that are not allowed.
    std::optional<Triangulation> finish() {
        parity::Elimination elimination(spare_rows_.size());
        Support candidates;
        do {
            const std::vector<uint64_t> outside = find_outside_span(elimination);
            candidates.clear();
            std::ranges::copy_if(allowed_, std::back_inserter(candidates),
                                 [&](uint32_t c) { return outside[c] != 0; });
            if (candidates.empty() && std::ranges::any_of(outside, std::identity())) return std::nullopt;
            offer(candidates, elimination);
        } while (!candidates.empty());

        Triangulation result{.by_row = by_row_, .pivots = pivots_};
        invert(elimination, result);
        Support fixed = result.gap_columns;
        fixed.insert(fixed.end(), code_.known.begin(), code_.known.end());
        for (const auto& pivot : pivots_) fixed.push_back(pivot.column);
        result.information = other_columns(code_.checks.column_count(), fixed);
        return result;
    }

  private:
    /// Repeatedly takes a column that is in the fewest remaining rows. One of those becomes its pivot row, to
    /// be solved after all that remain, and the others are spare.
    void peel() {
        const BinaryMatrix& checks = code_.checks;
        std::vector<uint32_t> degrees(checks.column_count(), 0);
        std::vector<Support> by_degree(2);  // Holds stale entries too.
        for (const uint32_t column : allowed_) {
            degrees[column] = checks.column(column).size();
            by_degree.resize(std::max<size_t>(by_degree.size(), degrees[column] + 1));
            by_degree[degrees[column]].push_back(column);
        }
        std::vector<bool> taken(checks.row_count());
        for (size_t least = 1; least < by_degree.size();) {
            if (by_degree[least].empty()) {
                ++least;
                continue;
            }
            const uint32_t column = by_degree[least].back();
            by_degree[least].pop_back();
            if (degrees[column] != least) continue;
            for (const uint32_t row : checks.column(column)) {
                if (taken[row]) continue;
                taken[row] = true;
                if (degrees[column] == 1) pivots_.push_back({row, column});
                for (const uint32_t other : by_row_.column(row)) {
                    if (degrees[other] == 0) continue;
                    if (--degrees[other] > 0) by_degree[degrees[other]].push_back(other);
                }
            }
            least = 1;
        }
        std::ranges::reverse(pivots_);
        Support pivot_rows;
        for (const auto& pivot : pivots_) pivot_rows.push_back(pivot.row);
        spare_rows_ = other_columns(checks.row_count(), pivot_rows);
    }

    /// Returns a nonzero word for each column whose effect on the spare rows lies outside the span of the
    /// effects taken so far. It tests 64 hashed sums of the spare rows that vanish on that span, and so errs
    /// with probability 2^-64.
    std::vector<uint64_t> find_outside_span(const parity::Elimination& elimination) const {
        std::vector<uint64_t> sums(code_.checks.column_count(), 0);
        const auto add_row = [&](uint32_t row, uint64_t word) {
            for (const uint32_t column : by_row_.column(row)) sums[column] ^= word;
        };
        for (uint32_t spare = 0; spare < spare_rows_.size(); ++spare) {
            uint64_t word = 0;
            elimination.for_each_in_image(spare, [&](uint32_t other) {
                if (elimination.pivot_of(other) == parity::Elimination::kNone)
                    word ^= parity::scramble(other);
            });
            add_row(spare_rows_[spare], word);
        }
        for (size_t i = pivots_.size(); i-- > 0;) add_row(pivots_[i].row, sums[pivots_[i].column]);
        for (const uint32_t column : code_.known) sums[column] = 0;
        return sums;
    }

    /// Gives the elimination the effects of about as many candidates as it can use, 64 at a time.
    void offer(const Support& candidates, parity::Elimination& elimination) const {
        const size_t count = std::min(candidates.size(), spare_rows_.size() - elimination.rank() + 32);
        const auto chosen = [&](size_t i) {
            return candidates[candidates.size() - 1 - i * candidates.size() / count];
        };
        std::vector<uint64_t> bits;
        const auto parity = [&](uint32_t row) {
            uint64_t sum = 0;
            for (const uint32_t column : by_row_.column(row)) sum ^= bits[column];
            return sum;
        };
        for (size_t first = 0; first < count; first += 64) {
            std::vector<Support> effects(std::min<size_t>(64, count - first));
            bits.assign(code_.checks.column_count(), 0);
            for (size_t i = 0; i < effects.size(); ++i) bits[chosen(first + i)] = uint64_t{1} << i;
            for (const auto& pivot : pivots_) bits[pivot.column] = parity(pivot.row);
            for (uint32_t spare = 0; spare < spare_rows_.size(); ++spare) {
                parity::for_each_one(parity(spare_rows_[spare]),
                                     [&](uint32_t i) { effects[i].push_back(spare); });
            }
            for (size_t i = 0; i < effects.size(); ++i) {
                if (std::max(elimination.rows_met(), effects[i].size()) > kMaxEncoderGap) {
                    fail<LimitError>(
                        "encoding this matrix needs a dense system of {} checks, and the limit is {}",
                        spare_rows_.size(), kMaxEncoderGap);
                }
                elimination.add_column(chosen(first + i), effects[i]);
            }
        }
    }

    void invert(const parity::Elimination& elimination, Triangulation& result) const {
        // A spare row without a pivot is a sum of the others, and holds when they do.
        Support spares;
        Support places(spare_rows_.size(), parity::Elimination::kNone);
        for (uint32_t spare = 0; spare < spare_rows_.size(); ++spare) {
            if (elimination.pivot_of(spare) == parity::Elimination::kNone) continue;
            places[spare] = spares.size();
            spares.push_back(spare);
            result.gap_rows.push_back(spare_rows_[spare]);
            result.gap_columns.push_back(elimination.pivot_of(spare));
        }
        const size_t words = (spares.size() + 63) / 64;
        result.gap_inverse.assign(spares.size() * words, 0);
        for (size_t i = 0; i < spares.size(); ++i) {
            elimination.for_each_in_image(spares[i], [&](uint32_t other) {
                const uint32_t place = places[other];
                if (place != parity::Elimination::kNone)
                    result.gap_inverse[i * words + place / 64] |= uint64_t{1} << (place % 64);
            });
        }
    }

    const LdpcDefinition& code_;
    const BinaryMatrix& by_row_;
    Support allowed_;
    std::vector<Triangulation::Pivot> pivots_;
    Support spare_rows_;
};

}  // namespace

Triangulation triangulate(const LdpcDefinition& code) {
    const BinaryMatrix by_row = code.checks.transposed();
    const size_t columns = code.checks.column_count();
    if (code.information) {
        Support given = *code.information;
        given.insert(given.end(), code.known.begin(), code.known.end());
        auto result = Triangulator(code, by_row, other_columns(columns, given)).finish();
        if (!result)
            fail("the checks tie the information columns to each other, so they cannot hold every message");
        if (result->information.size() != code.information->size()) {
            fail("this code has {} message bits, but got {} information columns", result->information.size(),
                 code.information->size());
        }
        result->information = *code.information;
        return *std::move(result);
    }
    const Support unknown = other_columns(columns, code.known);
    if (code.checks.row_count() < unknown.size()) {
        Triangulator systematic(code, by_row,
                                Support(unknown.end() - code.checks.row_count(), unknown.end()));
        if (systematic.spare_row_count() <= kMaxSystematicGap) {
            if (auto result = systematic.finish()) return *std::move(result);
        }
    }
    return *Triangulator(code, by_row, unknown).finish();
}

}  // namespace cavity::codes
