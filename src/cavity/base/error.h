#pragma once

#include <stdexcept>

namespace cavity {

/// Bad input or usage. The message names the cause in the user's terms.
struct InputError : std::invalid_argument {
    using std::invalid_argument::invalid_argument;
};

/// No assignment that agrees with the evidence has a positive weight.
struct ImpossibleEvidence : InputError {
    using InputError::InputError;
};

/// The job is valid, but larger than a stated limit or than the memory at hand.
struct LimitError : InputError {
    using InputError::InputError;
};

}  // namespace cavity
