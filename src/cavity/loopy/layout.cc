#include "cavity/loopy/layout.h"

#include <array>
#include <bit>
#include <numeric>
#include <unordered_map>

#include <algorithm>
#include "cavity/base/fail.h"
#include "cavity/base/lists.h"
#include "cavity/loopy/grouping.h"
#include "cavity/schedule/colouring.h"

namespace cavity::loopy {

namespace {

/// The size of an array of messages beyond which a sweep's data leave a core's own cache, and the shared one.
constexpr size_t kNumbersInOwnCache = size_t{1} << 17, kNumbersInLastCache = size_t{1} << 20;

/// Reserves `count` numbers at the end of an array of `size`.
Address claim(size_t& size, size_t count) {
    constexpr size_t kMostNumbers = std::numeric_limits<Address>::max();
    if (size + count > kMostNumbers)
        fail<LimitError>("the messages of BP would hold more than {} numbers", kMostNumbers);
    return static_cast<Address>(std::exchange(size, size + count));
}

/// Gathers blocks, given in ascending order, into pieces of about a tenth of a millisecond.
void add_to_pieces(std::vector<Layout::Piece>& pieces, uint32_t block, size_t work) {
    // Updating a variable again changes nothing, and a few cost less than another piece.
    constexpr uint32_t kLongestGap = 2;
    if (pieces.empty() || pieces.back().work >= Layout::Piece::kFullWork ||
        block > pieces.back().end + kLongestGap)
        pieces.push_back({block, block});
    pieces.back().end = block + 1;
    pieces.back().work += work;
}

/// Says which factors may share a block. This is all that a layout takes from the values, beside the rules.
class FactorGroups {
  public:
    /// The answers hold once every factor that sends messages has been counted.
    explicit FactorGroups(const Catalog& catalog)
        : catalog_(catalog), model_(catalog.model()), users_(model_.potentials().size(), 0) {}

    /// A table gets blocks of its own, and is stored once, when it has many users or copies would be large.
    void count(FactorId factor, const factors::MessageRule& rule) {
        constexpr size_t kManyUsers = 8 * kBlockWidth, kManyCopiedEntries = size_t{1} << 16;
        if (rule.kind > PotentialKind::sparse) return;
        const PotentialId table = table_of(factor);
        uint8_t& users = users_[table];
        if (users == kShared) return;
        if (++users == 1) return;
        if (users == kManyUsers || users * model_.potentials()[table].values.size() >= kManyCopiedEntries)
            users = kShared;
    }

    RuleId rule_of(FactorId factor) const { return catalog_.rule_of(model_.potential_id(factor)); }
    PotentialId table_of(FactorId factor) const { return catalog_.original(model_.potential_id(factor)); }
    bool is_shared(FactorId factor) const { return users_[table_of(factor)] == kShared; }
    bool has_shared_table() const { return std::ranges::count(users_, kShared) != 0; }
    /// Factors of one rule and one shared table, or none, have the same key of 33 bits.
    uint64_t key_of(FactorId factor) const {
        return is_shared(factor) ? uint64_t{1} << 32 | table_of(factor) : rule_of(factor);
    }

  private:
    static constexpr uint8_t kShared = 255;

    const Catalog& catalog_;
    const FactorGraph& model_;
    Buffer<uint8_t> users_;  // The number of factors that use each table, or `kShared`.
};

class LayoutBuilder {
  public:
    LayoutBuilder(Layout& layout, const Catalog& catalog)
        : layout_(layout), model_(catalog.model()), catalog_(catalog), groups_(catalog) {}

    void build(Schedule schedule) {
        count_edges();
        place_variables();
        if (schedule != Schedule::flooding) colour_factors();
        const auto groups = group_by(layout_.factors, [&](FactorId factor) { return group_of(factor); });
        judge_regularity();
        claim_for_variables();
        layout_.exceeds_cache = layout_.to_factors_size > kNumbersInLastCache;
        seat_variables();
        reserve_for_factors(groups);
        for (const auto group : groups) place_factors(group);
        seatings_ = Buffer<Seating>();
        route_variables();
        // A load of a whole row may start in any lane.
        for (size_t* size : {&layout_.to_factors_size, &layout_.to_variables_size}) claim(*size, kBlockWidth);
        layout_.weights_size += kBlockWidth;
    }

  private:
    /// An edge's place among the variable blocks: row * kBlockWidth + lane, counting the rows of all blocks.
    using Seat = uint32_t;
    /// Where a variable's next edge goes.
    struct Seating {
        Seat seat;
        uint8_t step;  ///< To the next row, or in a hub to the next lane.
        uint8_t rank;  ///< Counts its edges so far. A hub's stays 0, since they read in runs as they come.
    };

    RuleId rule_of(FactorId factor) const { return groups_.rule_of(factor); }
    uint32_t stage_of(FactorId factor) const { return stages_.empty() ? 0 : stages_[factor]; }
    /// Factors that may share a block have the same stage, rule and shared table.
    uint64_t group_of(FactorId factor) const {
        return uint64_t{stage_of(factor)} << 33 | groups_.key_of(factor);
    }
    bool is_in_hub(VariableId variable) const {
        return has_hub_ && layout_.variable_blocks[layout_.place_of(variable).first].is_hub;
    }
    size_t length_of(State states) const { return stored_length(states, layout_.is_transposed); }
    /// The distance between the messages of neighbouring lanes.
    size_t lane_step(State states) const { return layout_.is_transposed ? length_of(states) : 1; }
    /// Scattered messages that fit the cache cost more to pass between cores than threads save on them.
    size_t work_of(size_t rows, size_t weights) const {
        if (!is_irregular_ || layout_.exceeds_cache) return rows + weights / 8;
        return weights / 8 - std::min(weights / 8, rows);
    }
    size_t work_of(const Layout::VariableBlock& block) const {
        return 1 + work_of(block.degree * packed_length(block.states), 0);
    }

    /// Lists the factors that send messages, and counts those of each variable and each table.
    void count_edges() {
        degrees_.assign(model_.variable_count(), 0);
        layout_.factors.resize(model_.factor_count());
        size_t listed = 0, edges = 0;
        for (FactorId factor = 0; factor < model_.factor_count(); ++factor) {
            if (rule_of(factor) == Catalog::kNoMessages) continue;
            const factors::MessageRule& rule = catalog_.rule(rule_of(factor));
            layout_.factors[listed++] = factor;
            edges += rule.shape.size();
            for_each_message_edge(model_, factor, rule,
                                  [&](size_t, VariableId variable) { ++degrees_[variable]; });
            groups_.count(factor, rule);
        }
        layout_.factors.resize(listed);
        layout_.message_count = edges;
    }

    void place_variables() {
        Buffer<VariableId> order(model_.variable_count());
        std::iota(order.begin(), order.end(), 0);
        group_by(order, [&](VariableId variable) {
            return uint64_t{model_.cardinality(variable)} << 32 | degrees_[variable];
        });
        layout_.variable_places.resize(order.size());
        auto& blocks = layout_.variable_blocks;
        for (size_t i = 0; i < order.size(); ++i) {
            const VariableId variable = order[i];
            const State states = model_.cardinality(variable);
            const uint32_t degree = degrees_[variable];
            if (is_hub(order, i)) {
                has_hub_ = true;
                layout_.variable_places[variable] = blocks.size() * kBlockWidth;
                blocks.push_back({states, kBlockWidth, true,
                                  static_cast<uint32_t>(round_up(degree, kBlockWidth) / kBlockWidth)});
                continue;
            }
            if (blocks.empty() || blocks.back().lanes == kBlockWidth || blocks.back().states != states)
                blocks.push_back({.states = states});
            layout_.variable_places[variable] = (blocks.size() - 1) * kBlockWidth + blocks.back().lanes++;
            blocks.back().degree = degree;
        }
        degrees_ = Buffer<uint32_t>();
    }

    /// Whether a variable has many edges, and too few others have nearly as many to fill half a block.
    bool is_hub(std::span<const VariableId> order, size_t i) const {
        constexpr uint32_t kManyEdges = 256;
        constexpr size_t kCompany = kBlockWidth / 2;
        const VariableId variable = order[i];
        if (degrees_[variable] < kManyEdges) return false;
        const auto is_company = [&](VariableId other) {
            return model_.cardinality(other) == model_.cardinality(variable) &&
                   degrees_[other] > degrees_[variable] / 2;
        };
        const auto near = order.subspan(i - std::min(i, kCompany));
        return std::ranges::count_if(near.first(std::min(near.size(), 2 * kCompany)), is_company) <
               std::ptrdiff_t{kCompany};
    }

    /// Whether one of the last few factors has, in the same slot, the variable of the lane before or the same
    /// hub. The two can then read in a run.
    bool continues_a_run(size_t index, size_t slot) const {
        constexpr size_t kRecentFactors = 16;
        const VariableId variable = model_.scope(layout_.factors[index])[slot];
        const uint32_t wanted = layout_.variable_places[variable] - (is_in_hub(variable) ? 0 : 1);
        for (size_t back = 1; back <= std::min(index, kRecentFactors); ++back) {
            const auto scope = model_.scope(layout_.factors[index - back]);
            if (slot < scope.size() && layout_.variable_places[scope[slot]] == wanted) return true;
        }
        return false;
    }

    /// Transposing pays where most messages of several states are scattered. Even then, gathers are quicker
    /// for short messages in the cache.
    void judge_regularity() {
        constexpr size_t kSamples = 127, kSampledSlots = 4;
        struct Count {
            double edges = 0, scattered = 0, states = 0;
        } all, several;
        const auto& factors = layout_.factors;
        for (size_t i = 1; i < factors.size(); i += (2 + factors.size() / kSamples) | 1) {
            const auto scope = model_.scope(factors[i]);
            for (size_t slot = 0; slot < std::min(scope.size(), kSampledSlots); ++slot) {
                const State states = model_.cardinality(scope[slot]);
                const double scattered = continues_a_run(i, slot) ? 0 : 1;
                const auto add = [&](Count& count) {
                    count = {count.edges + 1, count.scattered + scattered, count.states + states};
                };
                add(all);
                if (states > 2) add(several);
            }
        }
        is_irregular_ = 3 * all.scattered > all.edges;
        if (2 * several.scattered <= several.edges) return;
        constexpr double kLongMessage = 8;
        const double states = several.states / several.edges;
        layout_.is_transposed =
            states >= kLongMessage || states * layout_.message_count > kNumbersInLastCache;
    }

    void claim_for_variables() {
        // Both arrays start with a spare row, as a run's base may lie before its first address.
        // Uniform messages follow it in the array that the variables read.
        auto& blocks = layout_.variable_blocks;
        layout_.to_factors_size = layout_.to_variables_size = kBlockWidth;
        claim(layout_.to_variables_size, kBlockWidth * (blocks.empty() ? 0 : blocks.back().states + 1));
        for (Layout::VariableBlock& block : blocks) {
            block.prior = claim(layout_.prior_size, packed_length(block.states) * kBlockWidth);
            block.sent = claim(layout_.to_factors_size, length_of(block.states) * kBlockWidth * block.degree);
        }
    }

    void seat_variables() {
        Seat seats = 0;
        for (const Layout::VariableBlock& block : layout_.variable_blocks)
            first_seats_.push_back(std::exchange(seats, seats + block.degree * kBlockWidth));
        seatings_.resize(model_.variable_count());
        for (VariableId variable = 0; variable < seatings_.size(); ++variable) {
            const auto [block, lane] = layout_.place_of(variable);
            seatings_[variable] = {first_seats_[block] + lane,
                                   static_cast<uint8_t>(is_in_hub(variable) ? 1 : kBlockWidth), 0};
        }
        heard_.resize(seats);
        for (size_t seat = 0; seat < seats; seat += kBlockWidth)
            std::iota(&heard_[seat], &heard_[seat] + kBlockWidth, kBlockWidth);
        if (!stages_.empty()) stages_heard_.assign(seats / kBlockWidth, 0);
    }

    /// A hub is no obstacle: it would use up the stages, and be updated after each of them.
    void colour_factors() {
        schedule::LinkColouring colouring(model_.variable_count());
        const auto is_plain = [&](VariableId variable) { return !is_in_hub(variable); };
        stages_.resize(model_.factor_count());
        std::vector<VariableId> plain;
        for (const FactorId factor : layout_.factors) {
            plain.clear();
            std::ranges::copy_if(model_.scope(factor), std::back_inserter(plain), is_plain);
            stages_[factor] = colouring.colour(plain);
        }
    }

    void reserve_for_factors(std::span<const std::span<FactorId>> groups) {
        size_t blocks = 0, routes = 0;
        for (const auto group : groups) {
            const size_t count = round_up(group.size(), kBlockWidth) / kBlockWidth;
            blocks += count;
            routes += count * catalog_.rule(rule_of(group[0])).shape.size();
        }
        layout_.factor_blocks.reserve(blocks);
        layout_.factor_routes.reserve(routes * kBlockWidth);
    }

    /// Gives the factors' edges their `seats_`, and lists in `order_` how the factors should fill the lanes.
    ///
    /// Factors whose edges have the same ranks come together. On a grid those are the parallel ones, which
    /// read and are read in runs. With `by_tiles` the seats are cut into ranges that fit the cache instead,
    /// and the factors that join the same two ranges come together. Then the variables of a range hear from
    /// few places, and so do the factors' first slots.
    void seat_and_order(std::span<const FactorId> factors, const factors::MessageRule& rule, bool by_tiles) {
        constexpr uint32_t kRanks = 16, kTiles = 64;
        const Seat last_seat = heard_.size() - 1;
        const int tile_shift = std::bit_width(last_seat / kTiles);
        const size_t arity = rule.shape.size();
        seats_.resize(factors.size() * arity);
        keys_.resize(factors.size());
        for (size_t i = 0; i < factors.size(); ++i) {
            uint32_t key = 0, slot = 0;
            for_each_message_edge(model_, factors[i], rule, [&](size_t, VariableId variable) {
                const auto [seat, step, rank] = seatings_[variable];
                seatings_[variable] = {seat + step, step, static_cast<uint8_t>(rank + step / kBlockWidth)};
                if (slot < 2)
                    key = by_tiles ? key * kTiles + (seat >> tile_shift) : key * kRanks + rank % kRanks;
                seats_[i * arity + slot++] = seat;
            });
            keys_[i] = key;
        }
        order_.resize(factors.size());
        if (factors.size() <= kBlockWidth) return std::iota(order_.begin(), order_.end(), 0);
        counting_sort(
            by_tiles ? kTiles * kTiles : kRanks * kRanks, key_starts_,
            [&](const auto& add) {
                for (uint32_t i = 0; i < keys_.size(); ++i) add(keys_[i], i);
            },
            [&](uint32_t place, uint32_t i) { order_[place] = i; });
    }

    void place_factors(std::span<FactorId> group) {
        const uint32_t stage = stage_of(group[0]);
        const RuleId rule_id = rule_of(group[0]);
        const PotentialId table = groups_.table_of(group[0]);
        const factors::MessageRule& rule = catalog_.rule(rule_id);
        std::vector<double> storage;
        const size_t weights = is_ising(rule) ? 1 : factors::weight_count(catalog_.recast(table, storage));
        const bool shared = groups_.is_shared(group[0]);
        bool stores_table = shared && shared_weights_.try_emplace(table, layout_.weights_size).second;
        if (stores_table) layout_.weights_size += weights;
        const size_t length = describe_slots(rule);
        layout_.stages.resize(stage + 1);

        constexpr size_t kNearby = 8192;
        const bool by_tiles =
            is_irregular_ && group.size() > kNearby && layout_.to_factors_size > kNumbersInOwnCache;
        for (size_t done = 0; done < group.size(); done += order_.size()) {
            const auto part = by_tiles ? group : group.subspan(done, std::min(kNearby, group.size() - done));
            seat_and_order(part, rule, by_tiles);
            for (size_t first = 0; first < part.size(); first += kBlockWidth) {
                const size_t lanes = std::min(kBlockWidth, part.size() - first);
                add_to_pieces(layout_.stages[stage].factors, layout_.factor_blocks.size(),
                              work_of(length, weights));
                layout_.factor_blocks.push_back({rule_id, static_cast<uint16_t>(lanes), shared,
                                                 std::exchange(stores_table, false),
                                                 claim(layout_.to_variables_size, length * kBlockWidth),
                                                 static_cast<uint32_t>(layout_.factor_routes.size()),
                                                 shared ? shared_weights_[table] : layout_.weights_size});
                if (!shared) layout_.weights_size += weights * lanes;
                connect({&order_[first], lanes}, stage);
            }
            for (uint32_t& index : order_) index = part[index];
            std::ranges::copy(order_, part.begin());
        }
    }

    /// The variables with one number of states have consecutive seats, and write consecutive rows.
    struct Slot {
        Seat first_seat;
        uint32_t first_sent, length, lane_step;

        Address sent_from(Seat seat) const {
            const uint32_t lane = seat % kBlockWidth;
            return static_cast<Address>(first_sent + (seat - lane - first_seat) * length + lane * lane_step);
        }
    };

    /// Fills `slots_`, and returns the total length of a factor's messages.
    size_t describe_slots(const factors::MessageRule& rule) {
        const auto& blocks = layout_.variable_blocks;
        size_t length = 0;
        slots_.clear();
        for (const State states : rule.shape) {
            const auto first = std::ranges::lower_bound(blocks, states, {}, &Layout::VariableBlock::states);
            slots_.emplace_back(first_seats_[first - blocks.begin()], first->sent, length_of(states),
                                lane_step(states));
            length += length_of(states);
        }
        return length;
    }

    /// Routes the newest factor block's incoming messages, and tells its variables where to find the outgoing
    /// ones. `lanes` is a part of `order_`.
    void connect(std::span<const uint32_t> lanes, uint32_t stage) {
        auto& routes = layout_.factor_routes;
        const size_t arity = slots_.size();
        routes.resize(routes.size() + arity * kBlockWidth);
        Address* route = &routes[layout_.factor_blocks.back().first_route];
        size_t sent = layout_.factor_blocks.back().sent;
        for (size_t index = 0; index < arity; ++index) {
            const Slot slot = slots_[index];
            std::array<Address, kBlockWidth> sources{};
            for (size_t lane = 0; lane < lanes.size(); ++lane) {
                const Seat seat = seats_[lanes[lane] * arity + index];
                sources[lane] = slot.sent_from(seat);
                heard_[seat] = static_cast<Address>(sent + lane * slot.lane_step);
                if (!stages_heard_.empty()) stages_heard_[seat / kBlockWidth] |= uint32_t{1} << stage;
            }
            route = Route::write(route, sources, lanes.size(), slot.lane_step == 1);
            sent += slot.length * kBlockWidth;
        }
        routes.resize(route - routes.data());
    }

    /// A route is no longer than its row of `heard_`, so it is written over that.
    void route_variables() {
        Address* route = heard_.data();
        size_t row = 0;
        for (uint32_t index = 0; index < layout_.variable_blocks.size(); ++index) {
            Layout::VariableBlock& block = layout_.variable_blocks[index];
            block.first_route = route - heard_.data();
            uint32_t stages = stages_.empty() ? 1 : 0;
            for (const size_t end = row + block.degree; row < end; ++row) {
                std::array<Address, kBlockWidth> sources;
                std::copy_n(&heard_[row * kBlockWidth], kBlockWidth, sources.begin());
                route = Route::write(route, sources, block.lanes, lane_step(block.states) == 1);
                if (!stages_.empty()) stages |= stages_heard_[row];
            }
            add_to_pieces(layout_.all_variables, index, work_of(block));
            for (size_t stage = 0; stage < layout_.stages.size(); ++stage) {
                if ((stages >> stage & 1) != 0)
                    add_to_pieces(layout_.stages[stage].variables, index, work_of(block));
            }
        }
        heard_.resize(route - heard_.data());
        if (2 * heard_.size() < heard_.capacity()) heard_.shrink_to_fit();
        layout_.variable_routes = std::move(heard_);
    }

    Layout& layout_;
    const FactorGraph& model_;
    const Catalog& catalog_;
    FactorGroups groups_;
    bool has_hub_ = false, is_irregular_ = false;
    Buffer<uint32_t> degrees_;
    Buffer<uint8_t> stages_;         // Each factor's stage; empty unless the schedule is sequential.
    Buffer<uint32_t> stages_heard_;  // For each row of seats, a bit for each stage that writes to it.
    std::unordered_map<PotentialId, size_t> shared_weights_;
    std::vector<Seat> first_seats_;  // The first seat of each variable block.
    Buffer<Seating> seatings_;
    Buffer<Address> heard_;  // The address that each seat reads.

    // These describe the group of factors that is being placed.
    std::vector<Slot> slots_;
    Buffer<Seat> seats_;
    Buffer<uint16_t> keys_;
    Buffer<uint32_t> order_, key_starts_;
};

}  // namespace

Layout::Layout(const Catalog& catalog, Schedule schedule) {
    LayoutBuilder(*this, catalog).build(schedule);
}

bool Layout::is_same_for(const Catalog& first, const Catalog& second) {
    const size_t factors = first.model().factor_count();
    FactorGroups first_groups(first), second_groups(second);
    std::vector<bool> is_compared(first.rule_count());
    for (FactorId factor = 0; factor < factors; ++factor) {
        const RuleId id = first_groups.rule_of(factor);
        if (id != second_groups.rule_of(factor)) return false;
        if (id == Catalog::kNoMessages) continue;
        const factors::MessageRule &a = first.rule(id), &b = second.rule(id);
        first_groups.count(factor, a);
        second_groups.count(factor, b);
        if (is_compared[id]) continue;
        is_compared[id] = true;
        if (a.kind != b.kind || a.states.size() != b.states.size() || !std::ranges::equal(a.shape, b.shape))
            return false;
    }
    if (!first_groups.has_shared_table() && !second_groups.has_shared_table()) return true;
    for (FactorId factor = 0; factor < factors; ++factor) {
        if (first_groups.key_of(factor) != second_groups.key_of(factor)) return false;
    }
    return true;
}

Buffer<Address> Layout::addresses_by_edge(const Catalog& catalog) const {
    const FactorGraph& model = catalog.model();
    Buffer<Address> addresses(model.edge_count(), kNoAddress);
    const FactorId* factor = factors.data();
    for (const FactorBlock& block : factor_blocks) {
        for (size_t lane = 0; lane < block.lanes; ++lane) {
            Route route(&factor_routes[block.first_route]);
            for_each_message_edge(model, *factor++, catalog.rule(block.rule), [&](size_t edge, VariableId) {
                addresses[edge] = route.address(lane);
                route = route.next();
            });
        }
    }
    return addresses;
}

}  // namespace cavity::loopy
