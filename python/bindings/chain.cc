#include "cavity/exact/chain.h"

#include <algorithm>

#include "common.h"

namespace cavity::python {

namespace {

using AnyChainArray = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;

template <typename... Symbols>
LikelihoodReader any_symbol_likelihoods(const AnyChainArray& symbols, std::span<const double> emission,
                                        size_t states) {
    LikelihoodReader reader;
    const auto try_type = [&]<typename Symbol>(const Symbol* data) {
        if (symbols.dtype() == nb::dtype<Symbol>())
            reader = symbol_likelihoods<Symbol>({data, symbols.size()}, emission, states);
    };
    (try_type(static_cast<const Symbols*>(symbols.data())), ...);
    if (!reader) fail("symbols must be integers");
    return reader;
}

/// `source` is an array of rows, a pair of symbols and their emission table, or a function of (start, stop).
LikelihoodReader likelihood_reader(nb::handle source, size_t states) {
    if (nb::isinstance<nb::tuple>(source)) {
        return any_symbol_likelihoods<int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t,
                                      uint64_t>(nb::cast<AnyChainArray>(source[0], false),
                                                as_span(nb::cast<ArrayIn<double>>(source[1], false)), states);
    }
    if (!nb::isinstance<nb::callable>(source)) {
        return stored_likelihoods(as_span(nb::cast<ArrayIn<double>>(source, false)), states);
    }
    return [=](size_t first, std::span<double> scratch) {
        const nb::gil_scoped_acquire gil;
        const auto block = nb::cast<ArrayIn<double>>(source(first, first + scratch.size() / states));
        if (block.size() != scratch.size()) fail("a block of log-likelihoods has the wrong size");
        std::ranges::copy(as_span(block), scratch.begin());
        return scratch.data();
    };
}

template <typename T, typename Solve>
void bind_chain_task(nb::module_& module, const char* name, Solve solve) {
    module.def(name, [=](const ArrayIn<double>& initial, const ArrayIn<double>& transition, nb::handle source,
                         const ArrayIn<uint64_t>& lengths, bool many,
                         const nb::ndarray<T, nb::c_contig, nb::device::cpu>& out,
                         const std::optional<nb::callable>& on_block, bool count_transitions,
                         const nb::dict& keywords) {
        const Chain chain{as_span(initial),
                          as_span(transition),
                          likelihood_reader(source, initial.size()),
                          {lengths.data(), lengths.data() + lengths.size()},
                          many};
        const auto options = parse_options<ChainOptions>(keywords, {.progress = report_progress});
        ChainOutput<T> output{{out.data(), out.size()}};
        if (on_block) {
            output.on_block = [&](size_t first, std::span<const T> block) {
                const nb::gil_scoped_acquire gil;
                (*on_block)(first, to_numpy(std::vector<T>(block.begin(), block.end())));
            };
        }
        ChainSummary summary = without_gil([&] { return solve(chain, output, options, count_transitions); });
        return nb::make_tuple(to_numpy(std::move(summary.log_values)),
                              to_numpy(std::move(summary.transition_counts)), summary.checkpoint_levels,
                              summary.working_bytes);
    });
}

}  // namespace

void bind_chain(nb::module_& module) {
    bind_chain_task<double>(module, "chain_forward_backward", &forward_backward);
    bind_chain_task<int32_t>(module, "chain_viterbi",
                             [](const Chain& chain, const ChainOutput<int32_t>& path,
                                const ChainOptions& options, bool) { return viterbi(chain, path, options); });
}

}  // namespace cavity::python
