#include "cavity/codes/trellis/trellis_options.h"

#include <algorithm>

#include "cavity/base/fail.h"
#include "cavity/base/options.h"
#include "cavity/base/text.h"

namespace cavity::codes {

void check_trellis_options(std::string_view family, const DecodingOptions& options,
                           std::initializer_list<DecodingMethod> methods) {
    options.check();
    if (options.method != DecodingMethod::automatic && std::ranges::count(methods, options.method) == 0) {
        fail("{} does not decode {} codes; their methods are auto, {}", name_of(options.method), family,
             list_names(methods.size(), [&](size_t i) { return std::string(name_of(methods.begin()[i])); }));
    }
    if (options.schedule) fail("schedule is for LDPC codes, not {} codes", family);
    if (options.device != Device::cpu) fail("the device cuda is for LDPC codes, not {} codes", family);
    if (options.offset) fail("offset is for LDPC codes, not {} codes", family);
}

}  // namespace cavity::codes
