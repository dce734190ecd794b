#pragma once

#include <array>
#include <string>
#include <string_view>

#include "cavity/codes/ldpc/ldpc_code.h"
#include "cavity/io/output.h"

namespace cavity {

/// MacKay's own files give the columns first, and those of the ldpc package the rows. `automatic` reads
/// columns first, but refuses a matrix that would then have more rows than columns, unless cavity wrote it.
enum class AlistOrder : unsigned char { automatic, columns_first, rows_first };
constexpr auto names_of(AlistOrder) {
    return std::array{"auto", "columns-first", "rows-first"};
}

/// Reads MacKay's format: the sizes, the largest weights, each weight, and the lists of columns and rows.
BinaryMatrix parse_alist(std::string_view text, const std::string& name = "<alist>",
                         AlistOrder order = AlistOrder::automatic);
void write_alist(const BinaryMatrix& matrix, Output& out);

/// Reads AFF3CT's format: the sizes in blocks, each block's shift, and perhaps which block columns are sent.
LdpcDefinition parse_qc(std::string_view text, const std::string& name = "<qc>");
void write_qc(const LdpcCode& code, Output& out);

/// Whether the name ends in .alist, .qc or .mtx, before any .gz.
bool is_check_matrix_path(std::string_view path);
/// Reads a .alist, .qc or .mtx file. For any other name, or "-", the first line decides the format.
LdpcDefinition read_ldpc_file(const std::string& path, AlistOrder order = AlistOrder::automatic);
/// These refuse a code that the format cannot hold whole, such as a punctured one in .alist.
void write_ldpc(const LdpcCode& code, Output& out, std::string_view format);
void write_ldpc_file(const LdpcCode& code, const std::string& path);

}  // namespace cavity
