#include "cavity/io/check_matrix_file.h"

#include "cavity/codes/ldpc/standards.h"
#include "cavity/io/plumbing/scratch.test.h"

namespace cavity::io {
namespace {

TEST(Alist, ReadsPaddedAndUnpaddedFiles) {
    const auto expected = BinaryMatrix::from_entries(2, 4, Support{0, 0, 1, 1}, Support{0, 1, 1, 2});
    EXPECT_EQ(parse_alist("4 2\n2 2\n1 2 1 0\n2 2\n1 0\n1 2\n2 0\n0 0\n1 2\n2 3\n"), expected);
    EXPECT_EQ(parse_alist("\xEF\xBB\xBF# title\r\n4 2\r\n2 2\r\n1 2 1 0\r\n2 2\r\n# columns\r\n1\r\n2 "
                          "1\r\n2\r\n\r\n1 2\r\n2 3"),
              expected);
}

TEST(Alist, NamesTheLineOfAFault) {
    const std::string head = "3 2\n2 2\n1 2 1\n2 2\n";
    EXPECT_REFUSED(parse_alist(head + "1\n1 2\n2\n1 2\n1 3\n", "h"),
                   "h:9:1: the two halves disagree: row 2 lists column 1");
    EXPECT_REFUSED(parse_alist(head + "1\n1 3\n", "h"),
                   "h:6:3: column 2 has weight 2, so expected a row from 1 to 2");
    EXPECT_REFUSED(parse_alist(head + "1\n1 1\n", "h"), "h:6:1: column 2 lists row 1 twice");
    EXPECT_REFUSED(parse_alist(head + "1\n1 2\n2\n1 2\n", "h"), "expected a column's number");
    EXPECT_REFUSED(parse_alist("1000000000 1000000000\n1 1\n1", "h"), "h:3:");
}

TEST(Qc, ReadsShiftsAndPuncturing) {
    const LdpcDefinition code = parse_qc("3 1 3\n\n1 -1 3\n\n1 1 0\n");
    EXPECT_EQ(code.checks,
              BinaryMatrix::from_entries(3, 9, Support{0, 1, 2, 0, 1, 2}, Support{1, 2, 0, 6, 7, 8}));
    EXPECT_EQ(code.sent, (Support{0, 1, 2, 3, 4, 5}));
    EXPECT_FALSE(parse_qc("2 1 3\n0 0").sent);
    EXPECT_REFUSED(parse_qc("3 2 3\n0 0\n0 0 0", "q"), "q:2:4: expected 3 shifts on this line");
    EXPECT_REFUSED(parse_qc("2 1 3\n0 -2", "q"), "q:2:3: expected a shift, or -1");
    EXPECT_REFUSED(parse_qc("2 1 3\n0 0\n1 2", "q"), "q:3:3:");
    EXPECT_REFUSED(parse_qc("2 1 1000000000\n0 0", "q"), "exceed the limits");
}

TEST(CheckMatrixFile, ReadsWhatItWroteUnderAnyName) {
    const ScratchFolder folder;
    const LdpcCode code(wifi_definition(648, "3/4"));
    for (const char* name : {"h.alist", "h.QC", "h.mtx.gz"}) {
        write_ldpc_file(code, folder.path(name));
        EXPECT_EQ(read_ldpc_file(folder.path(name)).checks, code.checks());
        EXPECT_EQ(read_ldpc_file(folder.write("h.txt", folder.read(name))).checks, code.checks());
    }
}

TEST(CheckMatrixFile, WritesACodeWholeOrNotAtAll) {
    const ScratchFolder folder;
    const LdpcCode punctured(nr_definition({.k = 88, .n = 264, .bg = 1}));
    EXPECT_REFUSED(write_ldpc_file(punctured, folder.path("h.alist")), "punctures");
    EXPECT_REFUSED(
        write_ldpc_file(LdpcCode(nr_definition({.k = 88, .n = 263, .bg = 1})), folder.path("h.qc")),
        "whole blocks");
    EXPECT_REFUSED(
        write_ldpc_file(LdpcCode(nr_definition({.k = 87, .n = 260, .bg = 1})), folder.path("h.qc")),
        "fixes at zero");
    EXPECT_EQ(folder.file_count(), 0);
    write_ldpc_file(punctured, folder.path("h.qc"));
    EXPECT_EQ(read_ldpc_file(folder.path("h.qc")).sent, punctured.definition().sent);
}

}  // namespace
}  // namespace cavity::io
