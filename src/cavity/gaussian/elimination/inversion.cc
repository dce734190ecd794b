// The downward pass gives each front the joint covariance of its rows, from that of its separator. Given the
// separator x2, the pivots are x1 = R11^-1 (noise - R12 x2). The inverse of A is never stored.

#include <algorithm>
#include <numeric>

#include "cavity/gaussian/elimination/front_factor.h"

namespace cavity::gaussian {

namespace {

using BlockAt = FunctionRef<Factor::DiagonalBlock(uint32_t)>;

void set_identity(const Block& square) {
    for (size_t i = 0; i < square.rows; ++i) {
        for (size_t j = 0; j < square.rows; ++j) square(i, j) = i == j;
    }
}

/// Fills the blocks that a front's pivots make up, from `covariance(i, j)` of its scaled rows for j >= i.
void write_blocks(const FrontFactor& factor, const Front& front, BlockAt block_at, const auto& covariance) {
    const double* scales = &factor.scales()[front.first];
    for (size_t k = 0; k < front.pivots;) {
        const auto [entries, size] = block_at(factor.tree().order[front.first + k]);
        for (size_t i = 0; i < size; ++i) {
            for (size_t j = i; j < size; ++j)
                entries[i * size + j] = entries[j * size + i] =
                    covariance(k + i, k + j) * scales[k + i] * scales[k + j];
        }
        k += size;
    }
}

/// An open front holds its covariance Z. Takahashi's equations fill it from the last pivots to the first:
///
///     Z12 = -R11^-1 R12 Z22,      Z11 = R11^-1 (R11^-T - R12 Z21).
class CovariancePass final : public DownwardPass {
  public:
    CovariancePass(const FrontFactor& factor, BlockAt block_at)
        : factor_(factor), tree_(factor.tree()), block_at_(block_at) {}

    void receive(OpenFront& open, const OpenFront* parent, FrontWorker& worker) override {
        const Front& front = tree_.fronts[open.index];
        open.used = front.size();
        open.make_room(downward_numbers(front));
        const std::span<const uint32_t> slots = tree_.slots_in_parent(front);
        share_rows(slots.size(), slots.size(), worker.crew, [&](size_t i) {
            const double* from = &parent->numbers[slots[i] * parent->used];
            double* to = &open.numbers[(front.pivots + i) * open.used + front.pivots];
            for (size_t j = 0; j < slots.size(); ++j) to[j] = from[slots[j]];
        });
    }

    void complete(OpenFront& open, FrontWorker& worker) override {
        constexpr size_t kPivotsAtOnce = 192;
        const Front& front = tree_.fronts[open.index];
        const Block z(open.numbers.data(), open.used, open.used, open.used);
        for (size_t end = front.pivots; end > 0;) {
            const size_t count = std::min(end, kPivotsAtOnce);
            end -= count;
            extend(factor_.rows_of(front).part(end, end, count, z.rows - end), z.from(end, end), worker.crew);
        }
        write_blocks(factor_, front, block_at_, z);
    }

  private:
    static void extend(ConstBlock r, Block z, const Crew& crew) {
        const size_t pivots = r.rows, rest = r.columns - pivots;
        const ConstBlock r11 = r.part(0, 0, pivots, pivots), r12 = r.from(0, pivots);
        const Block z11 = z.part(0, 0, pivots, pivots);
        set_identity(z11);
        solve_lower(r11.transposed(), z11, crew);
        if (rest > 0) {
            const Block z12 = z.part(0, pivots, pivots, rest), z21 = z.part(pivots, 0, rest, pivots);
            subtract_product(z12, r12, z.from(pivots, pivots), {.from_zero = true}, crew);
            solve_upper(r11, z12, crew);
            share_rows(rest, pivots, crew, [&](size_t i) {
                for (size_t j = 0; j < pivots; ++j) z21.row(i)[j] = z12.row(j)[i];
            });
            subtract_product(z11, r12, z21, {}, crew);
        }
        solve_upper(r11, z11, crew);
    }

    const FrontFactor& factor_;
    const FrontTree& tree_;
    BlockAt block_at_;
};

/// An open front holds a square root S of its covariance, Z = S S^T, with `used` columns. That keeps the
/// small variance of a difference between two rows whose own variances are huge, which Z would round away.
///
///     S = [R11^-1   -R11^-1 R12 S2]
///         [0                    S2]
class SquareRootPass final : public DownwardPass {
  public:
    SquareRootPass(const FrontFactor& factor, BlockAt block_at)
        : factor_(factor), tree_(factor.tree()), block_at_(block_at) {}

    void receive(OpenFront& open, const OpenFront* parent, FrontWorker& worker) override {
        const Front& front = tree_.fronts[open.index];
        open.make_room(downward_numbers(front));
        open.used = front.pivots;
        if (!parent) return;
        // The separator's rows of the parent's S have more columns than their rank, so QR removes the excess.
        const std::span<const uint32_t> slots = tree_.slots_in_parent(front);
        const size_t stride = round_up(slots.size(), kRowSlack);
        worker.scratch.make_room(parent->used * stride);
        const Block columns(worker.scratch.numbers.data(), parent->used, slots.size(), stride);
        std::fill(columns.data, columns.row(columns.rows), 0.0);
        for (size_t j = 0; j < slots.size(); ++j) {
            const double* from = &parent->numbers[slots[j] * parent->used];
            for (size_t i = 0; i < columns.rows; ++i) columns.row(i)[j] = from[i];
        }
        const size_t rank = triangularise(columns, worker.crew);
        open.used += rank;
        const Block s2 = root_of(open).from(front.pivots, 0);
        std::fill(s2.data, s2.row(s2.rows), 0.0);
        for (size_t i = 0; i < rank; ++i) {
            for (size_t j = i; j < slots.size(); ++j) s2.row(j)[front.pivots + i] = columns.row(i)[j];
        }
    }

    void complete(OpenFront& open, FrontWorker& worker) override {
        const Front& front = tree_.fronts[open.index];
        const size_t pivots = front.pivots;
        const ConstBlock r = factor_.rows_of(front);
        const Block s = root_of(open), s1 = s.part(0, 0, pivots, s.columns);
        set_identity(s1);
        if (front.separator > 0)
            subtract_product(s1.from(0, pivots), r.from(0, pivots), s.from(pivots, pivots),
                             {.from_zero = true}, worker.crew);
        solve_upper(r.part(0, 0, pivots, pivots), s1, worker.crew);
        write_blocks(factor_, front, block_at_, [&](size_t i, size_t j) {
            return std::transform_reduce(s.row(j) + j, s.row(j + 1), s.row(i) + j, 0.0);
        });
    }

  private:
    Block root_of(OpenFront& open) const {
        return {open.numbers.data(), tree_.fronts[open.index].size(), open.used,
                static_cast<ptrdiff_t>(open.used)};
    }

    const FrontFactor& factor_;
    const FrontTree& tree_;
    BlockAt block_at_;
};

}  // namespace

double downward_numbers(const Front& front) {
    return front.size() * front.size();
}

void FrontFactor::invert(BlockAt block_at, ProgressReporter& reporter) const {
    CovariancePass plain(*this, block_at);
    SquareRootPass rooted(*this, block_at);
    run_pass(decomposition_ == Decomposition::qr ? static_cast<DownwardPass&>(rooted) : plain, *tree_,
             threads_, reporter);
}

}  // namespace cavity::gaussian
