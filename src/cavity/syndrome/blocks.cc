#include "cavity/syndrome/blocks.h"

#include <algorithm>
#include <deque>

#include "cavity/base/disjoint_sets.h"

namespace cavity::syndrome {

namespace {

/// A block takes further parts until it has this many ones. A solver for less would cost more than it saves.
constexpr size_t kLeastBlockEntries = 512;

class BlockSolver final : public Solver {
  public:
    BlockSolver(const BlockSplit& split, std::vector<std::unique_ptr<Solver>> solvers)
        : split_(split), solvers_(std::move(solvers)), work_(solvers_.size()) {}

    void solve(std::span<Shot* const> shots, Poll poll) override {
        used_ = 0;
        for (Shot* shot : shots) divide(*shot);
        for (size_t block = 0; block < work_.size(); ++block) {
            auto& [pieces, owners] = work_[block];
            solvers_[block]->solve(pieces, poll);
            for (size_t i = 0; i < pieces.size(); ++i) {
                Shot& shot = *owners[i];
                for (const uint32_t v : pieces[i]->correction)
                    shot.correction.push_back(split_.blocks[block].variables[v]);
                shot.valid &= pieces[i]->valid;
                shot.lead = std::min(shot.lead, pieces[i]->lead);
                shot.iterations += pieces[i]->iterations;
            }
            pieces.clear();
            owners.clear();
        }
    }

  private:
    struct BlockWork {
        std::vector<Shot*> pieces, owners;

        bool ends_with(const Shot& shot) const { return !owners.empty() && owners.back() == &shot; }
    };

    /// A block without events needs no correction, and so gets no piece.
    void divide(Shot& shot) {
        shot.correction.clear();
        shot.valid = true;
        shot.lead = INFINITY;
        for (const uint32_t check : shot.syndrome) {
            const auto [block, index] = split_.place_of_check[check];
            if (!work_[block].ends_with(shot)) add_piece(work_[block], shot);
            work_[block].pieces.back()->syndrome.push_back(index);
        }
        for (const auto [variable, weight] : shot.changes) {
            const auto [block, index] = split_.place_of_variable[variable];
            if (work_[block].ends_with(shot)) work_[block].pieces.back()->changes.push_back({index, weight});
        }
    }

    void add_piece(BlockWork& work, Shot& owner) {
        if (used_ == pieces_.size()) pieces_.emplace_back();
        Shot& piece = pieces_[used_++];
        piece.syndrome.clear();
        piece.changes.clear();
        piece.iterations = 0;
        work.pieces.push_back(&piece);
        work.owners.push_back(&owner);
    }

    const BlockSplit& split_;
    std::vector<std::unique_ptr<Solver>> solvers_;
    std::vector<BlockWork> work_;
    std::deque<Shot> pieces_;
    size_t used_ = 0;
};

/// The block of each check.
Support pack_connected_parts(const BinaryMatrix& checks) {
    DisjointSets parts(checks.row_count());
    for (size_t v = 0; v < checks.column_count(); ++v) {
        for (const uint32_t check : checks.column(v)) parts.join(check, checks.column(v)[0]);
    }
    std::vector<size_t> entries(checks.row_count());
    for (const uint32_t check : checks.rows()) ++entries[parts.find(check)];

    Support blocks(checks.row_count());
    uint32_t block = 0;
    size_t filled = 0;
    for (size_t part = 0; part < entries.size(); ++part) {
        if (entries[part] == 0) continue;
        if (filled >= kLeastBlockEntries) {
            ++block;
            filled = 0;
        }
        filled += entries[part];
        blocks[part] = block;
    }
    for (uint32_t check = 0; check < blocks.size(); ++check) blocks[check] = blocks[parts.find(check)];
    return blocks;
}

}  // namespace

std::optional<BlockSplit> find_blocks(const BinaryMatrix& checks) {
    const Support block_of_check = pack_connected_parts(checks);
    if (block_of_check.empty() || std::ranges::max(block_of_check) == 0) return std::nullopt;

    BlockSplit split;
    Support check_counts(std::ranges::max(block_of_check) + 1);
    for (const uint32_t block : block_of_check)
        split.place_of_check.push_back({block, check_counts[block]++});
    for (const uint32_t count : check_counts) split.blocks.push_back({BinaryMatrix(count)});
    Support rows;
    for (uint32_t v = 0; v < checks.column_count(); ++v) {
        rows.clear();
        for (const uint32_t check : checks.column(v)) rows.push_back(split.place_of_check[check].index);
        const uint32_t number = rows.empty() ? 0 : block_of_check[checks.column(v)[0]];
        BlockSplit::Block& block = split.blocks[number];
        split.place_of_variable.push_back({number, static_cast<uint32_t>(block.variables.size())});
        block.variables.push_back(v);
        block.checks.add_column(rows);
    }
    return split;
}

std::unique_ptr<Solver> make_block_solver(const BlockSplit& split,
                                          std::vector<std::unique_ptr<Solver>> solvers) {
    return std::make_unique<BlockSolver>(split, std::move(solvers));
}

}  // namespace cavity::syndrome
