#include "cavity/io/models/regions_file.h"

#include "cavity/base/testing.test.h"

namespace cavity::io {
namespace {

TEST(RegionsFile, ReadsLinesAndJson) {
    FactorGraph model;
    for (const char* name : {"a", "b c", "é", "x[1]"}) model.add_variable(2, name);
    const std::vector<std::vector<VariableId>> expected{{0, 1}, {2, 3, 0}};
    for (const char* text : {"a \"b c\"\né x[1] a", "\xEF\xBB\xBF# loops\r\na,\"b c\",,\r\n\r\né;x[1];a\r\n",
                             "[[\"a\", \"b c\"],\n [\"\\u00e9\",\n \"x[1]\", \"a\"]]"})
        EXPECT_EQ(parse_regions(text, model), expected) << text;
    EXPECT_REFUSED(parse_regions("a\na d", model), "<text>:2:3:");
    EXPECT_REFUSED(parse_regions("[\"a\"]", model), "expected '['");
    EXPECT_REFUSED(parse_regions("[[\"a\"]", model), "expected '['");
    EXPECT_REFUSED(parse_regions("\n", model), "no region");
}

}  // namespace
}  // namespace cavity::io
