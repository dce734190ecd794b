#include "cavity/io/arrays/matrix_market.h"

#include "cavity/io/plumbing/scratch.test.h"
#include "cavity/parity/random_matrix.test.h"

namespace cavity::io {
namespace {

using DenseRows = std::vector<std::vector<double>>;

DenseRows dense_rows_of(const std::string& kind_and_body) {
    const CoordinateMatrix matrix = parse_matrix_market("%%MatrixMarket matrix " + kind_and_body);
    DenseRows rows(matrix.row_count, std::vector<double>(matrix.column_count));
    for (const auto [row, column, value] : matrix.entries) {
        EXPECT_NE(value, 0);
        rows[row][column] = value;
    }
    return rows;
}

TEST(MatrixMarket, RepeatedEntriesAddAndExplicitZerosVanish) {
    EXPECT_EQ(
        dense_rows_of(
            "coordinate real general\n% note\n\n2 3 6\n2 3 -1.5\n1 1 1\n1 2 0\n1 1 2e0\n2 1 4\n2 1 -4\n"),
        (DenseRows{{3, 0, 0}, {0, 0, -1.5}}));
    EXPECT_EQ(dense_rows_of("COORDINATE Pattern General\r\n1 2 1\r\n\t1\t2\r\n\r\n"), (DenseRows{{0, 1}}));
    EXPECT_EQ(dense_rows_of("coordinate integer general\n0 0 0"), DenseRows{});
}

TEST(MatrixMarket, SymmetricFormsStoreOneTriangle) {
    EXPECT_EQ(dense_rows_of("coordinate integer symmetric\n2 2 2\n1 1 5\n2 1 7\n"),
              (DenseRows{{5, 7}, {7, 0}}));
    EXPECT_EQ(dense_rows_of("coordinate pattern symmetric\n2 2 1\n1 2\n"), (DenseRows{{0, 1}, {1, 0}}));
    EXPECT_EQ(dense_rows_of("coordinate real skew-symmetric\n2 2 1\n2 1 7\n"), (DenseRows{{0, -7}, {7, 0}}));
    EXPECT_REFUSED(dense_rows_of("coordinate real symmetric\n2 2 2\n2 1 7\n1 2 7\n"),
                   "4:1: a symmetric file stores one");
}

TEST(MatrixMarket, ArraysRunDownColumns) {
    EXPECT_EQ(dense_rows_of("array real general\n2 3\n1\n2\n3\n0\n5\n6\n"),
              (DenseRows{{1, 3, 5}, {2, 0, 6}}));
    EXPECT_EQ(dense_rows_of("array integer symmetric\n2 2\n1\n2\n3\n"), (DenseRows{{1, 2}, {2, 3}}));
    EXPECT_EQ(dense_rows_of("array real skew-symmetric\n3 3\n1\n2\n3\n"),
              (DenseRows{{0, -1, -2}, {1, 0, -3}, {2, 3, 0}}));
}

TEST(MatrixMarket, NamesTheLineAndTheCause) {
    const std::string real = "coordinate real general\n";
    EXPECT_REFUSED(parse_matrix_market("2 2 1\n1 1 1\n"), "1:1: expected a first line such as");
    EXPECT_REFUSED(dense_rows_of("coordinate complex general\n"), "but got 'complex'");
    EXPECT_REFUSED(dense_rows_of(real + "2 2 1\n0 1 1\n"), "3:1: expected a row from 1 to 2, but got 0");
    EXPECT_REFUSED(dense_rows_of(real + "2 2 2000000000\n1 1 1\n"),
                   "expected 2000000000 entries, but the file ends after 1");
    EXPECT_REFUSED(dense_rows_of(real + "2 2 1\n1 1 1\n2 2 1\n"),
                   "4:1: expected the end of the file after 1 entries");
    EXPECT_REFUSED(dense_rows_of(real + "2 2 2\n1 1\n2 2\n"), "expected the entry's value");
    EXPECT_REFUSED(dense_rows_of(real + "2 2 1\n1 1 nan\n"), "must be finite");
    EXPECT_REFUSED(dense_rows_of("array real symmetric\n2 3\n"), "must be square");
}

TEST(MatrixMarket, ABinaryMatrixIsReadModuloTwo) {
    const ScratchFolder folder;
    const std::string banner = "%%MatrixMarket matrix coordinate real general\n";
    EXPECT_EQ(read_binary_matrix(folder.write("h.mtx", banner + "2 3 4\n1 1 1\n2 1 -1\n2 2 1\n2 2 1.0\n")),
              parity::matrix_of_columns(2, {{0, 1}, {}, {}}));
    EXPECT_REFUSED(read_binary_matrix(folder.write("h.mtx", banner + "2 3 1\n2 3 0.5\n")),
                   "row 2, column 3 is 0.5");
}

}  // namespace
}  // namespace cavity::io
