#pragma once

#include "cavity/junction/model_part.h"
#include "cavity/sampling/sampled_model.h"

namespace cavity::sampling {

/// Makes random *blocks*: as many variables as a junction tree with small cliques can take, once the others
/// are held. Large blocks keep chains moving where hard zeros or strong couplings freeze single variables.
class BlockMaker {
  public:
    /// The model must outlive it.
    BlockMaker(const SampledModel& model, uint64_t stream);

    /// The least bound on a clique's entries, which leaves room for two typical variables.
    double smallest_cliques() const;

    /// Smaller tiles make smaller blocks. Returns false if they had one variable.
    bool halve_tiles();

    /// One block for each tile of the model, while the budget lasts. Variables that have been in no block
    /// since `forget` are held last.
    std::vector<junction::ModelPart> sweep(double most_clique_entries, Budget& budget);
    bool has_covered_all() const { return std::ranges::count(times_in_block_, 0U) == 0; }
    void forget() { std::ranges::fill(times_in_block_, 0); }

    /// The work of one pass up a block's tree and back, for so many cases at once.
    static double work(const junction::ModelPart& block, size_t cases);
    /// The memory that such a pass needs beside the block itself.
    double run_bytes(const junction::ModelPart& block, size_t cases, Scale scale) const;

  private:
    const SampledModel& model_;
    junction::PartMaker parts_;
    RandomStream random_;
    size_t tile_size_;
    bool is_dense_;
    std::vector<uint32_t> times_in_block_;
};

}  // namespace cavity::sampling
