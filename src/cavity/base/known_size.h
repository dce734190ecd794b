#pragma once

#include <cstddef>
#include <type_traits>

namespace cavity {

/// A size that the compiler knows, so that loops over it unroll and short rows stay in registers.
template <size_t kSize>
using KnownSize = std::integral_constant<size_t, kSize>;

template <typename Size>
constexpr bool kIsKnownSize = !std::is_integral_v<Size>;

/// Returns `body(size)`, passing a `KnownSize` if it is one of those listed.
template <size_t kFirst, size_t... kOthers, typename Body>
auto with_known_size(size_t size, const Body& body) {
    if (size == kFirst) return body(KnownSize<kFirst>());
    if constexpr (sizeof...(kOthers) > 0) {
        return with_known_size<kOthers...>(size, body);
    } else {
        return body(size);
    }
}

}  // namespace cavity
