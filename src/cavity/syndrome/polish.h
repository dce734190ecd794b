#pragma once

#include "cavity/parity/column_index.h"
#include "cavity/parity/tanner_graph.h"

namespace cavity::syndrome {

/// Weights closer than this are equal, so that rounding cannot send the search in circles.
constexpr float kLeastGain = 1e-3F;
/// Beyond this, two variables almost never sum to two others, and the table of neighbours grows
/// quadratically.
constexpr size_t kMaxPolishedDegree = 32;

/// A Tanner graph with the tables that local search on it needs.
struct SearchGraph {
    /// With no classes given, no variable flips an observable.
    explicit SearchGraph(BinaryMatrix checks, std::vector<uint64_t> logical_classes = {});

    /// Whether two checks seldom share two variables, as in a classical LDPC code.
    bool has_few_four_cycles() const;

    parity::TannerGraph tanner;
    std::vector<uint64_t> classes;  ///< For each variable; see `class_of`.
    parity::ColumnIndex columns;
    /// Column c lists the checks that share a variable with check c. Very heavy variables do not count.
    BinaryMatrix neighbours;
};

/// Where a logical operator has four variables or fewer, polishing can change a correction's class.
enum class ClassRule : bool { may_change, keep };

/// Makes corrections lighter without changing their syndromes. BP's solutions differ by small local detours,
/// which would otherwise drown the difference in weight between a right solution and a wrong one.
class Polisher {
  public:
    Polisher(const SearchGraph& graph, ClassRule rule);

    /// Replaces two nearby variables by none, one or two lighter ones with the same sum, for as long as it
    /// can. The result ascends. `polished` may be an earlier result: what it shares with this one is not
    /// searched again.
    void polish(Support& correction, std::span<const float> weights, const Support& polished = {});

  private:
    static constexpr uint32_t kEnd = ~uint32_t{0};
    /// An entry in a check's list of the chosen variables that touch it.
    struct Link {
        uint32_t place;
        uint32_t next;
    };

    void link(const Support& chosen, uint32_t place);
    void unlink(const Support& chosen);
    /// Tries a variable with each nearby one that has been linked.
    void replace_with_neighbour(const Support& chosen, uint32_t place, std::span<const float> weights);
    bool replace_pair(uint32_t a, uint32_t b, std::span<const float> weights);
    uint32_t sparsest_odd_check(uint32_t a, uint32_t b) const;

    const SearchGraph& graph_;
    ClassRule rule_;
    std::vector<uint32_t> heads_, occupied_, candidates_;
    std::vector<Link> links_;
    /// For each place in the correction; `kEnd` once it has been replaced.
    std::vector<uint32_t> last_partner_;
    Support changes_;
    Support before_;
};

}  // namespace cavity::syndrome
