#include "cli/inspect_matrix.h"

#include "cavity/io/arrays/matrix_market.h"
#include "cavity/io/check_matrix_file.h"
#include "cavity/io/linear_system_file.h"
#include "cavity/io/model_file.h"
#include "cavity/io/plumbing/file_format.h"
#include "cavity/io/plumbing/tokenizer.h"
#include "cavity/io/plumbing/whole_file.h"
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

std::variant<FactorGraph, gaussian::SymmetricMatrix> load_model_or_matrix(const std::string& path) {
    using Loaded = std::variant<FactorGraph, gaussian::SymmetricMatrix>;
    const std::string_view extension = io::format_of(path);
    if (extension == "mtx" || extension == "npy" || extension == "csv") return read_symmetric_matrix(path);
    if (model_format_of(path)) return load_model(path);
    return io::parse_whole(path, [](std::string_view text, const std::string& name) -> Loaded {
        if (!io::Tokenizer(text, name).accept("%%MatrixMarket")) return parse_model(text, {}, name);
        return io::to_symmetric_matrix(io::parse_matrix_market(text, name), name);
    });
}

Report inspect_matrix(const gaussian::SymmetricMatrix& a, gaussian::CertificateOptions options) {
    ProgressLine line;
    options.progress = line.callback();
    Report report;
    gaussian::certify(a, options).describe([&](const char* name, const auto& value) {
        add_finding(report, name, value);
    });
    return report;
}

Report inspect_error_model(const FoldedModel& model) {
    Report report;
    SyndromeDecoder(model).summary().describe(
        [&](const char* name, const auto& value) { add_finding(report, name, value); });
    return report;
}

Report inspect_check_matrix(const BinaryMatrix& checks) {
    Report report;
    report.add("rows", checks.row_count());
    report.add("columns", checks.column_count());
    report.add("ones", checks.entry_count());
    report.add("largest_row_weight", checks.transposed().largest_column_weight());
    report.add("largest_column_weight", checks.largest_column_weight());
    return report;
}

}  // namespace cavity::cli
