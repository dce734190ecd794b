#include "cli/command.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <filesystem>

#include "cavity/base/fail.h"
#include "cavity/base/spelling.h"
#include "cavity/io/output.h"
#include "cavity/io/plumbing/file_format.h"

namespace cavity::cli {

namespace {

void refuse_unknown_subcommand(const CLI::App& program) {
    const std::vector<std::string> unknown = program.remaining();
    if (unknown.empty()) return;
    std::vector<std::string> names;
    for (const CLI::App* command : program.get_subcommands({})) names.push_back(command->get_name());
    fail("{} '{}'; the subcommands are {}",
         unknown[0].starts_with('-') ? "flags follow a subcommand, but got" : "unknown subcommand",
         unknown[0], list_and_suggest(unknown[0], names));
}

void refuse_unknown_flags(const CLI::App& command) {
    std::vector<std::string> flags;
    for (const CLI::Option* option : command.get_options()) {
        for (const std::string& name : option->get_lnames()) flags.push_back("--" + name);
    }
    for (const std::string& word : command.remaining()) {
        if (!word.starts_with('-') || word.find_first_not_of('-') == std::string::npos) continue;
        const std::string flag = word.substr(0, word.find('='));
        fail("unknown flag '{}'; 'cavity {} --help' lists them{}", flag, command.get_name(),
             suggest_name(flag, flags.size(), [&](size_t i) { return flags[i]; }));
    }
}

/// Shows a pair of switches as "--x,--no-x", without CLI11's "{false}".
struct HelpFormatter : CLI::Formatter {
    std::string make_option_name(const CLI::Option* option, bool is_positional) const override {
        const std::string name = CLI::Formatter::make_option_name(option, is_positional);
        return name.substr(0, name.find('{'));
    }
};

}  // namespace

std::string flag_of(std::string name) {
    std::ranges::replace(name, '_', '-');
    return "--" + name;
}

Command::Command(CLI::App& program, const std::string& name, const std::string& summary,
                 const std::string& example, const std::vector<const char*>& formats)
    : app_(program.add_subcommand(name, summary)), formats_(formats) {
    app_->footer("Example:\n  " + example);
    app_->add_option("-o,--output", output_path_,
                     "Write the result here; the file is replaced only when it is whole")
        ->type_name("FILE");
    add_parsed("format", choices(formats), fmt::format("by the extension of -o, or {}", formats.front()),
               "The form of the result", [this](const std::string& flag, const std::string& text) {
                   format_ = formats_[find_choice(flag, text, formats_)];
               });
}

void Command::finish() {
    for (const char* name : {"threads", "seed"}) {
        if (app_->get_option_no_throw(flag_of(name))) continue;
        add_parsed(name, "N", "", "Has no effect here", [](const std::string& flag, const std::string& text) {
            uint64_t unused = 0;
            parse_option(flag, text, unused);
        });
    }
}

Exit Command::start() {
    std::vector<std::string> inputs, outputs;
    for (const auto& paths : inputs_) std::ranges::copy(paths(), std::back_inserter(inputs));
    for (const std::string* path : outputs_) {
        if (!path->empty()) outputs.push_back(*path);
    }
    if (std::ranges::count(inputs, std::string("-")) > 1) fail("only one input can be standard input");
    check_outputs(outputs, inputs);
    if (format_.empty()) format_ = io::output_format(output_path_, formats_by_name());
    return run();
}

bool Command::was_chosen() const {
    return app_->parsed();
}

bool Command::was_given(const std::string& name) const {
    return app_->count(flag_of(name)) > 0;
}

void Command::add_argument(const std::string& name, std::string& value, const std::string& help,
                           bool required) {
    app_->add_option(name, value, help)->required(required)->type_name(name.starts_with('-') ? "TEXT" : "");
}

void Command::add_repeated(const std::string& name, const std::string& type, std::vector<std::string>& values,
                           const std::string& help) {
    app_->add_option_function<std::string>(
            flag_of(name), [&values](const std::string& value) { values.push_back(value); }, help)
        ->trigger_on_parse()
        ->type_name(type);
}

void Command::add_list(const std::string& name, const std::string& type, std::vector<std::string>& values,
                       const std::string& argument, const std::string& help) {
    const auto take = [&values, file = app_->get_option(argument)](const std::vector<std::string>& words) {
        values.insert(values.end(), words.begin(), words.end());
        std::error_code ignored;
        if (words.size() < 2 || file->count() > 0) return;
        if (words.back() != "-" && !std::filesystem::exists(words.back(), ignored)) return;
        file->add_result(words.back());
        values.pop_back();
    };
    app_->add_option_function<std::vector<std::string>>(flag_of(name), take, help)
        ->trigger_on_parse()
        ->type_name(type);
}

void Command::allow_bare(const std::string& name, const std::string& value) {
    app_->get_option(flag_of(name))->expected(0, 1)->default_str(value);
}

void Command::add_switch(const std::string& name, bool& field, const std::string& help) {
    app_->add_flag(flag_of(name) + (field ? ",!" + flag_of("no_" + name) : ""), field, help);
}

void Command::add_parsed(const std::string& name, const std::string& type, const std::string& shown_default,
                         const std::string& help, const Parser& parse) {
    const std::string flag = flag_of(name);
    app_->add_option_function<std::string>(
            flag, [parse, flag](const std::string& text) { parse(flag, text); },
            shown_default.empty() ? help : help + " (default: " + shown_default + ")")
        ->type_name(type);
}

std::string Command::choices(std::span<const char* const> names) {
    return fmt::format("{}", fmt::join(names, "|"));
}

Exit run_program(int argc, const char* const* argv, std::span<const CommandMaker> makers) {
    CLI::App program("cavity: a belief-propagation engine", "cavity");
    program.set_version_flag("--version", "cavity " CAVITY_VERSION);
    program.require_subcommand(0, 1);
    program.formatter(std::make_shared<HelpFormatter>());
    program.get_formatter()->column_width(34);
    program.footer("'cavity SUBCOMMAND --help' lists a subcommand's flags, with an example.");
    std::vector<std::unique_ptr<Command>> commands;
    for (const CommandMaker make : makers) commands.emplace_back(make(program))->finish();
    try {
        program.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
        // Report a mistyped flag first: it is why a required flag is missing, or an argument left over.
        const std::vector<CLI::App*> chosen = program.get_subcommands();
        if (!chosen.empty() && error.get_exit_code() != 0) refuse_unknown_flags(*chosen[0]);
        if (chosen.empty() || error.get_exit_code() != 0) refuse_unknown_subcommand(program);
        if (error.get_exit_code() != 0) {
            fail("{}; see 'cavity {}--help'", error.what(),
                 chosen.empty() ? "" : chosen[0]->get_name() + " ");
        }
        program.exit(error);
        return Exit::answered;
    }
    for (const auto& command : commands) {
        if (command->was_chosen()) return command->start();
    }
    fmt::print(stderr, "{}", program.help());
    return Exit::bad_input;
}

}  // namespace cavity::cli
