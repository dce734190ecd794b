#include "cavity/base/spelling.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "cavity/base/text.h"

namespace cavity {

namespace {

/// These limits keep the search among the names of a huge model within a fraction of a second.
constexpr size_t kLongestTyped = 200;
constexpr size_t kMostLetterPairs = 100'000'000;

char folded(char c) {
    return c == '_' || c == ' ' ? '-' : lower_case(c);
}

bool abbreviates(std::string_view typed, std::string_view name) {
    return typed.size() >= 3 && std::ranges::equal(typed, name.substr(0, typed.size()), {}, folded, folded);
}

std::string_view without_dashes(std::string_view flag) {
    return flag.substr(std::min(flag.find_first_not_of('-'), flag.size()));
}

}  // namespace

size_t edit_distance(std::string_view a, std::string_view b) {
    // Three rows of the table of distances between the first i letters of a and the first j of b.
    std::vector<size_t> older(b.size() + 1), old(b.size() + 1), row(b.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (size_t i = 1; i <= a.size(); ++i) {
        older.swap(old);
        old.swap(row);
        row[0] = i;
        for (size_t j = 1; j <= b.size(); ++j) {
            const auto same = [&](size_t x, size_t y) { return folded(a[x - 1]) == folded(b[y - 1]); };
            row[j] = std::min({old[j] + 1, row[j - 1] + 1, old[j - 1] + (same(i, j) ? 0 : 1)});
            if (i > 1 && j > 1 && same(i, j - 1) && same(i - 1, j))
                row[j] = std::min(row[j], older[j - 2] + 1);
        }
    }
    return row.back();
}

std::string suggest_name(std::string_view typed, size_t count, FunctionRef<std::string(size_t)> name) {
    typed = without_dashes(typed);
    // A number that is out of range is not a typo for another number.
    if (typed.empty() || typed.size() > kLongestTyped || to_number<double>(typed)) return {};
    std::string nearest;
    size_t least = ~size_t{0};
    for (size_t i = 0, pairs = 0; i < count && pairs < kMostLetterPairs; ++i) {
        const std::string candidate = name(i);
        const std::string_view letters = without_dashes(candidate);
        pairs += (typed.size() + 8) * (letters.size() + 8);
        const size_t distance = edit_distance(typed, letters);
        const size_t longer = std::max(typed.size(), letters.size());
        const bool is_near = distance <= (longer + 1) / 3 || abbreviates(typed, letters);
        if (!is_near || distance >= least) continue;
        least = distance;
        nearest = candidate;
    }
    return nearest.empty() ? "" : ". Did you mean '" + nearest + "'?";
}

std::string list_and_suggest(std::string_view typed, size_t count, FunctionRef<std::string(size_t)> name) {
    return list_names(count, name) + suggest_name(typed, count, name);
}

std::string list_and_suggest(std::string_view typed, std::span<const std::string> names) {
    return list_and_suggest(typed, names.size(), [&](size_t i) { return names[i]; });
}

}  // namespace cavity
