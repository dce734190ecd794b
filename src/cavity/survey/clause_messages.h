#pragma once

// Survey propagation on a formula (Braunstein, Mézard and Zecchina, 2005). The survey η(a→i) is the chance
// that clause a warns variable i to satisfy it. With P the product of 1 − η over the clauses that hold i as a
// does, a left out, and Q the same over those that hold its negation,
//
//     u(i→a) = P (1 − Q) / (P (1 − Q) + Q)      the chance that i is forced to violate a,
//     η(a→i) = ∏ u(j→a) over the other variables j of a.
//
// Belief propagation is the same with 1 in place of 1 − Q.
//
// An edge stores 1 − η, and a literal the product over all its edges. A sweep reads one pair of products for
// each edge and multiplies one of them by new / old, so its only scattered memory is 2 numbers a variable.
//
// A *hub* has so many warnings of both signs that its products could underflow. Only their ratio then
// matters, so they are scaled up together, and formed afresh from logarithms between sweeps.

#include <cmath>
#include <limits>
#include <span>

#include "cavity/base/buffer.h"
#include "cavity/survey/formula.h"
#include "cavity/survey/messages.h"

namespace cavity::survey {

/// `Real` is float for decimation and double for surveys that are read.
template <typename Real>
class ClauseMessages {
  public:
    /// 1 − η is at least this, so that it can be divided out of a product.
    static constexpr Real kFloor = std::numeric_limits<Real>::epsilon() / 2;

    /// `width` clauses of one length that are updated together. Literal j of clause c is at
    /// `first + j * width + c`.
    struct Batch {
        size_t first;
        uint32_t length;
        uint32_t width;

        size_t size() const { return size_t{length} * width; }
        size_t padded_size() const { return round_up(size(), kLayoutLanes); }
    };

    /// What the kernels work on. Padding belongs to a spare variable.
    struct Arrays {
        std::vector<Batch> batches;
        Buffer<Literal> literals;
        Buffer<Real> silences;  ///< 1 − η.
        /// By literal. A minus sign marks a literal that is fixed to true: its variable then sends u = 0 or
        /// 1, but goes on receiving, which tells how much it is still wanted.
        Buffer<Real> products;
        std::vector<size_t> hub_edges;  ///< Their places, ascending. A sweep leaves their products alone.
        Buffer<Real> scratch;
        size_t largest_batch = 0;
        size_t variable_count = 0;
        Rule rule = Rule::survey;
    };

    ClauseMessages() = default;
    /// `formula` is normalised, and `surveys` has a first η for each of its edges. Beliefs may have
    /// `fields`: for each variable, the logarithm of the weight of true over that of false.
    ClauseMessages(const Formula& formula, std::span<const Real> surveys, Rule rule,
                   std::span<const float> fields = {});

    /// Updates every clause once, in turn.
    Change sweep(Real damping);
    /// Σ of the free variables, or under BP their entropy. Its error is of second order in the messages'.
    double complexity();
    /// η for each edge of `formula`, the one that this was built from.
    Buffer<Real> surveys(const Formula& formula) const;

    /// The chance that no clause warns the literal to be true. A hub's two share an unknown factor.
    Real unwarned(Literal literal) const { return std::min<Real>(std::abs(arrays_.products[literal]), 1); }
    void fix(Literal literal) { arrays_.products[literal] = -std::abs(arrays_.products[literal]); }
    void release(Literal literal) { arrays_.products[literal] = std::abs(arrays_.products[literal]); }

  private:
    /// Rounding errors add up in the products, and one that has underflowed would never come back.
    static constexpr size_t kSweepsBetweenRefreshes = sizeof(Real) == 4 ? 32 : 4;
    /// About the root of the least normal number.
    static constexpr Real kFaint = sizeof(Real) == 4 ? 0x1p-64 : 0x1p-512;

    void plan_batches(const Formula& formula);
    template <typename Visit>
    void for_each_edge(const Formula& formula, const Visit& visit) const;
    double log_prior(size_t literal) const { return priors_.empty() ? 0 : std::log(priors_[literal]); }
    void refresh_products();
    Real larger_product(uint32_t variable) const {
        return std::max(unwarned(2 * variable), unwarned(2 * variable + 1));
    }
    std::vector<uint32_t> faint_variables() const;
    void scale_hubs();

    Arrays arrays_;
    std::vector<uint32_t> first_batch_;  ///< By length.
    Buffer<Real> priors_;                ///< What each product starts from, if there are fields.
    std::vector<uint32_t> hubs_;
    std::vector<double> log_products_;  ///< By literal; kept only for hubs.
    size_t edge_count_ = 0;
    size_t sweeps_ = 0;
};

/// The kernels. `Change::mean` is left as a sum.
Change sweep_clauses(ClauseMessages<float>::Arrays& arrays, float damping);
Change sweep_clauses(ClauseMessages<double>::Arrays& arrays, double damping);
double measure_clauses(ClauseMessages<float>::Arrays& arrays);
double measure_clauses(ClauseMessages<double>::Arrays& arrays);

}  // namespace cavity::survey
