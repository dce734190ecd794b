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

/// NumPy's format, versions 1 to 3: booleans, integers, float32 and float64, in either byte order. `start` is
/// what has been read of the input already.
NumericArray parse_npy(Input& input, std::string_view start = {});

/// Rows of finite numbers, separated by commas, semicolons, tabs or spaces. Blank rows, comments after '#'
/// and lines of text above the numbers are skipped, and so is a first column whose heading is empty.
NumericArray parse_numeric_csv(std::string_view text, const std::string& name);

/// Reads .npy, Matrix Market or CSV, whichever the file's first bytes show it to be.
std::variant<NumericArray, CoordinateMatrix> read_array(const std::string& path);

/// Reads one row or one column with `read_array`.
std::vector<double> read_vector(const std::string& path);

}  // namespace cavity
