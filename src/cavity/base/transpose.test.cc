#include "cavity/base/transpose.h"

#include <numeric>

#include "cavity/base/testing.test.h"

namespace cavity {
namespace {

template <typename T>
void expect_transposed(size_t rows, size_t columns) {
    const size_t from_stride = columns + 3, to_stride = rows + 2;
    std::vector<T> from(rows * from_stride), to(columns * to_stride, -1), expected = to;
    std::iota(from.begin(), from.end(), 0);
    for (size_t i = 0; i < rows; ++i) {
        for (size_t j = 0; j < columns; ++j) expected[j * to_stride + i] = from[i * from_stride + j];
    }
    transpose(from.data(), from_stride, rows, columns, to.data(), to_stride);
    EXPECT_EQ(to, expected) << rows << " x " << columns;
}

TEST(Transpose, WritesEveryShapeAndNothingBesideIt) {
    on_every_target([] {
        for (const size_t rows : {0, 1, 3, 4, 7, 8, 15, 16, 32, 45}) {
            for (const size_t columns : {0, 1, 4, 7, 8, 21}) {
                expect_transposed<int16_t>(rows, columns);
                expect_transposed<float>(rows, columns);
            }
        }
    });
}

}  // namespace
}  // namespace cavity
