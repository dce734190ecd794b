#pragma once

#include "cavity/io/arrays/npy.h"
#include "cavity/io/models/answer_file.h"
#include "cavity/io/models/cases_file.h"
#include "cavity/io/plumbing/json_writer.h"

namespace cavity::io {

/// Writes the answers to a table of cases, a block at a time, each beside the cells that its row carries.
class CaseAnswersWriter {
  public:
    /// `variables` are those of the answers to come. The model and the output must outlive the writer.
    CaseAnswersWriter(const FactorGraph& model, Task task, std::span<const VariableId> variables,
                      std::vector<std::string> carried_names, AnswerFormat format, Output& out);

    /// Threads share the formatting, which takes longer than most answers do.
    void write(const CasesReader::Block& block, const CaseAnswers& answers, size_t threads);
    void finish(double seconds);

    /// "3 rows: 1 impossible, 2 approximate"; empty if all were answered exactly.
    std::string describe_flagged_rows() const;

  private:
    void write_csv_row(const CasesReader::Block& block, const CaseAnswers& answers, size_t row,
                       Output& out) const;
    void write_json_row(const CasesReader::Block& block, const CaseAnswers& answers, size_t row,
                        JsonWriter& json) const;
    void write_table_row(const CasesReader::Block& block, const CaseAnswers& answers, size_t row,
                         Output& out) const;

    const FactorGraph& model_;
    std::vector<std::string> carried_names_;
    AnswerFormat format_;
    Output& out_;
    JsonWriter json_;
    /// For .npy: `states_` serves the tasks that find an assignment, and `numbers_` the others.
    std::optional<NpyWriter<int32_t>> states_;
    std::optional<NpyWriter<double>> numbers_;
    size_t rows_ = 0, impossible_ = 0, approximate_ = 0, unconverged_ = 0;
    Method method_ = Method::exact;  ///< The inexact rows' method; `automatic` if they differ.
};

}  // namespace cavity::io
