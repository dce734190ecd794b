#include "cavity/io/models/case_answers_file.h"

#include <algorithm>

#include "cavity/base/fail.h"
#include "cavity/base/options.h"
#include "cavity/io/plumbing/csv_writer.h"

namespace cavity::io {

namespace {

constexpr std::array<std::string_view, 16> kOwnFieldNames = {"row",
                                                             "possible",
                                                             "method",
                                                             "exact",
                                                             "converged",
                                                             "iterations",
                                                             "log_z",
                                                             "log_value",
                                                             "marginals",
                                                             "assignment",
                                                             "seconds",
                                                             "residuals",
                                                             "proved_optimal",
                                                             "log_value_is_estimate",
                                                             "log_value_upper",
                                                             "gap"};

}  // namespace

CaseAnswersWriter::CaseAnswersWriter(const FactorGraph& model, Task task,
                                     std::span<const VariableId> variables,
                                     std::vector<std::string> carried_names, AnswerFormat format, Output& out)
    : model_(model), carried_names_(std::move(carried_names)), format_(format), out_(out), json_(out) {
    if (format == AnswerFormat::uai)
        fail("the UAI result format holds one case; write a table of cases as csv or json");
    for (auto name = carried_names_.begin(); name != carried_names_.end(); ++name) {
        if (name->empty()) *name = "id";
        while (std::ranges::count(kOwnFieldNames, *name) != 0 ||
               std::find(carried_names_.begin(), name, *name) != name) {
            name->insert(0, "input_");
        }
    }
    if (format == AnswerFormat::npy && finds_assignment(task)) {
        states_.emplace(out, variables.size());
    } else if (format == AnswerFormat::npy) {
        size_t states = 0;
        for (const VariableId variable : variables) states += model.cardinality(variable);
        numbers_.emplace(out, task == Task::log_z ? 1 : states);
    }
    if (format == AnswerFormat::json) json_.begin_object().key("cases").begin_array();
    if (format != AnswerFormat::csv) return;
    CsvWriter csv(out);
    csv.cell("row");
    for (const std::string& name : carried_names_) csv.cell(name);
    csv.cell("possible").cell("exact").cell("converged").cell(finds_assignment(task) ? "log_value" : "log_z");
    if (task == Task::mmap) csv.cell("log_value_is_estimate").cell("log_value_upper").cell("proved_optimal");
    for (const VariableId variable : variables) {
        if (finds_assignment(task)) csv.cell(model.variable_name(variable));
        for (State state = 0; task == Task::marginals && state < model.cardinality(variable); ++state) {
            csv.cell(model.variable_name(variable) + '=' + model.state_name(variable, state));
        }
    }
    csv.end_row();
}

void CaseAnswersWriter::write_csv_row(const CasesReader::Block& block, const CaseAnswers& answers, size_t row,
                                      Output& out) const {
    CsvWriter csv(out);
    csv.cell(block.first_row + row + 1);
    for (const std::string& cell : block.carried_in(row)) csv.cell(cell);
    const CaseAnswers::Status& status = answers.statuses[row];
    csv.cell(status.possible).cell(status.exact).cell(status.converged);
    csv.cell(std::isfinite(answers.log_values[row]) ? answers.log_values[row] : NAN);
    if (answers.task == Task::mmap) {
        csv.cell(status.log_value_is_estimate).cell(status.log_value_upper);
        csv.cell(status.possible && (status.exact || status.proved_optimal));
    }
    for (const double p : answers.marginals_of(row)) csv.cell(p);
    for (size_t column = 0; finds_assignment(answers.task) && column < answers.variables.size(); ++column) {
        const int32_t state = answers.assignment_of(row)[column];
        csv.cell(state == kUnobserved ? "" : model_.state_name(answers.variables[column], state));
    }
    csv.end_row();
}

void CaseAnswersWriter::write_json_row(const CasesReader::Block& block, const CaseAnswers& answers,
                                       size_t row, JsonWriter& json) const {
    json.begin_object().field("row", block.first_row + row + 1);
    for (size_t i = 0; i < carried_names_.size(); ++i)
        json.field(carried_names_[i], block.carried_in(row)[i]);
    json.field("possible", answers.possible(row));
    if (answers.possible(row))
        write_answer_fields(model_, answers.task, answers.answer(model_, row), answers.variables, json);
    json.end_object();
}

void CaseAnswersWriter::write_table_row(const CasesReader::Block& block, const CaseAnswers& answers,
                                        size_t row, Output& out) const {
    out << (block.first_row + row == 0 ? "" : "\n") << "row " << block.first_row + row + 1;
    for (size_t i = 0; i < carried_names_.size(); ++i)
        out << ", " << carried_names_[i] << ' ' << block.carried_in(row)[i];
    if (!answers.possible(row)) {
        out << "\nIMPOSSIBLE: its evidence has probability zero\n";
        return;
    }
    out << '\n';
    write_answer(model_, answers.task, answers.answer(model_, row), {answers.variables}, AnswerFormat::table,
                 out);
}

void CaseAnswersWriter::write(const CasesReader::Block& block, const CaseAnswers& answers, size_t threads) {
    rows_ += block.rows;
    for (const CaseAnswers::Status& status : answers.statuses) {
        impossible_ += !status.possible;
        approximate_ += !status.exact;
        unconverged_ += !status.converged;
        if (status.method != Method::exact)
            method_ =
                method_ == Method::exact || method_ == status.method ? status.method : Method::automatic;
    }
    if (states_) return states_->write(answers.assignments, block.rows);
    if (numbers_)
        return numbers_->write(answers.task == Task::log_z ? answers.log_values : answers.marginals,
                               block.rows);
    const Pieces rows{block.rows, answers.first_state.back() + answers.variables.size() + 4, threads};
    if (format_ == AnswerFormat::json) {
        json_.members(rows,
                      [&](JsonWriter& piece, size_t row) { write_json_row(block, answers, row, piece); });
        return;
    }
    rows.write(out_, [&](Output& piece, size_t begin, size_t end) {
        for (size_t row = begin; row < end; ++row) {
            format_ == AnswerFormat::csv ? write_csv_row(block, answers, row, piece)
                                         : write_table_row(block, answers, row, piece);
        }
    });
}

void CaseAnswersWriter::finish(double seconds) {
    if (states_) states_->finish();
    if (numbers_) numbers_->finish();
    if (format_ != AnswerFormat::json) return;
    json_.end_array().field("method", name_of(method_));
    json_.field("exact", approximate_ == 0).field("converged", unconverged_ == 0);
    json_.field("rows", rows_).field("impossible", impossible_).field("approximate", approximate_);
    json_.field("unconverged", unconverged_).field("seconds", seconds).end_object();
}

std::string CaseAnswersWriter::describe_flagged_rows() const {
    std::string text;
    for (const auto& [count, what] : {std::pair(impossible_, "impossible"),
                                      {approximate_, "approximate"},
                                      {unconverged_, "NOT converged"}}) {
        if (count > 0) text += fmt::format("{} {} {}", text.empty() ? ":" : ",", count, what);
    }
    return text.empty() ? text : fmt::format("{} row{}{}", rows_, rows_ == 1 ? "" : "s", text);
}

}  // namespace cavity::io
