#include "cavity/io/arrays/array_file.h"

#include <algorithm>
#include <utility>

#include "cavity/base/fail.h"
#include "cavity/base/limits.h"
#include "cavity/base/text.h"
#include "cavity/io/arrays/npy.h"
#include "cavity/io/plumbing/file_format.h"
#include "cavity/io/plumbing/tokenizer.h"
#include "cavity/io/plumbing/whole_file.h"

namespace cavity::io {

namespace {

template <typename T>
NumericArray read_whole_npy(NpyReader& reader, const std::string& name) {
    require_memory(1.0 * sizeof(T) * reader.left(), name);
    Buffer<T> values(reader.left());
    reader.read(std::span(values));
    return {reader.shape(), reader.column_major(), std::move(values)};
}

}  // namespace

NumericArray parse_numeric_csv(std::string_view text, const std::string& name, NumberRows::Content content,
                               const TableOptions& options) {
    NumberRows rows(text, name, content, options);
    Buffer<double> values;
    size_t count = 0;
    while (rows.read(values) > 0) ++count;
    if (count == 0) fail("{}: expected rows of numbers, but found none", name);
    return {{count, values.size() / count}, false, std::move(values), rows.numbered_row()};
}

std::vector<double> NumericArray::to_doubles() const {
    std::vector<double> stored =
        std::visit([](const auto& v) { return std::vector<double>(v.begin(), v.end()); }, values);
    if (!column_major) return stored;
    std::vector<double> ordered(stored.size());
    for (size_t k = 0; k < stored.size(); ++k) {
        size_t rest = k, place = 0;
        for (const size_t length : shape) {
            place = place * length + rest % length;
            rest /= length;
        }
        ordered[place] = stored[k];
    }
    return ordered;
}

FileArray read_array(const std::string& path, NumberRows::Content content, const TableOptions& options) {
    Input input(path);
    if (is_npy(path, input)) {
        NpyReader reader(input);
        const bool is_narrow = reader.kind() == "f4" || reader.kind() == "f2";
        return (is_narrow ? read_whole_npy<float> : read_whole_npy<double>)(reader, input.name());
    }
    return parse_whole(input, [&](std::string_view text, const std::string& name) -> FileArray {
        if (format_of(path) == "mtx" || Tokenizer(text, name).accept("%%MatrixMarket"))
            return parse_matrix_market(text, name);
        return parse_numeric_csv(text, name, content, options);
    });
}

FileArray read_matrix(const std::string& path, const TableOptions& options) {
    FileArray array = read_array(path, NumberRows::Content::matrix, options);
    if (const size_t dimensions = shape_of(array).size(); dimensions != 2)
        fail("{}: a matrix has 2 dimensions, but this array has {}", path, dimensions);
    return array;
}

bool may_fit(const FileArray& array, SizeTest fits) {
    std::vector<size_t> shape = shape_of(array);
    shape.resize(2, 1);
    const auto* table = std::get_if<NumericArray>(&array);
    return fits(shape[0], shape[1]) ||
           (table != nullptr && table->numbered_row && fits(shape[0] - 1, shape[1]));
}

void drop_header(FileArray& array, SizeTest fits) {
    auto* table = std::get_if<NumericArray>(&array);
    if (table == nullptr || !table->numbered_row) return;
    const size_t rows = table->shape[0], columns = table->shape[1];
    if (!std::exchange(table->numbered_row, {})->is_header(fits(rows, columns), fits(rows - 1, columns)))
        return;
    auto& values = std::get<Buffer<double>>(table->values);
    values.erase(values.begin(), values.begin() + columns);
    --table->shape[0];
}

std::vector<size_t> shape_of(const FileArray& array) {
    if (const auto* sparse = std::get_if<CoordinateMatrix>(&array))
        return {sparse->row_count, sparse->column_count};
    return std::get<NumericArray>(array).shape;
}

std::vector<double> to_doubles(const FileArray& array, const std::string& name) {
    const auto* sparse = std::get_if<CoordinateMatrix>(&array);
    if (sparse == nullptr) return std::get<NumericArray>(array).to_doubles();
    require_memory(8.0 * sparse->row_count * sparse->column_count, name);
    std::vector<double> values(sparse->row_count * sparse->column_count);
    for (const auto [row, column, value] : sparse->entries)
        values[row * sparse->column_count + column] = value;
    return values;
}

std::vector<double> to_vector(FileArray array, const std::string& name, size_t size) {
    drop_header(array, [&](size_t rows, size_t columns) {
        return std::min(rows, columns) == 1 && rows * columns == size;
    });
    const std::vector<size_t> shape = shape_of(array);
    if (std::ranges::count_if(shape, [](size_t length) { return length != 1; }) > 1) {
        fail("{}: expected one row or one column of numbers, but the shape is ({})", name,
             list_names(shape.size(), [&](size_t k) { return std::to_string(shape[k]); }));
    }
    return to_doubles(array, name);
}

std::vector<double> read_vector(const std::string& path, size_t size, const TableOptions& options) {
    return to_vector(read_array(path, NumberRows::Content::vector, options), path, size);
}

Columns read_columns(const std::string& path, size_t rows, std::string_view what,
                     const TableOptions& options) {
    FileArray array = read_array(path, NumberRows::Content::columns, options);
    drop_header(
        array, [&](size_t length, size_t width) { return length == rows || (length == 1 && width == rows); });
    std::vector<size_t> shape = shape_of(array);
    if (shape.size() > 2)
        fail("{}: {} has 1 or 2 dimensions, but this array has {}", path, what, shape.size());
    shape.resize(2, 1);
    if (shape[0] == 1 && rows != 1) std::swap(shape[0], shape[1]);
    if (shape[0] != rows) fail("{}: the matrix has {} rows, but {} has {}", path, rows, what, shape[0]);
    require_memory(24.0 * rows * shape[1], path);
    if (shape[1] == 1) return {to_doubles(array, path)};

    const std::vector<double> by_rows = to_doubles(array, path);
    Columns columns{std::vector<double>(by_rows.size()), shape[1]};
    for (size_t k = 0; k < by_rows.size(); ++k)
        columns.values[k % shape[1] * rows + k / shape[1]] = by_rows[k];
    return columns;
}

}  // namespace cavity::io
