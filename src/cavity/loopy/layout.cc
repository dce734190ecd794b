#include "cavity/loopy/layout.h"

#include <array>
#include <unordered_map>

#include "cavity/base/fail.h"
#include "cavity/loopy/grouping.h"
#include "cavity/schedule/colouring.h"

namespace cavity {

namespace {

/// Reserves `count` numbers at the end of an array of `size`.
Address claim(size_t& size, size_t count) {
    constexpr size_t kMostNumbers = std::numeric_limits<Address>::max();
    if (size + count > kMostNumbers)
        fail<LimitError>("the messages of BP would hold more than {} numbers", kMostNumbers);
    return static_cast<Address>(std::exchange(size, size + count));
}

/// Gathers blocks, given in ascending order, into pieces of some tens of microseconds.
class PieceCutter {
  public:
    void add(std::vector<Layout::Piece>& pieces, uint32_t block, size_t work) {
        constexpr size_t kWorkPerPiece = 8192;
        if (pieces.empty() || work_ >= kWorkPerPiece || block > pieces.back().end + kLongestGap) {
            pieces.push_back({block, block});
            work_ = 0;
        }
        pieces.back().end = block + 1;
        work_ += work;
    }

  private:
    // Updating a variable again changes nothing, and a few cost less than another piece.
    static constexpr uint32_t kLongestGap = 2;
    size_t work_ = 0;
};

class LayoutBuilder {
  public:
    LayoutBuilder(Layout& layout, const FactorGraph& model)
        : layout_(layout), model_(model), catalog_(layout.catalog) {}

    void build(Schedule schedule) {
        rank_edges();
        place_variables();
        if (schedule != Schedule::flooding) colour_factors();
        find_shared_tables();
        const std::vector<std::span<FactorId>> groups = group_factors();
        layout_.is_transposed = pays_to_transpose();
        claim_for_variables();
        for (const auto group : groups) place_factors(group);
        route_variables();
        // A load of a whole row may start in any lane.
        for (size_t* size : {&layout_.to_factors_size, &layout_.to_variables_size}) claim(*size, kBlockWidth);
        layout_.weights_size += kBlockWidth;
        for (auto* routes : {&layout_.factor_routes, &layout_.variable_routes})
            routes->resize(routes->size() + Route::kLookAhead, 0);
        constexpr size_t kNumbersInCache = size_t{1} << 17;
        layout_.exceeds_cache = layout_.to_factors_size > kNumbersInCache;
    }

  private:
    static constexpr PotentialId kOwnTable = ~PotentialId{0};
    /// Factors that may share a block have the same stage, rule and large shared table.
    using Group = std::tuple<uint32_t, RuleId, PotentialId>;

    RuleId rule_of(FactorId factor) const { return catalog_.rule_of(model_.potential_id(factor)); }
    PotentialId table_of(FactorId factor) const { return catalog_.original(model_.potential_id(factor)); }
    uint32_t stage_of(FactorId factor) const { return stages_.empty() ? 0 : stages_[factor]; }
    Group group_of(FactorId factor) const {
        return {stage_of(factor), rule_of(factor),
                worth_sharing_[table_of(factor)] ? table_of(factor) : kOwnTable};
    }
    bool is_in_hub(VariableId variable) const {
        return layout_.variable_blocks[layout_.place_of(variable).first].is_hub;
    }
    size_t length_of(State states) const { return stored_length(states, layout_.is_transposed); }
    /// Between the messages of neighbouring lanes.
    size_t lane_step(State states) const { return layout_.is_transposed ? length_of(states) : 1; }
    size_t work_of(const Layout::VariableBlock& block) const {
        return 1 + block.degree * packed_length(block.states);
    }

    /// Lists the factors that send messages, and numbers each variable's edges.
    void rank_edges() {
        degrees_.assign(model_.variable_count(), 0);
        ranks_.assign(model_.edge_count(), 0);
        layout_.factors.reserve(model_.factor_count());
        for (FactorId factor = 0; factor < model_.factor_count(); ++factor) {
            if (rule_of(factor) == Catalog::kNoMessages) continue;
            const MessageRule& rule = catalog_.rule(rule_of(factor));
            layout_.factors.push_back(factor);
            layout_.message_count += rule.shape.size();
            for_each_message_edge(model_, factor, rule, [&](size_t edge, VariableId variable) {
                ranks_[edge] = degrees_[variable]++;
            });
        }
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

        size_t rows = 0;
        for (const Layout::VariableBlock& block : blocks)
            first_rows_.push_back(std::exchange(rows, rows + block.degree));
        heard_.resize(rows * kBlockWidth);
        for (size_t i = 0; i < heard_.size(); i += kBlockWidth)
            std::iota(&heard_[i], &heard_[i] + kBlockWidth, kBlockWidth);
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

    /// An edge's row in its variable's block, and its lane.
    std::pair<size_t, size_t> seat_of(size_t edge, VariableId variable) const {
        const auto [block, lane] = layout_.place_of(variable);
        if (layout_.variable_blocks[block].is_hub)
            return {ranks_[edge] / kBlockWidth, ranks_[edge] % kBlockWidth};
        return {ranks_[edge], lane};
    }

    /// Most messages of several states must be fetched from elsewhere than beside the previous lane's. Even
    /// then, gathers are quicker for short messages in the cache.
    bool pays_to_transpose() const {
        constexpr size_t kSamples = 1021;
        const auto& factors = layout_.factors;
        double sampled = 0, scattered = 0, states = 0;
        for (size_t i = 1; i < factors.size(); i += 1 + factors.size() / kSamples) {
            const auto before = model_.scope(factors[i - 1]), scope = model_.scope(factors[i]);
            for (size_t slot = 0; slot < std::min(before.size(), scope.size()); ++slot) {
                if (model_.cardinality(scope[slot]) <= 2) continue;
                const auto [row, lane] = seat_of(model_.first_edge(factors[i - 1]) + slot, before[slot]);
                const bool follows =
                    layout_.place_of(before[slot]).first == layout_.place_of(scope[slot]).first &&
                    seat_of(model_.first_edge(factors[i]) + slot, scope[slot]) == std::pair(row, lane + 1);
                ++sampled;
                scattered += follows ? 0 : 1;
                states += model_.cardinality(scope[slot]);
            }
        }
        constexpr double kLongMessage = 8, kNumbersInLastCache = 1 << 22;
        if (2 * scattered <= sampled) return false;
        return states / sampled >= kLongMessage ||
               states / sampled * layout_.message_count > kNumbersInLastCache;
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

    /// A hub is no obstacle: it would use up the stages, and be updated after each of them.
    void colour_factors() {
        LinkColouring colouring(model_.variable_count());
        const auto is_plain = [&](VariableId variable) { return !has_hub_ || !is_in_hub(variable); };
        stages_.resize(model_.factor_count());
        std::vector<VariableId> plain;
        for (const FactorId factor : layout_.factors) {
            plain.clear();
            std::ranges::copy_if(model_.scope(factor), std::back_inserter(plain), is_plain);
            stages_[factor] = colouring.colour(plain);
        }
        stages_heard_.assign(layout_.variable_blocks.size(), 0);
    }

    void find_shared_tables() {
        // A table gets blocks of its own, and is stored once, when it has many users or copies would be
        // large.
        constexpr size_t kManyUsers = 8 * kBlockWidth;
        constexpr size_t kManyCopiedEntries = size_t{1} << 16;
        Buffer<uint8_t> users(model_.potentials().size(), 0);
        worth_sharing_.assign(users.size(), false);
        for (const FactorId factor : layout_.factors) {
            const PotentialId table = table_of(factor);
            if (worth_sharing_[table] || ++users[table] == 1 ||
                catalog_.rule(rule_of(factor)).kind > PotentialKind::sparse)
                continue;
            worth_sharing_[table] =
                users[table] == kManyUsers ||
                users[table] * model_.potentials()[table].values.size() >= kManyCopiedEntries;
        }
    }

    std::vector<std::span<FactorId>> group_factors() {
        constexpr size_t kNearby = 8192;
        const auto groups = group_by(layout_.factors, [&](FactorId factor) { return group_of(factor); });
        for (const auto group : groups) {
            for (size_t first = 0; first < group.size(); first += kNearby)
                align(group.subspan(first, std::min(kNearby, group.size() - first)));
        }
        return groups;
    }

    /// Brings together nearby factors whose edges have the same ranks. On a grid those are the parallel ones,
    /// and they read and are read in runs.
    void align(std::span<FactorId> factors) const {
        constexpr uint32_t kRanks = 16;
        // A hub's edges read in runs as they come.
        const auto rank_of = [&](size_t edge, VariableId variable) {
            return has_hub_ && is_in_hub(variable) ? 0 : ranks_[edge] % kRanks;
        };
        std::array<uint32_t, kRanks * kRanks + 1> places{};
        std::vector<std::pair<uint32_t, FactorId>> keyed(factors.size());
        for (size_t i = 0; i < factors.size(); ++i) {
            const size_t edge = model_.first_edge(factors[i]);
            const auto scope = model_.scope(factors[i]);
            keyed[i] = {rank_of(edge, scope[0]) * kRanks + rank_of(edge + 1, scope[1]), factors[i]};
            ++places[keyed[i].first + 1];
        }
        std::partial_sum(places.begin(), places.end(), places.begin());
        for (const auto& [key, factor] : keyed) factors[places[key]++] = factor;
    }

    void place_factors(std::span<FactorId> group) {
        const auto [stage, rule_id, table] = group_of(group[0]);
        const MessageRule& rule = catalog_.rule(rule_id);
        std::vector<double> storage;
        const size_t weights =
            is_ising(rule) ? 1 : weight_count(catalog_.recast(table_of(group[0]), storage));
        const bool shared = table != kOwnTable;
        const bool is_new = shared && shared_weights_.try_emplace(table, layout_.weights_size).second;
        if (is_new) layout_.weights_size += weights;
        size_t length = 0;
        for (const State states : rule.shape) length += length_of(states);

        layout_.stages.resize(stage + 1);
        for (size_t first = 0; first < group.size(); first += kBlockWidth) {
            const auto lanes = group.subspan(first, std::min(kBlockWidth, group.size() - first));
            factor_cutter_.add(layout_.stages[stage].factors, layout_.factor_blocks.size(),
                               length + weights / 8);
            layout_.factor_blocks.push_back({rule_id, static_cast<uint16_t>(lanes.size()), shared,
                                             is_new && first == 0,
                                             claim(layout_.to_variables_size, length * kBlockWidth),
                                             static_cast<uint32_t>(layout_.factor_routes.size()),
                                             shared ? shared_weights_[table] : layout_.weights_size});
            if (!shared) layout_.weights_size += weights * lanes.size();
            connect(lanes, rule, stage);
        }
    }

    /// Routes the newest factor block's incoming messages, and tells its variables where to find the outgoing
    /// ones.
    void connect(std::span<const FactorId> lanes, const MessageRule& rule, uint32_t stage) {
        sources_.resize(rule.shape.size() * kBlockWidth);
        for (size_t lane = 0; lane < lanes.size(); ++lane) {
            size_t slot = 0;
            size_t sent = layout_.factor_blocks.back().sent;
            for_each_message_edge(model_, lanes[lane], rule, [&](size_t edge, VariableId variable) {
                const uint32_t block = layout_.place_of(variable).first;
                const auto [row, column] = seat_of(edge, variable);
                const size_t length = length_of(rule.shape[slot]) * kBlockWidth,
                             step = lane_step(rule.shape[slot]);
                sources_[slot++ * kBlockWidth + lane] =
                    layout_.variable_blocks[block].sent + row * length + column * step;
                heard_[(first_rows_[block] + row) * kBlockWidth + column] =
                    std::exchange(sent, sent + length) + lane * step;
                if (!stages_heard_.empty()) stages_heard_[block] |= uint32_t{1} << stage;
            });
        }
        for (size_t slot = 0; slot < rule.shape.size(); ++slot) {
            Route::append(layout_.factor_routes, {&sources_[slot * kBlockWidth], lanes.size()},
                          lane_step(rule.shape[slot]) == 1);
        }
    }

    void route_variables() {
        PieceCutter cutter;
        std::vector<PieceCutter> stage_cutters(layout_.stages.size());
        for (uint32_t index = 0; index < layout_.variable_blocks.size(); ++index) {
            Layout::VariableBlock& block = layout_.variable_blocks[index];
            block.first_route = layout_.variable_routes.size();
            for (size_t row = first_rows_[index]; row < first_rows_[index] + block.degree; ++row) {
                Route::append(layout_.variable_routes, {&heard_[row * kBlockWidth], block.lanes},
                              lane_step(block.states) == 1);
            }
            cutter.add(layout_.all_variables, index, work_of(block));
            for (size_t stage = 0; stage < layout_.stages.size(); ++stage) {
                if (stages_heard_.empty() || (stages_heard_[index] >> stage & 1) != 0) {
                    stage_cutters[stage].add(layout_.stages[stage].variables, index, work_of(block));
                }
            }
        }
    }

    Layout& layout_;
    const FactorGraph& model_;
    const Catalog& catalog_;
    bool has_hub_ = false;
    Buffer<uint32_t> degrees_;
    Buffer<uint32_t> ranks_;              // Of each edge among its variable's.
    std::vector<uint8_t> stages_;         // Of each factor, in a sequential schedule.
    std::vector<uint32_t> stages_heard_;  // A bit for each stage that writes to a variable block.
    std::vector<bool> worth_sharing_;
    std::unordered_map<PotentialId, size_t> shared_weights_;
    std::vector<size_t> first_rows_;  // Of each variable block in `heard_`.
    Buffer<Address> heard_;           // The addresses that the variables read, a row of lanes per edge.
    std::vector<Address> sources_;
    PieceCutter factor_cutter_;
};

}  // namespace

Layout::Layout(const FactorGraph& model, const Catalog& catalog, Schedule schedule) : catalog(catalog) {
    LayoutBuilder(*this, model).build(schedule);
}

Buffer<Address> Layout::addresses_by_edge(const FactorGraph& model) const {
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

}  // namespace cavity
