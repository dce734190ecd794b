#include "cavity/io/check_matrix_file.h"

#include <algorithm>

#include "cavity/base/fail.h"
#include "cavity/io/arrays/matrix_market.h"
#include "cavity/io/plumbing/file_format.h"
#include "cavity/io/plumbing/input.h"
#include "cavity/io/plumbing/tokenizer.h"
#include "cavity/io/plumbing/whole_file.h"

namespace cavity {

using namespace io;

namespace {

/// Matrix Market has a banner, and the first line of .qc has three numbers where that of .alist has two.
std::string guess_matrix_format(std::string_view text) {
    Tokenizer in(text, "", {.separators = ",;", .line_comment = "#", .lines = true});
    in.next_line();
    if (in.peek().starts_with('%')) return "mtx";
    size_t numbers = 0;
    while (in.try_number()) ++numbers;
    return numbers == 3 ? "qc" : "alist";
}

void write_pattern_matrix(const BinaryMatrix& matrix, Output& out) {
    out << "%%MatrixMarket matrix coordinate pattern general\n";
    out << matrix.row_count() << ' ' << matrix.column_count() << ' ' << matrix.entry_count() << '\n';
    for (size_t j = 0; j < matrix.column_count(); ++j) {
        for (const uint32_t row : matrix.column(j)) out << row + 1 << ' ' << j + 1 << '\n';
    }
}

}  // namespace

bool is_check_matrix_path(std::string_view path) {
    const std::string_view format = format_of(path);
    return format == "alist" || format == "qc" || format == "mtx";
}

LdpcDefinition read_ldpc_file(const std::string& path, AlistOrder order) {
    return parse_whole(path, [&](std::string_view text, const std::string& name) -> LdpcDefinition {
        const std::string format =
            is_check_matrix_path(path) ? std::string(format_of(path)) : guess_matrix_format(text);
        if (format == "mtx") return {to_binary_matrix(parse_matrix_market(text, name), name)};
        if (format == "qc") return parse_qc(text, name);
        return {parse_alist(text, name, order)};
    });
}

void write_ldpc(const LdpcCode& code, Output& out, std::string_view format) {
    const bool in_order = std::ranges::adjacent_find(code.sent(), std::greater_equal()) == code.sent().end();
    if (!in_order || !code.known().empty() || (format != "qc" && !code.punctured().empty())) {
        fail("a .{} file cannot say which bits this code {}; save a code made from its matrix alone", format,
             !code.known().empty() ? "fixes at zero"
             : in_order            ? "punctures"
                                   : "repeats or reorders");
    }
    if (format == "alist") write_alist(code.checks(), out);
    if (format == "qc") write_qc(code, out);
    if (format == "mtx") write_pattern_matrix(code.checks(), out);
}

void write_ldpc_file(const LdpcCode& code, const std::string& path) {
    if (!is_check_matrix_path(path))
        fail("{}: the name of a parity-check matrix must end in .alist, .qc or .mtx", path);
    Output out(path);
    write_ldpc(code, out, format_of(path));
    out.commit();
}

}  // namespace cavity
