#include "cavity/glm/design.h"

#include "cavity/base/testing.test.h"
#include "cavity/glm/iteration.h"

namespace cavity::glm {
namespace {

/// A sweep that sends the products straight back gives A^T A x and its like, here summed entry by entry.
void expect_sweep_by_entries(const Matrix& matrix, bool per_element, bool centred) {
    Design design(matrix, per_element, 0);
    ASSERT_EQ(design.centred(), centred);
    FieldArrays in(design.columns()), middle(design.rows()), out(design.columns()),
        expected(design.columns());
    draw_gaussians(5, 0, in.mean);
    for (size_t i = 0; i < in.size(); ++i) in.between[i] = 1.0 / (1 + i), in.within[i] = squared(in.mean[i]);
    design.sweep(in.at(), middle.at(), [](size_t, size_t) {}, out.at());

    const auto [starts, columns, values] = design.entries();
    for (const auto field : {&FieldArrays::mean, &FieldArrays::between, &FieldArrays::within}) {
        if (field != &FieldArrays::mean && !per_element) break;
        const auto entry = [&, &a = values](size_t e) {
            return field == &FieldArrays::mean ? a[e] : squared(a[e]);
        };
        for (size_t row = 0; row < design.rows(); ++row) {
            double sum = 0;
            for (size_t e = starts[row]; e < starts[row + 1]; ++e) sum += entry(e) * (in.*field)[columns[e]];
            for (size_t e = starts[row]; e < starts[row + 1]; ++e)
                (expected.*field)[columns[e]] += entry(e) * sum;
        }
        EXPECT_THAT(out.*field, testing::Pointwise(testing::DoubleNear(1e-7), expected.*field));
    }
}

TEST(Design, SweepsEveryLayoutOnEveryTarget) {
    for (const auto& [rows, columns, mean] :
         {std::tuple<size_t, size_t, float>{1, 1, 0}, {7, 603, 0}, {530, 19, 0}, {41, 29, 2}}) {
        std::vector<double> doubles(rows * columns);
        draw_gaussians(rows, 0, doubles);
        for (double& entry : doubles) entry += mean;
        const std::vector<float> floats(doubles.begin(), doubles.end());
        for (const bool per_element : {false, true}) {
            expect_sweep_by_entries(
                SparseMatrix(DenseMatrix(doubles.data(), rows, columns).entries(), columns), per_element,
                mean != 0);
            for (const auto order : {DenseMatrix::Order::row_major, DenseMatrix::Order::column_major}) {
                const DenseMatrix wide(doubles.data(), rows, columns, order),
                    narrow(floats.data(), rows, columns, order);
                const bool centred = mean != 0;
                on_every_target([&] {
                    expect_sweep_by_entries(wide, per_element, centred);
                    expect_sweep_by_entries(narrow, per_element, centred);
                });
            }
        }
    }
}

}  // namespace
}  // namespace cavity::glm
