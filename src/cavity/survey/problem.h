#pragma once

#include <memory>

#include "cavity/base/philox.h"
#include "cavity/survey/complete_solver.h"
#include "cavity/survey/decimation.h"
#include "cavity/survey/list_colouring.h"

namespace cavity::survey {

/// A formula or a graph to be coloured, as the engines take it.
class Problem {
  public:
    /// What is left once some variables have values.
    struct Rest {
        std::unique_ptr<Problem> problem;
        std::vector<uint32_t> variables;  ///< What each of its variables was called before.
        std::vector<uint32_t> waiting;    ///< Others, which can be given values at the end.
    };

    virtual ~Problem() = default;

    virtual size_t variable_count() const = 0;
    /// The pairs of a constraint and a variable in it.
    virtual size_t edge_count() const = 0;
    virtual bool looks_random() const = 0;

    virtual Rest rest(const Values& values) const = 0;
    /// Gives every variable that `values` leaves unset a value, from `part`, the values of `rest`.
    virtual void extend(const Rest& rest, const Values& part, Values& values) const = 0;

    /// The messages that decimate it well, the best first. If beliefs are among them, they also go on from
    /// where surveys leave off.
    virtual std::vector<Rule> rules() const = 0;
    /// Whether beliefs must be reweighted to find a quietly planted solution.
    virtual bool needs_reweighting() const { return false; }
    virtual std::unique_ptr<Decimable> start_messages(const DecimationPlan& plan,
                                                      RandomStream& random) const = 0;
    /// The likeliest ways to fix the hubs, each with what follows from it. None if there is no hub.
    virtual std::vector<Values> hub_guesses() const { return {}; }

    /// As in `local_search.h`. The noise may differ from one round to the next.
    virtual size_t walk(Values& values, uint64_t patience, size_t round, RandomStream& random,
                        Budget& budget) const = 0;

    virtual double complete_solver_bytes() const = 0;
    /// The size of the formula that the complete solver is given.
    virtual double encoded_literals() const = 0;
    virtual std::unique_ptr<CompleteSolver> start_complete_solver(uint64_t seed, Budget& budget) const = 0;
    /// From the complete solver's variables to this problem's.
    virtual Values decode(Values truth) const = 0;
};

/// `formula` is normalised and has no empty clause.
std::unique_ptr<Problem> make_problem(Formula formula);
std::unique_ptr<Problem> make_problem(ListColouring colouring);

}  // namespace cavity::survey
