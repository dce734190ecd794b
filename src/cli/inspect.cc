#include "cavity/graph/structure.h"
#include "cavity/io/model_file.h"
#include "cli/command.h"
#include "cli/report.h"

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

class Inspect : public Command {
  public:
    explicit Inspect(CLI::App& program)
        : Command(program, "inspect", "The sizes and the structure of a model",
                  "cavity inspect examples/greenhouse.bif", {"table", "json"}) {
        add_argument("MODEL", model_path_, "A model file, or - for standard input");
    }

    Exit run() override {
        Output out(output_path());
        const FactorGraph model = load_model(model_path_);
        Report report;
        add_structure(Structure(model), report);
        report.write(format(), out);
        out.commit();
        return Exit::answered;
    }

  private:
    std::string model_path_;
};

}  // namespace

std::unique_ptr<Command> make_inspect(CLI::App& program) {
    return std::make_unique<Inspect>(program);
}

}  // namespace cavity::cli
