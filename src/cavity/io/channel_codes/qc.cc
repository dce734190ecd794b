#include <algorithm>

#include "cavity/base/fail.h"
#include "cavity/base/limits.h"
#include "cavity/codes/ldpc/circulants.h"
#include "cavity/io/check_matrix_file.h"
#include "cavity/io/plumbing/tokenizer.h"

namespace cavity {

using namespace io;

LdpcDefinition parse_qc(std::string_view text, const std::string& name) {
    Tokenizer in(text, name, {.separators = ",;", .line_comment = "#", .lines = true});
    in.next_line();
    const size_t header = in.position();
    const uint32_t columns = in.integer("a number of block columns", kMaxVariables);
    const uint32_t rows = in.integer("a number of block rows", kMaxVariables);
    const uint32_t size = in.integer("the size of a block", kMaxVariables);
    if (columns == 0 || size == 0)
        in.fail_at(header, "the number of block columns and their size must be at least 1");
    in.expect_end();

    std::vector<Circulant> circulants;
    const std::string shift_wanted = fmt::format("{} shifts on this line", columns);
    for (uint32_t row = 0; row < rows; ++row) {
        if (!in.next_line())
            in.fail_at(in.position(),
                       fmt::format("expected {} rows of shifts, but the file ends after {}", rows, row));
        for (uint32_t column = 0; column < columns; ++column) {
            const size_t start = in.position();
            const int64_t shift = in.signed_integer(shift_wanted);
            if (shift < -1)
                in.fail_at(start, fmt::format("expected a shift, or -1 for a zero block, but got {}", shift));
            if (shift >= 0) circulants.push_back({row, column, static_cast<uint32_t>(shift % size)});
        }
        in.expect_end();
    }
    LdpcDefinition code{in.blame(header, [&] { return expand_circulants(rows, columns, size, circulants); })};
    if (!in.next_line()) return code;

    code.sent.emplace();
    for (uint32_t column = 0; column < columns; ++column) {
        if (in.integer("a block column's mark (1 if sent, 0 if punctured)", 1) == 0) continue;
        for (uint32_t i = 0; i < size; ++i) code.sent->push_back(column * size + i);
    }
    if (in.next_line()) in.fail_expecting("the end of the file");
    return code;
}

void write_qc(const LdpcCode& code, Output& out) {
    const codes::CirculantForm form = codes::find_circulants(code.checks());
    if (form.size == 1 || form.hole || codes::count_overlaps(form.circulants) > 0 ||
        !std::ranges::is_sorted(form.places)) {
        fail(
            "a .qc file holds blocks that are each zero or one shifted identity, and this matrix is not made "
            "of those; use .alist");
    }
    const uint32_t columns = code.checks().column_count() / form.size,
                   rows = code.checks().row_count() / form.size;
    std::vector<uint32_t> sent_counts(columns, 0);
    for (const uint32_t column : code.sent()) ++sent_counts[column / form.size];
    if (std::ranges::any_of(sent_counts, [&](uint32_t count) { return count % form.size != 0; })) {
        fail("a .qc file can puncture only whole blocks of {} columns", form.size);
    }

    out << columns << ' ' << rows << ' ' << form.size << "\n\n";
    auto next = form.circulants.begin();
    for (uint32_t row = 0; row < rows; ++row) {
        for (uint32_t column = 0; column < columns; ++column) {
            const bool present = next != form.circulants.end() && next->row == row && next->column == column;
            out << (present ? int64_t{next++->shift} : -1) << (column + 1 < columns ? ' ' : '\n');
        }
    }
    if (code.n() == code.checks().column_count()) return;
    out << '\n';
    for (uint32_t column = 0; column < columns; ++column)
        out << (sent_counts[column] > 0 ? '1' : '0') << (column + 1 < columns ? ' ' : '\n');
}

}  // namespace cavity
