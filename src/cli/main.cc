#include <new>

#include "cavity/base/out_of_memory.h"
#include "cli/command.h"
#include "cli/signals.h"
#include "cli/terminal.h"

namespace cavity::cli {

// Each is defined in the subcommand's own file.
std::unique_ptr<Command> make_infer(CLI::App& program);
std::unique_ptr<Command> make_inspect(CLI::App& program);
std::unique_ptr<Command> make_convert(CLI::App& program);
std::unique_ptr<Command> make_decode(CLI::App& program);
std::unique_ptr<Command> make_learn_priors(CLI::App& program);
std::unique_ptr<Command> make_encode(CLI::App& program);
std::unique_ptr<Command> make_simulate(CLI::App& program);
std::unique_ptr<Command> make_threshold(CLI::App& program);
std::unique_ptr<Command> make_exit_chart(CLI::App& program);
std::unique_ptr<Command> make_sat(CLI::App& program);
std::unique_ptr<Command> make_color(CLI::App& program);
std::unique_ptr<Command> make_generate(CLI::App& program);
std::unique_ptr<Command> make_surveys(CLI::App& program);
std::unique_ptr<Command> make_solve(CLI::App& program);
std::unique_ptr<Command> make_estimate(CLI::App& program);

constexpr std::initializer_list<CommandMaker> kCommands = {
    make_infer,  make_inspect,  make_convert,   make_decode,     make_learn_priors,
    make_encode, make_simulate, make_threshold, make_exit_chart, make_sat,
    make_color,  make_generate, make_surveys,   make_solve,      make_estimate,
};

}  // namespace cavity::cli

int main(int argc, char** argv) {
    using namespace cavity::cli;
    handle_signals();
    try {
        return static_cast<int>(run_program(argc, argv, kCommands));
    } catch (const std::bad_alloc&) {
        print_message("error: " + cavity::lacks_memory("the job"));
    } catch (const std::exception& error) {
        print_message(std::string("error: ") + error.what());
    }
    return static_cast<int>(Exit::bad_input);
}
