#pragma once

#include <cstddef>
#include <limits>
#include <span>

namespace cavity::glm {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// Every message is three numbers, and a set of messages is three arrays:
///
///     mean   between   within
///     x      v0        v1         from a variable
///     omega  V0        V1         into a loss
///     g      Gamma0    Gamma1     from a loss
///     B      Lambda0   Lambda1    into a regulariser
///
/// `between` concerns the spread between states, and is zero in GAMP. `within` concerns that in one state.
template <typename T>
struct FieldPointers {
    T* mean = nullptr;
    T* between = nullptr;
    T* within = nullptr;

    T* operator[](size_t field) const { return field == 0 ? mean : field == 1 ? between : within; }
    FieldPointers operator+(size_t i) const { return {mean + i, between + i, within + i}; }
    operator FieldPointers<const T>() const { return {mean, between, within}; }
};
using Fields = FieldPointers<double>;
using ConstFields = FieldPointers<const double>;

}  // namespace cavity::glm
