#include "cli/solve_report.h"

#include <fmt/format.h>

#include "cavity/io/arrays/npy.h"
#include "cavity/io/plumbing/csv_writer.h"
#include "cavity/io/plumbing/json_writer.h"

namespace cavity::cli {

namespace {

/// A number for each unknown. With a `step` of 0, all rows share one number.
struct SolveColumn {
    std::string heading;
    const double* values;
    size_t step = 1;

    double operator[](size_t row) const { return values[row * step]; }
};

std::vector<SolveColumn> vectors_of(const SolveReport& report) {
    const gaussian::Solution& solution = report.solution;
    const size_t rows = report.rows();
    std::vector<SolveColumn> columns;
    columns.reserve(report.right_hand_sides + 1);
    for (size_t k = 0; k < report.right_hand_sides; ++k)
        columns.push_back(
            {report.right_hand_sides == 1 ? "x" : fmt::format("x{}", k), solution.x.data() + k * rows});
    if (!solution.variances.empty())
        columns.push_back(
            {solution.variances_exact ? "variance" : "approximate_variance", solution.variances.data()});
    for (size_t k = 0; k < report.covariance_rows.size(); ++k)
        columns.push_back(
            {fmt::format("covariance{}", report.covariance_rows[k]), &report.covariances[k * rows]});
    for (size_t k = 0; k * rows < report.samples.size(); ++k)
        columns.push_back({fmt::format("sample{}", k), &report.samples[k * rows]});
    return columns;
}

std::vector<SolveColumn> all_columns(std::span<const SolveReport> reports) {
    std::vector<SolveColumn> columns;
    for (size_t number = 0; const SolveReport& report : reports) {
        std::vector<SolveColumn> own = vectors_of(report);
        if (report.log_determinant) own.push_back({"log_determinant", &*report.log_determinant, 0});
        if (report.log_z) own.push_back({"log_z", &*report.log_z, 0});
        for (SolveColumn& column : own) column.heading += number > 0 ? fmt::format(".{}", number) : "";
        columns.insert(columns.end(), own.begin(), own.end());
        ++number;
    }
    return columns;
}

void write_solution_csv(Output& out, std::span<const SolveColumn> columns, const io::Pieces& pieces) {
    io::CsvWriter csv(out);
    csv.cell("index");
    for (const SolveColumn& column : columns) csv.cell(column.heading);
    csv.end_row();
    pieces.write(out, [&](Output& piece, size_t begin, size_t end) {
        io::CsvWriter row(piece);
        for (size_t i = begin; i < end; ++i) {
            row.cell(i);
            for (const SolveColumn& column : columns) row.cell(column[i]);
            row.end_row();
        }
    });
}

void write_solution_npy(Output& out, std::span<const SolveColumn> columns, size_t rows) {
    if (columns.size() == 1) return io::write_npy(out, {rows}, std::span(columns[0].values, rows));
    io::NpyWriter<double> npy(out, columns.size(), rows);
    std::vector<double> row(columns.size());
    for (size_t i = 0; i < rows; ++i) {
        for (size_t k = 0; k < columns.size(); ++k) row[k] = columns[k][i];
        npy.write(row, 1);
    }
}

void write_solution_table(Output& out, const SolveReport& report, size_t threads) {
    const gaussian::Solution& solution = report.solution;
    out << fmt::format("{}: {}", name_of(solution.method), name_of(solution.status));
    if (solution.method == gaussian::Method::cg || solution.method == gaussian::Method::gabp)
        out << fmt::format(" after {} iterations", solution.iterations());
    out << fmt::format(", residual {:.2g}\n", solution.residual);
    if (report.log_determinant) out << fmt::format("log determinant {:.10g}\n", *report.log_determinant);
    if (report.log_z) out << fmt::format("log Z {:.10g}\n", *report.log_z);
    const std::vector<SolveColumn> columns = vectors_of(report);
    const auto width = [](const SolveColumn& column) -> size_t {
        return column.heading.ends_with("variance") ? 20 : 14;
    };
    out << fmt::format("\n{:>8}", "index");
    for (const SolveColumn& column : columns) out << fmt::format(" {:>{}}", column.heading, width(column));
    io::Pieces{report.rows(), columns.size(), threads}.write(
        out, [&](Output& piece, size_t begin, size_t end) {
            for (size_t i = begin; i < end; ++i) {
                piece << '\n' << fmt::format("{:>8}", i);
                for (const SolveColumn& column : columns)
                    piece << ' ' << Rounded{column[i], 7, width(column)};
            }
        });
    out << '\n';
}

void write_solution_fields(io::JsonWriter& json, const SolveReport& report, size_t threads) {
    const gaussian::Solution& solution = report.solution;
    const size_t rows = report.rows(), count = report.right_hand_sides;
    json.field("method", name_of(solution.method));
    json.field("converged", solution.converged()).field("status", name_of(solution.status));
    if (!solution.converged()) json.field("reason", solution.reason);
    json.field("iterations", solution.iterations()).field("residual", solution.residual);
    json.field("backward_error", solution.backward_error).field("seconds", report.seconds);
    if (report.log_determinant) json.field("log_determinant", report.log_determinant);
    if (report.log_z) json.field("log_z", report.log_z);
    json.key("x").begin_array().members({rows, count, threads}, [&](io::JsonWriter& piece, size_t i) {
        if (count > 1) piece.begin_array();
        for (size_t k = 0; k < count; ++k) piece.value(solution.x[k * rows + i]);
        if (count > 1) piece.end_array();
    });
    json.end_array();
    if (solution.variances.empty()) {
        json.field("variances", nullptr);
    } else {
        json.field("variances", solution.variances).field("variances_exact", solution.variances_exact);
    }
    const auto write_vectors = [&](const char* name, std::span<const double> numbers) {
        if (numbers.empty()) return;
        json.key(name).begin_array().members(
            {numbers.size() / rows, rows, threads},
            [&](io::JsonWriter& piece, size_t k) { piece.value(numbers.subspan(k * rows, rows)); });
        json.end_array();
    };
    write_vectors("covariances", report.covariances);
    write_vectors("samples", report.samples);
}

void write_solution_json(Output& out, std::span<const SolveReport> reports, size_t threads) {
    io::JsonWriter json(out);
    write_solution_fields(json.begin_object(), reports[0], threads);
    if (reports.size() > 1) {
        json.key("also").begin_array();
        for (const SolveReport& report : reports.subspan(1)) {
            write_solution_fields(json.begin_object(), report, threads);
            json.end_object();
        }
        json.end_array();
    }
    json.end_object();
}

}  // namespace

void write_reports(Output& out, const std::string& format, std::span<const SolveReport> reports,
                   size_t threads) {
    if (format == "json") return write_solution_json(out, reports, threads);
    const std::vector<SolveColumn> columns = all_columns(reports);
    if (format == "csv")
        return write_solution_csv(out, columns, {reports[0].rows(), columns.size(), threads});
    if (format == "npy") return write_solution_npy(out, columns, reports[0].rows());
    for (const SolveReport& report : reports) {
        if (&report != reports.data()) out << '\n';
        write_solution_table(out, report, threads);
    }
}

}  // namespace cavity::cli
