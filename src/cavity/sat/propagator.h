#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace cavity::sat {

/// Twice the number of a proposition, plus one for its negation.
using Literal = uint32_t;
constexpr Literal negation(Literal literal) {
    return literal ^ 1;
}

/// Unit propagation on two watched literals, for a caller that makes the decisions itself.
///
/// From each conflict it learns the clause of the first unique implication point (Marques-Silva and Sakallah,
/// 1999). Such a clause follows from the others, so it rules out no solution, but later decisions meet fewer
/// dead ends.
class Propagator {
  public:
    /// An estimate of its memory, with the clauses that it will learn.
    static double bytes(double propositions, double literals);

    explicit Propagator(size_t propositions);

    /// Adds a clause of distinct propositions. No decision may be in force.
    void add_clause(std::span<const Literal> clause);
    /// Whether the clauses have been shown to have no solution. No decision can then be made.
    bool is_refuted() const { return is_refuted_; }

    bool is_true(Literal literal) const { return is_true_[literal] != 0; }
    bool is_false(Literal literal) const { return is_true(negation(literal)); }
    /// The true literals, in the order in which they became so.
    std::span<const Literal> trail() const { return trail_; }

    /// Makes an open literal true, with all that follows. After a conflict it returns false, having taken
    /// back decisions until none is left.
    bool decide(Literal literal);
    /// Takes back every decision.
    void restart();

    /// The number of conflicts in which a proposition has had a part.
    uint64_t conflicts_of(uint32_t proposition) const { return propositions_[proposition].conflicts; }
    /// The work since the last call, in a `Budget`'s units.
    double take_work();

  private:
    /// A clause's place in `store_`, which holds its size, the time of its last use, and its literals. The
    /// first two are watched.
    using Clause = uint32_t;
    static constexpr Clause kNoClause = ~Clause{0};
    static constexpr uint32_t kHeader = 2, kGiven = ~uint32_t{0};

    struct Watch {
        Clause clause;
        Literal blocker;  ///< Another of its literals. While that is true, the clause need not be read.
    };
    struct Proposition {
        Clause reason = kNoClause;
        uint32_t level = 0;
        uint64_t conflicts = 0;
        bool is_seen = false;
    };

    std::span<Literal> literals_of(Clause clause) { return {&store_[clause + kHeader], store_[clause]}; }
    uint32_t& last_use_of(Clause clause) { return store_[clause + 1]; }
    Proposition& about(Literal literal) { return propositions_[literal / 2]; }

    Clause store(std::span<const Literal> literals, uint32_t last_use);
    void assign(Literal literal, Clause reason);
    /// These return a clause whose literals are all false, if they meet one.
    Clause propagate();
    Clause visit_watches(Literal falsified);
    void learn_from(Clause conflict);
    void drop_implied_literals();
    void undo_to(size_t level);
    void forget_stale_clauses();

    std::vector<uint32_t> store_;
    /// For each literal, the clauses to visit when it becomes false: those of two literals, and the longer.
    std::vector<std::vector<Watch>> pairs_, watches_;
    std::vector<unsigned char> is_true_;
    std::vector<Proposition> propositions_;
    std::vector<Literal> trail_, learnt_;
    std::vector<size_t> level_starts_;
    size_t propagated_ = 0, learnt_literals_ = 0;
    uint32_t conflicts_ = 0;
    uint64_t assignments_ = 0, visits_ = 0, reads_ = 0;
    bool is_refuted_ = false;
};

}  // namespace cavity::sat
