#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "cavity/graph/factor_graph.h"
#include "cavity/io/output.h"

namespace cavity {

/// `net` is Hugin's and `lg` toulbar2's, and both are only read; `fg` is libDAI's; `dot` is only written. The
/// last three name the order of a UAI file's tables, which `uai` leaves to the reader. See docs/formats.md.
enum class ModelFormat { uai, bif, xmlbif, net, fg, dot, lg, uai_standard, uai_pgmpy, uai_pyagrum };

constexpr auto names_of(ModelFormat) {
    return std::array{"uai", "bif", "xmlbif",       "net",       "fg",
                      "dot", "lg",  "uai-standard", "uai-pgmpy", "uai-pyagrum"};
}

/// The format that a path's extension names, in any letter case and before any ".gz".
std::optional<ModelFormat> model_format_of(std::string_view path);

/// Like `model_format_of`, but throws `InputError` if the path names no format.
ModelFormat model_format_to_write(std::string_view path);

/// Reads a file, or standard input for "-". With no format given or named by the path, the content decides.
FactorGraph load_model(const std::string& path, std::optional<ModelFormat> format = {});

/// Reads a model from text. Error messages call the text `name`.
FactorGraph parse_model(std::string_view text, std::optional<ModelFormat> format = {},
                        const std::string& name = "<text>");

/// Writes a file, or standard output for "-". A model that the format cannot hold is refused before any
/// writing.
void save_model(const FactorGraph& model, const std::string& path, std::optional<ModelFormat> format = {});

/// Writes a model to `out`, which the caller then commits.
void write_model(const FactorGraph& model, Output& out, ModelFormat format);

}  // namespace cavity
