#include "cli/inspect_matrix.h"

#include "cavity/io/input.h"
#include "cavity/io/matrix_market.h"

namespace cavity::cli {

bool is_matrix_path(const std::string& path) {
    return file_extension(path) == "mtx";
}

Report inspect_matrix(const std::string& path, std::optional<ByteCount>) {
    const CoordinateMatrix matrix = read_matrix_market(path);
    Report report;
    report.add("rows", matrix.row_count);
    report.add("non_zeros", matrix.entries.size());
    return report;
}

}  // namespace cavity::cli
