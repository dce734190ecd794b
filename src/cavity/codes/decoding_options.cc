#include "cavity/codes/decoding_options.h"

#include <cmath>

#include "cavity/base/fail.h"

namespace cavity {

void DecodingOptions::check() const {
    if (max_iter == 0U) fail("max_iter must be at least 1");
    if (scaling && !(*scaling > 0 && *scaling <= 1))
        fail("scaling must be above 0 and at most 1, not {}", *scaling);
    if (offset && !(*offset >= 0 && std::isfinite(*offset))) {
        fail("offset must be finite and at least 0, not {}", *offset);
    }
}

}  // namespace cavity
