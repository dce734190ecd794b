#include "cavity/base/fail.h"
#include "cavity/io/dimacs.h"
#include "cavity/io/plumbing/json_writer.h"
#include "cavity/survey/generators.h"
#include "cli/command.h"

namespace cavity::cli {

namespace {

class Generate final : public Command {
  public:
    explicit Generate(CLI::App& program)
        : Command(program, "generate", "Write a random k-SAT formula or a random graph",
                  "cavity generate formula --variables 1e5 --alpha 4.2 --seed 7 -o random.cnf",
                  {"dimacs", "json"}) {
        add_argument("KIND", kind_, "formula or graph");
        add_option("variables", variables_, "formula: how many variables");
        add_option("alpha", alpha_, "formula: clauses a variable");
        add_option("k", length_, "formula: literals a clause");
        add_option("vertices", vertices_, "graph: how many vertices");
        add_option("degree", degree_, "graph: the mean degree");
        add_option("seed", seed_, "The same seed gives the same result on every machine");
    }

    Exit run() override {
        const bool is_formula = makes_a_formula();
        if (is_formula && (!variables_ || !alpha_ || vertices_ || degree_))
            fail("a formula takes --variables N and --alpha X, and perhaps --k K");
        if (!is_formula && (!vertices_ || !degree_ || variables_ || alpha_ || was_given("k")))
            fail("a graph takes --vertices N and --degree X");
        Output out(output_path());
        if (is_formula) write(survey::random_formula(*variables_, *alpha_, length_, seed_), out);
        if (!is_formula) write(survey::random_graph(*vertices_, *degree_, seed_), out);
        out.commit();
        return Exit::answered;
    }

  private:
    bool makes_a_formula() const { return find_choice("kind", kind_, std::array{"formula", "graph"}) == 0; }
    std::vector<const char*> formats_by_name() const override {
        return {makes_a_formula() ? "cnf" : "col", "json"};
    }

    void write(const survey::Formula& formula, Output& out) const {
        if (format() != "json") return write_cnf(formula, out);
        io::JsonWriter json(out);
        json.begin_object().field("variables", formula.variable_count).key("clauses").begin_array();
        for (size_t c = 0; c < formula.clauses.size(); ++c) {
            json.begin_array();
            for (const survey::Literal literal : formula.clauses[c]) json.value(survey::to_dimacs(literal));
            json.end_array();
        }
        json.end_array().end_object();
    }

    void write(const survey::Graph& graph, Output& out) const {
        if (format() != "json") return write_col(graph, out);
        io::JsonWriter(out)
            .begin_object()
            .field("vertices", graph.vertex_count())
            .field("edges", graph.edges())
            .end_object();
    }

    std::string kind_;
    std::optional<size_t> variables_, vertices_;
    std::optional<double> alpha_, degree_;
    size_t length_ = 3;
    uint64_t seed_ = 0;
};

}  // namespace

std::unique_ptr<Command> make_generate(CLI::App& program) {
    return std::make_unique<Generate>(program);
}

}  // namespace cavity::cli
