#pragma once

// One update serves message passing and the double loop. For an inner region β with k links,
//
//     m_αβ = Σ_{x_α \ x_β} b_α / n_βα,    b_β^(k + c') ∝ a_β^(c' - c) Π_α m_αβ,    n_βα = b_β / m_αβ.
//
// With c' = c this is generalised BP. With c' = max(c, 0) it is exact coordinate ascent in the dual of a
// convex bound on the free energy that touches it at the *anchor* a_β (Heskes, Albers and Kappen, 2003).

#include "cavity/regions/outer_regions.h"
#include "cavity/tables/table_model.h"

namespace cavity::regions {

class RegionMessages {
  public:
    struct Rule {
        double damping = 0;
        bool is_convex = false;
        bool is_inner_loop = false;  ///< The anchors have not moved since the last sweep.
    };
    struct Sweep {
        double residual = 0;  ///< The most by which an outer belief differed from an inner one.
        double residual_sum = 0;
        bool is_growing = false;  ///< Some weight rose by much, however small it is.
        bool is_complete = true;  ///< False if the budget ran out.
    };

    /// All arguments must outlive this.
    RegionMessages(const tables::TableModel& model, const Evidence& evidence, const RegionGraph& regions,
                   const RegionCost& cost, size_t threads, Budget& budget);
    virtual ~RegionMessages() = default;

    /// Whether message passing ends at the exact answer.
    virtual bool is_tree() const { return regions_.is_tree(); }
    /// Forgets all but the hard zeros.
    virtual void restart();
    /// Moves the anchors to the beliefs.
    void anchor() { anchors_ = beliefs_; }
    /// Updates each inner region, forwards and backwards by turns. Throws `ImpossibleEvidence`.
    virtual Sweep sweep(const Rule& rule);

    /// Writes the marginals, and as log Z minus the free energy plus Lagrange's terms, which make its error
    /// quadratic in the residual.
    void read(Answer& answer);
    /// The normalised belief of some ascending variables of an outer region.
    std::span<const double> belief(uint32_t region, std::span<const VariableId> variables);

  protected:
    /// Sets what comes in through a port: weights from 1e-100 to 1, or zeros, which must stay.
    void write_port(size_t port, std::span<const double> weights);
    /// Writes what goes out through it, the largest weight being 1. Only a hard zero is below `least`.
    void read_port(size_t port, double least, std::span<double> weights);

  private:
    size_t updated_regions() const { return regions_.inner.size() - regions_.ports; }
    template <typename Size>
    void update(size_t region, Size size, const Rule& rule, Sweep& sweep);
    double inner_terms();
    template <typename Size>
    void subtract_largest(double* table, Size size) const;

    const tables::TableModel& model_;
    const Evidence& evidence_;
    const RegionGraph& regions_;
    Budget& budget_;
    OuterRegions outer_;
    std::vector<size_t> starts_{0};
    Buffer<double> beliefs_, anchors_;  ///< Logarithms, the largest of each region being 0.
    Buffer<double> scratch_, table_;
    double floor_;
    bool is_backward_ = false;
};

}  // namespace cavity::regions
