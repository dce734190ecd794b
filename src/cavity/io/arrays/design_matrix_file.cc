#include "cavity/io/arrays/design_matrix_file.h"

#include "cavity/base/limits.h"

namespace cavity::io {

DesignMatrixFile::DesignMatrixFile(const std::string& path, const std::string& observations_path,
                                   const TableOptions& options) {
    FileArray y = read_array(observations_path, NumberRows::Content::vector, options);
    FileArray contents = read_matrix(path, options);
    drop_header(contents, [&](size_t rows, size_t) {
        return may_fit(y, [&](size_t length, size_t width) { return length * width == rows; });
    });
    observations_ = to_vector(std::move(y), observations_path, shape_of(contents)[0]);
    if (auto* array = std::get_if<NumericArray>(&contents)) {
        take_array(std::move(*array));
    } else {
        take_entries(std::get<CoordinateMatrix>(contents));
    }
}

void DesignMatrixFile::take_array(NumericArray array) {
    using Order = glm::DenseMatrix::Order;
    array_ = std::move(array);
    const auto view = [&](const auto& values) {
        return std::make_unique<glm::DenseMatrix>(
            values.data(), array_.shape[0], array_.shape[1],
            array_.column_major ? Order::column_major : Order::row_major);
    };
    matrix_ = std::visit(view, array_.values);
}

void DesignMatrixFile::take_entries(const CoordinateMatrix& file) {
    const size_t rows = file.row_count, columns = file.column_count;
    require_memory(256.0 * (rows + columns), "the messages");
    if (2 * file.entries.size() > rows * columns) {
        Buffer<double> values(rows * columns, 0.0);
        for (const auto [row, column, value] : file.entries) values[row * columns + column] = value;
        return take_array({{rows, columns}, false, std::move(values)});
    }
    glm::SparseRows by_column;
    for (const auto [row, column, value] : file.entries) {
        while (by_column.starts.size() <= column) by_column.end_row();
        by_column.add(row, value);
    }
    by_column.end_row();
    matrix_ = std::make_unique<glm::SparseMatrix>(by_column.transposed(rows), columns);
}

}  // namespace cavity::io
