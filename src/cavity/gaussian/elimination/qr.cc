// A front is a stack of rows: those of J whose first column is one of its pivots, and its children's
// messages. Reflections make it triangular. The first rows are then R's, and the others are its own message.

#include <algorithm>

#include "cavity/gaussian/elimination/front_factor.h"

namespace cavity::gaussian {

namespace {

/// A stack that reaches this height is made triangular at once, which at least halves it.
size_t most_rows(const Front& front) {
    return 2 * front.size() + 16;
}

size_t padded_size(const Front& front) {
    return round_up(front.size(), kRowSlack);
}

}  // namespace

double upward_numbers(const Front& front, Decomposition decomposition) {
    return decomposition == Decomposition::qr ? most_rows(front) * padded_size(front)
                                              : size_t{front.separator} * front.separator;
}

class FrontFactor::QrPass final : public UpwardPass {
  public:
    QrPass(FrontFactor& factor, const LinearModel& model)
        : factor_(factor), tree_(factor.tree()), model_(model) {
        Buffer<uint32_t> front_at(tree_.size()), homes(model.factor_count());
        for (uint32_t f = 0; f < tree_.fronts.size(); ++f) {
            for (uint32_t k = 0; k < tree_.fronts[f].pivots; ++k) front_at[tree_.fronts[f].first + k] = f;
        }
        for (size_t f = 0; f < homes.size(); ++f) {
            uint32_t first = ~uint32_t{0};
            for (const uint32_t variable : model.scope(f)) first = std::min(first, place_of(variable));
            homes[f] = front_at[first];
        }
        factors_of_ = Lists<uint32_t>::grouped(tree_.fronts.size(), [&](const auto& add) {
            for (uint32_t f = 0; f < homes.size(); ++f) add(homes[f], f);
        });
    }

    void open(OpenFront& open, bool) override {
        open.make_room(upward_numbers(tree_.fronts[open.index], Decomposition::qr));
        open.used = 0;
    }

    void send(const OpenFront& child, OpenFront& parent, FrontWorker& worker) override {
        const Front& front = tree_.fronts[child.index];
        const std::span<const uint32_t> slots = tree_.slots_in_parent(front);
        for (size_t i = front.pivots; i < child.used; ++i) {
            const double* from = &child.numbers[i * padded_size(front) + front.pivots];
            double* to = add_row(parent, worker.crew);
            for (size_t j = i - front.pivots; j < slots.size(); ++j) to[slots[j]] = from[j];
        }
    }

    void eliminate(OpenFront& open, FrontWorker& worker) override {
        const Front& front = tree_.fronts[open.index];
        tree_.note_slots(front, worker.slots);
        for (const uint32_t f : factors_of_[open.index]) add_factor(f, open, worker);
        open.used = triangularise(stack_of(open), worker.crew);
        const Block stack = stack_of(open), rows = factor_.rows_to_fill(front);
        for (size_t k = 0; k < front.pivots; ++k) {
            if (k >= stack.rows || stack(k, k) == 0)
                model_.fail_as_undetermined(tree_.order[front.first + k]);
            std::copy_n(stack.row(k), front.size(), rows.row(k));
            rows(k, k) = 1 / stack(k, k);
        }
        factor_.note_pivots(front);
    }

  private:
    uint32_t place_of(uint32_t variable) const { return tree_.places[model_.offsets()[variable]]; }

    Block stack_of(OpenFront& open) const {
        const Front& front = tree_.fronts[open.index];
        return {open.numbers.data(), open.used, front.size(), static_cast<ptrdiff_t>(padded_size(front))};
    }

    /// Returns a new row of zeros.
    double* add_row(OpenFront& open, const Crew& crew) const {
        if (open.used == most_rows(tree_.fronts[open.index])) open.used = triangularise(stack_of(open), crew);
        const Block stack = stack_of(open);
        double* row = stack.row(open.used++);
        std::fill_n(row, stack.stride, 0.0);
        return row;
    }

    void add_factor(uint32_t f, OpenFront& open, FrontWorker& worker) const {
        const WhitenedFactor whitened = model_.factor(f);
        const double* entry = whitened.jacobian;
        for (size_t i = 0; i < whitened.rows; ++i) {
            double* row = add_row(open, worker.crew);
            for (const uint32_t variable : whitened.scope) {
                const uint32_t place = place_of(variable);
                double* to = row + worker.slots[place];
                for (size_t j = 0; j < model_.dimension(variable); ++j)
                    to[j] = *entry++ * factor_.scales_[place + j];
            }
        }
    }

    FrontFactor& factor_;
    const FrontTree& tree_;
    const LinearModel& model_;
    Lists<uint32_t> factors_of_;
};

FrontFactor::FrontFactor(std::shared_ptr<const FrontTree> tree, const LinearModel& model,
                         std::span<const double> diagonal, size_t threads, ProgressReporter& reporter)
    : FrontFactor(std::move(tree), diagonal, Decomposition::qr, threads) {
    QrPass pass(*this, model);
    run_pass(pass, *tree_, threads, reporter);
}

}  // namespace cavity::gaussian
