#include "cli/evidence.h"

#include "cavity/base/fail.h"
#include "cavity/base/text.h"
#include "cavity/graph/what_if.h"
#include "cavity/io/evidence_file.h"

namespace cavity::cli {

namespace {

/// Names may hold '=' themselves, as the state ">=7.5" does, so the split is the one that leaves a variable's
/// name.
void observe(const FactorGraph& model, std::string_view flag, std::string_view text, Evidence& evidence) {
    const size_t first = text.find('=');
    if (first == std::string_view::npos) fail("{} takes VARIABLE=STATE, but got '{}'", flag, text);
    size_t split = first;
    for (size_t at = first; at != std::string_view::npos; at = text.find('=', at + 1)) {
        const auto variable = model.names().find_variable(trim(text.substr(0, at)), model.variable_count());
        if (!variable) continue;
        split = at;
        if (model.names().find_state(*variable, trim(text.substr(at + 1)), model.cardinality(*variable)))
            break;
    }
    evidence.observe(model, trim(text.substr(0, split)), trim(text.substr(split + 1)));
}

}  // namespace

Evidence gather_evidence(const FactorGraph& model, const std::optional<std::string>& path,
                         const std::vector<std::string>& observations) {
    Evidence evidence = path ? load_evidence(*path, model) : Evidence();
    for (const std::string& text : observations) observe(model, "--observe", text, evidence);
    return evidence;
}

FactorGraph after_interventions(FactorGraph model, const std::vector<std::string>& settings) {
    if (settings.empty()) return model;
    Evidence set;
    for (const std::string& text : settings) observe(model, "--do", text, set);
    return intervene(model, set);
}

}  // namespace cavity::cli
