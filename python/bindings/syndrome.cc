#include <nanobind/stl/tuple.h>

#include "cavity/io/dem.h"
#include "cavity/io/plumbing/whole_file.h"
#include "cavity/syndrome/stream.h"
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
}

void bind_folded_model(nb::module_& module) {
    nb::class_<FoldedModel>(module, "FoldedModel")
        .def("__init__",
             [](FoldedModel* self, const ErrorModel& model, const ArrayIn<uint32_t>& rounds) {
                 new (self) FoldedModel(model, {rounds.data(), rounds.data() + rounds.size()});
             })
        .def_prop_ro("detector_count", &FoldedModel::detector_count)
        .def_prop_ro("observable_count", &FoldedModel::observable_count)
        .def_prop_ro("has_loops", &FoldedModel::has_loops)
        .def_prop_ro("is_folded", &FoldedModel::is_folded)
        .def("rounds", [](const FoldedModel& model) { return copy_to_numpy(model.rounds()); })
        .def(
            "unrolled",
            [](const FoldedModel& model) { return without_gil([&] { return &model.unrolled(); }); },
            nb::rv_policy::reference_internal);

    module.def("parse_dem", [](const nb::bytes& bytes) {
        const std::string_view text(bytes.c_str(), bytes.size());
        return without_gil([&] { return parse_folded_dem(text); });
    });
    // A model with loops comes with its text, which is how it is pickled.
    module.def("read_dem", [](const std::string& path) {
        std::string kept;
        const auto parse = [&](std::string_view text, const std::string& name) {
            FoldedModel model = parse_folded_dem(text, name);
            if (model.has_loops()) kept = text;
            return model;
        };
        FoldedModel model = without_gil([&] { return io::parse_whole(path, parse); });
        return std::tuple(std::move(model), nb::bytes(kept.data(), kept.size()));
    });
}

void bind_stream(nb::module_& module) {
    module.def("check_stream_options",
               [](const nb::dict& keywords) { parse_options<StreamOptions>(keywords); });
    nb::class_<SyndromeStream>(module, "SyndromeStream")
        .def("__init__",
             [](SyndromeStream* self, const SyndromeDecoder& decoder, size_t shots,
                const ArrayIn<uint32_t>& rounds, const nb::dict& keywords, size_t threads) {
                 const auto options = parse_options(
                     keywords, StreamOptions{.rounds = {rounds.data(), rounds.data() + rounds.size()}});
                 without_gil([&] { new (self) SyndromeStream(decoder, shots, options, threads); });
             })
        .def("push",
             [](SyndromeStream& stream, const ArrayIn<uint8_t>& events, uint64_t detectors) {
                 without_gil([&] { stream.push(as_span(events), detectors, report_progress); });
             })
        .def("finish", [](SyndromeStream& stream) { without_gil([&] { stream.finish(report_progress); }); })
        .def("observables", [](const SyndromeStream& stream) { return copy_to_numpy(stream.observables()); })
        .def(
            "checkpoint",
            [](SyndromeStream& stream) { return to_numpy(without_gil([&] { return stream.checkpoint(); })); })
        .def("restore",
             [](SyndromeStream& stream, const ArrayIn<uint64_t>& saved) { stream.restore(as_span(saved)); })
        .def("valid", [](const SyndromeStream& stream) { return to_numpy(stream.valid()); })
        .def_prop_ro("committed_rounds", &SyndromeStream::committed_rounds)
        .def_prop_ro("pushed_detectors", &SyndromeStream::pushed_detectors)
        .def_prop_ro("wanted_detectors", &SyndromeStream::wanted_detectors)
        .def_prop_ro("round_count", &SyndromeStream::round_count)
        .def_prop_ro("window", &SyndromeStream::window)
        .def_prop_ro("commit", &SyndromeStream::commit);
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
    bind_folded_model(module);
    module.def("check_syndrome_options",
               [](const nb::dict& keywords) { parse_options<SyndromeOptions>(keywords); });
    nb::class_<SyndromeDecoder>(module, "SyndromeDecoder")
        .def("__init__",
             [](SyndromeDecoder* self, const FoldedModel& model, const nb::dict& keywords) {
                 const auto options = parse_options<SyndromeOptions>(keywords);
                 without_gil([&] { new (self) SyndromeDecoder(model, options); });
             })
        .def_prop_ro("method",
                     [](const SyndromeDecoder& decoder) { return name_of(decoder.options().method); })
        .def_prop_ro("device",
                     [](const SyndromeDecoder& decoder) { return name_of(decoder.options().device); })
        .def("decode", &decode_syndromes, "syndromes"_a, "priors"_a.none(), "soft_output"_a, "threads"_a);
    bind_stream(module);
}

}  // namespace cavity::python
