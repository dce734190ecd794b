#pragma once

// NumPy's format, versions 1 to 3: booleans, integers, and floats of 16 to 64 bits, in either byte order.

#include <optional>
#include <vector>

#include "cavity/io/output.h"
#include "cavity/io/plumbing/input.h"

namespace cavity::io {

/// Judges by the file's first bytes or its name, and consumes nothing.
bool is_npy(const std::string& path, Input& input);

class NpyReader {
  public:
    /// Reads the header.
    explicit NpyReader(Input& input);

    const std::vector<size_t>& shape() const { return shape_; }
    bool column_major() const { return column_major_; }
    /// The dtype without its byte order, such as "f4".
    std::string_view kind() const { return std::string_view(type_).substr(type_.empty() ? 0 : 1); }
    size_t left() const { return size_ - done_; }

    /// The next numbers in the order stored, as floats or doubles, or as bytes if the kind is b1 or u1.
    /// At most `left()` may be asked for.
    template <typename T>
    void read(std::span<T> values);

  private:
    std::string read_header_bytes(size_t count);
    void read_header();
    template <typename Stored, typename T>
    void read_as(std::span<T> values);

    Input& input_;
    std::vector<size_t> shape_;
    bool column_major_ = false;
    std::string type_;
    size_t size_ = 1, done_ = 0;
};

/// Writes the header of a row-major array whose numbers follow in this machine's byte order.
void write_npy_header(Output& out, std::string_view kind, const std::vector<size_t>& shape);

/// "f8" for a double.
template <typename T>
std::string npy_kind() {
    return (std::is_floating_point_v<T> ? "f" : std::is_signed_v<T> ? "i" : "u") + std::to_string(sizeof(T));
}

/// The bytes of a vector or a span of numbers.
std::string_view stored_bytes(const auto& values) {
    return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(values[0])};
}

/// Writes a whole row-major array.
template <typename Values>
void write_npy(Output& out, const std::vector<size_t>& shape, const Values& values) {
    write_npy_header(out, npy_kind<typename Values::value_type>(), shape);
    out << stored_bytes(values);
}

/// Writes a matrix, a block of rows at a time.
template <typename T>
class NpyWriter {
  public:
    /// The header comes first and counts the rows, so without `rows` they are held until `finish`.
    NpyWriter(Output& out, size_t width, std::optional<size_t> rows = {})
        : out_(out), width_(width), holds_rows_(!rows) {
        if (rows) write_npy_header(out, npy_kind<T>(), {*rows, width});
    }

    void write(std::span<const T> values, size_t rows) {
        rows_ += rows;
        if (holds_rows_) held_.emplace_back(stored_bytes(values));
        if (!holds_rows_) out_ << stored_bytes(values);
    }
    void finish() {
        if (holds_rows_) write_npy_header(out_, npy_kind<T>(), {rows_, width_});
        for (const std::string& block : held_) out_ << block;
    }

  private:
    Output& out_;
    size_t width_, rows_ = 0;
    bool holds_rows_;
    std::vector<std::string> held_;
};

}  // namespace cavity::io
