#include "cavity/io/array_file.h"

#include "cavity/io/scratch.test.h"

namespace cavity {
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
    for (const std::string& text : {"1,0\n0,4\n3,0\n"s, sparse + "3 2 3\n2 2 4\n3 1 3\n1 1 1\n"}) {
        EXPECT_THAT(read_columns(folder.write("b", text), 3, "b").values,
                    testing::ElementsAre(1, 0, 3, 0, 4, 0));
        EXPECT_REFUSED(read_columns(folder.path("b"), 2, "b"), "the matrix has 2 rows, but b has 3");
    }
    for (const std::string& row : {"0,5,0"s, sparse + "1 3 1\n1 2 5\n"})
        EXPECT_THAT(read_columns(folder.write("b", row), 3, "b").values, testing::ElementsAre(0, 5, 0));
}

TEST(ArrayFile, ReadsNpyInEitherOrder) {
    const ScratchFolder folder;
    const std::string header = "{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3), }\n";
    const std::string data = "\0\1\0\4\0\2\0\5\0\3\xFF\xFA"s;
    const auto array = std::get<NumericArray>(read_array(folder.write("a", npy_file(header, data))));
    EXPECT_THAT(array.to_doubles(), testing::ElementsAre(1, 2, 3, 4, 5, -6));
    EXPECT_REFUSED(read_vector(folder.path("a")), "the shape is (2, 3)");
    EXPECT_REFUSED(read_array(folder.write("b", npy_file(header, data.substr(1)))), "ends after 5");
    EXPECT_REFUSED(read_array(folder.write("c", npy_file(header, data + "x"))), "goes on after");
    EXPECT_REFUSED(read_array(folder.write("d", npy_file("{'descr': '<c16', 'shape': ()}", ""))), "'<c16'");
    EXPECT_REFUSED(read_array(folder.write("e.npy", "1,2,3,4,5")), "not a .npy file");
}

}  // namespace
}  // namespace cavity
