#pragma once

#include <cmath>
#include <cstddef>
#include <optional>
#include <ranges>
#include <string_view>

#include "cavity/io/plumbing/pieces.h"

namespace cavity::io {

/// Writes one JSON value, and a final newline, as it is produced:
///
///     json.begin_object().field("exact", true).key("x").begin_array().value(0.5).end_array().end_object();
///
/// The members of the outermost object, and of the objects in it, get a line each.
class JsonWriter {
  public:
    explicit JsonWriter(Output& out) : out_(out) {}

    JsonWriter& begin_object() { return open('{'); }
    JsonWriter& end_object() { return close('}'); }
    JsonWriter& begin_array() { return open('['); }
    JsonWriter& end_array() { return close(']'); }
    JsonWriter& key(std::string_view name);

    /// Takes text, a bool, a number (null where not finite), `nullptr`, or an optional or a range of these.
    /// Text that is not UTF-8 is read as Windows-1252.
    template <typename T>
    JsonWriter& value(const T& item) {
        if constexpr (std::is_null_pointer_v<T>) {
            return literal("null");
        } else if constexpr (std::is_convertible_v<T, std::string_view>) {
            begin_value();
            write_string(item);
            return end_value();
        } else if constexpr (std::is_same_v<T, bool>) {
            return literal(item ? "true" : "false");
        } else if constexpr (std::is_arithmetic_v<T>) {
            return std::isfinite(item) ? literal(item) : value(nullptr);
        } else if constexpr (std::ranges::range<T>) {
            begin_array();
            for (const auto& element : item) value(element);
            return end_array();
        } else {
            return item ? value(*item) : value(nullptr);
        }
    }

    template <typename T>
    JsonWriter& field(std::string_view name, const T& item) {
        return key(name).value(item);
    }

    /// Adds to the open object or array: `write(json, i)` gives the i-th new member.
    JsonWriter& members(const Pieces& pieces, FunctionRef<void(JsonWriter&, size_t)> write);

  private:
    template <typename T>
    JsonWriter& literal(const T& text) {
        begin_value();
        out_ << text;
        return end_value();
    }
    void begin_value() {
        if (!after_key_ && !first_) out_ << ", ";
        after_key_ = first_ = false;
    }
    JsonWriter& end_value() {
        if (depth_ == 0) out_ << '\n';
        return *this;
    }
    JsonWriter& open(char bracket);
    JsonWriter& close(char bracket);
    void break_line(size_t depth);
    void write_string(std::string_view text);

    Output& out_;
    size_t depth_ = 0;
    size_t spread_depth_ = 0;  ///< The open objects down to this depth give each member a line.
    bool first_ = true;
    bool after_key_ = false;
};

}  // namespace cavity::io
