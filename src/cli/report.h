#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "cavity/io/output.h"

namespace cavity::cli {

/// Named values, written as a two-column table for people or as a JSON object.
class Report {
  public:
    using Value = std::variant<bool, size_t, double, std::string>;

    /// The table shows `key` with spaces for its underscores, and `shown`, if given, in place of the value.
    void add(std::string key, Value value, std::string shown = {});
    void write(std::string_view format, Output& out) const;

  private:
    struct Item {
        std::string key;
        Value value;
        std::string shown;
    };
    std::vector<Item> items_;
};

}  // namespace cavity::cli
