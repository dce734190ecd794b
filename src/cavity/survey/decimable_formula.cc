#include "cavity/survey/decimable.h"

#include "cavity/survey/clause_messages.h"
#include "cavity/survey/partial_assignment.h"

namespace cavity::survey {

namespace {

/// Undamped, reweighted beliefs seldom settle on the planted solution.
constexpr float kReweightedDamping = 0.3F;

class DecimableFormula final : public Decimable {
  public:
    DecimableFormula(Formula formula, std::span<const float> surveys, Rule rule, std::vector<float> fields)
        : formula_(std::move(formula)),
          assignment_(formula_),
          messages_(formula_, surveys, rule, fields),
          rule_(rule),
          fields_(std::move(fields)) {}

    size_t value_count() const override { return 2; }
    /// This orders variables by the difference of their two biases.
    float idle_weight() const override { return 1; }

    const Values& values() const override { return assignment_.values(); }
    Change sweep() override { return messages_.sweep(fields_.empty() ? 0 : kReweightedDamping); }
    double complexity() override { return messages_.complexity(); }

    void rate(std::span<Rating> ratings) const override {
        const float joker = rule_ == Rule::survey ? 1 : 0;
        const uint32_t* values = assignment_.values().data();
        for (size_t v = 0; v < ratings.size(); ++v) {
            const float p = messages_.unwarned(2 * v), q = messages_.unwarned(2 * v + 1);
            const float free = joker * p * q, to_false = p - free, to_true = q - free;
            const float scale = 1 / (p + to_true + std::numeric_limits<float>::min());
            const uint32_t value = values[v] == kUnset ? q > p : values[v];
            ratings[v] = {value, (value != 0 ? to_false : to_true) * scale, 1 - free * scale};
        }
    }

    size_t fix(uint32_t variable, uint32_t value) override {
        assignment_.assign(variable, value);
        for (const uint32_t v : assignment_.assigned()) messages_.fix(true_literal(v));
        return assignment_.assigned().size();
    }

    void release(uint32_t variable) override {
        messages_.release(true_literal(variable));
        assignment_.release(variable);
    }

    Smaller shrink(const Values& settled) override {
        Buffer<float> surveys = messages_.surveys(formula_);
        messages_ = {};
        std::vector<uint32_t> sources;
        auto [formula, variables] = remainder_of(formula_, settled, &sources);
        formula_ = {};
        for (size_t edge = 0; edge < sources.size(); ++edge) surveys[edge] = surveys[sources[edge]];
        std::vector<float> fields(fields_.empty() ? 0 : variables.size());
        for (size_t v = 0; v < fields.size(); ++v) fields[v] = fields_[variables[v]];
        return {make_decimable(std::move(formula), surveys, rule_, std::move(fields)), std::move(variables)};
    }

  private:
    Literal true_literal(uint32_t variable) const { return literal_of(variable, values()[variable] != 0); }

    Formula formula_;
    PartialAssignment assignment_;
    ClauseMessages<float> messages_;
    Rule rule_;
    std::vector<float> fields_;
};

}  // namespace

std::unique_ptr<Decimable> make_decimable(Formula formula, std::span<const float> surveys, Rule rule,
                                          std::vector<float> fields) {
    return std::make_unique<DecimableFormula>(std::move(formula), surveys, rule, std::move(fields));
}

}  // namespace cavity::survey
