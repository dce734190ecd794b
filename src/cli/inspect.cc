#include "cavity/base/error.h"
#include "cavity/exact/exact_answer.h"
#include "cavity/graph/structure.h"
#include "cavity/infer/infer.h"
#include "cavity/io/check_matrix_file.h"
#include "cavity/io/dem.h"
#include "cavity/io/model_file.h"
#include "cavity/io/plumbing/file_format.h"
#include "cavity/loopy/certificate.h"
#include "cli/command.h"
#include "cli/evidence.h"
#include "cli/inspect_matrix.h"
#include "cli/query_flags.h"
#include "cli/report.h"
#include "cli/terminal.h"

namespace cavity::cli {

namespace {

void add_structure(const Structure& structure, Report& report) {
    report.add("variables", structure.variables);
    report.add("factors", structure.factors);
    report.add("edges", structure.edges);
    report.add("most_states", structure.most_states);
    report.add("largest_arity", structure.largest_arity);
    report.add("largest_degree", structure.largest_degree);
    report.add("table_entries", structure.table_entries);
    report.add("zero_entries", structure.zero_entries);
    report.add("components", structure.components);
    report.add("independent_cycles", structure.independent_cycles);
    report.add("forest", structure.independent_cycles == 0);
    report.add("bayesian_network", structure.is_bayesian_network);
}

void add_cost(const ExactCost& cost, Report& report) {
    report.add("width", cost.width);
    report.add("cliques", cost.cliques);
    report.add("largest_clique_entries", cost.largest_clique, fmt::format("{:.6g}", cost.largest_clique));
    report.add("exact_memory", static_cast<size_t>(cost.bytes), format_bytes(cost.bytes));
    report.add("exact_operations", cost.operations, fmt::format("{:.2g}", cost.operations));
    report.add("exact_seconds", cost.seconds(), fmt::format("about {:.2g}", cost.seconds()));
}

void add_certificate(const BpCertificate& certificate, Report& report) {
    const auto show = [](double radius) { return fmt::format("{:.4g}", radius < 1e-100 ? 0 : radius); };
    report.add("bp_radius_lower", certificate.radius.lower, show(certificate.radius.lower));
    report.add("bp_radius_upper", certificate.radius.upper, show(certificate.radius.upper));
    report.add("bp_certified", certificate.holds(),
               certificate.holds() ? "yes: BP converges, to its only fixed point"
                                   : "no: BP may or may not converge");
}

/// What `cavity infer` would do with the same flags.
void add_forecast(const FactorGraph& model, const Evidence& evidence, const InferOptions& options,
                  bool is_forest, Report& report) {
    if (is_forest && options.task != Task::mmap) {
        add_cost(forest_cost(model), report);
        report.add("auto_method", std::string("exact"));
        return;
    }
    ExactOptions limits = options.exact_options();
    limits.gives_up_early = false;
    const ExactForecast forecast = forecast_exact(model, evidence, options.as_query(), limits);
    if (forecast.cost) add_cost(*forecast.cost, report);
    const Method method =
        forecast.obstacle ? forecast_beyond_one_tree(model, evidence, options) : Method::exact;
    report.add("auto_method", std::string(method == Method::automatic ? "approximate" : name_of(method)));
    if (forecast.obstacle) report.add("why_not_exact", *forecast.obstacle);
}

class Inspect : public Command {
  public:
    explicit Inspect(CLI::App& program)
        : Command(
              program, "inspect",
              "The size of a model or a matrix, what an exact answer takes, and if BP is sure to converge",
              "cavity inspect examples/greenhouse.bif", {"table", "json"}) {
        add_argument(
            "MODEL", model_path_,
            "A model, a precision matrix, a parity-check matrix or a .dem file, or - for standard input");
        add_option("model_format", model_format_, kModelFormatHelp);
        add_option("evidence", evidence_path_, "Give the cost under this evidence, as for infer");
        add_repeated("observe", "VAR=STATE", observations_, "Evidence on one variable; may be repeated");
        add_option("task", options_.task, "Give the cost of this task");
        add_list("query", "VAR", query_.names, "MODEL", "Give the cost for these variables, as for infer");
        add_option("query_file", query_.path, kQueryFileHelp);
        add_option("memory_limit", options_.memory_limit, "As for infer");
        add_option("time_limit", options_.time_limit, "As for infer");
        add_option("damping", options_.damping,
                   "For a matrix, judge GaBP with this damping (default: look for one)");
        add_option("seed", options_.seed, "Seed of the search for an elimination order");
        add_option("threads", options_.threads, "Threads to use; 0 is all");
        add_option("alist_order", alist_order_, kAlistOrderHelp);
        reads(model_path_, evidence_path_, query_.path);
    }

    Exit run() override {
        options_.check();
        query_.check(options_.task);
        Output out(output_path());
        inspect().write(format(), out);
        out.commit();
        return Exit::answered;
    }

  private:
    Report inspect() {
        if (model_format_) return inspect_model(load_model(model_path_, model_format_));
        if (const std::string_view named = io::format_of(model_path_); named == "alist" || named == "qc")
            return inspect_check_matrix(read_ldpc_file(model_path_, alist_order_).checks);
        if (io::format_of(model_path_) == "dem") return inspect_error_model(read_folded_dem(model_path_));
        const auto loaded = load_model_or_matrix(model_path_);
        if (const auto* model = std::get_if<FactorGraph>(&loaded)) return inspect_model(*model);
        return inspect_matrix(std::get<gaussian::SymmetricMatrix>(loaded),
                              {options_.damping, options_.memory_limit, options_.seed});
    }

    Report inspect_model(const FactorGraph& model) {
        const Evidence evidence = gather_evidence(model, evidence_path_, observations_);
        options_.query = query_.variables(model);
        const Structure structure(model);
        Report report;
        add_structure(structure, report);
        try {
            ProgressLine progress;
            options_.progress = progress.callback();
            add_forecast(model, evidence, options_, structure.independent_cycles == 0, report);
            add_certificate(certify_bp(model, evidence, options_.progress), report);
        } catch (const ImpossibleEvidence& error) {
            report.add("impossible", std::string(error.what()));
        }
        return report;
    }

    std::string model_path_;
    std::optional<ModelFormat> model_format_;
    std::optional<std::string> evidence_path_;
    std::vector<std::string> observations_;
    QueryFlags query_;
    AlistOrder alist_order_ = AlistOrder::automatic;
    InferOptions options_;
};

}  // namespace

std::unique_ptr<Command> make_inspect(CLI::App& program) {
    return std::make_unique<Inspect>(program);
}

}  // namespace cavity::cli
