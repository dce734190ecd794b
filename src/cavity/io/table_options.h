#pragma once

#include <array>

namespace cavity {

/// A yes-or-no option about a file. With `automatic`, the file's content must settle it.
enum class YesOrNo : unsigned char { automatic, yes, no };
constexpr auto names_of(YesOrNo) {
    return std::array{"auto", "yes", "no"};
}

enum class DecimalMark : unsigned char { automatic, point, comma };
constexpr auto names_of(DecimalMark) {
    return std::array{"auto", "point", "comma"};
}

/// The user's answers where the text of a table of numbers is ambiguous.
struct TableOptions {
    YesOrNo header = YesOrNo::automatic;
    DecimalMark decimal = DecimalMark::automatic;

    void describe(auto&& visit) {
        visit("header", header, "Whether a table's first row of numbers, such as 0,1,2, is a header");
        visit("decimal", decimal, "The decimal mark, where a table's 1,5 could be one number or two");
    }
};

}  // namespace cavity
