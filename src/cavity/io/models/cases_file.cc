#include "cavity/io/models/cases_file.h"

#include <algorithm>
#include <numeric>

#include "cavity/base/fail.h"
#include "cavity/base/out_of_memory.h"
#include "cavity/base/spelling.h"
#include "cavity/base/text.h"
#include "cavity/io/models/numbered_state.h"
#include "cavity/io/plumbing/plain_text.h"

namespace cavity::io {

namespace {

constexpr size_t kMostTitleLines = 20;
constexpr std::array<std::string_view, 11> kWordsForUnknown = {"NA",   "N/A", "#N/A", "<NA>", "NaN", "None",
                                                               "null", "?",   "*",    "-",    "-1"};

std::string letters_and_digits(std::string_view name) {
    std::string kept = lower_case(name);
    std::erase_if(kept, [](unsigned char c) { return c < 0x80 && !std::isalnum(c); });
    return kept;
}

/// Whether two names differ only in case and punctuation or, from four letters on, by a typo.
bool is_typo_for(std::string_view typed, std::string_view name) {
    const std::string a = letters_and_digits(typed);
    const std::string b = letters_and_digits(name);
    const size_t shorter = std::min(a.size(), b.size());
    if (shorter < 4) return shorter > 0 && a == b;
    const size_t prefix = std::ranges::mismatch(a, b).in1 - a.begin();
    const size_t suffix = std::mismatch(a.rbegin(), a.rend(), b.rbegin(), b.rend()).first - a.rbegin();
    return std::max(a.size(), b.size()) - std::min(prefix + suffix, shorter) <= 2;
}

/// An apostrophe is how a spreadsheet keeps text such as "+" or "=5" from being a formula.
std::string_view without_apostrophe(std::string_view cell) {
    return trim(cell.substr(cell.starts_with('\'')));
}

bool names_an_id(std::string_view name) {
    const std::string letters = letters_and_digits(name);
    return letters.empty() || letters == "id" || name.ends_with("ID") || name.ends_with("Id") ||
           name.ends_with("_id") || name.ends_with(" id");
}

}  // namespace

bool is_word_for_unknown(std::string_view text) {
    return std::ranges::any_of(kWordsForUnknown, [&](auto word) { return equal_ignoring_case(text, word); });
}

CasesReader::CasesReader(const std::string& path, const FactorGraph& model,
                         const std::vector<std::string>& carry)
    : input_(path), model_(model), has_column_(model.variable_count()) {
    read_within_memory(input_.name(), [&] {
        find_header();
        for (size_t i = 0, used = record_.used(); i < used; ++i) add_column(record_[i], carry);
    });
    for (const std::string& name : carry) {
        if (std::ranges::none_of(carried_names_,
                                 [&](const auto& other) { return equal_ignoring_case(name, other); })) {
            fail("{}:{}: there is no column '{}' to carry", input_.name(), line_, name);
        }
    }
    for (const Column& column : header_) {
        if (!column.may_hold_states) continue;
        refuse_lost_evidence(
            column, [&](VariableId v) { return is_typo_for(column.name, model.variable_name(v)); },
            "its name is like");
    }
}

/// The header is the first line that names a variable, and its separator is the one with which it names the
/// most.
void CasesReader::find_header() {
    std::string first_text;
    size_t widest_title = 0;
    for (size_t titles = 0; titles <= kMostTitleLines;) {
        auto line = input_.read_line();
        if (!line) break;
        line_ = input_.line_number();
        line = plain_text(*line, input_.name());
        if (line->find('\0') != std::string_view::npos) {
            fail("{}:{}: this is UTF-16 or a binary file; save the cases as CSV in UTF-8", input_.name(),
                 line_);
        }
        std::pair<size_t, size_t> best{0, 0};
        bool has_name = false;
        for (const char separator : {',', ';', '\t', '|'}) {
            record_.parse(*line, separator);
            size_t matches = 0;
            for (size_t i = 0; i < record_.size(); ++i) {
                const auto variable = model_.names().find_variable(trim(record_[i]), model_.variable_count());
                matches += variable.has_value();
                has_name = has_name || (variable && model_.names().has_name(*variable));
            }
            if (std::pair(matches, record_.size()) > best)
                std::tie(best, separator_) = std::pair(std::pair(matches, record_.size()), separator);
        }
        if (best.first > 0) {
            record_.read(*line, separator_, input_);
            // If an earlier line was as wide, these numbers are likelier states than variables' indices.
            if (has_name || record_.used() > widest_title) return;
            break;
        }
        record_.parse(*line, separator_);
        if (record_.used() == 0) continue;
        if (titles++ == 0) first_text = quote_input(*line);
        widest_title = std::max(widest_title, record_.used());
    }
    if (first_text.empty())
        fail("{}: there is no header; the first row names the observed variables", input_.name());
    fail("{}:1: the header must name a variable, but the file starts {}; the variables are {}", input_.name(),
         first_text, list_names(model_.variable_count(), [&](size_t i) { return model_.variable_name(i); }));
}

void CasesReader::add_column(std::string_view name, const std::vector<std::string>& carry) {
    Column column{std::string(trim(name))};
    const bool asked = std::ranges::any_of(
        carry, [&](const auto& other) { return equal_ignoring_case(column.name, other); });
    if (!asked) column.variable = model_.names().find_variable(column.name, model_.variable_count());
    if (column.variable) {
        if (has_column_[*column.variable]) {
            fail("{}:{}: two columns name the variable '{}'", input_.name(), line_,
                 model_.variable_name(*column.variable));
        }
        has_column_[*column.variable] = true;
        columns_.push_back(*column.variable);
    } else {
        if (!asked && spelled_number(column.name) && !model_.names().has_name(0)) {
            fail("{}:{}: there is no variable {}: the model has {}, counted from 0", input_.name(), line_,
                 column.name, model_.variable_count());
        }
        column.may_hold_states = !asked && !names_an_id(column.name);
        carried_names_.push_back(column.name);
    }
    header_.push_back(std::move(column));
}

void CasesReader::refuse_lost_evidence(const Column& column, FunctionRef<bool(VariableId)> is_meant,
                                       std::string_view sign) const {
    for (VariableId variable = 0; variable < model_.variable_count(); ++variable) {
        if (has_column_[variable] || !model_.names().has_name(variable) || !is_meant(variable)) continue;
        fail(
            "{}:{}: column '{}' names no variable, but {} '{}'; rename it, or pass it through with --carry "
            "'{}'",
            input_.name(), line_, column.name, sign, model_.variable_name(variable), column.name);
    }
}

/// Refuses a carried column whose first known value is a state of a variable that has no column.
void CasesReader::check_carried_cell(Column& column, std::string_view cell) {
    const std::string_view text = without_apostrophe(cell);
    if (text.empty() || std::ranges::count(column.unknowns_seen, text) != 0) return;
    column.may_hold_states = is_word_for_unknown(text);
    column.unknowns_seen.emplace_back(text);
    if (spelled_number(text)) return;
    const auto has_state = [&](VariableId v) {
        return model_.names().find_state(v, text, model_.cardinality(v)).has_value();
    };
    refuse_lost_evidence(column, has_state, fmt::format("its value '{}' is a state of", text));
}

std::string CasesReader::describe_carried_columns() const {
    std::vector<std::string> names;
    for (const Column& column : header_) {
        if (column.may_hold_states) names.push_back("'" + column.name + "'");
    }
    if (names.empty()) return {};
    return "carried through, as no variable has that name: " +
           list_names(names.size(), [&](size_t i) { return names[i]; });
}

int32_t CasesReader::state_in(const Column& column, std::string_view cell) const {
    if (cell.empty()) return kUnobserved;
    const VariableId variable = *column.variable;
    const auto find = [&](std::string_view name) {
        return model_.names().find_state(variable, name, model_.cardinality(variable));
    };
    if (const auto state = find(cell)) return *state;
    const std::string_view text = without_apostrophe(cell);
    if (text.empty()) return kUnobserved;
    if (const auto state = find(text)) return *state;
    if (const auto state = find_numbered_state(model_, variable, text)) return *state;
    if (is_word_for_unknown(text)) return kUnobserved;
    fail("{}:{}: row {}, column '{}': unknown state {}; the states are {}", input_.name(), line_,
         rows_read_ + 1, column.name, quote_input(cell),
         list_and_suggest(text, model_.cardinality(variable),
                          [&](size_t state) { return model_.state_name(variable, state); }));
}

bool CasesReader::next_record() {
    if (std::exchange(record_waits_, false)) return true;
    size_t blank_lines = 0;
    while (const auto line = input_.read_line()) {
        line_ = input_.line_number();
        if (trim(*line).empty() && line->find(separator_) == std::string_view::npos) {
            ++blank_lines;
            continue;
        }
        read_within_memory(input_.name(), [&] { record_.read(*line, separator_, input_); });
        // Separators alone are a case with nothing observed, unless a case would have had an id.
        if (record_.used() == 0 &&
            std::ranges::any_of(carried_names_, [](const auto& name) { return !name.empty(); }))
            continue;
        if (record_.size() < header_.size() || record_.used() > header_.size()) {
            fail("{}:{}: row {} has {} cells, but the header has {}", input_.name(), line_, rows_read_ + 1,
                 record_.size(), header_.size());
        }
        if (header_.size() == 1) blank_rows_waiting_ = blank_lines;
        return true;
    }
    return false;
}

bool CasesReader::read(size_t most_rows, Block& block) {
    block.first_row = rows_read_;
    block.states.clear();
    block.carried.clear();
    for (block.rows = 0; block.rows < most_rows && next_record(); ++block.rows, ++rows_read_) {
        record_waits_ = blank_rows_waiting_ > 0;
        blank_rows_waiting_ -= record_waits_;
        for (size_t i = 0; i < header_.size(); ++i) {
            Column& column = header_[i];
            const std::string_view cell = record_waits_ ? std::string_view() : record_[i];
            if (column.variable) {
                block.states.push_back(state_in(column, cell));
                continue;
            }
            if (column.may_hold_states) check_carried_cell(column, cell);
            block.carried.emplace_back(cell);
        }
    }
    return block.rows > 0;
}

}  // namespace cavity::io
