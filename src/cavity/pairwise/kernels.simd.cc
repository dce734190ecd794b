#include "cavity/pairwise/kernels.h"

#include "cavity/base/float_environment.h"
#include "cavity/base/known_size.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cavity/pairwise/kernels.simd.cc"
#include <hwy/foreach_target.h>

#include "cavity/pairwise/lane_queue-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cavity::pairwise::HWY_NAMESPACE {

/// A pass asks early for the messages that it will read this many entries later.
constexpr size_t kPrefetchedEntries = 768;

/// `Stride` is a number or a `KnownSize`, and a multiple of `kMostLanes`. All that is not static is inlined,
/// so that the members stay in registers.
template <typename T, size_t kMostLanes, typename Stride>
class Kernels {
    using D = hn::CappedTag<T, kMostLanes>;
    using V = hn::Vec<D>;
    using Link = Field::Link;
    using Batch = typename LaneQueue<T, Stride>::Batch;
    static constexpr D d{};
    static constexpr size_t kLanes = hn::MaxLanes(d);

  public:
    static PassSums run(FieldValues<T>& values, Stride stride, const Step& step, NodeRange nodes) {
        thread_local Buffer<T> room;
        const size_t row = round_up(stride, 16);
        room.resize(2 * row + LaneQueue<T, Stride>::room_for(stride));
        Batch batch{values, room.data() + 2 * row};
        const auto visit_each =
            [&]<Direction kDirection>(const auto& visit) __attribute__((noinline, flatten)) {
                Kernels kernels(batch, stride, step, room.data(), room.data() + row);
                for (Node i = 0, begin = nodes.begin, end = nodes.end; i < end - begin; ++i)
                    visit(kernels, kDirection == Direction::forwards ? begin + i : end - 1 - i);
                kernels.queue_.flush();
                batch.sums.log_weight += kernels.log_weight_;
            };
        const auto forwards = [&](const auto& visit) {
            visit_each.template operator()<Direction::forwards>(visit);
        };
        const auto backwards = [&](const auto& visit) {
            visit_each.template operator()<Direction::backwards>(visit);
        };
        switch (step.kind) {
            case Step::Kind::send_forwards:
                forwards([](Kernels& self, Node node) { self.send_ahead(node, self.later(node), 1); });
                break;
            case Step::Kind::send_backwards:
                backwards([](Kernels& self, Node node) { self.send_ahead(node, self.earlier(node), -1); });
                break;
            case Step::Kind::decode:
                forwards([](Kernels& self, Node node) { self.decode(node); });
                break;
            case Step::Kind::collect:
                forwards([](Kernels& self, Node node) { self.collect(node); });
                break;
            case Step::Kind::trace:
                backwards([](Kernels& self, Node node) { self.trace(node); });
                break;
            case Step::Kind::relabel:
                forwards([](Kernels& self, uint32_t region) { self.relabel(region); });
        }
        return batch.sums;
    }

  private:
    /// Places in the list of all links.
    struct Links {
        uint32_t begin, end;
    };

    Kernels(Batch& batch, Stride stride, const Step& step, T* belief, T* heard)
        : batch_(batch), stride_(stride), step_(step), belief_(belief), heard_(heard), queue_(batch) {}

    Links all(Node node) const { return {link_starts_[node], link_starts_[node + 1]}; }
    Links earlier(Node node) const { return {link_starts_[node], first_later_[node]}; }
    Links later(Node node) const { return {first_later_[node], link_starts_[node + 1]}; }
    std::span<const Link> in(Links links) const { return {links_ + links.begin, links_ + links.end}; }
    const T* own_row(Node node) const { return nodes_ + node * stride_; }
    T* message(Link link) const { return messages_ + link.edge * stride_; }

    static T largest_in(const T* row, Stride stride) {
        V largest = hn::Load(d, row);
        for (size_t x = kLanes; x < stride; x += kLanes) largest = hn::Max(largest, hn::Load(d, row + x));
        return hn::GetLane(hn::MaxOfLanes(d, largest));
    }

    static HWY_NOINLINE void send_by_table(Batch& batch, Stride stride, Link link, const T* heard, T* out) {
        const T* rows = batch.values.table_rows(link, link.is_second);
        const size_t height = batch.values.field.tables[link.cost].heights[link.is_second];
        for (size_t y = 0; y < stride; y += kLanes) {
            const auto term = [&](size_t x) {
                return hn::Add(hn::Set(d, heard[x]), hn::Load(d, rows + x * stride + y));
            };
            V even = term(0), odd = term(height - 1);
            for (size_t x = 1; x + 1 < height; x += 2) {
                odd = hn::Max(odd, term(x));
                even = hn::Max(even, term(x + 1));
            }
            hn::Store(hn::Max(even, odd), d, out + y);
        }
        const T largest = largest_in(out, stride);
        V least = hn::Zero(d);
        for (size_t y = 0; y < stride; y += kLanes) {
            const V normal = hn::Sub(hn::Load(d, out + y), hn::Set(d, largest));
            least = hn::Min(least, normal);
            hn::Store(normal, d, out + y);
        }
        batch.sums += {largest, -hn::GetLane(hn::MinOfLanes(d, least))};
    }

    /// `heard(x)` is the vector of the sender's states from x on.
    void send(Link link, const auto& heard) {
        T* row = link.kind == PotentialKind::table ? heard_ : queue_.add(link, stride_);
        for (size_t x = 0; x < stride_; x += kLanes) hn::Store(heard(x), d, row + x);
        if (link.kind == PotentialKind::table) send_by_table(batch_, stride_, link, heard_, message(link));
    }

    /// Finding a table takes two loads, so the first is asked for sooner, from the links at `further`.
    void prefetch_tables(Links soon, uint32_t further) const {
        for (const Link link : in(soon)) {
            __builtin_prefetch(&batch_.values.field.tables[links_[further++].cost]);
            __builtin_prefetch(batch_.values.table_rows(link, link.is_second));
        }
    }

    /// The pass goes through the nodes in steps of `sign`.
    void send_ahead(Node node, Links ahead, int32_t sign) {
        const uint32_t reach = sign * static_cast<int32_t>(kPrefetchedEntries / stride_ + 4);
        const uint32_t soon = std::min(all(node).begin + reach, last_safe_link_);
        const Node soon_node =
            std::min(node + sign * static_cast<int32_t>(kPrefetchedEntries / 4 / stride_ + 1), last_node_);
        const uint32_t sent = ahead.end - ahead.begin, links = all(node).end - all(node).begin;
        if (has_many_tables_) prefetch_tables({soon, soon + links}, std::min(soon + reach, last_safe_link_));
        const uint32_t busier = std::max(std::max(sent, links - sent), 1U);
        const T share = boldness_ / static_cast<T>(busier);
        for (size_t x = 0; x < stride_; x += kLanes) {
            V sum = hn::Load(d, own_row(node) + x);
            __builtin_prefetch(own_row(soon_node) + x);
            for (const Link* other = links_ + soon; const Link link : in(all(node))) {
                sum = hn::Add(sum, hn::Load(d, message(link) + x));
                __builtin_prefetch(message(*other++) + x);
            }
            hn::Store(hn::Mul(sum, hn::Set(d, share)), d, belief_ + x);
        }
        if (HWY_UNLIKELY(sent < busier)) log_weight_ += 1.0 * (busier - sent) * largest_in(belief_, stride_);
        for (const Link link : in(ahead)) {
            send(link,
                 [&](size_t x) { return hn::Sub(hn::Load(d, belief_ + x), hn::Load(d, message(link) + x)); });
        }
    }

    /// The logarithms of a Potts or truncated cost, for states that are so far apart.
    V cost_at(Link link, V apart) const {
        const V near = hn::Set(d, weights_[link.cost].near), far = hn::Set(d, weights_[link.cost].far);
        if (link.kind == PotentialKind::potts) return hn::IfThenElse(hn::Eq(apart, hn::Zero(d)), near, far);
        return hn::Max(hn::Mul(near, link.kind == PotentialKind::truncated_linear ? hn::Abs(apart)
                                                                                  : hn::Mul(apart, apart)),
                       far);
    }

    /// The edge's logarithms for this end's states from x on, given the neighbour's state.
    V given_neighbour(Link link, size_t x) const {
        const State other = step_.states[link.neighbour];
        if (link.kind == PotentialKind::table)
            return hn::Load(d, batch_.values.table_rows(link, !link.is_second) + other * stride_ + x);
        return cost_at(link,
                       hn::Add(first_states_, hn::Set(d, static_cast<T>(static_cast<int32_t>(x - other)))));
    }

    State best_believed() const {
        const V largest = hn::Set(d, largest_in(belief_, stride_));
        for (size_t x = 0; x < stride_; x += kLanes) {
            const intptr_t lane = hn::FindFirstTrue(d, hn::Eq(hn::Load(d, belief_ + x), largest));
            if (lane >= 0) return x + lane;
        }
        return 0;
    }

    /// Takes the state whose `score(x)` is best.
    void choose(Node node, const auto& score) {
        for (size_t x = 0; x < stride_; x += kLanes) hn::Store(score(x), d, belief_ + x);
        step_.states[node] = best_believed();
    }

    /// Adds the logarithms of a node, and of its edges to the neighbours that have their states.
    void count(Node node, Links settled) {
        const State state = step_.states[node];
        double sum = own_row(node)[state];
        for (const Link link : in(settled))
            sum += batch_.values.log_weight(link, state, step_.states[link.neighbour]);
        log_weight_ += sum;
    }

    void decode(Node node) {
        choose(node, [&](size_t x) {
            V sum = hn::Load(d, own_row(node) + x);
            for (const Link link : in(earlier(node))) sum = hn::Add(sum, given_neighbour(link, x));
            for (const Link link : in(later(node))) sum = hn::Add(sum, hn::Load(d, message(link) + x));
            return sum;
        });
        count(node, earlier(node));
    }

    /// A node's own row, its children's messages, and the other edges but one given their neighbours.
    V subtree_score(Node node, uint32_t edge_left_out, size_t x) const {
        V sum = hn::Load(d, own_row(node) + x);
        for (const Link link : in(earlier(node))) {
            const bool is_child = step_.forest[link.neighbour] == link.edge;
            sum = hn::Add(sum, is_child ? hn::Load(d, message(link) + x) : given_neighbour(link, x));
        }
        for (const Link link : in(later(node))) {
            if (link.edge != edge_left_out) sum = hn::Add(sum, given_neighbour(link, x));
        }
        return sum;
    }

    void collect(Node node) {
        const uint32_t edge = step_.forest[node];
        if (edge >= kRoot) return;
        const auto parents = in(later(node));
        send(parents[edge - parents[0].edge], [&](size_t x) { return subtree_score(node, edge, x); });
    }

    void trace(Node node) {
        if (step_.forest[node] != kHeld)
            choose(node, [&](size_t x) { return subtree_score(node, kHeld, x); });
        count(node, later(node));
    }

    /// Within a region, only a table costs more for some states than for others.
    void relabel(uint32_t region) {
        const auto members = step_.regions->nodes[region];
        if (members.size() == 1) return;
        const uint32_t* region_of = step_.regions->of_node.data();
        std::fill_n(belief_, size_t{stride_}, 0);
        for (const Node node : members) {
            for (size_t x = 0; x < stride_; x += kLanes) {
                V sum = hn::Add(hn::Load(d, belief_ + x), hn::Load(d, own_row(node) + x));
                for (const Link link : in(all(node))) {
                    if (region_of[link.neighbour] != region) sum = hn::Add(sum, given_neighbour(link, x));
                }
                hn::Store(sum, d, belief_ + x);
            }
            for (const Link link : in(later(node))) {
                if (link.kind != PotentialKind::table || region_of[link.neighbour] != region) continue;
                const T* rows = batch_.values.table_rows(link, false);
                const State height = batch_.values.field.tables[link.cost].heights[0];
                for (State x = 0; x < height; ++x) belief_[x] += rows[x * stride_ + x];
            }
        }
        const State best = best_believed();
        for (const Node node : members) step_.states[node] = best;
    }

    Batch& batch_;
    const Stride stride_;
    const Step step_;
    const T boldness_ = static_cast<T>(step_.boldness);
    const Link* const links_ = batch_.values.field.links.items.data();
    const uint32_t* const link_starts_ = batch_.values.field.links.starts.data();
    const uint32_t* const first_later_ = batch_.values.field.first_later.data();
    const bool has_many_tables_ = batch_.values.field.table_rows > batch_.values.field.size();
    const Node last_node_ = batch_.values.field.size() - 1;
    /// From here on there are as many links as any node has.
    const uint32_t last_safe_link_ = batch_.values.field.links.items.size() - batch_.values.field.most_links;
    const T* const nodes_ = batch_.values.nodes.data();
    const typename FieldValues<T>::Weights* const weights_ = batch_.values.weights.data();
    T* const messages_ = batch_.values.messages.data();
    T* const belief_;
    T* const heard_;
    const V first_states_ = hn::Iota(d, 0);
    double log_weight_ = 0;
    LaneQueue<T, Stride> queue_;
};

PassSums step_in_floats(FieldValues<float>& values, const Step& step, NodeRange nodes) {
    return with_known_size<4, 8, 16>(values.field.stride, [&]<typename Stride>(Stride stride) {
        if constexpr (kIsKnownSize<Stride>) {
            return Kernels<float, Stride::value, Stride>::run(values, stride, step, nodes);
        } else {
            return Kernels<float, 16, Stride>::run(values, stride, step, nodes);
        }
    });
}

PassSums step_in_doubles(FieldValues<double>& values, const Step& step, NodeRange nodes) {
    return Kernels<double, 4, size_t>::run(values, values.field.stride, step, nodes);
}

}  // namespace cavity::pairwise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cavity::pairwise {

HWY_EXPORT(step_in_floats);
HWY_EXPORT(step_in_doubles);

PassSums take_step(FieldValues<float>& values, const Step& step, NodeRange nodes) {
    const FlushSubnormals flush;
    return HWY_DYNAMIC_DISPATCH(step_in_floats)(values, step, nodes);
}

PassSums take_step(FieldValues<double>& values, const Step& step, NodeRange nodes) {
    return HWY_DYNAMIC_DISPATCH(step_in_doubles)(values, step, nodes);
}

}  // namespace cavity::pairwise
#endif
