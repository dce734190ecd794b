#include "cavity/io/array_file.h"

#include <algorithm>

#include "cavity/base/fail.h"
#include "cavity/base/limits.h"
#include "cavity/base/text.h"
#include "cavity/io/npy.h"
#include "cavity/io/number_rows.h"
#include "cavity/io/plain_text.h"
#include "cavity/io/tokenizer.h"
#include "cavity/io/whole_file.h"

namespace cavity {

namespace {

template <typename T>
NumericArray read_whole_npy(NpyReader& reader, const std::string& name) {
    require_memory(1.0 * sizeof(T) * reader.left(), name);
    Buffer<T> values(reader.left());
    reader.read(std::span(values));
    return {reader.shape(), reader.column_major(), std::move(values)};
}

}  // namespace

NumericArray parse_numeric_csv(std::string_view text, const std::string& name) {
    NumberRows rows(name, NumberRows::Infinities::refused);
    Buffer<double> values;
    for (size_t line_number = 1; !text.empty(); ++line_number)
        rows.read_line(take_line(text), line_number, values);
    if (rows.row_count() == 0) fail("{}: expected rows of numbers, but found none", name);
    return {{rows.row_count(), values.size() / rows.row_count()}, false, std::move(values)};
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

FileArray read_array(const std::string& path) {
    Input input(path);
    if (is_npy(path, input)) {
        NpyReader reader(input);
        return (reader.kind() == "f4" ? read_whole_npy<float> : read_whole_npy<double>)(reader, input.name());
    }
    return parse_whole(input, [&](std::string_view text, const std::string& name) -> FileArray {
        if (file_extension(path) == "mtx" || Tokenizer(text, name).accept("%%MatrixMarket"))
            return parse_matrix_market(text, name);
        return parse_numeric_csv(text, name);
    });
}

FileArray read_matrix(const std::string& path) {
    FileArray array = read_array(path);
    if (const size_t dimensions = shape_of(array).size(); dimensions != 2)
        fail("{}: a matrix has 2 dimensions, but this array has {}", path, dimensions);
    return array;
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

std::vector<double> read_vector(const std::string& path) {
    const FileArray array = read_array(path);
    const std::vector<size_t> shape = shape_of(array);
    if (std::ranges::count_if(shape, [](size_t length) { return length != 1; }) > 1) {
        fail("{}: expected one row or one column of numbers, but the shape is ({}){}", path,
             list_names(shape.size(), [&](size_t k) { return std::to_string(shape[k]); }),
             shape.back() == 2 && file_extension(path) != "npy"
                 ? "; in one column, the decimal mark must be a point"
                 : "");
    }
    return to_doubles(array, path);
}

Columns read_columns(const std::string& path, size_t rows, std::string_view what) {
    const FileArray array = read_array(path);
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

}  // namespace cavity
