#include "cavity/orders/contraction_tree.h"

#include <algorithm>
#include <cmath>

#include "cavity/base/costs.h"

namespace cavity::orders {

namespace {

constexpr int kWeightOfABit = 32;
constexpr double kColdBeta = 12;
/// A variable's merit is multiplied by a draw from [1, 1 + noise), so that attempts differ.
constexpr double kHoldingNoise = 0.1, kReleasingNoise = 0.5;

const auto kEntriesOfWeight = [] {
    std::array<float, 100 * kWeightOfABit> entries{};
    for (size_t i = 0; i < entries.size(); ++i) entries[i] = std::exp2(static_cast<float>(i) / kWeightOfABit);
    return entries;
}();

float node_cost(size_t product_weight, size_t result_weight) {
    constexpr size_t kLast = kEntriesOfWeight.size() - 1;
    return kEntriesOfWeight[std::min(product_weight, kLast)] +
           Costs::kOperationsPerResultEntry * kEntriesOfWeight[std::min(result_weight, kLast)];
}

}  // namespace

ContractionTree::ContractionTree(std::span<const State> cardinalities, const Lists<VariableId>& scopes,
                                 std::span<const VariableId> order)
    : cardinalities_(cardinalities), weights_(cardinalities.size()), marks_(cardinalities.size()) {
    std::vector<uint32_t> turns(order.size()), uses(order.size());
    for (uint32_t turn = 0; turn < order.size(); ++turn) turns[order[turn]] = turn;
    for (size_t scope = 0; scope < scopes.size(); ++scope) {
        if (scopes[scope].size() < 2) continue;
        for (const VariableId variable : scopes[scope]) ++uses[variable];
    }

    // `uses` counts the nodes without a parent that have a variable. With only one left, it is summed out.
    std::vector<std::vector<uint32_t>> buckets(order.size());
    const auto add_to_bucket = [&](uint32_t node) {
        const auto legs = nodes_[node].legs();
        if (legs.empty()) return roots_.push_back(node);
        buckets[turns[std::ranges::min(legs, {}, [&](VariableId v) { return turns[v]; })]].push_back(node);
    };
    for (size_t scope = 0; scope < scopes.size(); ++scope) {
        if (scopes[scope].size() < 2) continue;
        Node& leaf = nodes_.emplace_back();
        for (const VariableId variable : scopes[scope]) {
            if (uses[variable] > 1) leaf.list[leaf.count++] = variable;
        }
        add_to_bucket(leaves_++);
    }
    for (std::vector<uint32_t>& bucket : buckets) {
        if (bucket.empty()) continue;
        std::ranges::stable_sort(bucket, {}, [&](uint32_t node) { return nodes_[node].count; });
        uint32_t product = bucket[0];
        for (const uint32_t next : std::span(bucket).subspan(1)) {
            Node node{{product, next}};
            for (const uint32_t child : node.children) {
                for (const VariableId variable : nodes_[child].legs()) --uses[variable];
            }
            for_each_variable(node, [&](VariableId variable) {
                if (uses[variable]++ > 0) node.list[node.count++] = variable;
            });
            product = nodes_.size();
            nodes_.push_back(node);
        }
        add_to_bucket(product);
    }
    count_costs();
}

template <typename Visit>
void ContractionTree::for_each_variable(const Node& node, const Visit& visit) const {
    ++mark_;
    for (const uint32_t child : node.children) {
        for (const VariableId variable : nodes_[child].legs()) {
            if (std::exchange(marks_[variable], mark_) != mark_) visit(variable);
        }
    }
}

void ContractionTree::count_costs() {
    for (VariableId variable = 0; variable < weights_.size(); ++variable)
        weights_[variable] = std::lround(kWeightOfABit * std::log2(cardinalities_[variable]));
    for (const VariableId variable : held_) weights_[variable] = 0;
    for (Node& node : std::span(nodes_).subspan(leaves_)) {
        size_t product = 0, result = 0;
        for_each_variable(node, [&](VariableId variable) { product += weights_[variable]; });
        for (const VariableId variable : node.legs()) result += weights_[variable];
        node.cost = node_cost(product, result);
    }
}

void ContractionTree::rotate(Node& parent, unsigned choice, float tolerance) {
    unsigned side = choice & 1;
    if (nodes_[parent.children[side]].is_leaf()) side ^= 1;
    Node& inner = nodes_[parent.children[side]];
    if (inner.is_leaf()) return;
    uint32_t& rising = inner.children[choice >> 1];
    uint32_t& sinking = parent.children[side ^ 1];

    // A variable stays a leg of the inner node if the parent or the rising node has it.
    const uint64_t outside = mark_ += 2;
    const uint64_t inside = outside - 1;
    size_t result = 0;
    for (const VariableId variable : parent.legs()) {
        marks_[variable] = outside;
        result += weights_[variable];
    }
    size_t product = result;
    for (const VariableId variable : nodes_[rising].legs())
        product += weights_[variable] * (std::exchange(marks_[variable], outside) != outside);

    std::array<uint16_t, 2 * kMostLegs + 1> legs;
    size_t count = 0, inner_product = 0, inner_result = 0;
    for (const uint32_t child : {inner.children[(choice >> 1) ^ 1], sinking}) {
        for (const VariableId variable : nodes_[child].legs()) {
            const uint64_t mark = std::exchange(marks_[variable], inside);
            inner_product += weights_[variable] * (mark != inside);
            inner_result += weights_[variable] * (mark == outside);
            legs[count] = variable;
            count += mark == outside;
        }
    }
    const float parent_cost = node_cost(product, result);
    const float inner_cost = node_cost(inner_product, inner_result);
    if (parent_cost + inner_cost > tolerance * (parent.cost + inner.cost) || count > kMostLegs) return;
    std::swap(rising, sinking);
    parent.cost = parent_cost;
    inner.cost = inner_cost;
    inner.count = count;
    std::copy_n(legs.begin(), kMostLegs, inner.list.begin());
}

void ContractionTree::cool(size_t sweeps, double first_beta, RandomStream& random, Budget& budget) {
    constexpr size_t kSweepsAtOneBeta = 8;
    std::array<float, 256> tolerances;  // The quantiles of u^(-1/β).
    for (size_t done = 0; done < sweeps; done += kSweepsAtOneBeta) {
        const double beta = std::lerp(first_beta, kColdBeta, (done + 0.5 * kSweepsAtOneBeta) / sweeps);
        for (size_t i = 0; i < tolerances.size(); ++i)
            tolerances[i] = std::pow((i + 0.5F) / tolerances.size(), static_cast<float>(-1 / beta));
        for (size_t sweep = 0; sweep < kSweepsAtOneBeta; ++sweep) {
            for (Node& node : std::span(nodes_).subspan(leaves_)) {
                const uint32_t bits = random.bits32();
                rotate(node, bits & 3, tolerances[bits >> 24]);
            }
        }
        const size_t rotations = kSweepsAtOneBeta * (nodes_.size() - leaves_);
        if (!budget.spend(Costs::kRotation * (rotations + tolerances.size()))) return;
    }
}

double ContractionTree::cost() const {
    double total = 0;
    for (const Node& node : nodes_) total += node.cost;
    return total;
}

std::vector<double> ContractionTree::shares() const {
    std::vector<double> shares(weights_.size());
    for (const Node& node : std::span(nodes_).subspan(leaves_))
        for_each_variable(node, [&](VariableId variable) { shares[variable] += node.cost; });
    return shares;
}

bool ContractionTree::hold_best(RandomStream& random) {
    const std::vector<double> share = shares();
    const double total = cost();
    VariableId best = kNoVariable;
    double best_merit = 0;
    for (VariableId variable = 0; variable < share.size(); ++variable) {
        if (weights_[variable] == 0 || share[variable] == 0) continue;
        const double states = cardinalities_[variable];
        const double merit = -std::log1p(share[variable] / total * (1 / states - 1)) / std::log(states) *
                             (1 + kHoldingNoise * random.uniform());
        if (merit > best_merit) std::tie(best, best_merit) = std::pair(variable, merit);
    }
    if (best == kNoVariable) return false;
    held_.push_back(best);
    count_costs();
    return true;
}

void ContractionTree::release_worst(RandomStream& random) {
    const std::vector<double> share = shares();
    const double total = cost();
    std::vector<double> merits;
    for (const VariableId variable : held_) {
        const double states = cardinalities_[variable];
        merits.push_back(std::log1p(share[variable] / total * (states - 1)) / std::log(states) *
                         (1 + kReleasingNoise * random.uniform()));
    }
    held_.erase(held_.begin() + (std::ranges::min_element(merits) - merits.begin()));
    count_costs();
}

std::vector<VariableId> ContractionTree::order() const {
    // Parents are met before their children, and the whole list is then reversed.
    std::vector<VariableId> order;
    std::vector<bool> is_placed(weights_.size());
    const auto place = [&](VariableId variable) {
        if (!is_placed[variable] && weights_[variable] != 0) order.push_back(variable);
        is_placed[variable] = true;
    };
    for (std::vector<uint32_t> waiting = roots_; !waiting.empty();) {
        const Node& node = nodes_[waiting.back()];
        waiting.pop_back();
        if (node.is_leaf()) continue;
        for_each_variable(node, place);
        waiting.insert(waiting.end(), node.children.begin(), node.children.end());
    }
    for (VariableId variable = 0; variable < weights_.size(); ++variable) place(variable);
    std::ranges::reverse(order);
    return order;
}

}  // namespace cavity::orders
