#include "cavity/gaussian/elimination/dense.h"

#include <cmath>

#include "cavity/base/buffer.h"
#include "cavity/base/philox.h"
#include "cavity/base/testing.test.h"

namespace cavity::gaussian {
namespace {

/// Its rows are padded with zeros.
struct OwnedBlock {
    OwnedBlock(size_t row_count, size_t column_count, uint64_t seed)
        : rows(row_count), columns(column_count), numbers(rows * round_up(columns, kRowSlack) + kRowSlack) {
        RandomStream random(seed, 0);
        for (size_t k = 0; k < rows * columns; ++k) view()(k / columns, k % columns) = random.uniform() - 0.5;
    }
    Block view() {
        return {numbers.data(), rows, columns, static_cast<ptrdiff_t>(round_up(columns, kRowSlack))};
    }

    size_t rows, columns;
    std::vector<double> numbers;
};

double product_entry(ConstBlock a, ConstBlock b, size_t i, size_t j) {
    double sum = 0;
    for (size_t k = 0; k < a.columns; ++k) sum += a(i, k) * b(k, j);
    return sum;
}

constexpr auto kNoPoll = [] {};

TEST(DenseKernels, ProductsOfEveryShapeTouchOnlyTheirBlock) {
    on_every_target([] {
        for (const auto [rows, depth, columns] :
             {std::array<size_t, 3>{1, 1, 1}, {3, 0, 5}, {7, 5, 9}, {15, 3, 25}, {31, 201, 203}}) {
            for (const int variant : {0, 1, 2, 3, 4, 7}) {
                const ProductShape shape{.upper_only = (variant & 1) != 0, .from_zero = (variant & 2) != 0};
                OwnedBlock plain(rows, depth, 1), turned(depth, rows, 2), b(depth, columns, 3),
                    c(rows, columns + 3, 4);
                OwnedBlock before = c;
                const ConstBlock a = variant & 4 ? turned.view().transposed() : plain.view();
                subtract_product(c.view().part(0, 0, rows, columns), a, b.view(), shape, {2, kNoPoll});
                for (size_t i = 0; i < rows; ++i) {
                    for (size_t j = shape.upper_only ? i : 0; j < columns + 3; ++j) {
                        double expected = before.view()(i, j);
                        if (j < columns)
                            expected = (shape.from_zero ? 0 : expected) - product_entry(a, b.view(), i, j);
                        ASSERT_NEAR(c.view()(i, j), expected, 1e-13);
                    }
                }
            }
        }
    });
}

TEST(DenseKernels, ReflectionsKeepTheColumnsProducts) {
    on_every_target([] {
        for (const auto [rows, columns] :
             {std::array<size_t, 2>{1, 1}, {9, 4}, {3, 12}, {70, 41}, {20, 50}}) {
            OwnedBlock matrix(rows, columns, 5);
            // A staircase out of order, with an empty column.
            for (size_t i = 0; i < rows; ++i) {
                std::fill_n(matrix.view().row(i), i * 7 % columns / 2, 0.0);
                if (columns > 2) matrix.view()(i, 2) = 0;
            }
            OwnedBlock before = matrix;
            const size_t rank = triangularise(matrix.view(), {1, kNoPoll});
            const ConstBlock r = matrix.view().part(0, 0, rank, columns), a = before.view();
            for (size_t i = 0; i < columns; ++i) {
                for (size_t j = 0; j < columns; ++j) {
                    ASSERT_NEAR(product_entry(r.transposed(), r, i, j),
                                product_entry(a.transposed(), a, i, j), 1e-13);
                    ASSERT_TRUE(j >= i || i >= rank || r(i, j) == 0);
                }
            }
        }
    });
}

TEST(DenseKernels, ALightRowSurvivesHeavyOnes) {
    // The rows (1, 1) and 1e20 (1, -1) have the determinant 2e20.
    OwnedBlock matrix(2, 2, 0);
    const Block m = matrix.view();
    m(0, 0) = m(0, 1) = 1;
    m(1, 0) = 1e20;
    m(1, 1) = -1e20;
    ASSERT_EQ(triangularise(m, {1, kNoPoll}), 2);
    EXPECT_NEAR(std::abs(m(1, 1)), 2, 1e-15);
}

}  // namespace
}  // namespace cavity::gaussian
