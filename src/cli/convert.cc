#include "cavity/base/fail.h"
#include "cavity/io/check_matrix_file.h"
#include "cavity/io/code_file.h"
#include "cavity/io/model_file.h"
#include "cavity/io/plumbing/file_format.h"
#include "cli/command.h"
#include "cli/report.h"

namespace cavity::cli {

namespace {

class Convert : public Command {
  public:
    explicit Convert(CLI::App& program)
        : Command(program, "convert", "Write a model, or an LDPC code, in another format",
                  "cavity convert examples/greenhouse.bif greenhouse.uai",
                  {"table", "json", "uai", "bif", "xmlbif", "fg", "dot", "uai-pgmpy", "uai-pyagrum", "alist",
                   "qc", "mtx"}) {
        add_argument("IN", input_path_,
                     "A model file, or - for standard input; a code, if OUT is .alist, .qc or .mtx");
        add_argument("OUT", model_path_, "Its extension, or --format, gives the format; - is standard output",
                     false);
        add_option("model_format", model_format_, kModelFormatHelp);
        add_option("alist_order", alist_order_, kAlistOrderHelp);
        reads(input_path_);
        writes(model_path_);
    }

    /// --format names the model's format, or with "table" and "json" that of a summary of what was written.
    Exit run() override {
        const bool summarises = format() == "table" || format() == "json";
        if (model_path_.empty() && !was_given("output"))
            fail("convert needs a file to write, or - for standard output");
        const std::string path = model_path_.empty() ? output_path() : model_path_;
        if (path != output_path() && was_given("output") && !summarises)
            fail("give the file to write once: as OUT or with -o");
        const std::string written = !summarises ? format()
                                    : is_check_matrix_path(path)
                                        ? std::string(io::format_of(path))
                                        : std::string(name_of(model_format_to_write(path)));
        Output out(path);
        Report report;
        report.add("written", path);
        is_check_matrix_path("." + written) ? convert_code(written, out, report)
                                            : convert_model(written, out, report);

        std::vector outputs{&out};
        std::optional<Output> summary;
        if (summarises && (was_given("format") || (was_given("output") && path != output_path()))) {
            outputs.push_back(&summary.emplace(path == output_path() ? "-" : output_path()));
            report.write(format(), *summary);
        }
        Output::commit_together(outputs);
        return Exit::answered;
    }

  private:
    void convert_model(std::string_view written, Output& out, Report& report) const {
        const FactorGraph model = load_model(input_path_, model_format_);
        write_model(model, out, parse_enum<ModelFormat>("--format", written));
        report.add("variables", model.variable_count());
        report.add("factors", model.factor_count());
    }

    void convert_code(std::string_view written, Output& out, Report& report) const {
        const auto code = std::dynamic_pointer_cast<const LdpcCode>(load_code(input_path_, {}, alist_order_));
        if (!code) fail("{} is not an LDPC code, so it has no parity-check matrix to write", input_path_);
        write_ldpc(*code, out, written);
        report.add("k", code->k());
        report.add("n", code->n());
    }

    std::string input_path_, model_path_;
    std::optional<ModelFormat> model_format_;
    AlistOrder alist_order_ = AlistOrder::automatic;
};

}  // namespace

std::unique_ptr<Command> make_convert(CLI::App& program) {
    return std::make_unique<Convert>(program);
}

}  // namespace cavity::cli
