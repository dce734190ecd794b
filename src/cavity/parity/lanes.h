#pragma once

#include "cavity/base/buffer.h"
#include "cavity/parity/sweep.h"

namespace cavity::parity {

/// One problem's departure from the shared priors.
struct PriorChange {
    uint32_t variable;
    float llr;
};

/// Independent runs of belief propagation on one graph, swept together. What a lane computes depends neither
/// on its neighbours nor on how many there are.
class Lanes {
  public:
    /// `graph` and `priors` must outlive the lanes. Priors are LLRs, and may be infinite.
    Lanes(const TannerGraph& graph, std::span<const float> priors, const SweepRule& rule);

    /// Makes all lanes idle and chooses their number: at least `least`, and up to a full vector if `most`
    /// need it.
    void arrange(size_t least, size_t most);
    size_t count() const { return blocks_in_use_ * width_; }

    /// Starts a problem in an idle lane. The spans must stay valid until `release`.
    void load(size_t lane, std::span<const uint32_t> syndrome, std::span<const PriorChange> changes = {});
    /// Forgets a lane's messages but keeps its beliefs, and gives it new memory strengths. Needs a rule with
    /// `memory`.
    void restart(size_t lane, const MemoryStrengths& strengths);
    void release(size_t lane);

    void sweep();

    /// Whether the last sweep's hard decision meets the lane's syndrome.
    bool solved(size_t lane) const { return (block_of(lane).solved & bit_of(lane)) != 0; }
    /// The variables whose belief is negative, in ascending order.
    const Support& decision(size_t lane);
    void read_beliefs(size_t lane, std::span<float> llrs) const;
    /// The checks' last messages, one for each entry of the graph's `by_turn()`. Needs float32.
    void read_messages(size_t lane, std::span<float> llrs) const;
    /// Needs a rule with `trend_decay`.
    void read_trends(size_t lane, std::span<float> llrs) const;

  private:
    struct Lane {
        std::span<const uint32_t> syndrome;
        std::span<const PriorChange> changes;
        Support decision;
    };
    struct Block {
        SweepBlock state{};
        Buffer<std::byte> storage;
        Buffer<std::byte> lane_priors;  ///< Empty until a problem changes a prior.
        std::vector<LaneMask> syndromes;
        Buffer<LaneOnes> ones;
        size_t one_count = 0;
        LaneMask busy = 0;
        LaneMask solved = 0;
        LaneMask listed = 0;  ///< Lanes whose `decision` is up to date.
    };

    Block& block_of(size_t lane) { return blocks_[lane >> std::countr_zero(width_)]; }
    const Block& block_of(size_t lane) const { return blocks_[lane >> std::countr_zero(width_)]; }
    size_t place_of(size_t lane) const { return lane & (width_ - 1); }
    LaneMask bit_of(size_t lane) const { return LaneMask{1} << place_of(lane); }
    size_t number_size() const { return rule_.type == LlrType::int8 ? 1 : 4; }

    bool prefers_tiles(size_t lanes);
    void lay_out(Block& block);
    void write_llr(Buffer<std::byte>& array, size_t index, float llr) const;
    template <typename Index>
    void read_llrs(const void* array, size_t lane, std::span<float> llrs, const Index& index_of) const;
    void give_lanes_own_priors(Block& block);
    LaneMask unsatisfied_lanes(const Block& block);
    void list_decisions(size_t first_lane, LaneMask lanes);

    const TannerGraph& graph_;
    SweepRule rule_;
    std::span<const float> llrs_;
    Buffer<std::byte> priors_;
    std::vector<int16_t> salts_;
    std::optional<CheckTiles> tiles_;  ///< Made when few lanes are first asked for.
    bool is_tiled_ = false;
    size_t width_ = 0;
    size_t blocks_in_use_ = 0;
    std::vector<Block> blocks_;
    std::vector<Lane> lanes_;
    std::vector<LaneMask> residuals_;
};

}  // namespace cavity::parity
