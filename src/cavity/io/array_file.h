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

/// Reads .npy, Matrix Market or CSV, whichever the file's first bytes show it to be.
std::variant<NumericArray, CoordinateMatrix> read_array(const std::string& path);

/// Reads one row or one column with `read_array`.
std::vector<double> read_vector(const std::string& path);

}  // namespace cavity
