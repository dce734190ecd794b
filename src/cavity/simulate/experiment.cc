#include "cavity/simulate/experiment.h"

#include <fmt/format.h>

#include <bit>

#include "cavity/base/options.h"
#include "cavity/channel/channel.h"
#include "cavity/parity/bits.h"

namespace cavity {

std::string_view Setting::level_name() const {
    if (channel == "dem") return "";
    return is_binary(parse_enum<ChannelKind>("channel", channel)) ? "channel_p" : "ebn0_db";
}

uint64_t Experiment::key_of(double level) const {
    return scramble(scramble(setting_.seed) ^ std::bit_cast<uint64_t>(level + 0.0));  // -0 + 0 is +0.
}

void Fingerprint::add(uint64_t number) {
    state_ = scramble(state_ ^ number);
}

std::string Fingerprint::text() const {
    return fmt::format("x{:012x}", state_ >> 16);  // With a letter first, a spreadsheet keeps it as text.
}

}  // namespace cavity
