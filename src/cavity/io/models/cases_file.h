#pragma once

#include "cavity/base/function_ref.h"
#include "cavity/graph/case_answers.h"
#include "cavity/io/plumbing/csv_reader.h"

namespace cavity::io {

/// Whether it is "NA", "?", "-1" or the like, which mean unobserved unless a state has that name.
bool is_word_for_unknown(std::string_view text);

/// Streams a table of cases as spreadsheets save it: a column per observed variable, and blanks for unknowns.
/// Other columns, such as an id, are *carried*. Every failure is an `InputError` that names the line. See
/// docs/cases.md.
class CasesReader {
  public:
    struct Block {
        size_t first_row = 0;  ///< The number of rows before this block.
        size_t rows = 0;
        std::vector<int32_t> states;       ///< For each row, one for each of `columns()`.
        std::vector<std::string> carried;  ///< For each row, one for each of `carried_names()`.

        std::span<const std::string> carried_in(size_t row) const {
            return std::span(carried).subspan(row * (carried.size() / rows), carried.size() / rows);
        }
    };

    /// Reads the header. A column that looks like a misnamed variable is refused, since its evidence would be
    /// lost, unless `carry` names it. The model must outlive the reader.
    CasesReader(const std::string& path, const FactorGraph& model,
                const std::vector<std::string>& carry = {});

    const std::vector<VariableId>& columns() const { return columns_; }
    const std::vector<std::string>& carried_names() const { return carried_names_; }

    /// A notice that lists the carried columns, other than ids and those in `carry`; empty if there are none.
    /// Call it before `read`.
    std::string describe_carried_columns() const;

    /// Replaces `block` with up to `most_rows` more. Returns false if there were none.
    bool read(size_t most_rows, Block& block);

  private:
    struct Column {
        std::string name;
        std::optional<VariableId> variable;
        bool may_hold_states = false;            ///< Not in `carry` and no id, and without a value so far.
        std::vector<std::string> unknowns_seen;  ///< Its words for unknown so far.
    };

    void find_header();
    void add_column(std::string_view name, const std::vector<std::string>& carry);
    bool next_record();
    int32_t state_in(const Column& column, std::string_view cell) const;
    void check_carried_cell(Column& column, std::string_view cell);
    void refuse_lost_evidence(const Column& column, FunctionRef<bool(VariableId)> is_meant,
                              std::string_view sign) const;

    Input input_;
    const FactorGraph& model_;
    char separator_ = ',';
    std::vector<Column> header_;
    std::vector<VariableId> columns_;
    std::vector<bool> has_column_;
    std::vector<std::string> carried_names_;

    CsvRecord record_;
    size_t line_ = 0;  ///< The line on which `record_` starts.
    size_t rows_read_ = 0;
    /// Blank lines above `record_`, which in a table of one column are cases.
    size_t blank_rows_waiting_ = 0;
    bool record_waits_ = false;
};

}  // namespace cavity::io
