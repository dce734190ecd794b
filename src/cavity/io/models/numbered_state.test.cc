#include "cavity/io/models/numbered_state.h"

#include "cavity/base/testing.test.h"

namespace cavity::io {
namespace {

TEST(NumberedState, IsTheOnlyOneThatSpellsTheNumber) {
    FactorGraph model;
    const VariableId named = model.add_variable("dose", {"7.5", "1", "2", "2.0", "none"});
    const VariableId unnamed = model.add_variable(3);
    EXPECT_EQ(state_spelled_by(model, named, "7,50"), 0);
    EXPECT_EQ(state_spelled_by(model, named, "+1.0"), 1);
    EXPECT_EQ(state_spelled_by(model, named, "2.0"), 3);
    EXPECT_EQ(state_spelled_by(model, unnamed, "2.0"), 2);
    for (const char* text : {"2.00", "1,000", "4", "nan"})
        EXPECT_REFUSED(state_spelled_by(model, named, text), text);
    for (const char* text : {"3", "0.5", "-1.0"}) EXPECT_FALSE(find_numbered_state(model, unnamed, text));
}

}  // namespace
}  // namespace cavity::io
