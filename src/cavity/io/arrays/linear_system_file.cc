#include "cavity/io/linear_system_file.h"

#include "cavity/base/fail.h"
#include "cavity/base/lists.h"
#include "cavity/io/arrays/array_file.h"
#include "cavity/io/arrays/matrix_market.h"

namespace cavity {

using namespace io;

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
        // The entries are sorted by column, so reading a symmetric file's as its transpose gives sorted rows.
        for (const auto [row, column, value] : file.entries)
            file.symmetric ? add(column, row, value) : add(row, column, value);
    };
    counting_sort(size, starts, entries, [&](size_t place, uint32_t column, double value) {
        columns[place] = column;
        values[place] = value;
    });
    return SymmetricMatrix::from_compressed<int64_t>(starts, columns, values);
}

}  // namespace

SymmetricMatrix io::to_symmetric_matrix(const CoordinateMatrix& file, const std::string& name) {
    return naming_the_file(name, [&] { return compress_entries(file); });
}

SymmetricMatrix read_symmetric_matrix(const std::string& path, const TableOptions& options) {
    FileArray contents = read_matrix(path, options);
    drop_header(contents, [](size_t rows, size_t columns) { return rows == columns; });
    if (const auto* file = std::get_if<CoordinateMatrix>(&contents)) return to_symmetric_matrix(*file, path);
    return naming_the_file(path, [&] {
        const auto& array = std::get<NumericArray>(contents);
        gaussian::require_square(array.shape[0], array.shape[1]);
        return SymmetricMatrix::from_dense(array.shape[0], array.to_doubles());
    });
}

}  // namespace cavity
