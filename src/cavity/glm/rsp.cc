#include <algorithm>
#include <numeric>

#include "cavity/base/limits.h"
#include "cavity/base/parallel.h"
#include "cavity/glm/iteration.h"

namespace cavity::glm {

namespace {

/// Messages to the losses are stored by row, and messages to the regularisers by column.
class Rsp final : public Iteration {
  public:
    explicit Rsp(Nodes& nodes) : Iteration(nodes), by_row_(nodes.design.entries()) {
        const size_t edges = by_row_.values.size();
        require_memory(136.0 * edges, "relaxed survey propagation");
        by_column_ = by_row_.transposed(nodes.design.columns());
        std::vector<size_t> next = by_column_.starts;
        column_place_.resize(edges);
        row_place_.resize(edges);
        for (size_t e = 0; e < edges; ++e) row_place_[column_place_[e] = next[by_row_.columns[e]]++] = e;
        from_rows_ = from_columns_ = held_in_columns_ = FieldArrays(edges);
    }

    void restart(const FieldArrays& start) override {
        variables = start;
        inputs = FieldArrays(start.size());
        for (size_t e = 0; e < column_place_.size(); ++e) {
            const size_t i = by_row_.columns[e], place = column_place_[e];
            from_columns_.mean[place] = start.mean[i];
            from_columns_.between[place] = start.between[i];
            from_columns_.within[place] = start.within[i];
        }
        held_in_rows_ = FieldArrays(column_place_.size());
        hold_start(start.at(), start.size(), nodes.temperature.s, inputs.at());
        hold_start(from_columns_.at(), from_columns_.size(), nodes.temperature.s, held_in_columns_.at());
    }

    void step() override {
        parallel_for(nodes.threads, nodes.design.rows(), 1, [&](size_t row, size_t) { update_row(row); });
        parallel_for(nodes.threads, nodes.design.columns(), 1, [&](size_t i, size_t) { update_column(i); });
    }

  private:
    /// For each entry of a line, the sums over its other entries; and last, the sums over all. Sums from both
    /// ends avoid a subtraction, which would lose a small variance beside a large one.
    static FieldArrays sum_others(const SparseRows& lines, size_t line, const FieldArrays& messages,
                                  const std::vector<size_t>& places) {
        const size_t first = lines.starts[line], count = lines.starts[line + 1] - first;
        FieldArrays sums(count + 1);
        for (const auto field : {&FieldArrays::mean, &FieldArrays::between, &FieldArrays::within}) {
            Buffer<double>& sum = sums.*field;
            const auto term = [&](size_t k) {
                const double a = lines.values[first + k];
                return (field == &FieldArrays::mean ? a : a * a) * (messages.*field)[places[first + k]];
            };
            for (size_t k = 0; k < count; ++k) sum[k + 1] = sum[k] + term(k);
            double later = 0;
            for (size_t k = count; k-- > 0; later += term(k)) sum[k] += later;
        }
        return sums;
    }

    void update_row(size_t row) {
        FieldArrays fields = sum_others(by_row_, row, from_columns_, column_place_);
        const size_t first = by_row_.starts[row], count = fields.size() - 1;
        const std::vector<double> y(row < nodes.y.size() ? count : 0,
                                    nodes.y[std::min(row, nodes.y.size() - 1)]);
        nodes.update_outputs(y.empty() ? nullptr : y.data(), count, fields.at(), held_in_rows_.at(first));
        for (const auto field : {&FieldArrays::mean, &FieldArrays::between, &FieldArrays::within})
            std::copy_n((fields.*field).data(), count, (from_rows_.*field).data() + first);
    }

    void update_column(size_t i) {
        FieldArrays fields = sum_others(by_column_, i, from_rows_, row_place_);
        const size_t first = by_column_.starts[i], count = fields.size() - 1;
        const bool is_free = i == nodes.design.unknowns();
        nodes.update_inputs(is_free, count, fields.at(), held_in_columns_.at(first), from_columns_.at(first));
        nodes.update_inputs(is_free, 1, fields.at(count), inputs.at(i), variables.at(i));
    }

    SparseRows by_row_, by_column_;
    std::vector<size_t> column_place_, row_place_;  ///< An entry's place in the other order.
    FieldArrays from_rows_, held_in_rows_, from_columns_, held_in_columns_;
};

}  // namespace

std::unique_ptr<Iteration> make_rsp(Nodes& nodes) {
    return std::make_unique<Rsp>(nodes);
}

}  // namespace cavity::glm
