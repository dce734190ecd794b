#include <algorithm>
#include <numeric>
#include <utility>

#include "cavity/base/fail.h"
#include "cavity/gaussian/solver.h"
#include "cavity/io/arrays/array_file.h"
#include "cavity/io/linear_system_file.h"
#include "cli/command.h"
#include "cli/solve_report.h"
#include "cli/terminal.h"

namespace cavity::cli {

namespace {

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
        add_repeated("also", "FILE", later_paths_,
                     "Another matrix of the same size to solve; one in A's pattern needs no new analysis");
        add_option("log_z", wants_log_z_, "Also give ln det A and, for one right-hand side, ln Z");
        add_repeated("covariance", "ROW", covariance_rows_,
                     "Also give the covariances with this row, counted from 0");
        add_option("samples", sample_count_, "Also give this many draws from the Gaussian");
        add_option("seed", seed_, "Seed of the draws");
        options_.describe([this](const char* name, auto& field, const char* help) {
            if (std::string_view(name) != "variances") return add_option(name, field, help);
            add_parsed(name, "[exact|bp]", "", help,
                       [this](const auto&, const std::string& text) { variances_ = text; });
            allow_bare(name, "exact");
        });
        add_options(tables_);
        // `variances_` may hold a path.
        reads(matrix_path_, later_paths_, rhs_path_, start_path_, variances_);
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
        const io::Columns b = rhs_path_
                                  ? io::read_columns(*rhs_path_, a.size(), "the right-hand side", tables_)
                                  : io::Columns{std::vector<double>(a.size(), 1)};
        const io::Columns start = start_path_ ? io::read_columns(*start_path_, a.size(), "the start", tables_)
                                              : io::Columns{{}, b.count};
        if (start.count != b.count)
            fail("the right-hand side has {} columns, but the start has {}", b.count, start.count);
        if (sample_count_ > 0 && b.count > 1)
            fail("--samples takes one right-hand side, but there are {}", b.count);
        if (eliminates() && options_.method == gaussian::Method::automatic)
            options_.method = gaussian::Method::direct;

        const std::vector<SolveReport> reports = solve_all(std::move(a), b, start);
        write_reports(out, format(), reports, options_.threads);
        out.commit();
        const auto failed =
            std::ranges::find_if(reports, [](const SolveReport& each) { return !each.solution.converged(); });
        if (failed == reports.end()) return Exit::answered;
        print_message(fmt::format("{}: {}; this is the best result so far{}",
                                  name_of(failed->solution.status), failed->solution.reason,
                                  options_.method == gaussian::Method::gabp
                                      ? ". Leave out --method, or ask cavity inspect whether a damping works"
                                      : ""));
        return Exit::unfinished;
    }

  private:
    bool eliminates() const { return wants_log_z_ || sample_count_ > 0 || !covariance_rows_.empty(); }

    std::vector<SolveReport> solve_all(gaussian::SymmetricMatrix a, const io::Columns& b,
                                       const io::Columns& start) {
        ProgressLine line;
        options_.progress = line.callback();
        Stopwatch clock;
        gaussian::Solver solver(std::move(a), options_, b.count);
        std::vector<SolveReport> reports;
        reports.push_back(solve_one(solver, b, start, clock));
        for (const std::string& path : later_paths_) {
            gaussian::SymmetricMatrix later = read_symmetric_matrix(path, tables_);
            if (later.size() != solver.matrix().size())
                fail("{} has {} rows, but A has {}", path, later.size(), solver.matrix().size());
            clock = {};
            solver = solver.with_values(std::move(later));
            reports.push_back(solve_one(solver, b, start, clock));
        }
        return reports;
    }

    SolveReport solve_one(const gaussian::Solver& solver, const io::Columns& b, const io::Columns& start,
                          const Stopwatch& clock) const {
        SolveReport report{solver.solve(b.values, start.values, b.count), b.count};
        if (eliminates()) {
            const gaussian::Posterior posterior = solver.posterior(std::span(b.values).first(report.rows()));
            if (wants_log_z_) report.log_determinant = posterior.log_determinant();
            if (wants_log_z_ && b.count == 1) report.log_z = posterior.log_z();
            for (const std::string& text : covariance_rows_)
                parse_option("--covariance", text, report.covariance_rows.emplace_back());
            std::vector<uint32_t> all_rows(report.rows());
            std::iota(all_rows.begin(), all_rows.end(), 0);
            report.covariances = posterior.covariance(report.covariance_rows, all_rows);
            report.samples = posterior.sample(sample_count_, seed_);
        }
        report.seconds = clock.seconds();
        return report;
    }

    std::string matrix_path_;
    std::vector<std::string> later_paths_, covariance_rows_;
    std::optional<std::string> rhs_path_, start_path_, variances_;
    bool wants_log_z_ = false;
    size_t sample_count_ = 0;
    uint64_t seed_ = 0;
    gaussian::SolveOptions options_;
    TableOptions tables_;
};

}  // namespace

std::unique_ptr<Command> make_solve(CLI::App& program) {
    return std::make_unique<Solve>(program);
}

}  // namespace cavity::cli
