#include "cavity/io/check_matrix_file.h"

#include <algorithm>

#include "cavity/base/fail.h"
#include "cavity/io/input.h"
#include "cavity/io/matrix_market.h"

namespace cavity {

namespace {

std::string check_matrix_format(const std::string& path) {
    std::string format = file_extension(path);
    if (format != "alist" && format != "qc" && format != "mtx") {
        fail("{}: the name of a parity-check matrix must end in .alist, .qc or .mtx", path);
    }
    return format;
}

void write_pattern_matrix(const BinaryMatrix& matrix, Output& out) {
    out << "%%MatrixMarket matrix coordinate pattern general\n";
    out << matrix.row_count() << ' ' << matrix.column_count() << ' ' << matrix.entry_count() << '\n';
    for (size_t j = 0; j < matrix.column_count(); ++j) {
        for (const uint32_t row : matrix.column(j)) out << row + 1 << ' ' << j + 1 << '\n';
    }
}

}  // namespace

LdpcDefinition read_ldpc_file(const std::string& path) {
    const std::string format = check_matrix_format(path);
    if (format == "mtx") return {read_binary_matrix(path)};
    Input input(path);
    if (format == "qc") return parse_qc(input.read_all(), input.name());
    return {parse_alist(input.read_all(), input.name())};
}

void write_ldpc_file(const LdpcCode& code, const std::string& path) {
    const std::string format = check_matrix_format(path);
    const bool in_order = std::ranges::adjacent_find(code.sent(), std::greater_equal()) == code.sent().end();
    if (!in_order || !code.known().empty() || (format != "qc" && !code.punctured().empty())) {
        fail("a .{} file cannot say which bits this code {}; save a code made from its matrix alone", format,
             !code.known().empty() ? "fixes at zero"
             : in_order            ? "punctures"
                                   : "repeats or reorders");
    }
    Output out(path);
    if (format == "alist") write_alist(code.checks(), out);
    if (format == "qc") write_qc(code, out);
    if (format == "mtx") write_pattern_matrix(code.checks(), out);
    out.commit();
}

}  // namespace cavity
