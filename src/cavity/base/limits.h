#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace cavity {

constexpr size_t kMaxVariables = size_t{1} << 30;
constexpr size_t kMaxStates = size_t{1} << 24;
/// The limit on the number of factors in a model, and on the sum of their arities.
constexpr size_t kMaxEdges = size_t{1} << 31;
constexpr size_t kMaxTableArity = 64;
constexpr size_t kMaxTableEntries = size_t{1} << 30;
/// A sum of `kMaxEdges` log-potentials of this size is still finite.
constexpr double kMaxLogPotential = 1e290;

/// Throws `InputError` for a variable of no states, and `LimitError` for one of too many.
void check_state_count(size_t states);

/// The bytes that `ulimit -v` allows, or `SIZE_MAX`.
size_t address_space_limit();

/// The bytes that this process may use: the least of physical memory, its address space and its cgroup's
/// limit.
size_t usable_memory();

/// Throws `LimitError`, with the size needed, unless `bytes` fit in `limit` (0: in `usable_memory()`).
void require_memory(double bytes, std::string_view what, size_t limit = 0);

/// Formats a size, as in "512 B", "1.5 MiB" or "3.2e+12 EiB".
std::string format_bytes(double bytes);

/// Reads "4G", "512MiB", "1.5 gb" or "1000". Units are powers of 1024.
size_t parse_bytes(std::string_view text);

}  // namespace cavity
