#include "cavity/io/arrays/npy.h"
#include "cavity/io/dimacs.h"
#include "cavity/io/plumbing/json_writer.h"
#include "cli/command.h"
#include "cli/search_report.h"
#include "cli/terminal.h"

namespace cavity::cli {

namespace {

class Sat final : public Command {
  public:
    explicit Sat(CLI::App& program)
        : Command(program, "sat",
                  "Satisfy a formula; exit 10 if it is satisfiable, 20 if not and 0 if unknown",
                  "cavity generate formula --variables 1e5 --alpha 4.2 | cavity sat -",
                  {"table", "json", "npy"}) {
        add_argument("FORMULA", path_, "A DIMACS .cnf file");
        add_options(options_);
        reads(path_);
    }

    Exit run() override {
        options_.check();
        Output out(output_path());
        const survey::Solution solution = solve(read_cnf(path_));
        if (format() == "json") write_json(solution, out);
        if (format() == "npy") write_npy(solution, out);
        if (format() == "table") write_competition(solution, out);
        out.commit();
        return std::array{Exit{10}, Exit{20}, Exit{0}}[static_cast<size_t>(solution.status)];
    }

  private:
    survey::Solution solve(const survey::Formula& formula) {
        ProgressLine line;
        options_.progress = line.callback();
        return solve_sat(formula, options_);
    }

    static int32_t true_literal(const survey::Solution& solution, uint32_t variable) {
        return survey::to_dimacs(survey::literal_of(variable, solution.values[variable] != 0));
    }

    static void write_competition(const survey::Solution& solution, Output& out) {
        constexpr std::array kAnswers = {"SATISFIABLE", "UNSATISFIABLE", "UNKNOWN"};
        constexpr size_t kLiteralsPerLine = 10;
        write_search_lines(solution, "c ", out);
        out << "s " << kAnswers[static_cast<size_t>(solution.status)] << '\n';
        if (solution.status != survey::Status::solved) return;
        out << 'v';
        for (uint32_t v = 0; v < solution.values.size(); ++v)
            out << (v > 0 && v % kLiteralsPerLine == 0 ? "\nv " : " ") << true_literal(solution, v);
        out << " 0\n";
    }

    /// A 0 or a 1 for each variable, or nothing where there is no solution.
    static void write_npy(const survey::Solution& solution, Output& out) {
        const size_t count = solution.status == survey::Status::solved ? solution.values.size() : 0;
        io::write_npy(out, {count}, std::span(solution.values).first(count));
    }

    static void write_json(const survey::Solution& solution, Output& out) {
        io::JsonWriter json(out);
        json.begin_object();
        write_search_fields(solution, survey::kFormulaStatusNames, json);
        json.key("assignment");
        if (solution.status == survey::Status::solved) {
            json.begin_array();
            for (uint32_t v = 0; v < solution.values.size(); ++v) json.value(true_literal(solution, v));
            json.end_array();
        } else {
            json.value(nullptr);
        }
        json.end_object();
    }

    std::string path_;
    survey::SolveOptions options_;
};

}  // namespace

std::unique_ptr<Command> make_sat(CLI::App& program) {
    return std::make_unique<Sat>(program);
}

}  // namespace cavity::cli
