#include "cavity/codes/code_name.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <ranges>

#include "cavity/base/fail.h"
#include "cavity/base/options.h"
#include "cavity/base/spelling.h"

namespace cavity::codes {

CodeName::CodeName(std::string_view name) {
    std::string text;
    for (const unsigned char c : name) {
        if (std::isspace(c) == 0) text += static_cast<char>(std::tolower(c));
    }
    const size_t colon = text.find(':');
    family_ = text.substr(0, colon);
    if (colon == std::string::npos) return;
    for (const auto part : std::views::split(std::string_view(text).substr(colon + 1), ',')) {
        const std::string item(part.begin(), part.end());
        const size_t equals = item.find('=');
        if (equals == std::string::npos) {
            if (!item.empty()) items_.push_back({"", item});
            continue;
        }
        const std::string key = item.substr(0, equals);
        if (std::ranges::count(items_, key, &Item::key) > 0) fail("'{}' gives {} twice", name, key);
        items_.push_back({key, item.substr(equals + 1)});
    }
}

std::vector<std::string> CodeName::take_plain() {
    std::vector<std::string> values;
    for (const Item& item : items_) {
        if (item.key.empty()) values.push_back(item.value);
    }
    std::erase_if(items_, [](const Item& item) { return item.key.empty(); });
    return values;
}

std::optional<std::string> CodeName::take(std::string_view key) {
    known_keys_.emplace_back(key);
    const auto item = std::ranges::find(items_, key, &Item::key);
    if (item == items_.end()) return std::nullopt;
    std::string value = std::move(item->value);
    items_.erase(item);
    return value;
}

std::optional<uint32_t> CodeName::take_count(std::string_view key) {
    std::optional<uint32_t> count;
    if (const auto text = take(key)) parse_option(key, *text, count);
    return count;
}

void CodeName::finish() const {
    if (items_.empty()) return;
    const Item& item = items_.front();
    fail("{} codes take no '{}'; their keys are {}", family_, item.key.empty() ? item.value : item.key,
         list_and_suggest(item.key, known_keys_));
}

}  // namespace cavity::codes
