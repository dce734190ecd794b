#pragma once

#include "cavity/io/syndromes/shots.h"

namespace cavity::io {

/// Reads shots a part at a time, for a stream.
///
/// In the formats 01 and b8 it waits for no byte beyond the part, and holds no more than that. A line of 01
/// may end anywhere, as after each round, but must end with each shot. The other formats, and shots with
/// appended observables, are read whole by a `ShotReader` and handed out in parts.
class EventReader {
  public:
    EventReader(const std::string& path, const ShotLayout& layout);

    /// Replaces `packed` by the events of the next `wanted` detectors, or of up to seven more that complete a
    /// byte, and returns their number. `wanted` must not pass the shot's end. 0 means that no shot is left.
    size_t read(size_t wanted, std::vector<uint8_t>& packed);
    /// The packed observables that were appended to the last shot.
    std::span<const uint8_t> flips() const;

  private:
    size_t read_text(size_t wanted, std::vector<uint8_t>& packed);
    /// Whether the character is an event's digit, and not what lies between them.
    bool is_event(char character);
    size_t read_bytes(size_t wanted, std::vector<uint8_t>& packed);
    size_t slice_row(size_t wanted, std::vector<uint8_t>& packed);

    ShotLayout layout_;
    // Exactly one of these two is set.
    std::optional<ByteStream> bytes_;
    std::optional<ShotReader> rows_;

    size_t shots_done_ = 0;
    size_t detectors_done_ = 0;  ///< In this shot.

    std::vector<uint8_t> block_;  ///< The rows that `rows_` read last.
    size_t first_in_block_ = 0;
    bool is_on_disk_ = false;

    std::string text_;
    std::string start_;  ///< The first few bytes of the text.
    size_t gap_ = 0;     ///< The bytes since the last event.
    size_t line_ = 1;
    char previous_ = '\n';
    bool is_line_full_ = false;  ///< Whether a shot has ended on this line.
    bool is_in_comment_ = false;
};

}  // namespace cavity::io
