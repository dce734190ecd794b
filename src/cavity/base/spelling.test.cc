#include "cavity/base/spelling.h"

#include "cavity/base/testing.test.h"

namespace cavity {
namespace {

TEST(Spelling, CountsEdits) {
    EXPECT_EQ(edit_distance("kitten", "sitting"), 3);
    EXPECT_EQ(edit_distance("sunday", "saturday"), 3);
    EXPECT_EQ(edit_distance("", "abc"), 3);
    EXPECT_EQ(edit_distance("abc", ""), 3);
    EXPECT_EQ(edit_distance("infre", "infer"), 1);
    EXPECT_EQ(edit_distance("Max_Iter", "max-iter"), 0);
}

TEST(Spelling, SuggestsOnlyWhatIsNear) {
    const std::vector<std::string> names = {"--tol", "--task", "--max-iter", "--memory-limit", "11"};
    const auto suggestion = [&](std::string_view typed) {
        return suggest_name(typed, names.size(), [&](size_t i) { return names[i]; });
    };
    EXPECT_EQ(suggestion("--maxiter"), ". Did you mean '--max-iter'?");
    EXPECT_EQ(suggestion("-tsak"), ". Did you mean '--task'?");
    EXPECT_EQ(suggestion("--mem"), ". Did you mean '--memory-limit'?");
    for (const char* far : {"--verbose", "--x", "--", "", "12"}) EXPECT_EQ(suggestion(far), "") << far;
}

}  // namespace
}  // namespace cavity
