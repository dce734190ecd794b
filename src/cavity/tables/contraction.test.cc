#include "cavity/tables/contraction.h"

#include "cavity/base/philox.h"
#include "cavity/base/testing.test.h"

namespace cavity::tables {
namespace {

size_t index_on_axes(std::span<const State> shape, std::span<const State> x, AxisMask axes) {
    size_t index = 0;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
        if (axes & axis_bit(axis)) index = index * shape[axis] + x[axis];
    }
    return index;
}

/// Compares a random contraction with one loop over every entry.
void check_contraction(const std::vector<State>& shape, Algebra algebra, RandomStream& random) {
    const auto random_axes = [&] {
        const AxisMask axes =
            random.below(2) == 0 ? random.bits64() | random.bits64() : random.bits64() & random.bits64();
        return axes & (axis_bit(shape.size()) - 1);
    };
    const bool in_logs = algebra != Algebra::sum_product;
    const double zero_share = random.below(2) * 0.4;
    std::vector<std::vector<double>> storage;
    std::vector<InputTable> inputs(random.below(5));
    for (InputTable& input : inputs) {
        const AxisMask axes = random_axes();
        auto& table = storage.emplace_back(table_size(shape, axes) + kTablePadding, NAN);
        for (size_t i = 0; i < table_size(shape, axes); ++i) {
            table[i] = rescale(random.uniform() < zero_share ? 0 : random.uniform(), Scale::linear,
                               in_logs ? Scale::log : Scale::linear);
        }
        input = {axes, table.data()};
    }
    std::vector<OutputTable> outputs(1 + random.below(3));
    std::vector<std::vector<double>> expected;
    for (OutputTable& output : outputs) {
        const AxisMask axes = random_axes();
        expected.emplace_back(table_size(shape, axes), algebra == Algebra::max_sum ? -30 : 1);
        output = {axes, storage.emplace_back(expected.back()).data()};
    }
    std::vector<State> x(shape.size(), 0);
    do {
        double product = in_logs ? 0 : 1;
        for (const auto& [axes, values] : inputs) {
            const double value = values[index_on_axes(shape, x, axes)];
            product = in_logs ? product + value : product * value;
        }
        for (size_t i = 0; i < outputs.size(); ++i) {
            double& sum = expected[i][index_on_axes(shape, x, outputs[i].axes)];
            sum = algebra == Algebra::max_sum ? std::max(sum, product)
                                              : sum + (in_logs ? std::exp(product) : product);
        }
    } while (next_assignment(x, shape));

    const ProgressCallback no_progress;
    Budget budget = Budget::all_or_nothing(no_progress);
    Contractor(2, budget).run({algebra, shape, inputs, outputs, inputs.size() / 2});
    for (size_t i = 0; i < outputs.size(); ++i) {
        for (size_t j = 0; j < expected[i].size(); ++j) {
            ASSERT_NEAR(outputs[i].values[j], expected[i][j], 1e-11 * (1 + std::abs(expected[i][j])));
        }
    }
}

TEST(Contraction, AgreesWithAPlainLoopOnAnyShape) {
    RandomStream random(1, 0);
    on_every_target([&] {
        for (int trial = 0; trial < 150; ++trial) {
            std::vector<State> shape;
            const size_t most = size_t{1} << random.below(15);
            for (size_t size = 1; size < most; size *= shape.back()) {
                shape.push_back(std::array<State, 10>{1, 2, 2, 2, 2, 3, 4, 5, 8, 21}[random.below(10)]);
            }
            check_contraction(shape, static_cast<Algebra>(trial % 3), random);
        }
    });
}

TEST(Contraction, AgreesWhenSplitAmongThreads) {
    RandomStream random(2, 0);
    for (int trial = 0; trial < 6; ++trial)
        check_contraction({3, 2, 2, 5, 2, 7, 4, 6, 9, 3}, static_cast<Algebra>(trial % 3), random);
}

TEST(Contraction, StopsWhenTheCallbackThrows) {
    const ProgressCallback cancel = [](const Progress&) { throw std::runtime_error("cancelled"); };
    Budget budget = Budget::all_or_nothing(cancel);
    const std::vector<State> shape(45, 2);
    double sum = 0;
    const OutputTable output{0, &sum};
    EXPECT_THROW(Contractor(2, budget).run({Algebra::sum_product, shape, {}, {&output, 1}}),
                 std::runtime_error);
}

}  // namespace
}  // namespace cavity::tables
