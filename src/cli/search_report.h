#pragma once

// What `sat` and `color` say about their search.

#include "cavity/io/plumbing/json_writer.h"
#include "cavity/survey/solve.h"

namespace cavity::cli {

/// A line for each decimation and one for the engines, each after `prefix`.
void write_search_lines(const survey::Solution& solution, std::string_view prefix, Output& out);

/// Writes the fields solved, status, engine, seconds and decimations.
void write_search_fields(const survey::Solution& solution, const survey::StatusNames& names,
                         io::JsonWriter& json);

}  // namespace cavity::cli
