#include "cavity/parity/lanes.h"

#include <algorithm>
#include <cstring>
#include <functional>
#include <utility>

#include "cavity/base/fail.h"
#include "cavity/base/limits.h"
#include "cavity/parity/bits.h"

namespace cavity::parity {

Lanes::Lanes(const TannerGraph& graph, std::span<const float> priors, const SweepRule& rule)
    : graph_(graph), rule_(rule), llrs_(priors), priors_(priors.size() * number_size()) {
    if (priors.size() != graph.variable_count()) {
        fail("expected {} priors, but got {}", graph.variable_count(), priors.size());
    }
    if (rule.type == LlrType::int8 && (rule.check_rule != CheckRule::min_sum || rule.trend_decay > 0)) {
        fail("int8 lanes offer neither sum-product nor trends");
    }
    for (size_t cell = 0; cell < priors.size(); ++cell) {
        const uint32_t v = graph.variable_in(cell);
        write_llr(priors_, cell, priors[v]);
        if (rule.memory) salts_.push_back(MemoryStrengths::salt(v));
    }
}

bool Lanes::prefers_tiles(size_t lanes) {
    if (lanes > CheckTiles::kLanes || !can_tile(rule_)) return false;
    if (!tiles_) tiles_.emplace(graph_);
    // A slot costs about a quarter of what an edge of the narrowest block does.
    return tiles_->sources.size() < 4 * graph_.edge_count();
}

void Lanes::arrange(size_t least, size_t most) {
    is_tiled_ = prefers_tiles(std::max(least, most));
    const size_t width = is_tiled_ ? CheckTiles::kLanes : block_width(rule_.type, std::max(least, most));
    const bool same_width = std::exchange(width_, width) == width;
    blocks_in_use_ = (least + width - 1) / width;
    blocks_.resize(std::max(blocks_.size(), blocks_in_use_));
    lanes_.resize(std::max(lanes_.size(), count()));
    for (Block& block : blocks_) {
        if (!same_width || block.busy != 0) block.lane_priors.clear();
        block.busy = 0;
    }
    for (size_t b = 0; b < blocks_in_use_; ++b) lay_out(blocks_[b]);
}

void Lanes::lay_out(Block& block) {
    SweepBlock& state = block.state;
    const size_t n = is_tiled_ ? tiles_->cell_count : graph_.variable_count();
    const std::array<std::pair<void**, size_t>, 6> arrays = {{
        {&state.scratch, (is_tiled_ ? CheckTiles::kChecks : 3) * graph_.max_check_degree()},
        {&state.messages, is_tiled_ ? tiles_->sources.size() : graph_.edge_count()},
        {&state.beliefs, is_tiled_ ? tiles_->place_count() : n},
        {&state.previous, rule_.schedule == SweepSchedule::flooding ? n : 0},
        {&state.biases, rule_.memory ? n : 0},
        {&state.trends, rule_.trend_decay > 0 ? n : 0},
    }};
    const size_t vector_size = width_ * number_size();
    size_t bytes = 0;
    for (const auto& [array, vectors] : arrays) bytes += vectors * vector_size;
    if (block.storage.size() < bytes) {
        require_memory(static_cast<double>(bytes) * blocks_in_use_,
                       "belief propagation on this check matrix");
        block.storage = Buffer<std::byte>(bytes);  // A fresh lane ignores whatever it finds here.
    }
    std::byte* next = block.storage.data();
    for (const auto& [array, vectors] : arrays) *array = std::exchange(next, next + vectors * vector_size);

    block.syndromes.assign(graph_.check_count(), 0);
    block.ones.resize(n + 1);
    state.width = width_;
    state.syndromes = block.syndromes.data();
    state.salts = salts_.data();
    state.tiles = is_tiled_ ? &*tiles_ : nullptr;
    if (is_tiled_ && block.lane_priors.empty()) give_lanes_own_priors(block);
}

void Lanes::write_llr(Buffer<std::byte>& array, size_t index, float llr) const {
    const float units = rule_.units_of(llr);
    if (rule_.type == LlrType::int8) {
        array[index] = static_cast<std::byte>(static_cast<int8_t>(units));
    } else {
        std::memcpy(&array[index * sizeof units], &units, sizeof units);
    }
}

void Lanes::give_lanes_own_priors(Block& block) {
    block.lane_priors.resize((is_tiled_ ? tiles_->cell_count : priors_.size()) * width_);
    const auto repeat = [&]<typename T>(T* copies) {
        const auto* shared = reinterpret_cast<const T*>(priors_.data());
        for (size_t v = 0; v < llrs_.size(); ++v) std::fill_n(copies + v * width_, width_, shared[v]);
    };
    if (rule_.type == LlrType::int8) return repeat(block.lane_priors.data());
    repeat(reinterpret_cast<float*>(block.lane_priors.data()));
}

void Lanes::load(size_t lane, std::span<const uint32_t> syndrome, std::span<const PriorChange> changes) {
    Block& block = block_of(lane);
    lanes_[lane].syndrome = syndrome;
    lanes_[lane].changes = changes;
    for (const uint32_t check : syndrome) block.syndromes[check] ^= bit_of(lane);
    if (!changes.empty() && block.lane_priors.empty()) give_lanes_own_priors(block);
    for (const auto [v, llr] : changes)
        write_llr(block.lane_priors, graph_.cell_of(v) * width_ + place_of(lane), llr);
    block.busy |= bit_of(lane);
    block.state.fresh |= bit_of(lane);
    restart(lane, {});
}

void Lanes::restart(size_t lane, const MemoryStrengths& strengths) {
    SweepBlock& state = block_of(lane).state;
    state.restarted |= bit_of(lane);
    state.centres[place_of(lane)] = strengths.centre();
    state.spreads[place_of(lane)] = strengths.spread();
    state.multipliers[place_of(lane)] = strengths.multiplier();
}

void Lanes::release(size_t lane) {
    Block& block = block_of(lane);
    for (const uint32_t check : lanes_[lane].syndrome) block.syndromes[check] ^= bit_of(lane);
    for (const auto [v, llr] : lanes_[lane].changes)
        write_llr(block.lane_priors, graph_.cell_of(v) * width_ + place_of(lane), llrs_[v]);
    block.busy &= ~bit_of(lane);
}

void Lanes::sweep() {
    for (size_t b = 0; b < blocks_in_use_; ++b) {
        Block& block = blocks_[b];
        if (block.busy == 0) continue;
        SweepBlock& state = block.state;
        state.lane_priors = !block.lane_priors.empty();
        state.priors = state.lane_priors ? block.lane_priors.data() : priors_.data();
        state.fresh |= ~block.busy;
        state.restarted |= state.fresh;
        block.one_count = sweep_block(graph_, rule_, state, block.ones.data());
        state.fresh = state.restarted = 0;
        block.solved = block.busy & ~unsatisfied_lanes(block);
        block.listed = 0;
    }
}

LaneMask Lanes::unsatisfied_lanes(const Block& block) {
    residuals_ = block.syndromes;
    LaneMask* residuals = residuals_.data();
    for (const auto [cell, lanes] : std::span(block.ones).first(block.one_count)) {
        for (const uint32_t check : graph_.checks_of(graph_.variable_in(cell))) residuals[check] ^= lanes;
    }
    LaneMask unsatisfied = 0;
    for (const LaneMask residual : residuals_) unsatisfied |= residual;
    return unsatisfied;
}

const Support& Lanes::decision(size_t lane) {
    const Block& block = block_of(lane);
    // The solved lanes are about to be asked for too, and one pass lists them all.
    if ((block.listed & bit_of(lane)) == 0) {
        list_decisions(lane - place_of(lane), (block.solved | bit_of(lane)) & ~block.listed);
    }
    std::ranges::sort(lanes_[lane].decision);
    return lanes_[lane].decision;
}

void Lanes::list_decisions(size_t first_lane, LaneMask lanes) {
    Block& block = block_of(first_lane);
    Lane* first = &lanes_[first_lane];
    for_each_one(lanes, [&](uint32_t place) { first[place].decision.clear(); });
    for (const LaneOnes& one : std::span(block.ones).first(block.one_count)) {
        for_each_one(one.lanes & lanes,
                     [&](uint32_t place) { first[place].decision.push_back(graph_.variable_in(one.cell)); });
    }
    block.listed |= lanes;
}

template <typename Index>
void Lanes::read_llrs(const void* array, size_t lane, std::span<float> llrs, const Index& index_of) const {
    const SweepRule rule = rule_;  // A copy cannot alias the LLRs.
    const auto read = [&](const auto* numbers) {
        for (size_t i = 0; i < llrs.size(); ++i)
            llrs[i] = rule.nats_of(numbers[index_of(i) * width_ + place_of(lane)]);
    };
    if (rule_.type == LlrType::int8) return read(static_cast<const int8_t*>(array));
    read(static_cast<const float*>(array));
}

void Lanes::read_beliefs(size_t lane, std::span<float> llrs) const {
    read_llrs(block_of(lane).state.beliefs, lane, llrs, [&](size_t v) { return graph_.cell_of(v); });
}

void Lanes::read_messages(size_t lane, std::span<float> llrs) const {
    read_llrs(block_of(lane).state.messages, lane, llrs, std::identity());
}

void Lanes::read_trends(size_t lane, std::span<float> llrs) const {
    read_llrs(block_of(lane).state.trends, lane, llrs, [&](size_t v) { return graph_.cell_of(v); });
}

}  // namespace cavity::parity
