#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/tuple.h>

#include "cavity/base/parallel.h"
#include "cavity/channel/channel.h"
#include "cavity/codes/batch.h"
#include "cavity/io/code_file.h"
#include "common.h"

namespace cavity::python {

namespace {

template <typename Real>
auto decode_codewords(const CodeDecoder& decoder, const ArrayIn<Real>& llrs, bool soft_output,
                      size_t threads) {
    DecodedBatch found =
        without_gil([&] { return decoder.decode(as_span(llrs), soft_output, threads, report_progress); });
    return std::tuple(to_numpy(std::move(found.bits)), to_numpy(std::move(found.llrs)),
                      to_numpy(std::move(found.valid)), to_numpy(std::move(found.iterations)));
}

auto transmit_rows(const ArrayIn<uint8_t>& words, std::string_view kind, std::string_view modulation,
                   double level, double rate, std::optional<uint32_t> blocks, uint64_t seed, size_t threads) {
    const Channel channel(parse_enum<ChannelKind>("channel", kind),
                          parse_enum<Modulation>("modulation", modulation), level, rate, blocks);
    const size_t n = words.shape(1);
    channel.check_frame(n);
    Buffer<float> llrs(words.size());
    without_gil([&] {
        parallel_for(threads, words.shape(0), 1 + (size_t{1} << 16) / (n + 1), [&](size_t begin, size_t end) {
            for (size_t i = begin; i < end; ++i)
                channel.transmit(seed, i, as_span(words).subspan(i * n, n),
                                 std::span(llrs).subspan(i * n, n));
        });
    });
    return to_numpy(std::move(llrs));
}

}  // namespace

void bind_codes(nb::module_& module) {
    nb::class_<Code>(module, "Code")
        .def_prop_ro("k", &Code::k)
        .def_prop_ro("n", &Code::n)
        .def("encode", [](const Code& code, const ArrayIn<uint8_t>& messages, size_t threads) {
            return to_numpy(without_gil([&] { return encode_batch(code, as_span(messages), threads); }));
        });
    module.def("load_code", [](const std::string& name, std::string_view alist_order) {
        const auto order = parse_enum<AlistOrder>("alist_order", alist_order);
        return without_gil([&] { return load_code(name, {}, order); });
    });

    nb::class_<CodeDecoder>(module, "CodeDecoder")
        .def("__init__",
             [](CodeDecoder* self, const std::shared_ptr<const Code>& code, const nb::dict& keywords) {
                 const auto options = parse_options<DecodingOptions>(keywords);
                 without_gil([&] { new (self) CodeDecoder(code, options); });
             })
        .def_prop_ro("device", [](const CodeDecoder& decoder) { return name_of(decoder.options().device); })
        .def_prop_ro("description", &CodeDecoder::description)
        .def("decode", &decode_codewords<float>)
        .def("decode", &decode_codewords<double>);
    module.def("transmit", &transmit_rows, "words"_a, "kind"_a, "modulation"_a, "level"_a, "rate"_a,
               "blocks"_a.none(), "seed"_a, "threads"_a);
}

}  // namespace cavity::python
