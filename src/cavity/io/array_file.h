#pragma once

#include <span>
#include <string>
#include <variant>
#include <vector>

#include "cavity/base/buffer.h"
#include "cavity/io/input.h"
#include "cavity/io/matrix_market.h"

namespace cavity {

/// Numbers of any shape. A float32 file stays float32; every other type becomes float64.
struct NumericArray {
    std::vector<size_t> shape;
    bool column_major = false;
    std::variant<Buffer<double>, Buffer<float>> values;

    /// In row-major order.
    std::vector<double> to_doubles() const;
};

/// Rows of finite numbers, as `NumberRows` reads them.
NumericArray parse_numeric_csv(std::string_view text, const std::string& name);

using FileArray = std::variant<NumericArray, CoordinateMatrix>;

/// Reads .npy, Matrix Market or CSV, whichever the file's first bytes show it to be.
FileArray read_array(const std::string& path);
/// The same, refusing what has not two dimensions.
FileArray read_matrix(const std::string& path);

std::vector<size_t> shape_of(const FileArray& array);
/// In row-major order, zeros included. `name` stands for the file if they do not fit in memory.
std::vector<double> to_doubles(const FileArray& array, const std::string& name);

/// Reads one row or one column with `read_array`.
std::vector<double> read_vector(const std::string& path);

struct Columns {
    std::vector<double> values;  ///< One column after another.
    size_t count = 1;
};

/// Reads columns of `rows` numbers each. A single one may be written as a row.
Columns read_columns(const std::string& path, size_t rows, std::string_view what);

}  // namespace cavity
