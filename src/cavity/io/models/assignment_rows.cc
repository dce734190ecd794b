#include "cavity/io/models/assignment_rows.h"

#include <fmt/format.h>

#include "cavity/io/arrays/npy.h"
#include "cavity/io/plumbing/csv_writer.h"

namespace cavity::io {

std::vector<AssignmentRows> AssignmentRows::in(const FactorGraph& model, const Answer& answer,
                                               std::span<const VariableId> variables,
                                               std::span<const VariableId> joint) {
    std::vector<AssignmentRows> parts;
    if (!answer.joint.empty())
        parts.push_back({model, "joint", joint, answer.joint.size(), {}, "probability", answer.joint});
    if (!answer.best_log_values.empty()) {
        parts.push_back({model, "best", variables, answer.best_log_values.size(), answer.best_assignments,
                         "log_value", answer.best_log_values});
    }
    if (!answer.samples.empty())
        parts.push_back(
            {model, "samples", variables, answer.samples.size() / model.variable_count(), answer.samples});
    return parts;
}

void AssignmentRows::for_each_row(FunctionRef<void(size_t, std::span<const std::string>)> visit) const {
    std::vector<std::string> names(variables.size());
    for (size_t row = 0; row < rows; ++row) {
        for (size_t i = variables.size(), rest = row; i-- > 0; rest /= model.cardinality(variables[i])) {
            const State state = states.empty() ? rest % model.cardinality(variables[i])
                                               : states[row * model.variable_count() + variables[i]];
            names[i] = model.state_name(variables[i], state);
        }
        visit(row, names);
    }
}

void AssignmentRows::write_table(Output& out) const {
    std::vector<std::string> header;
    std::vector<size_t> widths;
    for (const VariableId variable : variables) {
        widths.push_back(header.emplace_back(model.variable_name(variable)).size());
        for (State state = 0; state < model.cardinality(variable); ++state) {
            widths.back() = std::max(widths.back(), model.state_name(variable, state).size());
        }
    }
    const auto write_line = [&](std::span<const std::string> cells, std::string_view last) {
        for (size_t i = 0; i < cells.size(); ++i) {
            out << fmt::format("{:<{}}", cells[i], i + 1 < cells.size() || !last.empty() ? widths[i] + 2 : 0);
        }
        out << last << '\n';
    };
    out << '\n' << title << '\n';
    write_line(header, number_name);
    for_each_row([&](size_t row, std::span<const std::string> names) {
        write_line(names, numbers.empty() ? "" : fmt::format("{:.8g}", numbers[row]));
    });
}

void AssignmentRows::write_csv(Output& out) const {
    CsvWriter csv(out);
    for (const VariableId variable : variables) csv.cell(model.variable_name(variable));
    if (!numbers.empty()) csv.cell(number_name);
    csv.end_row();
    for_each_row([&](size_t row, std::span<const std::string> names) {
        for (const std::string& name : names) csv.cell(name);
        if (!numbers.empty()) csv.cell(numbers[row]);
        csv.end_row();
    });
}

void AssignmentRows::write_array(Output& out) const {
    if (states.empty()) {
        std::vector<size_t> shape(variables.size());
        for (size_t i = 0; i < shape.size(); ++i) shape[i] = model.cardinality(variables[i]);
        return write_npy(out, shape, numbers);
    }
    NpyWriter<int32_t> npy(out, variables.size(), rows);
    std::vector<int32_t> chosen(variables.size());
    for (size_t row = 0; row < rows; ++row) {
        for (size_t i = 0; i < chosen.size(); ++i)
            chosen[i] = states[row * model.variable_count() + variables[i]];
        npy.write(chosen, 1);
    }
}

void AssignmentRows::write_json(JsonWriter& json) const {
    json.key(title).begin_object().key("variables").begin_array();
    for (const VariableId variable : variables) json.value(model.variable_name(variable));
    json.end_array().key("states").begin_array();
    for_each_row([&](size_t, std::span<const std::string> names) { json.value(names); });
    json.end_array();
    if (!numbers.empty()) json.field(number_name, numbers);
    json.end_object();
}

}  // namespace cavity::io
