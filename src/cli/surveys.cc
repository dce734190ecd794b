#include "cavity/io/arrays/npy.h"
#include "cavity/io/dimacs.h"
#include "cavity/io/plumbing/csv_writer.h"
#include "cavity/io/plumbing/json_writer.h"
#include "cavity/survey/generalised/generalised_surveys.h"
#include "cli/command.h"
#include "cli/report.h"
#include "cli/terminal.h"

namespace cavity::cli {

namespace {

class SurveysCommand final : public Command {
  public:
    explicit SurveysCommand(CLI::App& program)
        : Command(program, "surveys",
                  "The complexity and the biases of a formula or graph, by generalised survey propagation",
                  "cavity surveys examples/ring.cnf --loop-length 6", {"table", "json", "csv", "npy"}) {
        add_argument("PROBLEM", path_, "A DIMACS .cnf file or, with --colors, a .col file");
        add_option("colors", colours_, "How many colours a graph may take");
        add_options(options_);
        reads(path_);
    }

    Exit run() override {
        options_.check();
        Output out(output_path());
        const survey::GeneralisedSurveys found = [&] {
            ProgressLine line;
            options_.progress = line.callback();
            return colours_ ? find_generalised_surveys(read_col(path_), *colours_, options_)
                            : find_generalised_surveys(read_cnf(path_), options_);
        }();
        if (format() == "json") write_json(found, out);
        if (format() == "csv") write_csv(found, out);
        if (format() == "npy")
            io::write_npy(out, {found.biases.size() / outcomes(), outcomes()}, found.biases);
        if (format() == "table") write_table(found, out);
        out.commit();
        if (found.converged) return Exit::answered;
        print_message(fmt::format("not converged after {} sweeps; the last change was {:.2g}",
                                  found.iterations, found.change));
        return Exit::unfinished;
    }

  private:
    size_t outcomes() const { return colours_.value_or(2) + 1; }
    std::string outcome_name(size_t outcome) const {
        if (outcome + 1 == outcomes()) return "free";
        return colours_ ? fmt::format("color_{}", outcome) : outcome == 0 ? "false" : "true";
    }
    auto rows(const survey::Surveys& found) const {
        std::vector<std::span<const double>> rows;
        for (size_t first = 0; first < found.biases.size(); first += outcomes())
            rows.emplace_back(&found.biases[first], outcomes());
        return rows;
    }

    void write_json(const survey::GeneralisedSurveys& found, Output& out) const {
        io::JsonWriter json(out);
        json.begin_object().field("exact", found.exact).field("converged", found.converged);
        json.field("iterations", found.iterations)
            .field("loops", found.loops)
            .field("loops_left_out", found.loops_left_out);
        json.field("complexity", found.complexity).field("frozen", found.frozen);
        json.field("biases", rows(found)).field("surveys", found.surveys).end_object();
    }

    void write_csv(const survey::Surveys& found, Output& out) const {
        io::CsvWriter csv(out);
        csv.cell(colours_ ? "vertex" : "variable");
        for (size_t outcome = 0; outcome < outcomes(); ++outcome) csv.cell(outcome_name(outcome));
        csv.end_row();
        for (size_t number = 0; const auto row : rows(found)) {
            csv.cell(++number);
            for (const double bias : row) csv.cell(bias);
            csv.end_row();
        }
    }

    void write_table(const survey::GeneralisedSurveys& found, Output& out) const {
        Report report;
        report.add("exact", found.exact);
        report.add("converged", found.converged);
        report.add("loops", found.loops);
        report.add("loops_left_out", found.loops_left_out);
        report.add("complexity", found.complexity, fmt::format("{:.6f}", found.complexity));
        report.add("frozen", found.frozen, fmt::format("{:.6f}", found.frozen));
        report.write("table", out);
        out << fmt::format("\n{:>8}", colours_ ? "vertex" : "variable");
        for (size_t outcome = 0; outcome < outcomes(); ++outcome)
            out << fmt::format(" {:>9}", outcome_name(outcome));
        for (size_t number = 0; const auto row : rows(found)) {
            out << fmt::format("\n{:>8}", ++number);
            for (const double bias : row) out << fmt::format(" {:>9.6f}", bias);
        }
        out << '\n';
    }

    std::string path_;
    std::optional<uint32_t> colours_;
    survey::GeneralisedOptions options_;
};

}  // namespace

std::unique_ptr<Command> make_surveys(CLI::App& program) {
    return std::make_unique<SurveysCommand>(program);
}

}  // namespace cavity::cli
