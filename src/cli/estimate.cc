#include "cavity/glm/estimate.h"

#include <algorithm>

#include "cavity/base/fail.h"
#include "cavity/base/text.h"
#include "cavity/io/arrays/array_file.h"
#include "cavity/io/arrays/design_matrix_file.h"
#include "cavity/io/arrays/npy.h"
#include "cavity/io/plumbing/csv_writer.h"
#include "cavity/io/plumbing/json_writer.h"
#include "cli/command.h"
#include "cli/terminal.h"

namespace cavity::cli {

namespace {

class Estimate final : public Command {
  public:
    explicit Estimate(CLI::App& program)
        : Command(program, "estimate", "Estimate x from observations of A x",
                  "cavity estimate --matrix examples/sensing.csv --observations examples/magnitudes.csv "
                  "--loss phase",
                  {"table", "json", "csv", "npy"}) {
        add_option("matrix", matrix_path_, "A, with a row for each observation: .npy, .mtx or CSV");
        add_option("observations", observations_path_, "y, as one row or one column");
        add_option("loss", loss_,
                   "square (default), absolute, huber:DELTA, logistic, probit:NOISE, sign:MARGIN or phase; "
                   "phase with no other setting tunes itself");
        add_option("regularizer", regularizer_,
                   "none (default), l2:LAMBDA, l1:LAMBDA, elastic-net:L1,L2, non-negative, pm1 or "
                   "gauss-bernoulli:DENSITY,VARIANCE");
        add_option("start", start_path_, "A first guess at x");
        add_options(options_);
        add_options(tables_);
        reads(matrix_path_, observations_path_, start_path_);
    }

    Exit run() override {
        options_.check();
        if (matrix_path_.empty() || observations_path_.empty())
            fail("give both --matrix FILE and --observations FILE");
        Output out(output_path());
        const Stopwatch clock;
        const glm::Estimate result = solve();
        const double seconds = clock.seconds();
        if (format() == "json") write_json(result, seconds, out);
        if (format() == "csv") write_csv(result, out);
        if (format() == "npy") io::write_npy(out, {result.x.size()}, result.x);
        if (format() == "table") write_table(result, out);
        out.commit();
        if (result.status == glm::Status::converged) return Exit::answered;
        print_message(fmt::format("{} after {} iterations; this is the best iterate",
                                  result.status == glm::Status::diverged ? "diverged" : "not converged",
                                  result.iterations()));
        if (result.status == glm::Status::diverged &&
            glm::Loss(loss_).rewards_any_margin(options_.temperature))
            print_message("labels that can be separated, even in part, need a --regularizer such as l2:0.01");
        return Exit::unfinished;
    }

  private:
    glm::Estimate solve() {
        const glm::Loss loss(loss_);
        const glm::Regularizer regularizer(regularizer_);
        const io::DesignMatrixFile file(matrix_path_, observations_path_, tables_);
        const std::vector<double>& y = file.observations();
        const std::vector<double> start =
            start_path_.empty() ? std::vector<double>()
                                : io::read_vector(start_path_, file.matrix().columns(), tables_);
        ProgressLine line;
        options_.run.progress = line.callback();
        const bool is_set =
            std::ranges::any_of(std::array{"regularizer", "start", "beta", "s", "damping", "v0", "v1"},
                                [&](const char* flag) { return was_given(flag); });
        if (equal_ignoring_case(loss_, "phase") && options_.method == glm::Method::gasp && !is_set)
            return glm::phase_retrieval(file.matrix(), y, options_.run);
        return glm::estimate(file.matrix(), y, loss, regularizer, options_, start);
    }

    void write_json(const glm::Estimate& result, double seconds, Output& out) const {
        const glm::History& history = result.history;
        io::JsonWriter json(out);
        json.begin_object().field("method", name_of(options_.method));
        json.field("converged", result.status == glm::Status::converged)
            .field("status", name_of(result.status));
        json.field("iterations", result.iterations()).field("seconds", seconds);
        json.field("beta", result.temperature.beta).field("s", result.temperature.s);
        if (result.misfit) json.field("misfit", *result.misfit).field("noise", *result.noise);
        json.field("x", result.x).field("v0", result.v0).field("v1", result.v1);
        json.key("history").begin_object().field("change", history.change).field("damping", history.damping);
        json.field("v0", history.v0).field("v1", history.v1).end_object().end_object();
    }

    static void write_csv(const glm::Estimate& result, Output& out) {
        io::CsvWriter csv(out);
        csv.row("index", "x", "v0", "v1");
        for (size_t i = 0; i < result.x.size(); ++i) csv.row(i, result.x[i], result.v0[i], result.v1[i]);
    }

    void write_table(const glm::Estimate& result, Output& out) const {
        out << fmt::format("{}: {} after {} iterations\n", name_of(options_.method), name_of(result.status),
                           result.iterations());
        if (result.misfit) out << fmt::format("misfit {:.3g}, noise {:.3g}\n", *result.misfit, *result.noise);
        out << fmt::format("\n{:>8} {:>13} {:>11} {:>11}\n", "index", "x", "v0", "v1");
        for (size_t i = 0; i < result.x.size(); ++i)
            out << fmt::format("{:>8} {:>13.6g} {:>11.4g} {:>11.4g}\n", i, result.x[i], result.v0[i],
                               result.v1[i]);
    }

    std::string matrix_path_, observations_path_, start_path_, loss_ = "square", regularizer_ = "none";
    glm::EstimateOptions options_;
    TableOptions tables_;
};

}  // namespace

std::unique_ptr<Command> make_estimate(CLI::App& program) {
    return std::make_unique<Estimate>(program);
}

}  // namespace cavity::cli
