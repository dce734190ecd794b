#include "cavity/io/models/regions_file.h"

#include "cavity/io/models/numbered_state.h"
#include "cavity/io/plumbing/tokenizer.h"
#include "cavity/io/plumbing/whole_file.h"

namespace cavity::io {

std::vector<std::vector<VariableId>> load_regions(const std::string& path, const FactorGraph& model) {
    return parse_whole(path, [&](std::string_view text, const std::string& name) {
        return parse_regions(text, model, name);
    });
}

std::vector<std::vector<VariableId>> parse_regions(std::string_view text, const FactorGraph& model,
                                                   const std::string& name) {
    Tokenizer json(text, name, {.punctuation = "[]", .separators = ",", .line_comment = "#", .quotes = true});
    Tokenizer lines(text, name, {.separators = ",;", .line_comment = "#", .quotes = true, .lines = true});
    std::vector<std::vector<VariableId>> regions;
    const auto add_variable = [&](Tokenizer& in, size_t position, const std::string& variable) {
        regions.back().push_back(in.blame(position, [&] { return model.variable(variable); }));
    };
    if (json.accept("[")) {
        while (!json.accept("]")) {
            json.expect("[");
            for (regions.emplace_back(); !json.accept("]");) {
                const size_t position = json.position();
                add_variable(json, position, read_json_name(json, "a variable's name or ']'"));
            }
        }
        json.expect_end();
    } else {
        while (lines.next_line()) {
            for (regions.emplace_back(); !lines.at_end();) {
                const size_t position = lines.position();
                add_variable(lines, position, lines.name("a variable's name"));
            }
        }
    }
    if (regions.empty()) json.fail_at(0, "there is no region; write the variables of one on each line");
    return regions;
}

}  // namespace cavity::io
