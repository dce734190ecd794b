#include "cavity/base/fail.h"
#include "cavity/io/check_matrix_file.h"
#include "cavity/io/code_file.h"
#include "cavity/io/model_file.h"
#include "cli/command.h"
#include "cli/report.h"

namespace cavity::cli {

namespace {

class Convert : public Command {
  public:
    explicit Convert(CLI::App& program)
        : Command(program, "convert", "Write a model, or an LDPC code, in another format",
                  "cavity convert examples/greenhouse.bif greenhouse.uai",
                  {"table", "json", "uai", "bif", "xmlbif", "fg", "dot"}) {
        add_argument("IN", input_path_,
                     "A model file, or - for standard input; a code, if OUT is .alist, .qc or .mtx");
        add_argument("OUT", model_path_, "Its extension, or --format, gives the format; - is standard output",
                     false);
    }

    /// --format names the model's format, or with "table" and "json" that of a summary of what was written.
    Exit run() override {
        const bool summarises = format() == "table" || format() == "json";
        if (model_path_.empty() && !was_given("output"))
            fail("convert needs a file to write, or - for standard output");
        const std::string path = model_path_.empty() ? output_path() : model_path_;
        if (path != output_path() && was_given("output") && !summarises)
            fail("give the file to write once: as OUT or with -o");
        Report report;
        report.add("written", path);
        if (summarises && is_check_matrix_path(path)) {
            convert_code(path, report);
        } else {
            convert_model(path, summarises, report);
        }
        if (!summarises || !(was_given("format") || (was_given("output") && path != output_path())))
            return Exit::answered;

        Output out(path == output_path() ? "-" : output_path());
        report.write(format(), out);
        out.commit();
        return Exit::answered;
    }

  private:
    void convert_model(const std::string& path, bool by_extension, Report& report) const {
        const FactorGraph model = load_model(input_path_);
        save_model(
            model, path,
            by_extension ? std::nullopt : std::optional(parse_enum<ModelFormat>("--format", format())));
        report.add("variables", model.variable_count());
        report.add("factors", model.factor_count());
    }

    void convert_code(const std::string& path, Report& report) const {
        const auto code = std::dynamic_pointer_cast<const LdpcCode>(load_code(input_path_));
        if (!code) fail("{} is not an LDPC code, so it has no parity-check matrix to write", input_path_);
        write_ldpc_file(*code, path);
        report.add("k", code->k());
        report.add("n", code->n());
    }

    std::string input_path_, model_path_;
};

}  // namespace

std::unique_ptr<Command> make_convert(CLI::App& program) {
    return std::make_unique<Convert>(program);
}

}  // namespace cavity::cli
