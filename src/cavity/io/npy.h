#pragma once

// NumPy's format, versions 1 to 3: booleans, integers, float32 and float64, in either byte order.

#include <vector>

#include "cavity/io/input.h"
#include "cavity/io/output.h"

namespace cavity {

/// By its first bytes or its name. Nothing is consumed.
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

/// For a row-major matrix whose numbers follow in this machine's byte order.
void write_npy_header(Output& out, std::string_view kind, size_t rows, size_t columns);

}  // namespace cavity
