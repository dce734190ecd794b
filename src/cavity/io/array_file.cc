#include "cavity/io/array_file.h"

#include <algorithm>

#include "cavity/base/fail.h"
#include "cavity/base/limits.h"
#include "cavity/base/text.h"
#include "cavity/io/npy.h"
#include "cavity/io/number_rows.h"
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
    for (size_t line_number = 1; !text.empty(); ++line_number) {
        const size_t length =
            std::ranges::find_if(text, [](char c) { return c == '\n' || c == '\r'; }) - text.begin();
        rows.read_line(text.substr(0, length), line_number, values);
        text.remove_prefix(std::min(text.size(), length + 1 + text.substr(length).starts_with("\r\n")));
    }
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

std::variant<NumericArray, CoordinateMatrix> read_array(const std::string& path) {
    Input input(path);
    if (is_npy(path, input)) {
        NpyReader reader(input);
        return (reader.kind() == "f4" ? read_whole_npy<float> : read_whole_npy<double>)(reader, input.name());
    }
    using Contents = std::variant<NumericArray, CoordinateMatrix>;
    return parse_whole(input, [&](std::string_view text, const std::string& name) -> Contents {
        if (file_extension(path) == "mtx" || Tokenizer(text, name).accept("%%MatrixMarket"))
            return parse_matrix_market(text, name);
        return parse_numeric_csv(text, name);
    });
}

std::vector<double> read_vector(const std::string& path) {
    const auto contents = read_array(path);
    const auto* array = std::get_if<NumericArray>(&contents);
    const auto* sparse = std::get_if<CoordinateMatrix>(&contents);
    const std::vector<size_t> shape =
        array ? array->shape : std::vector{sparse->row_count, sparse->column_count};
    if (std::ranges::count_if(shape, [](size_t length) { return length != 1; }) > 1) {
        fail("{}: expected one row or one column of numbers, but the shape is ({}){}", path,
             list_names(shape.size(), [&](size_t k) { return std::to_string(shape[k]); }),
             shape.back() == 2 && file_extension(path) != "npy"
                 ? "; in one column, the decimal mark must be a point"
                 : "");
    }
    if (array) return array->to_doubles();
    require_memory(8.0 * shape[0] * shape[1], path);
    std::vector<double> values(shape[0] * shape[1]);
    for (const auto [row, column, value] : sparse->entries) values[row + column] = value;
    return values;
}

}  // namespace cavity
