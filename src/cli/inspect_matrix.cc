#include "cli/inspect_matrix.h"

#include <fmt/core.h>

#include "cavity/gaussian/certificate.h"
#include "cavity/io/input.h"
#include "cavity/io/linear_system_file.h"
#include "cli/terminal.h"

namespace cavity::cli {

namespace {

template <typename T>
void add_finding(Report& report, const std::string& name, const T& value) {
    if constexpr (NamedEnum<T>) {
        report.add(name, std::string(name_of(value)));
    } else if constexpr (std::is_same_v<T, SpectralBounds>) {
        report.add(name + "_lower", value.lower);
        report.add(name + "_upper", value.upper);
    } else if constexpr (requires { value.has_value(); }) {
        if (value) add_finding(report, name, *value);
    } else {
        report.add(name, value);
    }
}

}  // namespace

bool is_matrix_path(const std::string& path) {
    const std::string extension = file_extension(path);
    return extension == "mtx" || extension == "npy" || extension == "csv";
}

Report inspect_matrix(const std::string& path, std::optional<ByteCount> memory_limit) {
    const gaussian::SymmetricMatrix a = read_symmetric_matrix(path);
    ProgressLine line;
    Report report;
    gaussian::certify(a, {.memory_limit = memory_limit, .progress = line.callback()})
        .describe([&](const char* name, const auto& value) { add_finding(report, name, value); });
    return report;
}

}  // namespace cavity::cli
