#pragma once

#include <map>

#include "cavity/base/budget.h"
#include "cavity/graph/answer.h"
#include "cavity/regions/region_graph.h"
#include "cavity/tables/contraction.h"

namespace cavity::regions {

/// The memory and the work that solving a region graph takes.
struct RegionCost {
    double bytes = 0;         ///< The memory for messages, beliefs, caches and scratch space.
    double sweep_work = 0;    ///< The work of one sweep, in a `Budget`'s units.
    double reading_work = 0;  ///< The work of reading the marginals and log Z.
    double largest = 0;       ///< The entries of the largest region.
    double most_cached_entries;

    /// Large regions get caches only if all fits in `memory`.
    RegionCost(const FactorGraph& model, const RegionGraph& regions, double memory);
};

/// The beliefs b_α ∝ ψ_α Π_β n_βα of the outer regions, held as the logarithms of the messages n.
///
/// The product is formed by `Contractor` whenever it is needed. Where memory allows, a region also *caches*
/// its belief as plain weights, with a list of the entries that meet each entry of each link, which is many
/// times faster. The cache is passed over where its weights are too small to trust, so no range is lost.
class OuterRegions {
  public:
    /// `model` has the form of a `TableModel`'s. All arguments must outlive this.
    OuterRegions(const FactorGraph& model, const RegionGraph& regions, const RegionCost& cost, size_t threads,
                 Budget& budget);

    /// ln n, whose entries must not be positive. After changing it, call `rescale`.
    double* incoming(size_t link) { return incoming_.data() + links_[link].first; }
    /// Takes n_new / n_old, and a bound on the size of its finite logarithms.
    void rescale(size_t link, const double* ratios, double largest_change);

    /// Writes ln m_αβ = ln Σ b_α / n_βα, up to a constant, wherever n is not zero. `message` is aligned and
    /// padded.
    void send(size_t link, double* message);
    /// Writes ln Σ ψ_α Π n over all but the given ascending variables.
    void marginalise(uint32_t region, std::span<const VariableId> variables, Buffer<double>& table);

    /// Returns ln Σ ψ_α Π n, and adds the marginals of some variables, not normalised, to their rows.
    double summarise(uint32_t region, std::span<const VariableId> variables, RaggedArray& marginals);

    /// The work since the last call.
    double take_work() { return std::exchange(work_, 0); }

  private:
    static constexpr size_t kNone = SIZE_MAX;

    struct Link {
        uint32_t region;
        uint32_t repeats;  ///< In a cached belief, how many entries meet each of the link's.
        size_t first, size;
        tables::AxisMask axes;
        const uint16_t* plan;  ///< Those entries; null without a cache.
    };
    struct Cache {
        size_t first = kNone;
        double drift =
            HUGE_VAL;  ///< Bounds the logarithm of what any entry was multiplied by since it was made.
    };

    void add_caches(double most_entries);
    void load(uint32_t region, size_t skipped_link);
    void contract(tables::Algebra algebra, tables::AxisMask axes, double* table, size_t shifts = 0);
    void sum_in_logarithms(tables::AxisMask axes, double* table);
    double shift_inputs();
    void refresh_cache(uint32_t region);
    bool send_from_cache(const Link& link, double* message);

    const FactorGraph& model_;
    const RegionGraph& regions_;
    std::vector<Link> links_;
    Lists<uint32_t> links_of_;
    std::vector<Cache> caches_;
    std::map<std::pair<std::vector<State>, tables::AxisMask>, std::vector<uint16_t>> plans_;
    Buffer<double> incoming_, cached_, shifts_;
    std::vector<State> shape_;
    std::vector<tables::InputTable> inputs_;
    double work_ = 0;
    tables::Contractor contractor_;
};

}  // namespace cavity::regions
