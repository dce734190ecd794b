#pragma once

// The standards' numbers, as text in which a semicolon ends each row.

#include <array>
#include <cstdint>

namespace cavity::codes {

struct StandardTable {
    uint32_t n, k;
    const char* rate;  ///< As the standard names it, which for short DVB-S2 frames is not always k/n.
    const char* rows;
};

/// 3GPP TS 38.212, tables 5.3.2-2 and 5.3.2-3. A row lists its blocks, each as a column and then the shift
/// for each of the eight sets of lifting sizes.
extern const std::array<const char*, 2> kNrBaseGraphs;
/// IEEE 802.11n. A row lists its blocks, each as a column and a shift.
extern const std::array<StandardTable, 12> kWifiTables;
/// ETSI EN 302 307, annexes B and C. A row lists the checks of the first in a group of 360 message bits.
extern const std::array<StandardTable, 21> kDvbs2Tables;

}  // namespace cavity::codes
