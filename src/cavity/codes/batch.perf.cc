#include "cavity/codes/batch.h"

#include <benchmark/benchmark.h>

#include "cavity/channel/channel.h"
#include "cavity/codes/code_name.h"
#include "cavity/codes/frame_kernels.h"
#include "cavity/codes/ldpc/standards.h"
#include "cavity/codes/trellis/turbo.h"

namespace cavity::codes {
namespace {

/// The default decoder on a batch. An item is a message bit. bench/ldpc.py reads the label, and repeats the
/// work through Python.
void decode_batch(benchmark::State& state, auto make_code, const char* name, double ebn0_db, size_t frames) {
    CodeName parsed(name);
    const CodeDecoder decoder(make_code(parsed));
    const size_t k = decoder.code().k(), n = decoder.code().n();
    std::vector<uint8_t> messages(frames * k);
    draw_bits(0, 0, messages);
    const Buffer<uint8_t> words = encode_batch(decoder.code(), messages);
    Buffer<float> llrs(words.size());
    const Channel channel(ChannelKind::awgn, Modulation::bpsk, ebn0_db, 1.0 * k / n);
    for (size_t i = 0; i < frames; ++i)
        channel.transmit(0, i, std::span(words).subspan(i * n, n), std::span(llrs).subspan(i * n, n));
    for (auto _ : state) benchmark::DoNotOptimize(decoder.decode(llrs));
    state.SetItemsProcessed(state.iterations() * messages.size());
    state.SetLabel(std::string(name) + " " + std::to_string(ebn0_db) + " " + std::to_string(frames));
}

BENCHMARK_CAPTURE(decode_batch, wifi, wifi_code, "wifi:n=648,rate=1/2", 2.5, 4096);
BENCHMARK_CAPTURE(decode_batch, nr, nr_code, "nr:k=8448,n=25344", 1.0, 64);
BENCHMARK_CAPTURE(decode_batch, dvbs2, dvbs2_code, "dvbs2:n=64800,rate=1/2", 1.3, 32);
BENCHMARK_CAPTURE(decode_batch, lte, make_lte_code, "lte:k=6144", 0.7, 64);

}  // namespace
}  // namespace cavity::codes
