#include "cavity/io/plumbing/tokenizer.h"

#include <fmt/format.h>

#include <cmath>
#include <random>

#include "cavity/base/testing.test.h"

namespace cavity::io {
namespace {

TEST(Tokenizer, SplitsWordsMarksQuotesAndComments) {
    Tokenizer in("\xEF\xBB\xBFNode{a/b,\"x \\\"y\"/* c */caf\xE9// d\n-3}", "f",
                 {.punctuation = "{}",
                  .separators = ",",
                  .line_comment = "//",
                  .block_comments = true,
                  .quotes = true});
    EXPECT_FALSE(in.accept("no"));
    in.expect("node");
    in.expect("{");
    EXPECT_EQ(in.name("a name"), "a/b");
    EXPECT_EQ(in.name("a name"), "x \"y");
    EXPECT_EQ(in.name("a name"), "café");
    EXPECT_REFUSED(in.integer("a count"), "f:2:1: expected a count, but got '-3'");
    EXPECT_EQ(in.signed_integer("a label"), -3);
    EXPECT_REFUSED(in.name("a name"), "f:2:3: expected a name, but got '}'");
    in.expect("}");
    EXPECT_REFUSED(in.number("a number"), "but the file ends");
}

TEST(Tokenizer, KeepsToOneLineOnRequest) {
    Tokenizer in("1 2# c\r\n\r\n# d\r3 x", "f", {.line_comment = "#", .lines = true});
    EXPECT_EQ(in.integer("a count"), 1);
    EXPECT_REFUSED(in.integer("a count", 1), "expected a count (at most 1), but got '2'");
    EXPECT_EQ(in.integer("a count"), 2);
    EXPECT_REFUSED(in.integer("a count"), "f:1:7: expected a count, but the line ends");
    EXPECT_TRUE(in.next_line());
    EXPECT_EQ(in.integer("a count"), 3);
    EXPECT_REFUSED(in.expect_end(), "f:4:3: expected the end of the line");
    EXPECT_EQ(in.rest_of_line(), "x");
    EXPECT_FALSE(in.next_line());
    in.restart("18446744073709551617", 9);
    EXPECT_REFUSED(in.integer("a count"), "f:9:1: expected a count");
}

TEST(Tokenizer, ReadsNumbersAsStrtodDoes) {
    std::mt19937_64 random(1);
    for (int i = 0; i < 20'000; ++i) {
        const double value =
            std::ldexp(static_cast<double>(random() >> 11), -static_cast<int>(random() % 70));
        const std::string text = fmt::format("{:.{}f}", value, random() % 18);
        ASSERT_EQ(Tokenizer(text, "f").number("a number"), std::strtod(text.c_str(), nullptr)) << text;
    }
    Tokenizer in("+1E3 .5 2. -inf 5e-324 1e-999 1e999", "f");
    for (const double value : {1e3, 0.5, 2.0, -HUGE_VAL, 5e-324, 0.0})
        EXPECT_EQ(in.number("a number"), value);
    EXPECT_REFUSED(in.number("a number"), "too large");
    for (const char* text : {"1,5", "1.2.3", "1e", "1e2.5", "+-1", "."}) {
        EXPECT_REFUSED(Tokenizer(text, "f").number("a number"), "expected a number");
    }
    EXPECT_DOUBLE_EQ(*log_of_decimal("2e-5000"), std::log(2) - 5000 * std::log(10));
}

}  // namespace
}  // namespace cavity::io
