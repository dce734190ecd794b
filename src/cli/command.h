#pragma once

#include <fmt/format.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cavity/base/options.h"

namespace CLI {
class App;
}

namespace cavity::cli {

enum class Exit { answered = 0, bad_input = 2, unfinished = 3 };

// The help of flags that several subcommands have.
inline constexpr const char* kAlistOrderHelp =
    "What an .alist file gives first; the ldpc package writes the rows";
inline constexpr const char* kModelFormatHelp =
    "How to read the model (default: by its extension, or its content)";

/// "--max-iter" for "max_iter".
std::string flag_of(std::string name);

/// The flags of one subcommand. It keeps CLI11, which is slow to compile, in one source file.
///
/// Every subcommand has -o and --format. Its options struct supplies --threads and --seed where they matter;
/// elsewhere they are accepted and have no effect.
class Command {
  public:
    /// The first of `formats` is the default. The help ends with `example`.
    Command(CLI::App& program, const std::string& name, const std::string& summary,
            const std::string& example, const std::vector<const char*>& formats);
    Command(const Command&) = delete;
    Command& operator=(const Command&) = delete;
    virtual ~Command() = default;

    /// Checks the files that the flags name, chooses the format, and runs the subcommand.
    Exit start();

    /// Adds the common flags that the subcommand has not added itself.
    void finish();
    bool was_chosen() const;

  protected:
    virtual Exit run() = 0;
    /// The formats that the name of the -o file may ask for; by default, those of --format.
    virtual std::vector<const char*> formats_by_name() const { return formats_; }

    /// Declares the fields that name input files. No output may be one of them, and only one may be "-".
    template <typename... Paths>
    void reads(const Paths&... paths) {
        (inputs_.emplace_back([&paths] { return as_list(paths); }), ...);
    }
    /// Declares the fields that name output files, besides that of -o.
    template <typename... Paths>
    void writes(const Paths&... paths) {
        (outputs_.push_back(&paths), ...);
    }

    void add_argument(const std::string& name, std::string& value, const std::string& help,
                      bool required = true);
    void add_repeated(const std::string& name, const std::string& type, std::vector<std::string>& values,
                      const std::string& help);
    /// Like `add_repeated`, but each use of the flag may have several values. The last may instead be the
    /// file that the subcommand's `argument` names.
    void add_list(const std::string& name, const std::string& type, std::vector<std::string>& values,
                  const std::string& argument, const std::string& help);

    /// `name` may be a field's: "max_iter" gives --max-iter. The field's present value is shown as the
    /// default.
    template <typename T>
    void add_option(const std::string& name, T& field, const std::string& help) {
        if constexpr (std::is_same_v<T, bool>) {
            add_switch(name, field, help);
        } else {
            add_parsed(name, type_name(field), default_text(field), help,
                       [&field](const std::string& flag, const std::string& text) {
                           parse_option(flag, text, field);
                       });
        }
    }

    /// A flag for each field of an options struct.
    template <typename Options>
    void add_options(Options& options) {
        options.describe(
            [this](const char* name, auto& field, const char* help) { this->add_option(name, field, help); });
    }

    /// Lets a flag that has been added stand without a value, to mean `value`.
    void allow_bare(const std::string& name, const std::string& value);

    bool was_given(const std::string& name) const;
    const std::string& output_path() const { return output_path_; }
    /// The result's format comes from --format, or else from the name of the -o file.
    const std::string& format() const { return format_; }

    using Parser = std::function<void(const std::string&, const std::string&)>;

    void add_parsed(const std::string& name, const std::string& type, const std::string& shown_default,
                    const std::string& help, const Parser& parse);

    template <typename T>
    static std::string type_name(const T&) {
        if constexpr (NamedEnum<T>) return choices(names_of(T{}));
        if constexpr (requires(T optional) { *optional; }) return type_name(typename T::value_type{});
        if (std::is_same_v<T, ByteCount>) return "SIZE";
        if (std::is_arithmetic_v<T>) return std::is_integral_v<T> ? "N" : "X";
        return "TEXT";
    }

  private:
    static std::vector<std::string> as_list(const std::vector<std::string>& paths) { return paths; }
    static std::vector<std::string> as_list(const std::optional<std::string>& path) {
        return {path.value_or("")};
    }
    void add_switch(const std::string& name, bool& field, const std::string& help);
    static std::string choices(std::span<const char* const> names);

    template <typename T>
    static std::string default_text(const T& field) {
        if constexpr (NamedEnum<T>) return std::string(name_of(field));
        if constexpr (std::is_arithmetic_v<T>) return fmt::format("{}", field);
        return "";
    }

    CLI::App* app_;
    std::string output_path_ = "-";
    std::vector<const char*> formats_;
    std::string format_;
    std::vector<std::function<std::vector<std::string>()>> inputs_;
    std::vector<const std::string*> outputs_{&output_path_};
};

using CommandMaker = std::unique_ptr<Command> (*)(CLI::App& program);

/// Parses the command line and runs the subcommand that it names.
Exit run_program(int argc, const char* const* argv, std::span<const CommandMaker> makers);

}  // namespace cavity::cli
