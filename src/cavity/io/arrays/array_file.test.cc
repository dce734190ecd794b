#include "cavity/io/arrays/array_file.h"

#include "cavity/io/plumbing/scratch.test.h"

namespace cavity::io {
namespace {

using namespace std::string_literals;

std::string npy_file(const std::string& header, const std::string& data) {
    return "\x93NUMPY\x01\0"s + static_cast<char>(header.size()) + '\0' + header + data;
}

TEST(ArrayFile, ReadsCsvAsPeopleSaveIt) {
    for (const char* text :
         {"1.5,-2\n3,4e0\n", "\uFEFF1.5,-2\r\n\r\n3,4\r\n,\r\n", "1,5;-2\r3;+4",
          "Run 7 of 9\na\tb\n1.5\t-2\n3\t4", "# saved by NumPy\n 1.5  -2 \n 3   4\n",
          ",0,1\n0,1.5,-2\n1,3,4\n", "\"\",\"V1\",\"V2\"\n\"a\",\"1,5\",-2\n\"b\",3,4,\n"}) {
        const NumericArray array = parse_numeric_csv(text, "a.csv");
        EXPECT_THAT(array.shape, testing::ElementsAre(2, 2)) << text;
        EXPECT_THAT(array.to_doubles(), testing::ElementsAre(1.5, -2, 3, 4)) << text;
    }
}

TEST(ArrayFile, NamesTheFaultInCsv) {
    EXPECT_REFUSED(parse_numeric_csv("1,2\r\n3\r\n", "a.csv"), "a.csv:2: expected 2 numbers");
    EXPECT_REFUSED(parse_numeric_csv("1,,2\n", "a.csv"), "a.csv:1: expected a finite number in column 2");
    EXPECT_REFUSED(parse_numeric_csv("NaN\n1\n", "a.csv"), "got 'NaN'");
    EXPECT_REFUSED(parse_numeric_csv("NA\n1\n", "a.csv"), "got 'NA'");
    EXPECT_REFUSED(parse_numeric_csv("#DIV/0!\n1\n", "a.csv"), "got '#DIV/0!'");
    EXPECT_REFUSED(parse_numeric_csv("x,2\n1,2\n", "a.csv"), "got 'x'");
    EXPECT_REFUSED(parse_numeric_csv("\"1,234\",2\n", "a.csv"), "got '1,234'");
    EXPECT_REFUSED(parse_numeric_csv("a,b\n", "a.csv"), "found none");
    EXPECT_REFUSED(parse_numeric_csv("1,2\n3,\xE9\1\n", "a.csv"), "got '\u00e9?'");
}

TEST(ArrayFile, RefusesAnEmptyColumn) {
    EXPECT_REFUSED(parse_numeric_csv("a,b,c\n1,2,\n3,4,\n", "a.csv"),
                   "a.csv:2: expected a finite number in column 3");
    EXPECT_REFUSED(parse_numeric_csv(",0,1\n0,1.5,\n1,2.5,\n", "a.csv"), "in column 3");
    EXPECT_REFUSED(parse_numeric_csv(",0,7\n,1,2\n", "a.csv"),
                   "a.csv:1: expected a finite number in column 1");
    EXPECT_THAT(parse_numeric_csv("a,b,\n1,2,\n3,4,\n", "a.csv").shape, testing::ElementsAre(2, 2));
}

TEST(ArrayFile, ReadsColumnsFromDenseAndSparseFiles) {
    const ScratchFolder folder;
    const std::string sparse = "%%MatrixMarket matrix coordinate real general\n";
    for (const std::string& text : {"1,0\n0,4.0\n3,0\n"s, sparse + "3 2 3\n2 2 4\n3 1 3\n1 1 1\n"}) {
        EXPECT_THAT(read_columns(folder.write("b", text), 3, "b").values,
                    testing::ElementsAre(1, 0, 3, 0, 4, 0));
        EXPECT_REFUSED(read_columns(folder.path("b"), 2, "b"), "the matrix has 2 rows, but b has 3");
    }
    for (const std::string& row : {"0,5,0"s, sparse + "1 3 1\n1 2 5\n"})
        EXPECT_THAT(read_columns(folder.write("b", row), 3, "b").values, testing::ElementsAre(0, 5, 0));
}

TEST(ArrayFile, TellsTheHeaderOfPandasFromDataBySize) {
    const ScratchFolder folder;
    const auto column = [&](const char* text, size_t rows) {
        return read_columns(folder.write("b", text), rows, "b").values;
    };
    EXPECT_THAT(column("0\n1\n2\n", 3), testing::ElementsAre(0, 1, 2));
    EXPECT_THAT(column("0\n1\n2\n", 2), testing::ElementsAre(1, 2));
    EXPECT_THAT(column("0,1,2\n4,5,6\n", 3), testing::ElementsAre(4, 5, 6));
    EXPECT_THAT(column("0,1,2\n4.5,5.5,6.5\n", 2), testing::ElementsAre(0, 4.5, 1, 5.5, 2, 6.5));
    EXPECT_REFUSED(column("b\n0\n1\n2\n", 2), "but b has 3");
    EXPECT_THAT(read_vector(folder.write("b", "2024\n7\n"), 1, {.header = YesOrNo::yes}),
                testing::ElementsAre(7));
}

TEST(ArrayFile, TellsDecimalCommasFromSeparators) {
    using enum NumberRows::Content;
    const auto read = [](const char* text, NumberRows::Content content,
                         DecimalMark mark = DecimalMark::automatic) {
        return parse_numeric_csv(text, "b", content, {.decimal = mark}).to_doubles();
    };
    EXPECT_THAT(read("1,5\n2\n", columns), testing::ElementsAre(1.5, 2));
    EXPECT_THAT(read("2\n1,125\n1,5\n", columns), testing::ElementsAre(2, 1.125, 1.5));
    EXPECT_THAT(read("1,5\n-0,5\n", matrix), testing::ElementsAre(1.5, -0.5));
    EXPECT_THAT(read("1,5E-1\n2,05\n", columns), testing::ElementsAre(0.15, 2.05));
    EXPECT_THAT(read("y\n1,5\n2,5\n", vector), testing::ElementsAre(1.5, 2.5));
    for (const char* text : {"1,5\n2,5.0\n", "a,b\n1,5\n2,5\n", "1, 5\n2, 5\n"})
        EXPECT_THAT(read(text, columns, DecimalMark::comma), testing::ElementsAre(1, 5, 2, 5)) << text;
    EXPECT_THAT(read("1,5\n2,5\n", matrix), testing::ElementsAre(1, 5, 2, 5));
    EXPECT_REFUSED(read("b\n1,5\n2,5\n", columns), "b:2: '1,5' may be two numbers");
    EXPECT_THAT(read("1,5\n2,5\n", columns, DecimalMark::point), testing::ElementsAre(1, 5, 2, 5));
    EXPECT_THAT(read("1,5\n2,5\n", columns, DecimalMark::comma), testing::ElementsAre(1.5, 2.5));
    EXPECT_REFUSED(read("1,234\n567\n", columns), "give --decimal comma");
}

TEST(ArrayFile, ReadsNpyInEitherOrder) {
    const ScratchFolder folder;
    const std::string header = "{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3), }\n";
    const std::string data = "\0\1\0\4\0\2\0\5\0\3\xFF\xFA"s;
    const auto array = std::get<NumericArray>(read_matrix(folder.write("a", npy_file(header, data))));
    EXPECT_THAT(array.to_doubles(), testing::ElementsAre(1, 2, 3, 4, 5, -6));
    EXPECT_REFUSED(read_vector(folder.path("a"), 6), "the shape is (2, 3)");
    EXPECT_REFUSED(read_matrix(folder.write("b", npy_file(header, data.substr(1)))), "ends after 5");
    EXPECT_REFUSED(read_matrix(folder.write("c", npy_file(header, data + "x"))), "goes on after");
    EXPECT_REFUSED(read_matrix(folder.write("d", npy_file("{'descr': '<c16', 'shape': ()}", ""))), "'<c16'");
    EXPECT_REFUSED(read_matrix(folder.write("e.npy", "1,2,3,4,5")), "not a .npy file");
}

}  // namespace
}  // namespace cavity::io
