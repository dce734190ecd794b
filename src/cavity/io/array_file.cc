#include "cavity/io/array_file.h"

#include <algorithm>

#include "cavity/base/fail.h"
#include "cavity/base/limits.h"
#include "cavity/base/text.h"
#include "cavity/io/tokenizer.h"

namespace cavity {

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
    std::string text(6, '\0');
    text.resize(input.read(text));
    if (text == "\x93NUMPY" || file_extension(path) == "npy") return parse_npy(input, text);
    if (text.starts_with("PK\x03\x04"))
        fail("{}: this is a zip archive, such as .npz or .xlsx; save the array as .npy or CSV", input.name());
    text += input.read_all();
    if (file_extension(path) == "mtx" || Tokenizer(text, input.name()).accept("%%MatrixMarket"))
        return parse_matrix_market(text, input.name());
    return parse_numeric_csv(text, input.name());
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
