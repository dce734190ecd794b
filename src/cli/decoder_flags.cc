#include "cli/decoder_flags.h"

#include <algorithm>

#include "cavity/base/fail.h"

namespace cavity::cli {

void DecoderCommand::add_decoder_flags(bool own_seed) {
    struct Flag {
        std::string name, type, help;
    };
    std::vector<Flag> flags;
    const auto collect = [&](const char* input, auto options) {
        options.describe([&]<typename T>(const char* name, T& field, const char* help) {
            const std::string labelled = fmt::format("[{}] {}", input, help);
            if constexpr (std::is_same_v<T, bool>) {
                add_option(name, switches_[name] = field, labelled);
            } else if (const auto twin = std::ranges::find(flags, name, &Flag::name); twin == flags.end()) {
                flags.push_back({name, type_name(field), labelled});
            } else if (twin->type == type_name(field)) {
                twin->help += "\n" + labelled;
            } else {
                twin->help =
                    fmt::format("{}: {}\n{}: {}", twin->help, twin->type, labelled, type_name(field));
                twin->type = "NAME";
            }
        });
    };
    collect("codewords", DecodingOptions());
    collect("syndromes", SyndromeOptions());
    for (const Flag& flag : flags) {
        if (own_seed && flag.name == "seed") continue;
        add_parsed(
            flag.name, flag.type, "", flag.help,
            [this, name = flag.name](const std::string&, const std::string& text) { given_[name] = text; });
    }
}

template <typename Options>
Options DecoderCommand::read_options(std::string_view input) const {
    std::map<std::string, std::string> unused = given_;
    for (const auto& [name, value] : switches_) {
        if (was_given(name)) unused[name] = value ? "true" : "false";
    }
    Options options;
    options.describe([&](const char* name, auto& field, const char*) {
        if (const auto given = unused.extract(name)) parse_option(flag_of(name), given.mapped(), field);
    });
    unused.erase("seed");
    if (!unused.empty()) fail("{} does not apply to decoding {}", flag_of(unused.begin()->first), input);
    options.check();
    return options;
}

SyndromeOptions DecoderCommand::syndrome_options() const {
    return read_options<SyndromeOptions>("syndromes");
}

DecodingOptions DecoderCommand::decoding_options() const {
    return read_options<DecodingOptions>("codewords");
}

}  // namespace cavity::cli
