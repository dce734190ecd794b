#include "cavity/parity/binary_matrix.h"

#include "cavity/base/testing.test.h"
#include "cavity/parity/column_index.h"
#include "cavity/parity/random_matrix.test.h"

namespace cavity::parity {
namespace {

TEST(BinaryMatrix, RepeatedEntriesAddModuloTwo) {
    const Support rows = {2, 0, 1, 1, 2, 2, 2};
    const Support columns = {0, 0, 1, 1, 2, 2, 2};
    EXPECT_EQ(BinaryMatrix::from_entries(4, 4, rows, columns), matrix_of_columns(4, {{0, 2}, {}, {2}, {}}));
    EXPECT_REFUSED(BinaryMatrix::from_entries(2, 4, rows, columns), "entry (2, 0) is outside a 2 x 4 matrix");
    EXPECT_REFUSED(BinaryMatrix().add_column(rows), "must ascend");
}

TEST(BinaryMatrix, TransposesAndMultiplies) {
    const BinaryMatrix matrix = matrix_of_columns(3, {{0, 1}, {1}});
    EXPECT_EQ(matrix.transposed(), matrix_of_columns(2, {{0}, {0, 1}, {}}));
    EXPECT_EQ(matrix.times(Support{0, 1}), Support{0});
}

TEST(ColumnIndex, FindsEachColumnAndNothingElse) {
    ColumnIndex index;
    for (uint32_t j = 0; j < 1000; ++j) index.add(fingerprint(Support{j, j + 1}));
    const auto any = [](uint32_t) { return true; };
    for (uint32_t j = 0; j < 1000; ++j) {
        EXPECT_EQ(index.find(fingerprint(Support{j, j + 7}) ^ fingerprint(Support{j + 1, j + 7}), any), j);
        EXPECT_EQ(index.find(fingerprint(Support{j, j + 2}), any), ColumnIndex::kAbsent);
    }
}

}  // namespace
}  // namespace cavity::parity
