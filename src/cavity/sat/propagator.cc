#include "cavity/sat/propagator.h"

#include <algorithm>
#include <utility>

#include "cavity/base/costs.h"

namespace cavity::sat {

namespace {

/// Once the learnt clauses have this many literals, the half that has gone unused for longest is forgotten.
constexpr size_t kMostLearntLiterals = 100'000;

}  // namespace

double Propagator::bytes(double propositions, double literals) {
    return 200 * propositions + 24 * literals + 6 * kMostLearntLiterals;
}

Propagator::Propagator(size_t propositions)
    : pairs_(2 * propositions),
      watches_(2 * propositions),
      is_true_(2 * propositions, 0),
      propositions_(propositions) {}

void Propagator::add_clause(std::span<const Literal> clause) {
    if (std::ranges::any_of(clause, [&](Literal literal) { return is_true(literal); })) return;
    learnt_.assign(clause.begin(), clause.end());
    std::erase_if(learnt_, [&](Literal literal) { return is_false(literal); });
    if (learnt_.size() > 1) store(learnt_, kGiven);
    if (learnt_.size() == 1) assign(learnt_[0], kNoClause);
    if (learnt_.empty() || propagate() != kNoClause) is_refuted_ = true;
}

Propagator::Clause Propagator::store(std::span<const Literal> literals, uint32_t last_use) {
    const Clause clause = store_.size();
    store_.push_back(literals.size());
    store_.push_back(last_use);
    store_.insert(store_.end(), literals.begin(), literals.end());
    auto& lists = literals.size() == 2 ? pairs_ : watches_;
    lists[literals[0]].push_back({clause, literals[1]});
    lists[literals[1]].push_back({clause, literals[0]});
    if (last_use != kGiven) learnt_literals_ += literals.size();
    ++reads_;
    return clause;
}

void Propagator::assign(Literal literal, Clause reason) {
    is_true_[literal] = 1;
    about(literal).reason = reason;
    about(literal).level = level_starts_.size();
    trail_.push_back(literal);
    ++assignments_;
}

Propagator::Clause Propagator::propagate() {
    while (propagated_ < trail_.size()) {
        const Literal falsified = negation(trail_[propagated_++]);
        visits_ += pairs_[falsified].size() + watches_[falsified].size();
        for (const auto [clause, other] : pairs_[falsified]) {
            if (is_true(other)) continue;
            if (is_false(other)) return clause;
            assign(other, clause);
        }
        if (const Clause conflict = visit_watches(falsified); conflict != kNoClause) return conflict;
    }
    return kNoClause;
}

Propagator::Clause Propagator::visit_watches(Literal falsified) {
    std::vector<Watch>& watches = watches_[falsified];
    for (size_t i = 0; i < watches.size();) {
        Watch& watch = watches[i];
        if (is_true(watch.blocker)) {
            ++i;
            continue;
        }
        ++reads_;
        const std::span<Literal> literals = literals_of(watch.clause);
        if (literals[0] == falsified) std::swap(literals[0], literals[1]);
        watch.blocker = literals[0];
        if (is_true(literals[0])) continue;
        const auto other = std::find_if(literals.begin() + 2, literals.end(),
                                        [&](Literal literal) { return !is_false(literal); });
        if (other == literals.end()) {
            if (is_false(literals[0])) return watch.clause;
            assign(literals[0], watch.clause);
            if (last_use_of(watch.clause) != kGiven) last_use_of(watch.clause) = conflicts_;
        } else if (is_true(*other)) {
            watch.blocker = *other;
        } else {
            std::swap(literals[1], *other);
            watches_[literals[1]].push_back(watch);
            watch = watches.back();
            watches.pop_back();
        }
    }
    return kNoClause;
}

bool Propagator::decide(Literal literal) {
    level_starts_.push_back(trail_.size());
    assign(literal, kNoClause);
    Clause conflict = propagate();
    if (conflict == kNoClause) return true;
    for (; conflict != kNoClause && !level_starts_.empty(); conflict = propagate()) learn_from(conflict);
    is_refuted_ = conflict != kNoClause;
    return false;
}

// Resolves the conflict with the reasons of the last level's literals, the latest first, until one is left.
void Propagator::learn_from(Clause conflict) {
    ++conflicts_;
    learnt_.assign(1, 0);
    size_t place = trail_.size(), open = 0;
    for (Clause clause = conflict;; clause = about(trail_[place]).reason) {
        for (const Literal literal : literals_of(clause)) {
            Proposition& proposition = about(literal);
            if (is_true(literal) || proposition.is_seen || proposition.level == 0) continue;
            proposition.is_seen = true;
            ++proposition.conflicts;
            proposition.level == level_starts_.size() ? void(++open) : learnt_.push_back(literal);
        }
        reads_ += 1 + literals_of(clause).size() / 4;
        while (!about(trail_[--place]).is_seen) continue;
        about(trail_[place]).is_seen = false;
        if (--open == 0) break;
    }
    learnt_[0] = negation(trail_[place]);
    drop_implied_literals();

    const auto level_of = [&](Literal literal) { return about(literal).level; };
    std::ranges::sort(learnt_, std::greater(),
                      [&](Literal literal) { return std::pair(level_of(literal), literal); });
    undo_to(learnt_.size() == 1 ? 0 : level_of(learnt_[1]));
    assign(learnt_[0], learnt_.size() == 1 ? kNoClause : store(learnt_, conflicts_));
}

// A literal is not needed if the others imply it in one step.
void Propagator::drop_implied_literals() {
    const auto is_needed = [&](Literal literal) {
        const Clause reason = about(literal).reason;
        return reason == kNoClause || std::ranges::any_of(literals_of(reason), [&](Literal cause) {
                   return !about(cause).is_seen && about(cause).level > 0;
               });
    };
    const auto needed_end = std::partition(learnt_.begin() + 1, learnt_.end(), is_needed);
    for (const Literal literal : learnt_) about(literal).is_seen = false;
    reads_ += 2 * learnt_.size();
    learnt_.erase(needed_end, learnt_.end());
}

void Propagator::undo_to(size_t level) {
    if (level >= level_starts_.size()) return;
    for (; trail_.size() > level_starts_[level]; trail_.pop_back()) is_true_[trail_.back()] = 0;
    level_starts_.resize(level);
    propagated_ = trail_.size();
}

void Propagator::restart() {
    undo_to(0);
    if (learnt_literals_ > kMostLearntLiterals) forget_stale_clauses();
}

void Propagator::forget_stale_clauses() {
    const auto next = [](const std::vector<uint32_t>& store, Clause clause) {
        return clause + kHeader + store[clause];
    };
    std::vector<uint32_t> uses;
    for (Clause clause = 0; clause < store_.size(); clause = next(store_, clause)) {
        if (last_use_of(clause) != kGiven) uses.push_back(last_use_of(clause));
    }
    std::ranges::nth_element(uses, uses.begin() + uses.size() / 2);
    const uint32_t median = uses[uses.size() / 2];

    const std::vector<uint32_t> old = std::exchange(store_, {});
    for (auto& list : pairs_) list.clear();
    for (auto& list : watches_) list.clear();
    learnt_literals_ = 0;
    for (Clause clause = 0; clause < old.size(); clause = next(old, clause)) {
        const std::span literals(&old[clause + kHeader], old[clause]);
        if (old[clause + 1] > median || literals.size() == 2)
            store(literals, literals.size() == 2 ? kGiven : old[clause + 1]);
    }
}

double Propagator::take_work() {
    return Costs::kTrueLiteral * std::exchange(assignments_, 0) + Costs::kWatch * std::exchange(visits_, 0) +
           Costs::kClauseRead * std::exchange(reads_, 0);
}

}  // namespace cavity::sat
