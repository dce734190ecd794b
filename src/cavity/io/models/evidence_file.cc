#include "cavity/io/evidence_file.h"

#include <nlohmann/json.hpp>

#include "cavity/base/fail.h"
#include "cavity/io/models/numbered_state.h"
#include "cavity/io/plumbing/tokenizer.h"
#include "cavity/io/plumbing/utf8.h"
#include "cavity/io/plumbing/whole_file.h"

namespace cavity {

using namespace io;

namespace {

/// `n v s v s ...` has an odd number of tokens. The older layout puts a count of samples, 1, in front.
Evidence read_uai_evidence(Tokenizer& in, const FactorGraph& model) {
    const size_t start = in.position();
    size_t tokens = 0;
    for (; !in.at_end(); ++tokens)
        in.integer(tokens == 0 ? "a JSON object or a count of observations" : "an index");
    if (tokens == 0) in.fail_at(start, "the file is empty; to say that nothing is observed, write 0 or {}");
    in.seek(start);
    const uint64_t first = in.integer("a count");
    const bool counts_samples = tokens % 2 == 0 && first == 1;
    const uint64_t count = counts_samples ? in.integer("a count") : first;
    if (const size_t left = tokens - (counts_samples ? 2 : 1); left != 2 * count) {
        in.fail_at(
            start,
            fmt::format("expected {} pairs of a variable and a state, but {} numbers follow; a file holds "
                        "one sample of evidence",
                        count, left));
    }
    Evidence evidence;
    while (!in.at_end()) {
        const size_t position = in.position();
        const auto variable = static_cast<VariableId>(in.integer("a variable's index", UINT32_MAX));
        const Evidence one{{{variable, static_cast<State>(in.integer("a state's index", UINT32_MAX))}}};
        in.blame(position, [&] { one.check(model); });
        evidence.observations.push_back(one.observations[0]);
    }
    return evidence;
}

// The object is flat, so the tokenizer walks it: a JSON library's tree would not know the line of an unknown
// name.
Evidence read_json_evidence(Tokenizer& in, const FactorGraph& model) {
    Evidence evidence;
    while (!in.accept("}")) {
        const size_t key_position = in.position();
        const std::string key = read_json_name(in, "a variable's name or '}'");
        const VariableId variable = in.blame(key_position, [&] { return model.variable(key); });
        in.expect(":");
        const size_t position = in.position();
        if (in.accept("[")) {
            Evidence one{{}, {{variable, {}}}};
            while (!in.accept("]"))
                one.likelihoods[0].weights.push_back(in.number("a likelihood's weight or ']'"));
            in.blame(position, [&] { one.check(model); });
            evidence.likelihoods.push_back(std::move(one.likelihoods[0]));
        } else if (!in.accept("null")) {
            const std::string state = read_json_name(in, "a state's name, a list of weights or null");
            evidence.observations.push_back(
                {variable, in.blame(position, [&] { return state_spelled_by(model, variable, state); })});
        }
    }
    in.expect_end();
    return evidence;
}

}  // namespace

Evidence load_evidence(const std::string& path, const FactorGraph& model) {
    return parse_whole(path, [&](std::string_view text, const std::string& name) {
        return parse_evidence(text, model, name);
    });
}

Evidence parse_evidence(std::string_view text, const FactorGraph& model, const std::string& name) {
    Tokenizer in(text, name,
                 {.punctuation = "{}[]:", .separators = ",", .line_comment = "#", .quotes = true});
    return in.accept("{") ? read_json_evidence(in, model) : read_uai_evidence(in, model);
}

}  // namespace cavity
