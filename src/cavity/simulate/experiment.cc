#include "cavity/simulate/experiment.h"

#include <bit>

#include "cavity/parity/bits.h"

namespace cavity {

uint64_t Experiment::key_of(double level) const {
    return parity::scramble(parity::scramble(setting_.seed) ^
                            std::bit_cast<uint64_t>(level + 0.0));  // -0 + 0 is +0.
}

}  // namespace cavity
