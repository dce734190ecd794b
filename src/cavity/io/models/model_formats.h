#pragma once

// The reader and the writer of each model format, behind model_file.h. `name` is for error messages.

#include <string>
#include <string_view>

#include "cavity/io/model_file.h"

namespace cavity::io {

/// `dialect` is `lg` or one of the UAI formats.
FactorGraph read_uai(std::string_view text, const std::string& name, ModelFormat dialect);
FactorGraph read_bif(std::string_view text, const std::string& name);
FactorGraph read_xmlbif(std::string_view text, const std::string& name);
FactorGraph read_hugin(std::string_view text, const std::string& name);
FactorGraph read_libdai(std::string_view text, const std::string& name);

void write_uai(const FactorGraph& model, Output& out, ModelFormat dialect);
void write_libdai(const FactorGraph& model, Output& out);
void write_dot(const FactorGraph& model, Output& out);
/// These two take a Bayesian network.
void write_bif(const FactorGraph& model, Output& out);
void write_xmlbif(const FactorGraph& model, Output& out);

}  // namespace cavity::io
