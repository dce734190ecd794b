#include "cavity/infer/infer.h"

#include <algorithm>

#include "cavity/base/fail.h"
#include "cavity/io/model_file.h"
#include "cavity/io/models/answer_file.h"
#include "cavity/io/models/regions_file.h"
#include "cli/command.h"
#include "cli/evidence.h"
#include "cli/infer_cases.h"
#include "cli/query_flags.h"
#include "cli/terminal.h"

namespace cavity::cli {

namespace {

class Infer : public Command {
  public:
    explicit Infer(CLI::App& program)
        : Command(program, "infer", "Marginals, the likeliest assignment or log Z of a discrete model",
                  "cavity infer examples/greenhouse.bif --observe leaves=wilted --query fungus",
                  {"table", "json", "csv", "uai", "npy"}) {
        add_argument("MODEL", model_path_,
                     "A .uai, .LG, .bif, .xmlbif, .net or .fg file, or - for standard input");
        add_option("model_format", model_format_, kModelFormatHelp);
        add_option("evidence", evidence_path_,
                   "A UAI .evid file, or a JSON object from variables to states or likelihoods");
        add_repeated("observe", "VAR=STATE", observations_, "Evidence on one variable; may be repeated");
        add_repeated("do", "VAR=STATE", settings_,
                     "Set a variable, whatever its parents are; may be repeated");
        add_list("query", "VAR", query_.names, "MODEL",
                 "Report these variables rather than all; with mmap, sum the others out");
        add_option("query_file", query_.path, kQueryFileHelp);
        add_repeated("joint", "VAR", joint_,
                     "Also give the joint marginal of the variables so named; repeat it");
        add_option("cases", cases_path_,
                   "A CSV file with a column per observed variable; each row is answered");
        add_repeated("carry", "COLUMN", carry_,
                     "A column of the cases to copy to the output; may be repeated");
        add_options(options_);
        add_option("regions", regions_path_,
                   "For gbp, a file with the variables of a region on each line, or in JSON");
        reads(model_path_, evidence_path_, query_.path, cases_path_, regions_path_);
    }

    Exit run() override {
        const Stopwatch stopwatch;
        options_.check();
        const auto style = parse_enum<io::AnswerFormat>("--format", format());
        check_flags(style);
        Output out(output_path());
        const FactorGraph model = after_interventions(load_model(model_path_, model_format_), settings_);
        const Evidence evidence = gather_evidence(model, evidence_path_, observations_);
        if (regions_path_) options_.regions = io::load_regions(*regions_path_, model);
        std::vector<VariableId> query = query_.variables(model);
        for (const std::string& name : joint_) options_.joint.push_back(model.variable(name));
        if (query.empty()) query = options_.joint;
        if (style != io::AnswerFormat::uai || options_.task == Task::mmap) options_.query = query;
        if (cases_path_) {
            infer_cases(model, evidence, options_, *cases_path_, carry_, style, out);
            return Exit::answered;
        }

        if (style == io::AnswerFormat::npy && options_.task == Task::marginals && !asks_for_a_list())
            io::require_equal_states(model, options_.as_query().variables_or_all(model));

        // The time limit includes reading the model, but at least half of it is left for the answer.
        if (options_.time_limit && options_.method != Method::exact)
            *options_.time_limit -= std::min(stopwatch.seconds(), *options_.time_limit / 2);
        const Answer answer = [&] {
            ProgressLine progress;
            options_.progress = progress.callback();
            return infer(model, evidence, options_);
        }();
        io::write_answer(model, options_.task, answer, {query, options_.joint}, style, out, options_.threads);
        out.commit();
        if (!answer.why_not_exact.empty()) print_message(io::describe_fallback(answer.why_not_exact));
        const bool labelled = style == io::AnswerFormat::table || style == io::AnswerFormat::json;
        if (!answer.converged || (!answer.exact && !labelled)) print_message(io::describe_status(answer));
        return answer.converged ? Exit::answered : Exit::unfinished;
    }

  private:
    bool asks_for_a_list() const { return !joint_.empty() || options_.best != 0 || options_.samples != 0; }

    void check_flags(io::AnswerFormat style) const {
        query_.check(options_.task);
        if (!carry_.empty() && !cases_path_) fail("--carry needs --cases");
        if (asks_for_a_list() && style == io::AnswerFormat::uai)
            fail("the UAI result format has no place for --joint, --best or --samples; use json or csv");
        if (!joint_.empty() && options_.samples != 0 &&
            (style == io::AnswerFormat::csv || style == io::AnswerFormat::npy))
            fail("a {} file holds one table, so ask for --joint or for --samples, or use json",
                 style == io::AnswerFormat::csv ? "CSV" : ".npy");
    }

    std::string model_path_;
    std::optional<ModelFormat> model_format_;
    std::optional<std::string> evidence_path_, cases_path_, regions_path_;
    std::vector<std::string> observations_, settings_, joint_, carry_;
    QueryFlags query_;
    InferOptions options_;
};

}  // namespace

std::unique_ptr<Command> make_infer(CLI::App& program) {
    return std::make_unique<Infer>(program);
}

}  // namespace cavity::cli
