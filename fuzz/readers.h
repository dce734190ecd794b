#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace cavity {

/// A reader passes if it returns or throws an `InputError` whose message is UTF-8.
struct FuzzedReader {
    std::string_view name;
    std::function<void(std::string_view bytes)> read;
    std::vector<std::string> seeds;
};

std::vector<FuzzedReader> fuzzed_readers();

}  // namespace cavity
