#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cavity/base/spelling.h"
#include "common.h"

namespace cavity::python {

std::string to_text(nb::handle value) {
    const nb::str text(value);
    if (Py_ssize_t size = 0; const char* utf8 = PyUnicode_AsUTF8AndSize(text.ptr(), &size))
        return {utf8, static_cast<size_t>(size)};
    PyErr_Clear();
    return nb::bytes(text.attr("encode")("utf-8", "backslashreplace")).c_str();
}

void refuse_keyword(std::string_view keyword, std::span<const std::string> known) {
    auto names = nb::cast<std::vector<std::string>>(
        nb::module_::import_("cavity._keywords").attr("of_current_call")());
    names.insert(names.begin(), known.begin(), known.end());
    fail("unknown option '{}'; the options are {}{}", keyword, fmt::join(known, ", "),
         suggest_name(keyword, names.size(), [&](size_t i) { return names[i]; }));
}

}  // namespace cavity::python
