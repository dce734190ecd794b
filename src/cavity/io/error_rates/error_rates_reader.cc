#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "cavity/base/fail.h"
#include "cavity/base/options.h"
#include "cavity/base/text.h"
#include "cavity/io/error_rates_file.h"
#include "cavity/io/plumbing/csv_reader.h"
#include "cavity/io/plumbing/plain_text.h"
#include "cavity/io/plumbing/whole_file.h"

namespace cavity {

using namespace io;

namespace {

/// A point's figures and the run's setting, as text by key.
using RateFields = std::map<std::string, std::string, std::less<>>;

std::vector<RateFields> rate_fields_in_json(std::string_view text) {
    const auto add_members = [](const nlohmann::json& object, RateFields fields) {
        for (const auto& [key, value] : object.items()) {
            if (value.is_string()) fields[key] = value.template get<std::string>();
            if (value.is_number() || value.is_boolean()) fields[key] = value.dump();
        }
        return fields;
    };
    try {
        const nlohmann::json document = nlohmann::json::parse(text);
        const RateFields setting = add_members(document, {});
        std::vector<RateFields> points;
        for (const nlohmann::json& point : document.at("points"))
            points.push_back(add_members(point, setting));
        return points;
    } catch (const nlohmann::json::exception& error) {
        fail("{}", error.what());
    }
}

std::vector<std::string> rate_cells(std::string_view line, char separator) {
    CsvRecord record;
    if (!record.parse(line, separator)) fail("a quote is never closed");
    std::vector<std::string> cells;
    for (size_t i = 0; i < record.used(); ++i) {
        if (separator != ' ' || !record[i].empty()) cells.emplace_back(record[i]);
    }
    return cells;
}

/// The table has lines of a key and a value above its columns; CSV has the columns alone.
std::vector<RateFields> rate_fields_in_columns(std::string_view text) {
    RateFields setting;
    std::vector<RateFields> points;
    std::vector<std::string> keys;
    char separator = ' ';
    while (!text.empty()) {
        const std::string_view line = trim(take_line(text));
        if (line.find_first_not_of(",;") == std::string_view::npos) continue;
        if (!keys.empty()) {
            const std::vector<std::string> cells = rate_cells(line, separator);
            if (cells.size() != keys.size())
                fail("point {} has {} cells under {} headings", points.size() + 1, cells.size(), keys.size());
            RateFields& fields = points.emplace_back(setting);
            for (size_t i = 0; i < keys.size(); ++i) fields[keys[i]] = cells[i];
        } else if (line.find("frame_errors") != line.npos && line.find("bit_errors") != line.npos) {
            const size_t mark = line.find_first_of(",;\t");
            separator = mark == std::string_view::npos ? ' ' : line[mark];
            keys = rate_cells(line, separator);
        } else if (const size_t space = line.find(' '); space != std::string_view::npos) {
            setting[std::string(line.substr(0, space))] = trim(line.substr(space));
        }
    }
    if (keys.empty()) fail("no line has the headings frame_errors and bit_errors");
    return points;
}

template <typename T>
T rate_field(const RateFields& fields, std::string_view key) {
    T value{};
    const auto field = fields.find(key);
    if (field != fields.end()) {
        parse_option(key, field->second, value);
    } else if (key != "modulation" && key != "messages") {
        fail("it gives no {}", key);
    }
    return value;
}

ErrorRatePoint rate_point(const RateFields& fields, const Setting& setting) {
    const auto count = [&](const char* key) { return rate_field<uint64_t>(fields, key); };
    const auto amount = [&](const char* key) {
        const auto value = rate_field<double>(fields, key);
        if (!(value >= 0 && value < 1e18)) fail("{} cannot be {}", key, value);
        return value;
    };
    Counts counts{count("frames"), count("frame_errors"), count("bit_errors"), count("invalid")};
    if (counts.frames > uint64_t{1} << 62) fail("frames cannot be {}", counts.frames);
    if (std::max(counts.frame_errors, counts.invalid) > counts.frames)
        fail("a point has more failures than its {} frames", counts.frames);
    if (counts.frames > 0)
        counts.iterations =
            static_cast<uint64_t>(std::min(0x1p63, std::round(amount("iterations") * counts.frames)));
    const std::string_view level_name = setting.level_name();
    return {level_name.empty() ? 0 : rate_field<double>(fields, level_name), counts, amount("seconds")};
}

ErrorRates rates_from(const std::vector<RateFields>& points) {
    if (points.empty()) fail("it holds no points");
    ErrorRates rates;
    for (const RateFields& fields : points) {
        rates.setting.describe([&]<typename T>(const char* key, T Setting::* member) {
            const T value = rate_field<T>(fields, key);
            if (!rates.points.empty() && value != rates.setting.*member)
                fail("its points differ in their {}", key);
            rates.setting.*member = value;
        });
        const ErrorRatePoint point = rate_point(fields, rates.setting);
        if (std::ranges::count(rates.points, point.level, &ErrorRatePoint::level) > 0)
            fail("it has the level {} twice", point.level);
        rates.points.push_back(point);
    }
    rates.interrupted = points[0].contains("interrupted") && rate_field<bool>(points[0], "interrupted");
    return rates;
}

}  // namespace

ErrorRates parse_error_rates(std::string_view text, const std::string& name) {
    text = plain_text(text, name);
    try {
        return rates_from(trim(text).starts_with('{') ? rate_fields_in_json(text)
                                                      : rate_fields_in_columns(text));
    } catch (const InputError& error) {
        fail("{}: expected the output of a simulation, but {}", name, printable(error.what()));
    }
}

ErrorRates read_error_rates(const std::string& path) {
    return parse_whole(path, parse_error_rates);
}

}  // namespace cavity
