#include <utility>

#include "cavity/base/fail.h"
#include "cavity/gaussian/solver.h"
#include "cavity/io/array_file.h"
#include "cavity/io/csv_writer.h"
#include "cavity/io/json_writer.h"
#include "cavity/io/linear_system_file.h"
#include "cavity/io/npy.h"
#include "cli/command.h"
#include "cli/terminal.h"

namespace cavity::cli {

namespace {

/// A solution, with a row for each unknown and a column for each right-hand side.
struct SolutionWriter {
    const gaussian::Solution& solution;
    size_t columns;
    double seconds;
    size_t threads;

    size_t rows() const { return solution.x.size() / columns; }
    Pieces pieces() const { return {rows(), columns, threads}; }
    double x(size_t row, size_t column) const { return solution.x[column * rows() + row]; }
    std::string heading(size_t column) const { return columns == 1 ? "x" : fmt::format("x{}", column); }
    const char* variance_heading() const {
        return solution.variances_exact ? "variance" : "approximate_variance";
    }

    void write_json(Output& out) const {
        JsonWriter json(out);
        json.begin_object().field("method", name_of(solution.method));
        json.field("converged", solution.converged()).field("status", name_of(solution.status));
        if (!solution.converged()) json.field("reason", solution.reason);
        json.field("iterations", solution.iterations()).field("residual", solution.residual);
        json.field("backward_error", solution.backward_error)
            .field("seconds", seconds)
            .key("x")
            .begin_array();
        json.members(pieces(), [&](JsonWriter& piece, size_t i) {
            if (columns > 1) piece.begin_array();
            for (size_t k = 0; k < columns; ++k) piece.value(x(i, k));
            if (columns > 1) piece.end_array();
        });
        json.end_array();
        if (solution.variances.empty()) {
            json.field("variances", nullptr);
        } else {
            json.field("variances", solution.variances).field("variances_exact", solution.variances_exact);
        }
        json.end_object();
    }

    void write_csv(Output& out) const {
        CsvWriter csv(out);
        csv.cell("index");
        for (size_t k = 0; k < columns; ++k) csv.cell(heading(k));
        if (!solution.variances.empty()) csv.cell(variance_heading());
        csv.end_row();
        pieces().write(out, [&](Output& piece, size_t begin, size_t end) {
            CsvWriter row(piece);
            for (size_t i = begin; i < end; ++i) {
                row.cell(i);
                for (size_t k = 0; k < columns; ++k) row.cell(x(i, k));
                if (!solution.variances.empty()) row.cell(solution.variances[i]);
                row.end_row();
            }
        });
    }

    /// Any variances are a last column, as in CSV.
    void write_npy(Output& out) const {
        const size_t width = columns + (solution.variances.empty() ? 0 : 1);
        if (width == 1) return cavity::write_npy(out, {rows()}, solution.x);
        NpyWriter<double> npy(out, width, rows());
        std::vector<double> row(width);
        for (size_t i = 0; i < rows(); ++i) {
            for (size_t k = 0; k < width; ++k) row[k] = k < columns ? x(i, k) : solution.variances[i];
            npy.write(row, 1);
        }
    }

    void write_table(Output& out) const {
        out << fmt::format("{}: {}", name_of(solution.method), name_of(solution.status));
        if (solution.method == gaussian::Method::cg || solution.method == gaussian::Method::gabp)
            out << fmt::format(" after {} iterations", solution.iterations());
        out << fmt::format(", residual {:.2g}\n\n{:>8}", solution.residual, "index");
        for (size_t k = 0; k < columns; ++k) out << fmt::format(" {:>14}", heading(k));
        if (!solution.variances.empty()) out << fmt::format(" {:>20}", variance_heading());
        pieces().write(out, [&](Output& piece, size_t begin, size_t end) {
            for (size_t i = begin; i < end; ++i) {
                piece << '\n' << fmt::format("{:>8}", i);
                for (size_t k = 0; k < columns; ++k) piece << ' ' << Rounded{x(i, k), 7, 14};
                if (!solution.variances.empty()) piece << ' ' << Rounded{solution.variances[i], 7, 20};
            }
        });
        out << '\n';
    }
};

class Solve final : public Command {
  public:
    explicit Solve(CLI::App& program)
        : Command(program, "solve",
                  "Solve A x = b for a positive definite A: a Gaussian's means and variances",
                  "cavity solve examples/springs.mtx --variances", {"table", "json", "csv", "npy"}) {
        add_argument("A", matrix_path_, "The matrix: Matrix Market, .npy or CSV, or - for standard input",
                     false);
        add_option("rhs", rhs_path_, "b, or a column for each of several (default: all ones)");
        add_option("start", start_path_, "A first guess at x");
        options_.describe([this](const char* name, auto& field, const char* help) {
            if (std::string_view(name) != "variances") return add_option(name, field, help);
            add_parsed(name, "[exact|bp]", "", help,
                       [this](const auto&, const std::string& text) { variances_ = text; });
            allow_bare(name, "exact");
        });
        add_options(tables_);
        reads(matrix_path_, rhs_path_, start_path_, variances_);  // See `run` for the last.
    }

    Exit run() override {
        // In "solve --variances A.mtx", the flag has taken the path for its value.
        if (matrix_path_.empty() && variances_ && variances_ != "exact" && variances_ != "bp")
            matrix_path_ = *std::exchange(variances_, "exact");
        if (matrix_path_.empty()) fail("give the file of the matrix A");
        if (variances_) parse_option("--variances", *variances_, options_.variances);
        options_.check();
        Output out(output_path());
        gaussian::SymmetricMatrix a = read_symmetric_matrix(matrix_path_, tables_);
        const Columns b = rhs_path_ ? read_columns(*rhs_path_, a.size(), "the right-hand side", tables_)
                                    : Columns{std::vector<double>(a.size(), 1)};
        const Columns start =
            start_path_ ? read_columns(*start_path_, a.size(), "the start", tables_) : Columns{{}, b.count};
        if (start.count != b.count)
            fail("the right-hand side has {} columns, but the start has {}", b.count, start.count);
        const Stopwatch clock;
        const gaussian::Solution solution = [&] {
            ProgressLine line;
            options_.progress = line.callback();
            return gaussian::solve(std::move(a), b.values, options_, start.values, b.count);
        }();
        const SolutionWriter writer{solution, b.count, clock.seconds(), options_.threads};
        if (format() == "json") writer.write_json(out);
        if (format() == "csv") writer.write_csv(out);
        if (format() == "npy") writer.write_npy(out);
        if (format() == "table") writer.write_table(out);
        out.commit();
        if (solution.converged()) return Exit::answered;
        print_message(fmt::format("{}: {}; this is the best result so far{}", name_of(solution.status),
                                  solution.reason,
                                  options_.method == gaussian::Method::gabp
                                      ? ". Leave out --method, or ask cavity inspect whether a damping works"
                                      : ""));
        return Exit::unfinished;
    }

  private:
    std::string matrix_path_;
    std::optional<std::string> rhs_path_, start_path_, variances_;
    gaussian::SolveOptions options_;
    TableOptions tables_;
};

}  // namespace

std::unique_ptr<Command> make_solve(CLI::App& program) {
    return std::make_unique<Solve>(program);
}

}  // namespace cavity::cli
