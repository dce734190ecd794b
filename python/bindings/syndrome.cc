#include <nanobind/stl/tuple.h>

#include "cavity/io/dem.h"
#include "cavity/io/plumbing/whole_file.h"
#include "cavity/syndrome/learn_priors.h"
#include "cavity/syndrome/stream.h"
#include "common.h"

namespace cavity::python {

namespace {

template <typename T>
std::vector<T> to_vector(const ArrayIn<T>& array) {
    return {array.data(), array.data() + array.size()};
}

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
                 new (self) ErrorModel{checks, observables, to_vector(priors)};
             })
        .def_ro("checks", &ErrorModel::checks)
        .def_ro("observables", &ErrorModel::observables)
        .def("priors", [](const ErrorModel& model) { return to_numpy(model.priors); });
}

void bind_mechanisms(nb::module_& module) {
    nb::class_<Mechanisms>(module, "Mechanisms")
        .def("__init__",
             [](Mechanisms* self, const ArrayIn<uint32_t>& columns, const ArrayIn<double>& priors,
                size_t column_count) {
                 new (self) Mechanisms(to_vector(columns), to_vector(priors), column_count);
             })
        .def_prop_ro("count", &Mechanisms::count)
        .def_prop_ro("column_count", &Mechanisms::column_count)
        .def("columns", [](const Mechanisms& mechanisms) { return copy_to_numpy(mechanisms.columns()); })
        .def("priors", [](const Mechanisms& mechanisms) { return copy_to_numpy(mechanisms.priors()); })
        .def("behind", [](const Mechanisms& mechanisms, const ArrayIn<uint32_t>& columns,
                          const ArrayIn<uint32_t>& changed, const ArrayIn<double>& priors) {
            return to_numpy(mechanisms.behind(as_span(columns), as_span(changed), as_span(priors)));
        });
}

void bind_folded_model(nb::module_& module) {
    nb::class_<FoldedModel>(module, "FoldedModel")
        .def(
            "__init__",
            [](FoldedModel* self, const ErrorModel& model, const ArrayIn<uint32_t>& rounds,
               std::optional<Mechanisms> mechanisms) {
                new (self) FoldedModel(model, to_vector(rounds), std::move(mechanisms));
            },
            "model"_a, "rounds"_a, "mechanisms"_a = nb::none())
        .def_prop_ro("detector_count", &FoldedModel::detector_count)
        .def_prop_ro("observable_count", &FoldedModel::observable_count)
        .def_prop_ro("has_loops", &FoldedModel::has_loops)
        .def_prop_ro("is_folded", &FoldedModel::is_folded)
        .def("rounds", [](const FoldedModel& model) { return copy_to_numpy(model.rounds()); })
        .def(
            "unrolled",
            [](const FoldedModel& model) { return without_gil([&] { return &model.unrolled(); }); },
            nb::rv_policy::reference_internal)
        .def(
            "mechanisms",
            [](const FoldedModel& model) { return without_gil([&] { return &model.mechanisms(); }); },
            nb::rv_policy::reference_internal);

    module.def("parse_dem", [](const nb::bytes& bytes) {
        const std::string_view text(bytes.c_str(), bytes.size());
        return without_gil([&] { return parse_folded_dem(text); });
    });
    module.def("rewrite_dem", [](const nb::bytes& bytes, const FoldedModel& model) {
        const std::string_view text(bytes.c_str(), bytes.size());
        const std::string written = without_gil([&] {
            return written_by([&](Output& out) { rewrite_dem(text, model.mechanisms().priors(), out); });
        });
        return nb::bytes(written.data(), written.size());
    });
    // A model with loops comes with its text, which is how it is pickled.
    module.def("read_dem", [](const std::string& path, bool keep_text) {
        std::string kept;
        const auto parse = [&](std::string_view text, const std::string& name) {
            FoldedModel model = parse_folded_dem(text, name);
            if (keep_text || model.has_loops()) kept = text;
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
                 const auto options = parse_options(keywords, StreamOptions{.rounds = to_vector(rounds)});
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

using ChangeArrays = std::tuple<ArrayIn<uint64_t>, ArrayIn<uint32_t>, ArrayIn<double>, bool>;

auto decode_syndromes(const SyndromeDecoder& decoder, const ArrayIn<uint8_t>& syndromes,
                      const std::optional<ArrayIn<double>>& priors,
                      const std::optional<ChangeArrays>& changes, bool soft_output, bool confidence,
                      size_t threads) {
    const size_t shots = syndromes.shape(0);
    SyndromeBatch batch{.shots = shots,
                        .syndromes = as_span(syndromes),
                        .soft_output = soft_output,
                        .confidence = confidence};
    if (priors) batch.priors = as_span(*priors);
    if (changes) {
        const auto& [starts, columns, changed_priors, are_of_mechanisms] = *changes;
        batch.changes = {as_span(starts), as_span(columns), as_span(changed_priors), are_of_mechanisms};
    }
    Corrections found = without_gil([&] { return decoder.decode(batch, threads, report_progress); });
    const ErrorModel& model = decoder.model();
    return std::tuple(
        to_numpy(std::move(found.valid)), to_numpy(std::move(found.iterations)),
        to_numpy(std::move(found.observables), {shots, packed_size(model.observables.row_count())}),
        to_numpy(std::move(found.starts)), to_numpy(std::move(found.columns)),
        to_numpy(std::move(found.llrs), {shots, soft_output ? model.priors.size() : 0}),
        to_numpy(std::move(found.weights)), to_numpy(std::move(found.gaps)));
}

auto learn_from_events(const FoldedModel& model, const ArrayIn<uint8_t>& syndromes, const nb::dict& keywords,
                       size_t threads) {
    const auto options = parse_options<PriorLearningOptions>(keywords);
    LearnedPriors learned = without_gil([&] {
        return learn_priors(model, syndromes.shape(0), as_span(syndromes), options, threads, report_progress);
    });
    return std::tuple(std::move(learned.model), to_numpy(std::move(learned.changes)), learned.unexplained);
}

}  // namespace

void bind_syndrome(nb::module_& module) {
    bind_error_model(module);
    bind_mechanisms(module);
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
        .def("summary",
             [](const SyndromeDecoder& decoder) {
                 nb::dict fields;
                 without_gil([&] {
                     return decoder.summary();
                 }).describe([&](const char* name, const auto& value) { fields[name] = value; });
                 return fields;
             })
        .def("decode", &decode_syndromes, "syndromes"_a, "priors"_a.none(), "changes"_a.none(),
             "soft_output"_a, "confidence"_a, "threads"_a);
    bind_stream(module);
    module.def("learn_priors", &learn_from_events);
}

}  // namespace cavity::python
