#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace cavity::loopy {

/// The nodes that are updated together, one in each lane. It is the same for every vector target.
constexpr size_t kBlockWidth = 16;

/// The place of a message's first number. The next ones follow at `Layout::stride`.
using Address = int32_t;

/// Where each lane of a block finds one incoming message.
///
/// In general that is an address per lane, which takes a gather. On grids and other regular graphs
/// neighbouring lanes read neighbouring addresses, and a few plain loads do. The addresses
///
///     40 41 42 43 44 45 46 47 96 97 98 99 100 101 102 103
///
/// are two runs, stored as -2, then (40, lane 0) and (88, lane 8): lane i of a run reads its base plus i.
class Route {
  public:
    /// Stores the addresses of a block's first `lanes` lanes at `route`, in at most `kBlockWidth` numbers.
    /// Returns the end.
    static Address* write(Address* route, std::array<Address, kBlockWidth> addresses, size_t lanes,
                          bool allows_runs);

    explicit Route(const Address* data) : data_(data) {}

    bool is_runs() const { return data_[0] < 0; }
    size_t run_count() const { return -data_[0]; }
    Address run_base(size_t run) const { return data_[1 + 2 * run]; }
    size_t run_first_lane(size_t run) const { return static_cast<uint8_t>(data_[2 + 2 * run]); }
    const Address* addresses() const { return data_; }

    Address address(size_t lane) const;
    /// The route of the block's next message.
    Route next() const { return Route(data_ + (is_runs() ? 1 + 2 * run_count() : kBlockWidth)); }

  private:
    const Address* data_;
};

}  // namespace cavity::loopy
