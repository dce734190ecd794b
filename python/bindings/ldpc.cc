#include <nanobind/stl/shared_ptr.h>

#include "cavity/codes/ldpc/constructions.h"
#include "cavity/io/check_matrix_file.h"
#include "common.h"

namespace cavity::python {

namespace {

using Columns = ArrayIn<uint32_t>;

std::optional<Support> to_support(const std::optional<Columns>& columns) {
    if (!columns) return std::nullopt;
    return Support(columns->data(), columns->data() + columns->size());
}

std::shared_ptr<LdpcCode> make_ldpc_code(const BinaryMatrix& checks, const std::optional<Columns>& sent,
                                         const Columns& known, const std::optional<Columns>& information) {
    LdpcDefinition definition{checks, to_support(sent), *to_support(known), to_support(information)};
    return without_gil([&] { return std::make_shared<LdpcCode>(std::move(definition)); });
}

BinaryMatrix expand_shifts(const ArrayIn<int32_t>& shifts, size_t size) {
    std::vector<Circulant> circulants;
    const size_t columns = shifts.shape(1);
    for (size_t i = 0; i < shifts.size(); ++i) {
        const int32_t shift = shifts.data()[i];
        if (shift < -1) fail("expected a shift, or -1 for a zero block, but got {}", shift);
        if (shift >= 0) circulants.emplace_back(i / columns, i % columns, shift);
    }
    return expand_circulants(shifts.shape(0), columns, size, circulants);
}

}  // namespace

void bind_ldpc(nb::module_& module) {
    nb::class_<LdpcCode, Code>(module, "LdpcCode")
        .def_prop_ro("checks", &LdpcCode::checks)
        .def_prop_ro("circulant_size", &LdpcCode::circulant_size)
        .def("sent", [](const LdpcCode& code) { return to_numpy(*code.definition().sent); })
        .def("known", [](const LdpcCode& code) { return to_numpy(code.definition().known); })
        .def("information", [](const LdpcCode& code) { return to_numpy(*code.definition().information); })
        .def("punctured", [](const LdpcCode& code) { return to_numpy(code.punctured()); })
        .def("save", [](const LdpcCode& code, const std::string& path) {
            without_gil([&] { write_ldpc_file(code, path); });
        });
    module.def("make_ldpc_code", &make_ldpc_code, "checks"_a, "sent"_a.none(), "known"_a,
               "information"_a.none());
    module.def("combine_transmissions", [](const std::vector<const LdpcCode*>& transmissions) {
        return without_gil([&] { return std::make_shared<LdpcCode>(combine_transmissions(transmissions)); });
    });
    module.def("expand_shifts", &expand_shifts);
    module.def("other_columns", [](size_t count, const Columns& columns) {
        return to_numpy(other_columns(count, as_span(columns)));
    });
}

}  // namespace cavity::python
