#include "cavity/base/fail.h"
#include "cavity/io/arrays/npy.h"
#include "cavity/io/dimacs.h"
#include "cavity/io/plumbing/csv_writer.h"
#include "cli/command.h"
#include "cli/search_report.h"
#include "cli/terminal.h"

namespace cavity::cli {

namespace {

class Color final : public Command {
  public:
    explicit Color(CLI::App& program)
        : Command(program, "color", "Colour a graph so that the ends of every edge differ",
                  "cavity generate graph --vertices 1e5 --degree 4.55 | cavity color - --colors 3",
                  {"table", "json", "csv", "npy"}) {
        add_argument("GRAPH", path_, "A DIMACS .col file");
        add_option("colors", colours_, "How many colours there are; they are numbered from 0");
        add_options(options_);
        reads(path_);
    }

    Exit run() override {
        options_.check();
        if (!colours_) fail("give the number of colours, as in --colors 3");
        Output out(output_path());
        const survey::Solution solution = solve(read_col(path_));
        if (format() == "json") write_json(solution, out);
        if (format() == "csv") write_csv(solution, out);
        if (format() == "npy") io::write_npy(out, {solution.values.size()}, solution.values);
        if (format() == "table") write_table(solution, out);
        out.commit();
        if (solution.status == survey::Status::solved) return Exit::answered;
        print_message(verdict(solution));
        return Exit::unfinished;
    }

  private:
    survey::Solution solve(const survey::Graph& graph) {
        ProgressLine line;
        options_.progress = line.callback();
        return color(graph, *colours_, options_);
    }

    std::string verdict(const survey::Solution& solution) const {
        if (solution.status == survey::Status::solved)
            return fmt::format("this is a {}-colouring", *colours_);
        return fmt::format("no {}-colouring {}; this is the best one met, with a conflict on {} of the edges",
                           *colours_, solution.status == survey::Status::impossible ? "exists" : "was found",
                           solution.conflicts);
    }

    static void write_json(const survey::Solution& solution, Output& out) {
        io::JsonWriter json(out);
        json.begin_object();
        write_search_fields(solution, survey::kGraphStatusNames, json);
        json.field("conflicts", solution.conflicts).field("colors", solution.values).end_object();
    }

    static void write_csv(const survey::Solution& solution, Output& out) {
        io::CsvWriter csv(out);
        csv.row("vertex", "color");
        for (size_t v = 0; v < solution.values.size(); ++v) csv.row(v + 1, solution.values[v]);
    }

    void write_table(const survey::Solution& solution, Output& out) const {
        write_search_lines(solution, "", out);
        out << verdict(solution) << fmt::format("\n\n{:>8} {:>6}\n", "vertex", "color");
        for (size_t v = 0; v < solution.values.size(); ++v)
            out << fmt::format("{:>8} {:>6}\n", v + 1, solution.values[v]);
    }

    std::string path_;
    std::optional<uint32_t> colours_;
    survey::SolveOptions options_;
};

}  // namespace

std::unique_ptr<Command> make_color(CLI::App& program) {
    return std::make_unique<Color>(program);
}

}  // namespace cavity::cli
