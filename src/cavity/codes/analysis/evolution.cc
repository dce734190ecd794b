#include "cavity/codes/analysis/evolution.h"

#include <algorithm>
#include <cmath>

#include "cavity/base/float_environment.h"

namespace cavity::codes {

namespace {

template <bool kVariables, typename Message>
void multiply_into(std::optional<Message>& product, const std::optional<Message>& factor) {
    if (!factor) return;
    product = !product ? *factor : kVariables ? at_variable(*product, *factor) : at_check(*product, *factor);
}

template <bool kVariables, typename Message>
std::optional<Message> message_power(const Message& base, uint32_t exponent) {
    std::optional<Message> product;
    if (exponent == 0) return product;
    for (std::optional<Message> square = base;; multiply_into<kVariables>(square, square)) {
        if (exponent % 2 == 1) multiply_into<kVariables>(product, square);
        exponent /= 2;
        if (exponent == 0) return product;
    }
}

std::vector<double> edges_by_type(std::span<const NodeClass> classes, size_t edge_types) {
    std::vector<double> edges(edge_types);
    for (const NodeClass& node : classes) {
        for (const auto [type, count] : node.sockets) edges[type] += node.nodes * count;
    }
    return edges;
}

}  // namespace

template <typename Message>
Evolution<Message>::Evolution(const Ensemble& ensemble, const NoisyChannel& channel)
    : ensemble_(&ensemble),
      erased_(Message::of({ChannelKind::bec, 1})),
      edges_(edges_by_type(ensemble.variables, ensemble.edge_types)) {
    to_checks.assign(ensemble.edge_types, erased_);
    to_variables = to_checks;
    set_channel(channel);
}

template <typename Message>
void Evolution<Message>::set_channel(const NoisyChannel& channel) {
    const Message once = Message::of(channel);
    received_.clear();
    for (const NodeClass& node : ensemble_->variables)
        received_.push_back(message_power<true>(once, node.sends));
}

/// Each socket's output is the product of the sockets before it and of those after it.
template <typename Message>
template <bool kVariables>
void Evolution<Message>::update(std::span<const NodeClass> classes, std::span<const Message> in,
                                std::span<Message> out) {
    [[maybe_unused]] const FlushSubnormals flush;
    const Message empty_product = kVariables ? erased_ : Message{};
    std::ranges::fill(out, Message{});
    for (size_t index = 0; index < classes.size(); ++index) {
        const auto& sockets = classes[index].sockets;
        others_.resize(std::max(others_.size(), sockets.size()));
        wholes_.resize(others_.size());
        Product before = kVariables ? received_[index] : Product(), after;
        for (size_t i = 0; i < sockets.size(); ++i) {
            const Message& message = in[sockets[i].edge_type];
            others_[i] = message_power<kVariables>(message, sockets[i].count - 1);
            if (sockets.size() > 1) multiply_into<kVariables>(wholes_[i] = message, others_[i]);
            multiply_into<kVariables>(others_[i], before);
            if (i + 1 < sockets.size()) multiply_into<kVariables>(before, wholes_[i]);
        }
        for (size_t i = sockets.size(); i-- > 0;) {
            const auto [type, count] = sockets[i];
            multiply_into<kVariables>(others_[i], after);
            out[type].add(classes[index].nodes * count / edges_[type],
                          others_[i] ? *others_[i] : empty_product);
            if (i > 0) multiply_into<kVariables>(after, wholes_[i]);
        }
    }
}

template <typename Message>
void Evolution<Message>::update_variables() {
    update<true>(ensemble_->variables, to_variables, to_checks);
}

template <typename Message>
void Evolution<Message>::update_checks() {
    update<false>(ensemble_->checks, to_checks, to_variables);
}

template <typename Message>
double Evolution<Message>::error_bound() const {
    double sum = 0, nodes = 0;
    for (size_t index = 0; index < received_.size(); ++index) {
        const NodeClass& node = ensemble_->variables[index];
        if (node.message_nodes == 0) continue;
        double bound = received_[index] ? received_[index]->bhattacharyya() : 1;
        for (const auto [type, count] : node.sockets)
            bound *= std::pow(to_variables[type].bhattacharyya(), count);
        sum += node.message_nodes * bound;
        nodes += node.message_nodes;
    }
    return sum / nodes;
}

template <typename Message>
double Evolution<Message>::information(std::span<const Message> messages) const {
    double sum = 0, edges = 0;
    for (size_t type = 0; type < messages.size(); ++type) {
        sum += edges_[type] * messages[type].information();
        edges += edges_[type];
    }
    return sum / edges;
}

template <typename Message>
bool Evolution<Message>::converges(double tolerance, FunctionRef<void()> after_iteration) {
    // Progress is judged over several iterations, which information may need to reach a punctured message
    // bit.
    constexpr int kSpan = 4;
    for (double before = 2;;) {
        double bound = 1;
        for (int i = 0; i < kSpan; ++i) {
            update_variables();
            update_checks();
            after_iteration();
            bound = error_bound();
            if (bound < kEvolutionGoal) return true;
        }
        if (!(bound < before * (1 - kSpan * tolerance))) return false;
        before = bound;
    }
}

template class Evolution<Density>;
template class Evolution<Erasure>;

}  // namespace cavity::codes
