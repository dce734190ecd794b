#include "cavity/io/plumbing/file_format.h"

#include <algorithm>

#include "cavity/base/fail.h"
#include "cavity/base/text.h"

namespace cavity::io {

namespace {

struct KnownFormat {
    /// The first extension is the format's name.
    std::vector<std::string_view> extensions;
    std::string_view contents;
};

const KnownFormat* find_known_format(std::string_view path) {
    static const KnownFormat kKnown[] = {
        {{"json"}, "JSON"},
        {{"csv"}, "a table in CSV"},
        {{"npy"}, "a NumPy array"},
        {{"uai"}, "a model or a result in the UAI format"},
        {{"evid"}, "evidence in the UAI format"},
        {{"query"}, "a query in the UAI format"},
        {{"lg"}, "a model in toulbar2's format"},
        {{"bif"}, "a Bayesian network in BIF"},
        {{"xmlbif", "bifxml", "xml"}, "a Bayesian network in XMLBIF"},
        {{"net"}, "a Bayesian network in Hugin's format"},
        {{"fg"}, "a model in libDAI's format"},
        {{"dot", "gv"}, "a graph for Graphviz"},
        {{"mtx"}, "a matrix in Matrix Market's format"},
        {{"alist"}, "a parity-check matrix"},
        {{"qc"}, "a quasi-cyclic parity-check matrix"},
        {{"dem"}, "a detector error model"},
        {{"01"}, "rows of bits"},
        {{"b8"}, "packed shots"},
        {{"dets"}, "shots as lists of targets"},
        {{"hits"}, "shots as lists of indices"},
        {{"r8"}, "shots as run lengths"},
        {{"ptb64"}, "shots in groups of 64"},
        {{"cnf"}, "a formula in DIMACS"},
        {{"col"}, "a graph in DIMACS"},
    };
    if (is_gzip_path(path)) path.remove_suffix(3);
    const size_t dot = path.find_last_of("./");
    if (dot == std::string_view::npos || path[dot] != '.') return nullptr;
    const std::string extension = lower_case(path.substr(dot + 1));
    for (const KnownFormat& known : kKnown) {
        if (std::ranges::count(known.extensions, extension) != 0) return &known;
    }
    return nullptr;
}

}  // namespace

bool is_gzip_path(std::string_view path) {
    return path.size() >= 3 && equal_ignoring_case(path.substr(path.size() - 3), ".gz");
}

std::string_view format_of(std::string_view path) {
    const KnownFormat* known = find_known_format(path);
    return known != nullptr ? known->extensions.front() : "";
}

std::string_view contents_of(std::string_view path) {
    const KnownFormat* known = find_known_format(path);
    return known != nullptr ? known->contents : "";
}

std::string output_format(std::string_view path, const std::vector<const char*>& writable) {
    const std::string_view named = format_of(path);
    if (named.empty()) return writable.front();
    if (std::ranges::count(writable, named) != 0) return std::string(named);
    std::string endings;
    for (const std::string format : writable) {
        if (!format_of("." + format).empty()) endings += "." + format + ", ";
    }
    fail("cannot write {}: that name is for {}, which this result is not; end it in {}or in no known format",
         path, contents_of(path), endings);
}

}  // namespace cavity::io
