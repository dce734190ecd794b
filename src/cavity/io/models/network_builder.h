#pragma once

#include <string>
#include <vector>

#include "cavity/graph/factor_graph.h"
#include "cavity/io/models/weights.h"
#include "cavity/io/plumbing/tokenizer.h"

namespace cavity::io {

/// What the readers of Bayesian networks share. Each `position` is the place in the text that an error points
/// at.
///
/// A distribution is `begin_distribution`, then `read_weights` and a `take_...` for each list of numbers in
/// the file, then `end_distribution`. Its table is allocated only at the end, once every row is known to be
/// given.
class NetworkBuilder {
  public:
    /// Whether rows must already sum to 1, up to rounding. Either way they are then normalised.
    enum class Rows { probabilities, counts };
    enum class ChildRuns { fastest, slowest };

    NetworkBuilder(Tokenizer& in, Rows rows) : in_(in), rows_are_(rows) {}

    const FactorGraph& model() const { return model_; }
    void add_variable(size_t position, std::string name, std::vector<std::string> states);
    VariableId variable(size_t position, std::string_view name) const;

    /// `family` is the child, then its parents, the first of them slowest.
    void begin_distribution(size_t position, std::span<const VariableId> family);
    /// Reads numbers up to the next punctuation mark.
    void read_weights();
    void take_table(size_t position, ChildRuns order);
    /// `row` numbers the states of the parents in table order.
    void take_row(size_t position, size_t row);
    void take_default_row(size_t position);
    /// `hint` follows the message about a row that is not given.
    void end_distribution(std::string_view hint = {});

    FactorGraph finish();

  private:
    /// A row whose entries lie `stride` apart in `listed_`.
    struct ListedRow {
        size_t row, first, stride;
    };

    size_t take_weights(size_t position, size_t count, std::string_view what);
    void normalise(const ListedRow& listed, std::span<double> row) const;
    std::string describe_row(size_t row) const;

    Tokenizer& in_;
    Rows rows_are_;
    FactorGraph model_;
    std::vector<size_t> variable_positions_;
    std::vector<bool> has_distribution_;
    double total_entries_ = 0;

    // The distribution being read.
    size_t position_ = 0;
    std::vector<VariableId> scope_;
    size_t states_ = 0;
    size_t row_count_ = 0;
    Weights listed_;
    std::vector<size_t> listed_positions_;
    size_t taken_ = 0;
    std::vector<ListedRow> rows_;
    std::optional<size_t> default_row_;
};

}  // namespace cavity::io
