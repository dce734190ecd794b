#include "cavity/io/model_file.h"

#include <algorithm>

#include "cavity/base/fail.h"
#include "cavity/base/limits.h"
#include "cavity/base/options.h"
#include "cavity/graph/bayesian_network.h"
#include "cavity/io/models/model_formats.h"
#include "cavity/io/plumbing/file_format.h"
#include "cavity/io/plumbing/input.h"
#include "cavity/io/plumbing/tokenizer.h"
#include "cavity/io/plumbing/whole_file.h"

namespace cavity {

using namespace io;

namespace {

ModelFormat model_format_by_content(std::string_view text, const std::string& name) {
    Tokenizer in(text, name, {.punctuation = "<{(#%", .line_comment = "//", .block_comments = true});
    while (in.accept("#") || in.accept("%")) in.rest_of_line();
    const auto opens_with = [&](std::initializer_list<std::string_view> keywords) {
        return std::ranges::any_of(keywords, [&](std::string_view keyword) { return in.accept(keyword); });
    };
    if (opens_with({"MARKOV", "BAYES"})) return ModelFormat::uai;
    if (opens_with({"network", "variable", "probability"})) return ModelFormat::bif;
    if (opens_with({"<"})) return ModelFormat::xmlbif;
    if (opens_with({"net", "class", "node", "discrete"})) return ModelFormat::net;
    if (in.try_number()) return ModelFormat::fg;
    in.fail_expecting("the start of a UAI, BIF, XMLBIF, Hugin .net or libDAI .fg model");
}

FactorGraph parse_by_content(std::string_view text, const std::string& name) {
    const std::string_view contents = contents_of(name);
    try {
        return parse_model(text, model_format_by_content(text, name), name);
    } catch (const InputError&) {
        if (contents.empty()) throw;
        fail("{}: expected a model, such as a .uai or .bif file, but that name is for {}", name, contents);
    }
}

void check_format_holds(const FactorGraph& model, ModelFormat format) {
    if (format == ModelFormat::bif || format == ModelFormat::xmlbif) {
        // The readers normalise rows, which is harmless only if they miss 1 by rounding to six digits.
        constexpr double kRounding = 1e-5;
        if (const auto reason = why_not_bayesian(model, kRounding)) {
            fail("the {} format holds only Bayesian networks, but {}; uai and fg hold any model",
                 name_of(format), *reason);
        }
    }
    for (FactorId factor = 0; factor < model.factor_count(); ++factor) {
        const PotentialView potential = model.potential(factor);
        const bool stays_sparse = format == ModelFormat::fg && potential.kind == PotentialKind::sparse;
        const double most = stays_sparse ? 0x1p63 : kMaxTableEntries;
        if (potential.table_size() <= most && potential.arity() <= kMaxTableArity) continue;
        fail<LimitError>(
            "the {} format needs factor {} ({}) as a table, of {} variables and {:.3g} entries; the limits "
            "are {} "
            "and {:.3g}",
            name_of(format), factor, name_of(potential.kind), potential.arity(), potential.table_size(),
            kMaxTableArity, most);
    }
}

}  // namespace

std::optional<ModelFormat> model_format_of(std::string_view path) {
    constexpr auto kNames = names_of(ModelFormat{});
    const auto* found = std::ranges::find(kNames, format_of(path));
    if (found == kNames.end()) return std::nullopt;
    return static_cast<ModelFormat>(found - kNames.begin());
}

FactorGraph load_model(const std::string& path, std::optional<ModelFormat> format) {
    if (!format) format = model_format_of(path);
    return parse_whole(path, [&](std::string_view text, const std::string& name) {
        // Weka saves XMLBIF under the extension .bif.
        if (format == ModelFormat::bif && Tokenizer(text, name).peek().starts_with('<')) {
            format = ModelFormat::xmlbif;
        }
        return parse_model(text, format, name);
    });
}

FactorGraph parse_model(std::string_view text, std::optional<ModelFormat> format, const std::string& name) {
    if (!format) return parse_by_content(text, name);
    switch (*format) {
        case ModelFormat::uai:
        case ModelFormat::uai_standard:
        case ModelFormat::uai_pgmpy:
        case ModelFormat::uai_pyagrum:
        case ModelFormat::lg:
            return read_uai(text, name, *format);
        case ModelFormat::bif:
            return read_bif(text, name);
        case ModelFormat::xmlbif:
            return read_xmlbif(text, name);
        case ModelFormat::net:
            return read_hugin(text, name);
        case ModelFormat::fg:
            return read_libdai(text, name);
        case ModelFormat::dot:
            break;
    }
    fail("cannot read {}: a DOT file is a picture of a model, without its numbers", name);
}

ModelFormat model_format_to_write(std::string_view path) {
    if (const std::optional<ModelFormat> format = model_format_of(path)) return *format;
    fail(
        "cannot tell which format to write to '{}': name one, or end the path in .uai, .fg, .bif, .xmlbif or "
        ".dot",
        path);
}

void save_model(const FactorGraph& model, const std::string& path, std::optional<ModelFormat> format) {
    const ModelFormat chosen = format ? *format : model_format_to_write(path);
    Output out(path);
    write_model(model, out, chosen);
    out.commit();
}

void write_model(const FactorGraph& model, Output& out, ModelFormat format) {
    if (format != ModelFormat::dot) check_format_holds(model, format);
    switch (format) {
        case ModelFormat::uai:
        case ModelFormat::uai_standard:
        case ModelFormat::uai_pgmpy:
        case ModelFormat::uai_pyagrum:
            return write_uai(model, out, format);
        case ModelFormat::bif:
            return write_bif(model, out);
        case ModelFormat::xmlbif:
            return write_xmlbif(model, out);
        case ModelFormat::fg:
            return write_libdai(model, out);
        case ModelFormat::dot:
            return write_dot(model, out);
        case ModelFormat::net:
            fail("Hugin's .net format is read but not written; write bif or xmlbif instead");
        case ModelFormat::lg:
            fail("toulbar2's .LG format is read but not written; write uai instead");
    }
}

}  // namespace cavity
