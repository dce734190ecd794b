#include "cavity/io/plumbing/input.h"

#include "cavity/io/output.h"
#include "cavity/io/plumbing/file_format.h"
#include "cavity/io/plumbing/scratch.test.h"

namespace cavity::io {
namespace {

std::string numbered_lines(size_t count, std::string_view line_end) {
    std::string text;
    for (size_t i = 0; i < count; ++i) (text += std::to_string(i)) += line_end;
    return text;
}

TEST(Input, ReadsGzipWholeAndInBlocks) {
    const ScratchFolder folder;
    const std::string text = numbered_lines(50'000, "\n");
    Output out(folder.path("a.GZ"));
    (out << text).commit();
    EXPECT_LT(std::filesystem::file_size(folder.path("a.GZ")), text.size() / 2);
    EXPECT_EQ(folder.read("a.GZ"), text);

    Input input(folder.path("a.GZ"), Input::Content::binary);
    std::string block(1000, ' ');
    std::string joined;
    while (const size_t count = input.read(block)) joined.append(block, 0, count);
    EXPECT_EQ(joined, text);

    std::filesystem::resize_file(folder.path("a.GZ"), std::filesystem::file_size(folder.path("a.GZ")) - 3);
    EXPECT_REFUSED(folder.read("a.GZ"), "a.GZ: the gzip data is truncated");
}

TEST(Input, BinaryDataMayStartLikeGzip) {
    const ScratchFolder folder;
    const std::string path = folder.write("shots.b8", "\x1f\x8b\x07 and so on");
    EXPECT_EQ(Input(path, Input::Content::binary).read_all(), "\x1f\x8b\x07 and so on");
    EXPECT_REFUSED(Input(path).read_all(), "corrupt");
}

TEST(Input, NamesWhatCannotBeRead) {
    const ScratchFolder folder;
    EXPECT_REFUSED(folder.read("absent"), "absent: No such file");
    EXPECT_REFUSED(folder.read(""), "Is a directory");
}

TEST(Input, SplitsLinesAtEveryKindOfLineEnd) {
    const ScratchFolder folder;
    const std::string last(200'000, 'x');
    for (const std::string line_end : {"\n", "\r\n", "\r"}) {
        for (const std::string& ending : {line_end, std::string()}) {
            Input input(folder.write(
                "lines", numbered_lines(30'000, line_end).append(line_end + last).append(ending)));
            for (size_t i = 0; i < 30'000; ++i) ASSERT_EQ(input.read_line(), std::to_string(i));
            EXPECT_EQ(input.read_line(), "");
            EXPECT_EQ(input.read_line(), last);
            EXPECT_EQ(input.read_line(), std::nullopt);
            EXPECT_EQ(input.line_number(), 30'002);
        }
    }
}

TEST(Input, FindsTheExtension) {
    EXPECT_EQ(format_of("a/b.UAI.gz"), "uai");
    EXPECT_EQ(format_of("b.xml"), "xmlbif");
    for (const char* path : {"a.uai/b", "-", "b.txt"}) EXPECT_EQ(format_of(path), "");
    EXPECT_EQ(output_format("a.CSV.gz", {"table", "csv"}), "csv");
    EXPECT_EQ(output_format("a.txt", {"table", "csv"}), "table");
    EXPECT_REFUSED(output_format("a.alist", {"table", "csv"}), "is for a parity-check matrix");
}

TEST(Input, PackedBitsAreGzipOnlyIfTheyUnpack) {
    const ScratchFolder folder;
    for (const std::string start : {"\x1F\x8B", "\x1F\x8B\x08"}) {
        for (const size_t zeros : {0, 5, 100'000}) {
            const std::string bits = start + std::string(zeros, '\0');
            EXPECT_EQ(Input(folder.write("a", bits), Input::Content::binary).read_all(), bits);
            (Output(folder.path("b.gz")) << bits).commit();
            std::filesystem::rename(folder.path("b.gz"), folder.path("b"));
            EXPECT_EQ(Input(folder.path("b"), Input::Content::binary).read_all(), bits);
        }
    }
}

}  // namespace
}  // namespace cavity::io
