#pragma once

#include <string_view>

#include "cavity/codes/ldpc/ldpc_code.h"

namespace cavity {

/// One code block of 5G NR (3GPP TS 38.212, 5.3.2 and 5.4.2). Any CRC is part of the k bits.
struct NrOptions {
    uint32_t k = 0;
    uint32_t n = 0;               ///< Bits in a transmission.
    std::optional<uint32_t> bg;   ///< The base graph, 1 or 2; by default from k - 16 and k/n (7.2.2).
    std::optional<uint32_t> z;    ///< The lifting size; by default as in 5.2.2.
    Support rv = {0};             ///< The redundancy version of each transmission in a frame.
    uint32_t qm = 1;              ///< Bits in a symbol, for the bit interleaver.
    std::optional<uint32_t> ncb;  ///< The length of a limited circular buffer.
};

LdpcDefinition nr_definition(const NrOptions& options);
/// Defines an IEEE 802.11n code, with a rate such as "1/2".
LdpcDefinition wifi_definition(uint32_t n, std::string_view rate);
/// Defines the inner code of DVB-S2, without the outer BCH code.
LdpcDefinition dvbs2_definition(uint32_t n, std::string_view rate);

}  // namespace cavity
