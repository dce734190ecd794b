// libFuzzer's entry points. The variable READER picks the reader; without it, the program lists them.

#include <sys/time.h>

#include <algorithm>
#include <csignal>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <iostream>

#include "cavity/base/error.h"
#include "cavity/io/plumbing/utf8.h"
#include "readers.h"

namespace {

constexpr itimerval kMostProcessorTime = {.it_value = {.tv_sec = 10}};

cavity::FuzzedReader chosen;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)

extern "C" int LLVMFuzzerInitialize(int*, char***) {
    const std::vector<cavity::FuzzedReader> readers = cavity::fuzzed_readers();
    const char* name = std::getenv("READER");
    const auto found = std::ranges::find(readers, name != nullptr ? name : "", &cavity::FuzzedReader::name);
    if (found == readers.end()) {
        for (const cavity::FuzzedReader& reader : readers) std::cout << reader.name << '\n';
        std::exit(name != nullptr ? 2 : 0);
    }
    chosen = *found;
    std::filesystem::create_directory("corpus");
    for (size_t i = 0; i < chosen.seeds.size(); ++i)
        std::ofstream("corpus/seed" + std::to_string(i), std::ios::binary) << chosen.seeds[i];

    // libFuzzer's own limits are on the wall clock, which says little on a busy machine.
    std::signal(SIGXCPU, [](int) { std::raise(SIGUSR1); });  // Stops with its statistics.
    std::signal(SIGPROF, [](int) { std::abort(); });         // Saves the input that hangs.
    return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    setitimer(ITIMER_PROF, &kMostProcessorTime, nullptr);
    try {
        chosen.read({reinterpret_cast<const char*>(data), size});
    } catch (const cavity::InputError& error) {
        if (cavity::io::to_utf8(error.what()) != error.what()) throw;  // Python could not show it.
    }
    return 0;
}

// NOLINTEND(readability-identifier-naming)
