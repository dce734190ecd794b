#include "cavity/io/linear_system_file.h"

#include "cavity/base/counting_sort.h"
#include "cavity/base/fail.h"
#include "cavity/base/limits.h"
#include "cavity/io/array_file.h"

namespace cavity {

namespace {

using gaussian::SymmetricMatrix;

template <typename Make>
SymmetricMatrix naming_the_file(const std::string& name, const Make& make) {
    try {
        return make();
    } catch (const InputError& error) {
        fail("{}: {}", name, error.what());
    }
}

SymmetricMatrix compress_entries(const CoordinateMatrix& file) {
    const size_t size = file.row_count, count = file.entries.size();
    gaussian::require_square(size, file.column_count);
    if (count < size)
        fail("the matrix has a zero diagonal entry: it has {} rows, but only {} non-zero entries", size,
             count);
    Buffer<int64_t> starts, columns(count);
    Buffer<double> values(count);
    const auto entries = [&](const auto& add) {
        for (const auto& entry : file.entries) add(entry.row, entry);
    };
    counting_sort(size, starts, entries, [&](size_t place, const auto& entry) {
        columns[place] = entry.column;
        values[place] = entry.value;
    });
    return SymmetricMatrix::from_compressed<int64_t>(starts, columns, values);
}

}  // namespace

SymmetricMatrix to_symmetric_matrix(const CoordinateMatrix& file, const std::string& name) {
    return naming_the_file(name, [&] { return compress_entries(file); });
}

SymmetricMatrix read_symmetric_matrix(const std::string& path) {
    const auto contents = read_array(path);
    if (const auto* file = std::get_if<CoordinateMatrix>(&contents)) return to_symmetric_matrix(*file, path);
    return naming_the_file(path, [&] {
        const auto& array = std::get<NumericArray>(contents);
        if (array.shape.size() != 2)
            fail("a matrix has 2 dimensions, but this array has {}", array.shape.size());
        gaussian::require_square(array.shape[0], array.shape[1]);
        return SymmetricMatrix::from_dense(array.shape[0], array.to_doubles());
    });
}

Columns read_columns(const std::string& path, size_t rows, std::string_view what) {
    const auto contents = read_array(path);
    const auto* array = std::get_if<NumericArray>(&contents);
    const auto* sparse = std::get_if<CoordinateMatrix>(&contents);
    std::vector<size_t> shape = array ? array->shape : std::vector{sparse->row_count, sparse->column_count};
    if (shape.size() > 2)
        fail("{}: {} has 1 or 2 dimensions, but this array has {}", path, what, shape.size());
    shape.resize(2, 1);
    const bool is_row = shape[0] == 1 && rows != 1;
    if (is_row) std::swap(shape[0], shape[1]);
    if (shape[0] != rows) fail("{}: the matrix has {} rows, but {} has {}", path, rows, what, shape[0]);
    require_memory(24.0 * rows * shape[1], path);
    Columns columns{std::vector<double>(rows * shape[1]), shape[1]};
    if (sparse) {
        for (const auto [row, column, value] : sparse->entries)
            columns.values[is_row ? column : column * rows + row] = value;
        return columns;
    }
    const std::vector<double> by_rows = array->to_doubles();
    for (size_t k = 0; k < by_rows.size(); ++k)
        columns.values[k % shape[1] * rows + k / shape[1]] = by_rows[k];
    return columns;
}

}  // namespace cavity
