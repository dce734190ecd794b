#pragma once

#include <fmt/format.h>
#include "cavity/parity/bits.h"

namespace cavity::simulate {

/// A short hash of numbers, the same on every machine.
class Fingerprint {
  public:
    void add(uint64_t number) { state_ = parity::scramble(state_ ^ number); }
    /// It starts with a letter, so that a spreadsheet keeps it as text.
    std::string text() const { return fmt::format("x{:012x}", state_ >> 16); }

  private:
    uint64_t state_ = 0;
};

}  // namespace cavity::simulate
