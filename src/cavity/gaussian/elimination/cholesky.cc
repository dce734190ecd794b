// A front is the sum of A's rows for its pivots and of its children's messages. With the pivots first,
//
//     [F11 F12]   [R11^T] [R11 R12]   [0       0]
//     [  . F22] = [R12^T]           + [0 message].
//
// The pivots' rows are summed where R is kept, so an open front holds only F22, as an upper triangle.

#include <algorithm>

#include "cavity/gaussian/elimination/front_factor.h"

namespace cavity::gaussian {

class FrontFactor::CholeskyPass final : public UpwardPass {
  public:
    CholeskyPass(FrontFactor& factor, const SymmetricMatrix& a)
        : factor_(factor), tree_(factor.tree()), a_(a) {
        const uint32_t* places = tree_.places.data();
        const double *values = a.lower().values.data(), *scales = factor.scales_.data();
        counting_sort(
            a.size(), starts_,
            [&](const auto& add) {
                a.for_each_edge([&](size_t e, size_t i, size_t j) {
                    const uint32_t one = places[i], other = places[j];
                    add(std::min(one, other), std::max(one, other), values[e] * scales[one] * scales[other]);
                });
            },
            [&](size_t count) { columns_.resize(count), values_.resize(count); },
            [&](size_t k, uint32_t column, double value) { columns_[k] = column, values_[k] = value; });
        diagonal_.resize(a.size());
        for (size_t k = 0; k < a.size(); ++k)
            diagonal_[k] = a.diagonal()[tree_.order[k]] * scales[k] * scales[k];
    }

    void open(OpenFront& open, bool is_leaf) override {
        const Front& front = tree_.fronts[open.index];
        std::fill_n(factor_.rows_to_fill(front).data, front.pivots * front.size(), 0.0);
        open.make_room(size_t{front.separator} * front.separator);
        open.used = !is_leaf;  // A leaf's message is written, not added to, so it needs no clearing.
        const Block message = message_of(open);
        constexpr size_t kLongRow = 48;
        if (is_leaf) return;
        if (message.rows < kLongRow) return std::fill(message.data, message.row(message.rows), 0.0);
        for (size_t i = 0; i < message.rows; ++i) std::fill(&message(i, i), message.row(i + 1), 0.0);
    }

    void send(const OpenFront& child, OpenFront& parent, FrontWorker& worker) override {
        const std::span<const uint32_t> slots = tree_.slots_in_parent(tree_.fronts[child.index]);
        const Block rows = factor_.rows_to_fill(tree_.fronts[parent.index]), message = message_of(parent);
        const size_t size = slots.size(), pivots = rows.rows;
        share_rows(size, size, worker.crew, [&](size_t i) {
            const double* from = &child.numbers[i * size];
            const bool is_pivot = slots[i] < pivots;
            double* to = is_pivot ? rows.row(slots[i]) : message.row(slots[i] - pivots);
            const size_t shift = is_pivot ? 0 : pivots;
            for (size_t j = i; j < size; ++j) to[slots[j] - shift] += from[j];
        });
    }

    void eliminate(OpenFront& open, FrontWorker& worker) override {
        const Front& front = tree_.fronts[open.index];
        const Block rows = factor_.rows_to_fill(front);
        tree_.note_slots(front, worker.slots);
        for (size_t k = 0; k < front.pivots; ++k) {
            const size_t place = front.first + k;
            double* row = rows.row(k);
            row[k] += diagonal_[place];
            for (size_t e = starts_[place]; e < starts_[place + 1]; ++e)
                row[worker.slots[columns_[e]]] += values_[e];
        }
        if (const std::optional<size_t> k = cholesky_rows(rows, worker.crew))
            refuse_pivot(a_, tree_.order[front.first + *k], rows(*k, *k) / diagonal_[front.first + *k]);
        const Block r12 = rows.from(0, front.pivots);
        subtract_product(message_of(open), r12.transposed(), r12,
                         {.upper_only = true, .from_zero = open.used == 0}, worker.crew);
        factor_.note_pivots(front);
    }

  private:
    Block message_of(OpenFront& open) const {
        const uint32_t size = tree_.fronts[open.index].separator;
        return {open.numbers.data(), size, size, size};
    }

    FrontFactor& factor_;
    const FrontTree& tree_;
    const SymmetricMatrix& a_;
    /// The scaled matrix's upper triangle, in the order of elimination.
    Buffer<uint32_t> starts_, columns_;
    Buffer<double> values_, diagonal_;
};

FrontFactor::FrontFactor(std::shared_ptr<const FrontTree> tree, const SymmetricMatrix& a, size_t threads,
                         ProgressReporter& reporter)
    : FrontFactor(std::move(tree), a.diagonal(), Decomposition::cholesky, threads) {
    CholeskyPass pass(*this, a);
    run_pass(pass, *tree_, threads, reporter);
    require_regular(a, *this);
}

}  // namespace cavity::gaussian
