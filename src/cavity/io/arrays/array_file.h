#pragma once

#include <span>
#include <string>
#include <variant>
#include <vector>

#include "cavity/base/buffer.h"
#include "cavity/base/function_ref.h"
#include "cavity/io/arrays/matrix_market.h"
#include "cavity/io/arrays/number_rows.h"
#include "cavity/io/plumbing/input.h"

namespace cavity::io {

/// An array of any shape. float16 and float32 are held as float32, and every other type as float64.
struct NumericArray {
    std::vector<size_t> shape;
    bool column_major = false;
    std::variant<Buffer<double>, Buffer<float>> values;
    /// Set if the first row of a text file may be a header, until `drop_header` decides.
    std::optional<NumberedRow> numbered_row;

    /// In row-major order.
    std::vector<double> to_doubles() const;
};

/// Rows of finite numbers, as `NumberRows` reads them.
NumericArray parse_numeric_csv(std::string_view text, const std::string& name,
                               NumberRows::Content content = NumberRows::Content::matrix,
                               const TableOptions& options = {});

using FileArray = std::variant<NumericArray, CoordinateMatrix>;

/// Reads .npy, Matrix Market or CSV, whichever the file's first bytes show it to be. Call `drop_header` next.
FileArray read_array(const std::string& path, NumberRows::Content content, const TableOptions& options = {});
/// As `read_array`, but refuses an array that is not two-dimensional.
FileArray read_matrix(const std::string& path, const TableOptions& options = {});

/// Whether a table of so many rows and columns is what the reader needs.
using SizeTest = FunctionRef<bool(size_t rows, size_t columns)>;

/// Whether the array passes the test, with or without a first row that may be a header.
bool may_fit(const FileArray& array, SizeTest fits);
/// Drops a numbered first row if it is a header.
void drop_header(FileArray& array, SizeTest fits);

std::vector<size_t> shape_of(const FileArray& array);
/// In row-major order, zeros included. `name` stands for the file if they do not fit in memory.
std::vector<double> to_doubles(const FileArray& array, const std::string& name);

/// Refuses an array that is not one row or one column. The expected `size` only tells a header from data; the
/// caller must check the length.
std::vector<double> to_vector(FileArray array, const std::string& name, size_t size);
std::vector<double> read_vector(const std::string& path, size_t size, const TableOptions& options = {});

struct Columns {
    std::vector<double> values;  ///< One column after another.
    size_t count = 1;
};

/// Reads columns of `rows` numbers each. A single one may be written as a row.
Columns read_columns(const std::string& path, size_t rows, std::string_view what,
                     const TableOptions& options = {});

}  // namespace cavity::io
