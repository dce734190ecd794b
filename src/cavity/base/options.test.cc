#include "cavity/base/options.h"

#include "cavity/base/testing.test.h"

namespace cavity {
namespace {

enum class Pace { slow, very_fast };
constexpr auto names_of(Pace) {
    return std::array{"slow", "very-fast"};
}

template <typename T>
T parsed(std::string_view text) {
    T field{};
    parse_option("pace", text, field);
    return field;
}

TEST(Options, ParsesEachKindOfField) {
    EXPECT_EQ(parsed<Pace>("Very_Fast"), Pace::very_fast);
    EXPECT_EQ(parsed<size_t>("1e6"), 1'000'000);
    EXPECT_EQ(parsed<uint64_t>("18446744073709551615"), ~uint64_t{0});
    EXPECT_EQ(parsed<std::optional<double>>("0.25"), 0.25);
    EXPECT_TRUE(parsed<bool>("True"));
    EXPECT_EQ(parsed<ByteCount>("4G").bytes, size_t{4} << 30);
    EXPECT_EQ(parsed<ByteCount>("1.5 kib").bytes, 1536);
    EXPECT_EQ(parsed<ByteCount>("100").bytes, 100);
}

TEST(Options, NamesTheFieldAndWhatItTakes) {
    EXPECT_REFUSED(parsed<Pace>("brisk"), "unknown pace 'brisk'; the choices are slow, very-fast");
    EXPECT_REFUSED(parsed<size_t>("-1"), "pace must be a whole number");
    EXPECT_REFUSED(parsed<size_t>("2.5"), "pace must be a whole number");
    EXPECT_REFUSED(parsed<uint8_t>("256"), "at most 255");
    EXPECT_REFUSED(parsed<double>("nan"), "pace must be a number");
    EXPECT_REFUSED(parsed<double>("0,5"), "pace must be a number");
    EXPECT_REFUSED(parsed<ByteCount>("4X"), "a size such as");
}

TEST(Limits, RefusalGivesTheSizeNeeded) {
    EXPECT_REFUSED(require_memory(3 << 20, "the job", 1 << 20),
                   "the job needs 3 MiB of memory, but the memory limit is 1 MiB");
    EXPECT_THROW(require_memory(1e30, "the job"), LimitError);
}

}  // namespace
}  // namespace cavity
