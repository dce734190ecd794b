#include <fmt/format.h>

#include "cavity/io/error_rates_file.h"
#include "cavity/io/plumbing/csv_writer.h"
#include "cavity/io/plumbing/json_writer.h"

namespace cavity {

using namespace io;

namespace {

void report_point(const ErrorRates& rates, const ErrorRatePoint& point, const auto& visit) {
    const Setting& setting = rates.setting;
    if (!setting.level_name().empty()) visit(setting.level_name(), point.level);
    if (setting.has_gaps()) {
        uint64_t shots = 0;
        for (const ErrorRatePoint& other : rates.points) shots = std::max(shots, other.counts.frames);
        visit("rejected", static_cast<double>(shots - point.counts.frames) / shots);
    }
    point.report(setting.k, visit);
}

void write_rates_json(const ErrorRates& rates, Output& out) {
    JsonWriter json(out);
    json.begin_object();
    rates.setting.describe([&](const char* key, auto member) { json.field(key, rates.setting.*member); });
    json.field("interrupted", rates.interrupted).key("points").begin_array();
    for (const ErrorRatePoint& point : rates.points) {
        json.begin_object();
        report_point(rates, point, [&](std::string_view key, auto value) { json.field(key, value); });
        json.end_object();
    }
    json.end_array().end_object();
}

void write_rates_csv(const ErrorRates& rates, Output& out) {
    CsvWriter csv(out);
    report_point(rates, {}, [&](std::string_view key, auto) { csv.cell(key); });
    rates.setting.describe([&](const char* key, auto) { csv.cell(key); });
    csv.end_row();
    for (const ErrorRatePoint& point : rates.points) {
        report_point(rates, point, [&](std::string_view, auto value) { csv.cell(value); });
        rates.setting.describe([&](const char*, auto member) { csv.cell(rates.setting.*member); });
        csv.end_row();
    }
}

std::string rate_cell(std::string_view key, double value) {
    if (std::isnan(value)) return "-";
    if (key == "iterations" || key == "seconds") return fmt::format("{:.2f}", value);
    return key.starts_with("fer") || key == "ber" || key == "rejected" ? fmt::format("{:.2e}", value)
                                                                       : fmt::format("{}", value);
}

std::string rate_cell(std::string_view, uint64_t value) {
    return std::to_string(value);
}

void write_rates_table(const ErrorRates& rates, Output& out) {
    rates.setting.describe([&](const char* key, auto member) {
        const std::string value = fmt::format("{}", rates.setting.*member);
        if (!value.empty()) out << fmt::format("{:<12} {}\n", key, value);
    });
    std::vector<std::vector<std::string>> rows(1);
    report_point(rates, {}, [&](std::string_view key, auto) { rows[0].emplace_back(key); });
    for (const ErrorRatePoint& point : rates.points) {
        rows.emplace_back();
        report_point(rates, point,
                     [&](std::string_view key, auto value) { rows.back().push_back(rate_cell(key, value)); });
    }
    std::vector<size_t> widths(rows[0].size());
    for (const auto& row : rows) {
        for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
    }
    for (const auto& row : rows) {
        for (size_t i = 0; i < row.size(); ++i)
            out << (i == 0 ? "\n" : "  ") << fmt::format("{:>{}}", row[i], widths[i]);
    }
    out << '\n';
}

}  // namespace

void write_error_rates(const ErrorRates& rates, std::string_view format, Output& out) {
    (format == "json" ? write_rates_json : format == "csv" ? write_rates_csv : write_rates_table)(rates, out);
}

}  // namespace cavity
