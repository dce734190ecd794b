#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "cavity/codes/code.h"
#include "cavity/parity/binary_matrix.h"

namespace cavity {

/// What defines a code by its parity checks. Each list holds columns of `checks`.
struct LdpcDefinition {
    BinaryMatrix checks;
    /// The column of each bit sent. One that is left out is punctured, and one may be repeated. By default,
    /// all columns that are not `known` are sent in order.
    std::optional<Support> sent;
    /// Columns that are always zero, and never sent: filler, or shortening.
    Support known;
    /// The column of each message bit. By default they are the first columns, if those can hold the message;
    /// otherwise the encoder chooses.
    std::optional<Support> information;
};

/// The columns below `count` that are not in `columns`, ascending.
Support other_columns(size_t count, std::span<const uint32_t> columns);

namespace codes {
class LdpcEncoder;
struct DecodingGraph;
}  // namespace codes

/// The words x with H x = 0, for a sparse H of any rank. Circulants in H are found and used.
class LdpcCode final : public Code {
  public:
    explicit LdpcCode(LdpcDefinition definition);

    size_t k() const override { return information().size(); }
    size_t n() const override { return sent().size(); }
    void encode(std::span<const uint8_t> messages, std::span<uint8_t> words) const override;
    std::unique_ptr<FrameDecoder> decoder(const DecodingOptions& options) const override;

    const BinaryMatrix& checks() const { return definition_.checks; }
    std::span<const uint32_t> sent() const { return *definition_.sent; }
    std::span<const uint32_t> known() const { return definition_.known; }
    std::span<const uint32_t> information() const { return *definition_.information; }
    /// The columns that are neither sent nor known.
    Support punctured() const;
    /// The definition, with every default filled in.
    const LdpcDefinition& definition() const { return definition_; }
    /// The size of the circulants that were found in H; 1 if there are none.
    size_t circulant_size() const;
    const codes::LdpcEncoder& encoder() const;
    const codes::DecodingGraph& decoding_graph() const;

  private:
    struct Plan;
    LdpcDefinition definition_;
    std::shared_ptr<const Plan> plan_;
};

/// Defines a code for soft combining: its frame is the frames of several transmissions of one word, end to
/// end. The transmissions may differ only in the columns that they send.
LdpcDefinition combine_transmissions(std::span<const LdpcCode* const> transmissions);

}  // namespace cavity
