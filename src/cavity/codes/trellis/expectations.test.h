#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <sstream>

#include "cavity/codes/frames.test.h"
#include "cavity/io/plumbing/csv_reader.h"

namespace cavity::codes::trellis_tests {

/// Decodes the frames one by one, and expects what `batch` holds.
inline void expect_same_alone(const Code& code, std::span<const float> llrs, const DecodingOptions& options,
                              DecodedBatch batch, size_t stride) {
    for (size_t frame = 0; frame < batch.valid.size(); frame += stride) {
        const DecodedBatch alone = decode_frames(code, llrs.subspan(frame * code.n(), code.n()), options);
        const DecodedFrames row = batch.rows(frame, frame + 1);
        EXPECT_TRUE(std::ranges::equal(alone.bits, row.bits) && std::ranges::equal(alone.llrs, row.llrs))
            << frame;
        EXPECT_EQ(alone.valid[0], row.valid[0]);
        EXPECT_EQ(alone.iterations[0], row.iterations[0]);
    }
}

/// Within three standard deviations of a published frame error rate.
inline void expect_rate(size_t errors, size_t frames, double published) {
    EXPECT_NEAR(errors, frames * published, 3 * std::sqrt(frames * published * (1 - published)));
}

/// The rows below the header of a file in fec/.
inline std::vector<std::vector<std::string>> fec_rows(const std::string& path) {
    io::Input input(shared_data("fec/" + path));
    std::vector<std::vector<std::string>> rows;
    io::CsvRecord record;
    input.read_line();
    while (const auto line = input.read_line()) {
        record.parse(*line, ',');
        auto& row = rows.emplace_back();
        for (size_t i = 0; i < record.size(); ++i) row.emplace_back(record[i]);
    }
    return rows;
}

inline std::vector<uint8_t> hex_bits(const std::string& hex, size_t count) {
    std::vector<uint8_t> bits(count);
    for (size_t i = 0; i < count; ++i)
        bits[i] = std::stoi(hex.substr(i / 4, 1), nullptr, 16) >> (3 - i % 4) & 1;
    return bits;
}

}  // namespace cavity::codes::trellis_tests
