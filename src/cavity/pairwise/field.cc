#include "cavity/pairwise/field.h"

#include <algorithm>
#include <bit>

#include "cavity/base/costs.h"
#include "cavity/base/parallel.h"

namespace cavity::pairwise {

namespace {

/// Padding may multiply the states by this much.
constexpr double kMostPadding = 4;
/// The entries of rows that are worth a thread's while, as a segment and as a part of a level.
constexpr size_t kEntriesPerSegment = 1 << 20, kEntriesPerPiece = 1 << 16;
/// A message is still in the cache if its ends are no further apart in the order.
constexpr size_t kNodesInCache = 1 << 14;
constexpr size_t kMostSegments = 64;
constexpr size_t kMostCosts = 1 << 27;  ///< What a link has bits for.
constexpr uint32_t kUnknownCost = ~uint32_t{0};

size_t stride_for(State states) {
    return states <= 16 ? std::bit_ceil(std::max<State>(states, 4)) : round_up(states, 16);
}

double work_of_a_message(const Field& field, const PairCost& cost) {
    const size_t terms = cost.kind == PotentialKind::table                 ? field.states
                         : cost.kind == PotentialKind::truncated_quadratic ? cost.window
                                                                           : 0;
    return Costs::kFieldMessage + field.stride * (Costs::kFieldState + Costs::kFieldTerm * terms);
}

}  // namespace

Field::Field(const FactorGraph& model, State states, const Lists<VariableId, uint32_t>& neighbours)
    : model(model),
      order(neighbours, std::min(kMostSegments, neighbours.size() * stride_for(states) / kEntriesPerSegment)),
      states(states),
      stride(stride_for(states)) {}

std::optional<Field> Field::compile(const FactorGraph& model, Budget& budget) {
    const auto cardinalities = model.cardinalities();
    if (cardinalities.empty()) return std::nullopt;
    const State states = std::ranges::max(cardinalities);
    if (1.0 * states * cardinalities.size() >
        kMostPadding * std::reduce(cardinalities.begin(), cardinalities.end(), 0.0))
        return std::nullopt;
    for (FactorId factor = 0; factor < model.factor_count(); ++factor) {
        if (model.scope(factor).size() > 2) return std::nullopt;
    }

    Lists<VariableId, uint32_t> neighbours;
    Buffer<uint32_t> ends;  // Twice the potential, plus the place in the scope.
    counting_sort(
        model.variable_count(), neighbours.starts,
        [&](const auto& add) {
            for (FactorId factor = 0; factor < model.factor_count(); ++factor) {
                const auto scope = model.scope(factor);
                if (scope.size() != 2) continue;
                add(scope[0], scope[1], 2 * model.potential_id(factor));
                add(scope[1], scope[0], 2 * model.potential_id(factor) + 1);
            }
        },
        [&](size_t count) {
            neighbours.items.resize(count);
            ends.resize(count);
        },
        [&](size_t place, VariableId neighbour, uint32_t end) {
            neighbours.items[place] = neighbour;
            ends[place] = end;
        });
    Field field(model, states, neighbours);
    budget.spend(Costs::kFieldSetUpEdge * model.edge_count());
    if (!field.link(neighbours, ends)) return std::nullopt;

    field.unary_factors = Lists<FactorId, uint32_t>::grouped(model.variable_count(), [&](const auto& add) {
        for (FactorId factor = 0; factor < model.factor_count(); ++factor) {
            if (model.scope(factor).size() == 1) add(model.scope(factor)[0], factor);
        }
    });
    for (FactorId factor = 0; factor < model.factor_count(); ++factor) {
        if (!model.scope(factor).empty()) continue;
        const double log_weight = model.potential(factor).at({}, Scale::log);
        field.log_constant += log_weight;
        field.log_magnitude += std::abs(log_weight);
    }
    return field;
}

bool Field::add_cost(PotentialId potential) {
    const std::optional<PairCost> cost = PairCost::of(model.potentials(), potential);
    if (!cost || costs.size() == kMostCosts) return false;
    costs.push_back(*cost);
    is_metric &= cost->is_metric;
    has_zeros |= cost->has_zeros;
    largest_range = std::max(largest_range, cost->range);
    if (cost->kind == PotentialKind::truncated_quadratic)
        widest_window = std::max(widest_window, cost->window);
    const auto shape = model.potentials()[potential].shape;
    tables.push_back({table_rows, {shape[0], shape[1]}});
    if (cost->kind != PotentialKind::table) return true;
    table_rows += shape[0] + shape[1];
    message_work += Costs::kFieldTable + Costs::kFieldTableEntry * stride * (shape[0] + shape[1]) / 2;
    return true;
}

// An edge is numbered at its earlier end, which leaves the link for its later end.
bool Field::link(const Lists<VariableId, uint32_t>& neighbours, std::span<const uint32_t> ends) {
    node_of.resize(size());
    links.starts.resize(size() + 1);
    for (Node node = 0; node < size(); ++node) {
        const size_t degree = neighbours[order.variables[node]].size();
        node_of[order.variables[node]] = node;
        links.starts[node + 1] = links.starts[node] + degree;
        most_links = std::max(most_links, degree);
    }
    links.items.resize(neighbours.items.size());
    first_later.assign(links.starts.begin(), links.starts.end() - 1);

    Buffer<uint32_t> cost_of(model.potentials().size(), kUnknownCost);
    long double constant = 0;
    for (uint32_t node = 0, edge = 0; node < size(); ++node) {
        const VariableId variable = order.variables[node];
        Link* next = links.items.data() + first_later[node];
        for (uint32_t place = neighbours.starts[variable]; place < neighbours.starts[variable + 1]; ++place) {
            const Node neighbour = node_of[neighbours.items[place]];
            if (neighbour < node) continue;
            const uint32_t potential = ends[place] / 2, is_second = ends[place] % 2;
            if (cost_of[potential] == kUnknownCost) {
                cost_of[potential] = costs.size();
                if (!add_cost(potential)) return false;
            }
            const PairCost& cost = costs[cost_of[potential]];
            constant += cost.log_largest;
            log_magnitude += std::abs(cost.log_largest);
            recognition_error += cost.error;
            message_work += work_of_a_message(*this, cost) +
                            (neighbour - node > kNodesInCache ? Costs::kFieldFarMessage : 0);
            *next++ = Link{neighbour, edge, cost_of[potential], cost.kind, is_second};
            links.items[first_later[neighbour]++] =
                Link{node, edge++, cost_of[potential], cost.kind, 1 - is_second};
        }
    }
    log_constant = static_cast<double>(constant);
    return true;
}

PassSums Field::pass(Direction direction, size_t threads, double work, Budget& budget,
                     FunctionRef<PassSums(NodeRange)> visit) const {
    const size_t grain = std::max<size_t>(kEntriesPerPiece / stride, 16);
    const auto visit_levels = [&](size_t first, size_t end) {
        PassSums sums;
        std::vector<PassSums> pieces;
        double unpaid = 0;
        for (size_t step = 0; step < end - first; ++step) {
            const size_t level = direction == Direction::forwards ? first + step : end - 1 - step;
            const Node start = order.level_starts[level], count = order.level_starts[level + 1] - start;
            pieces.resize((count + grain - 1) / grain);
            parallel_for(threads, count, grain, [&](Node from, Node to) {
                pieces[from / grain] = visit({start + from, start + to});
            });
            for (const PassSums& piece : pieces) sums += piece;
            unpaid += work * count / size();
            if (unpaid > Costs::kNegligible) budget.spend(std::exchange(unpaid, 0));
        }
        budget.spend(unpaid);
        return sums;
    };

    const auto& starts = order.segment_starts;
    std::vector<PassSums> parts(starts.size());
    const auto visit_between = [&] {
        parts.back() = visit_levels(starts.back(), order.level_starts.size() - 1);
    };
    if (direction == Direction::backwards) visit_between();
    parallel_for(threads, starts.size() - 1, 1, [&](size_t segment, size_t) {
        parts[segment] = visit_levels(starts[segment], starts[segment + 1]);
    });
    if (direction == Direction::forwards) visit_between();
    PassSums sums;
    for (const PassSums& part : parts) sums += part;
    return sums;
}

}  // namespace cavity::pairwise
