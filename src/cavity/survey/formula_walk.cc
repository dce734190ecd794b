#include <algorithm>
#include <cmath>

#include "cavity/base/buffer.h"
#include "cavity/survey/local_search.h"

namespace cavity::survey {

namespace {

class FormulaWalk {
  public:
    FormulaWalk(const Formula& formula, Values& values, RandomStream& random)
        : formula_(formula),
          occurrences_(formula.occurrences()),
          values_(values),
          random_(random),
          supports_(formula.clauses.size(), Support{}),
          breaks_(formula.variable_count, 0),
          violated_(formula.clauses.size()) {
        for (uint32_t& value : values) value = value == kUnset ? random.bits32() & 1 : value;
        for (uint32_t c = 0; c < supports_.size(); ++c) {
            Support& support = supports_[c];
            for (const Literal literal : formula.clauses[c]) {
                const uint32_t holds = values[variable_of(literal)] ^ (literal & 1);
                support.count += holds;
                support.variables ^= holds * variable_of(literal);
            }
            if (support.count == 0) violated_.insert(c);
            breaks_[support.count == 1 ? support.variables : 0] += support.count == 1;
        }
        choose_weights();
    }

    const DrawableSet& violated() const { return violated_; }

    /// A flip waits for a chain of seven loads, which on a large formula all miss the cache. So while many
    /// clauses are violated, several are repaired at once, a link of the chain at a time.
    size_t move() {
        constexpr size_t kMostAtOnce = 16;
        const size_t count = std::clamp<size_t>(violated_.size() / 16, 1, kMostAtOnce);
        std::array<uint32_t, kMostAtOnce> clauses;
        std::array<Literal, kMostAtOnce> chosen;
        for (size_t i = 0; i < count; ++i) clauses[i] = violated_.draw(random_);
        if (count > 1) prefetch_breaks(std::span(clauses).first(count));
        for (size_t i = 0; i < count; ++i) chosen[i] = choose(formula_.clauses[clauses[i]]);
        if (count > 1) prefetch_supports(std::span(chosen).first(count));
        size_t work = 0;
        for (size_t i = 0; i < count; ++i) {
            if (supports_[clauses[i]].count == 0)
                work += formula_.clauses[clauses[i]].size() + make_true(chosen[i]);
        }
        return work;
    }

  private:
    /// A clause's true literals. When there is one, the exclusive or of their variables names it.
    struct Support {
        uint32_t count;
        uint32_t variables;
    };

    /// The weight of a flip falls with the clauses that it breaks: as a power for short clauses and
    /// exponentially for longer ones.
    void choose_weights() {
        const double length =
            static_cast<double>(formula_.edge_count()) / std::max<size_t>(supports_.size(), 1);
        const double base = std::clamp(2.85 + 0.85 * (length - 4), 2.5, 5.4);

        for (size_t breaks = 0; breaks < weights_.size(); ++breaks) {
            const double weight = length < 3.5 ? std::pow(0.9 + breaks, -2.3) : std::pow(base, -1.0 * breaks);
            weights_[breaks] = std::max(weight, 1e-30);
        }
    }

    float weight(Literal literal) const {
        return weights_[std::min<size_t>(breaks_[variable_of(literal)], weights_.size() - 1)];
    }

    Literal choose(std::span<const Literal> clause) {
        float total = 0;
        for (const Literal literal : clause) total += weight(literal);
        float left = total * 0x1p-32F * random_.bits32();
        size_t chosen = 0;
        for (const Literal literal : clause.first(clause.size() - 1)) {
            left -= weight(literal);
            chosen += left > 0;
        }
        __builtin_prefetch(&occurrences_.starts[clause[chosen] & ~1U]);
        return clause[chosen];
    }

    [[gnu::always_inline]] void prefetch_breaks(std::span<const uint32_t> clauses) const {
        for (const uint32_t c : clauses) __builtin_prefetch(formula_.clauses[c].data());
        for (const uint32_t c : clauses) {
            for (const Literal literal : formula_.clauses[c])
                __builtin_prefetch(&breaks_[variable_of(literal)]);
        }
    }

    [[gnu::always_inline]] void prefetch_supports(std::span<const Literal> literals) const {
        const auto clauses_of = [&](Literal literal) {
            const uint32_t* items = occurrences_.items.data();
            return std::span(items + occurrences_.starts[literal & ~1U],
                             items + occurrences_.starts[(literal | 1) + 1]);
        };
        for (const Literal literal : literals) __builtin_prefetch(clauses_of(literal).data());
        for (const Literal literal : literals) {
            for (const uint32_t c : clauses_of(literal)) __builtin_prefetch(&supports_[c]);
        }
    }

    size_t make_true(Literal literal) {
        const uint32_t variable = variable_of(literal);
        const std::span<const uint32_t> gaining = occurrences_[literal], losing = occurrences_[literal ^ 1];

        values_[variable] ^= 1;
        uint32_t made = 0;
        for (const uint32_t c : gaining) {
            const Support before = supports_[c];
            supports_[c] = {before.count + 1, before.variables ^ variable};
            // Subtracting 0 from this variable's own count is quicker than a branch.
            breaks_[before.count == 1 ? before.variables : variable] -= before.count == 1;
            if (before.count > 0) continue;
            violated_.erase(c);
            ++made;
        }
        for (const uint32_t c : losing) {
            const Support after = {supports_[c].count - 1, supports_[c].variables ^ variable};
            supports_[c] = after;
            breaks_[after.count == 1 ? after.variables : variable] += after.count == 1;
            if (after.count == 0) violated_.insert(c);
        }
        breaks_[variable] = made;
        return gaining.size() + losing.size();
    }

    const Formula& formula_;
    Lists<uint32_t> occurrences_;
    Values& values_;
    RandomStream& random_;
    Buffer<Support> supports_;
    Buffer<uint32_t> breaks_;  ///< By variable, the clauses that it alone satisfies.
    DrawableSet violated_;
    std::array<float, 64> weights_;
};

}  // namespace

size_t walk_formula(const Formula& formula, Values& values, uint64_t patience, RandomStream& random,
                    Budget& budget) {
    FormulaWalk walk(formula, values, random);
    walk_until_stalled(walk.violated(), patience, budget, [&] { return walk.move(); });
    return walk.violated().size();
}

}  // namespace cavity::survey
