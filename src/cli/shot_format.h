#pragma once

#include <optional>
#include <string>

#include "cavity/io/syndromes/shots.h"

namespace cavity::cli {

/// The format of shots that a file's name stands for, if any.
std::optional<io::ShotFormat> shot_format_of(const std::string& path);
/// The same for the file of --in, which must have one.
io::ShotFormat required_shot_format(const std::string& path);

}  // namespace cavity::cli
