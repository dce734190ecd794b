#include "cli/report.h"

#include <fmt/format.h>

#include <algorithm>

#include "cavity/io/plumbing/json_writer.h"

namespace cavity::cli {

void Report::add(std::string key, Value value, std::string shown) {
    if (shown.empty()) shown = std::visit([](const auto& item) { return fmt::format("{}", item); }, value);
    items_.push_back({std::move(key), std::move(value), std::move(shown)});
}

void Report::write(std::string_view format, Output& out) const {
    if (format == "json") {
        io::JsonWriter json(out);
        json.begin_object();
        for (const Item& item : items_)
            std::visit([&](const auto& value) { json.field(item.key, value); }, item.value);
        json.end_object();
        return;
    }
    size_t width = 0;
    for (const Item& item : items_) width = std::max(width, item.key.size());
    for (const Item& item : items_) {
        std::string label = item.key;
        std::ranges::replace(label, '_', ' ');
        out << fmt::format("{:<{}}  {}\n", label, width, item.shown);
    }
}

}  // namespace cavity::cli
