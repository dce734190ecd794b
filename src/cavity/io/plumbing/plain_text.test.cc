#include "cavity/io/plumbing/plain_text.h"

#include "cavity/base/testing.test.h"
#include "cavity/io/plumbing/tokenizer.h"

namespace cavity::io {
namespace {

TEST(PlainText, NamesWhatIsNoText) {
    EXPECT_EQ(plain_text("\uFEFFPK 1", "a"), "PK 1");
    EXPECT_REFUSED(plain_text("\x93NUMPY\1", "a"), "a: this is a .npy array");
    EXPECT_REFUSED(plain_text("\x1F\x8B\x08", "a"), "gzip");
    EXPECT_REFUSED(plain_text("\xFD\x37zXZ", "a"), "xz");
    EXPECT_REFUSED(plain_text("\xFF\xFE", "a"), "UTF-16");
}

TEST(PlainText, TakesLinesWithAnyEnd) {
    const std::string lengthy(1024, 'x'), whole = "a\r\n\rb\n" + lengthy + "\r\nc";
    std::vector<std::string_view> lines;
    for (std::string_view text = whole; !text.empty();) lines.push_back(take_line(text));
    EXPECT_THAT(lines, testing::ElementsAre("a", "", "b", lengthy, "c"));
}

TEST(PlainText, QuotesWholeCharacters) {
    const std::string start(39, 'a');
    EXPECT_EQ(quote_input(start + "\u20acb"), "'" + start + "\u20ac...'");
    EXPECT_EQ(quote_input(std::string("a\0\x1b", 3)),
              "'a?"
              "?'");
}

// The sanitizers see a read past the end, since no zero byte follows.
TEST(PlainText, NanIsNoDecimal) {
    const std::vector<char> text = {'1', 'e', 'n', 'a', 'n'};
    EXPECT_FALSE(log_of_decimal({text.begin(), text.end()}));
    EXPECT_FALSE(log_of_decimal({text.begin() + 2, text.end()}));
}

}  // namespace
}  // namespace cavity::io
