#include "cavity/base/fail.h"
#include "cavity/io/evidence_file.h"
#include "cavity/io/plumbing/tokenizer.h"
#include "cavity/io/plumbing/whole_file.h"

namespace cavity {

std::vector<VariableId> load_query(const std::string& path, const FactorGraph& model) {
    return io::parse_whole(
        path, [&](std::string_view text, const std::string& name) { return parse_query(text, model, name); });
}

std::vector<VariableId> parse_query(std::string_view text, const FactorGraph& model,
                                    const std::string& name) {
    io::Tokenizer in(text, name, {.separators = ",;", .line_comment = "#"});
    const size_t start = in.position();
    if (in.at_end()) in.fail_at(start, "the file is empty; a query is a count, and then that many indices");
    const uint64_t count = in.integer("a count of query variables");
    std::vector<VariableId> query;
    std::vector<bool> is_listed(model.variable_count());
    uint64_t indices = 0;
    for (; !in.at_end(); ++indices) {
        const size_t position = in.position();
        const uint64_t variable = in.integer("a variable's index");
        in.blame(position, [&] { model.check_variable(variable); });
        if (!is_listed[variable]) query.push_back(variable);
        is_listed[variable] = true;
    }
    if (indices != count) {
        in.fail_at(start, fmt::format("the count of query variables is {}, but {} {}", count, indices,
                                      indices == 1 ? "index follows" : "indices follow"));
    }
    return query;
}

}  // namespace cavity
