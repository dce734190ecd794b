#include "cavity/base/fail.h"
#include "cavity/io/model_file.h"
#include "cli/command.h"
#include "cli/report.h"

namespace cavity::cli {

namespace {

class Convert : public Command {
  public:
    explicit Convert(CLI::App& program)
        : Command(program, "convert", "Write a model in another format",
                  "cavity convert examples/greenhouse.bif greenhouse.uai",
                  {"table", "json", "uai", "bif", "xmlbif", "fg", "dot"}) {
        add_argument("IN", input_path_, "A model file, or - for standard input");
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
        const FactorGraph model = load_model(input_path_);
        save_model(model, path,
                   summarises ? std::nullopt : std::optional(parse_enum<ModelFormat>("--format", format())));
        if (!summarises || !(was_given("format") || (was_given("output") && path != output_path())))
            return Exit::answered;

        Report report;
        report.add("written", path);
        report.add("variables", model.variable_count());
        report.add("factors", model.factor_count());
        Output out(path == output_path() ? "-" : output_path());
        report.write(format(), out);
        out.commit();
        return Exit::answered;
    }

  private:
    std::string input_path_, model_path_;
};

}  // namespace

std::unique_ptr<Command> make_convert(CLI::App& program) {
    return std::make_unique<Convert>(program);
}

}  // namespace cavity::cli
