#include <nanobind/stl/tuple.h>

#include "cavity/io/dem.h"
#include "cavity/syndrome/decoder.h"
#include "common.h"

namespace cavity::python {

namespace {

void bind_error_model(nb::module_& module) {
    nb::class_<BinaryMatrix>(module, "BinaryMatrix")
        .def("__init__",
             [](BinaryMatrix* self, size_t row_count, size_t column_count, const ArrayIn<uint32_t>& rows,
                const ArrayIn<uint32_t>& columns) {
                 new (self) BinaryMatrix(
                     BinaryMatrix::from_entries(row_count, column_count, as_span(rows), as_span(columns)));
             })
        .def_prop_ro("row_count", &BinaryMatrix::row_count)
        .def_prop_ro("column_count", &BinaryMatrix::column_count)
        .def("starts", [](const BinaryMatrix& matrix) { return copy_to_numpy(matrix.starts()); })
        .def("rows", [](const BinaryMatrix& matrix) { return copy_to_numpy(matrix.rows()); });

    nb::class_<ErrorModel>(module, "ErrorModel")
        .def("__init__",
             [](ErrorModel* self, const BinaryMatrix& checks, const BinaryMatrix& observables,
                const ArrayIn<double>& priors) {
                 new (self) ErrorModel{checks, observables, {priors.data(), priors.data() + priors.size()}};
             })
        .def_ro("checks", &ErrorModel::checks)
        .def_ro("observables", &ErrorModel::observables)
        .def("priors", [](const ErrorModel& model) { return to_numpy(model.priors); });

    module.def("parse_dem", [](const nb::bytes& bytes) {
        const std::string_view text(bytes.c_str(), bytes.size());
        return without_gil([&] { return parse_dem(text); });
    });
    module.def("read_dem",
               [](const std::string& path) { return without_gil([&] { return read_dem(path); }); });
}

auto decode_syndromes(const SyndromeDecoder& decoder, const ArrayIn<uint8_t>& syndromes,
                      const std::optional<ArrayIn<double>>& priors, bool soft_output, size_t threads) {
    const size_t shots = syndromes.shape(0);
    const SyndromeBatch batch{shots, as_span(syndromes),
                              priors ? as_span(*priors) : std::span<const double>(), soft_output};
    Corrections found = without_gil([&] { return decoder.decode(batch, threads, report_progress); });
    const ErrorModel& model = decoder.model();
    return std::tuple(
        to_numpy(std::move(found.valid)), to_numpy(std::move(found.iterations)),
        to_numpy(std::move(found.observables), {shots, packed_size(model.observables.row_count())}),
        to_numpy(std::move(found.starts)), to_numpy(std::move(found.columns)),
        to_numpy(std::move(found.llrs), {shots, soft_output ? model.priors.size() : 0}));
}

}  // namespace

void bind_syndrome(nb::module_& module) {
    bind_error_model(module);
    module.def("check_syndrome_options",
               [](const nb::dict& keywords) { parse_options<SyndromeOptions>(keywords); });
    nb::class_<SyndromeDecoder>(module, "SyndromeDecoder")
        .def("__init__",
             [](SyndromeDecoder* self, const ErrorModel& model, const nb::dict& keywords) {
                 const auto options = parse_options<SyndromeOptions>(keywords);
                 without_gil([&] { new (self) SyndromeDecoder(model, options); });
             })
        .def_prop_ro("method",
                     [](const SyndromeDecoder& decoder) { return name_of(decoder.options().method); })
        .def_prop_ro("device",
                     [](const SyndromeDecoder& decoder) { return name_of(decoder.options().device); })
        .def_prop_ro("model", &SyndromeDecoder::model)
        .def("decode", &decode_syndromes, "syndromes"_a, "priors"_a.none(), "soft_output"_a, "threads"_a);
}

}  // namespace cavity::python
