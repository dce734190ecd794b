#include "cavity/io/models/network_builder.h"

#include <algorithm>
#include <numeric>

#include "cavity/base/fail.h"
#include "cavity/base/limits.h"
#include "cavity/base/semiring.h"
#include "cavity/graph/bayesian_network.h"

namespace cavity::io {

void NetworkBuilder::add_variable(size_t position, std::string name, std::vector<std::string> states) {
    if (name.empty()) in_.fail_at(position, "a variable needs a name");
    if (states.empty()) in_.fail_at(position, fmt::format("variable '{}' has no states", name));
    in_.blame(position, [&] { model_.add_variable(std::move(name), std::move(states)); });
    variable_positions_.push_back(position);
    has_distribution_.push_back(false);
}

VariableId NetworkBuilder::variable(size_t position, std::string_view name) const {
    return in_.blame(position, [&] { return model_.variable(name); });
}

void NetworkBuilder::begin_distribution(size_t position, std::span<const VariableId> family) {
    const VariableId child = family[0];
    double entries = 1;
    for (const VariableId variable : family) entries *= model_.cardinality(variable);
    in_.blame(position, [&] {
        if (has_distribution_[child]) fail("'{}' has a distribution already", model_.variable_name(child));
        if (entries <= kMaxTableEntries) return;
        fail<LimitError>("the distribution of '{}' has {:.3g} entries; the limit is {}",
                         model_.variable_name(child), entries, kMaxTableEntries);
    });
    has_distribution_[child] = true;
    total_entries_ += entries;
    position_ = position;
    scope_.assign(family.begin() + 1, family.end());
    scope_.push_back(child);
    states_ = model_.cardinality(child);
    row_count_ = static_cast<size_t>(entries) / states_;
    listed_.clear();
    listed_positions_.clear();
    taken_ = 0;
    rows_.clear();
    default_row_.reset();
}

void NetworkBuilder::read_weights() {
    while (!in_.at_end() && !in_.at_punctuation()) {
        listed_positions_.push_back(in_.position());
        listed_.read(in_);
    }
}

size_t NetworkBuilder::take_weights(size_t position, size_t count, std::string_view what) {
    if (const size_t given = listed_.values.size() - taken_; given != count) {
        in_.fail_at(position, fmt::format("{} of '{}' needs {} numbers, but has {}", what,
                                          model_.variable_name(scope_.back()), count, given));
    }
    return std::exchange(taken_, listed_.values.size());
}

void NetworkBuilder::take_table(size_t position, ChildRuns order) {
    const size_t first = take_weights(position, row_count_ * states_, "the table");
    for (size_t row = 0; row < row_count_; ++row) {
        rows_.push_back(order == ChildRuns::fastest ? ListedRow{row, first + row * states_, 1}
                                                    : ListedRow{row, first + row, row_count_});
    }
}

void NetworkBuilder::take_row(size_t position, size_t row) {
    rows_.push_back({row, take_weights(position, states_, "a row"), 1});
}

void NetworkBuilder::take_default_row(size_t position) {
    if (default_row_) in_.fail_at(position, "this distribution has a default row already");
    default_row_ = take_weights(position, states_, "the default row");
}

std::string NetworkBuilder::describe_row(size_t row) const {
    std::string given;
    for (size_t i = scope_.size() - 1; i-- > 0; row /= model_.cardinality(scope_[i])) {
        given.insert(0, fmt::format("{}{} = {}", i == 0 ? " | " : ", ", model_.variable_name(scope_[i]),
                                    model_.state_name(scope_[i], row % model_.cardinality(scope_[i]))));
    }
    return fmt::format("P({}{})", model_.variable_name(scope_.back()), given);
}

void NetworkBuilder::normalise(const ListedRow& listed, std::span<double> row) const {
    for (size_t state = 0; state < states_; ++state)
        row[state] = listed_.values[listed.first + state * listed.stride];
    double sum = 0;
    if (listed_.scale == Scale::linear) {
        sum = graph::normalise_row(row);
    } else {
        const double log_sum = std::accumulate(row.begin(), row.end(), kLogZero, LogSumExp::add);
        for (double& entry : row) entry -= log_sum;
        sum = std::exp(log_sum);
    }
    if (rows_are_ == Rows::counts ? sum > 0 && std::isfinite(sum) : graph::is_nearly_one(sum)) return;
    in_.fail_at(listed_positions_[listed.first],
                fmt::format("{} sums to {:.6g}, not 1", describe_row(listed.row), sum));
}

void NetworkBuilder::end_distribution(std::string_view hint) {
    std::ranges::sort(rows_, {}, [](const ListedRow& listed) { return std::pair(listed.row, listed.first); });
    if (const auto twice = std::ranges::adjacent_find(rows_, {}, &ListedRow::row); twice != rows_.end()) {
        in_.fail_at(listed_positions_[twice[1].first], describe_row(twice->row) + " is given twice");
    }
    if (rows_.size() < row_count_ && !default_row_) {
        size_t absent = 0;
        while (absent < rows_.size() && rows_[absent].row == absent) ++absent;
        in_.fail_at(position_, fmt::format("{} is not given{}", describe_row(absent), hint));
    }
    // The factor 3 covers the table, the model's copy, and room for the model's arrays to double.
    in_.blame(position_, [&] { require_memory(3 * total_entries_ * sizeof(double), "this network"); });
    std::vector<double> table(row_count_ * states_);
    auto listed = rows_.begin();
    for (size_t row = 0; row < row_count_; ++row) {
        const bool is_listed = listed != rows_.end() && listed->row == row;
        normalise(is_listed ? *listed++ : ListedRow{row, *default_row_, 1}, {&table[row * states_], states_});
    }
    in_.blame(position_, [&] { model_.mark_conditional(model_.add_table(scope_, table, listed_.scale)); });
}

FactorGraph NetworkBuilder::finish() {
    const auto fail_on = [&](VariableId variable, std::string_view cause) {
        in_.fail_at(variable_positions_[variable],
                    fmt::format("variable '{}' {}", model_.variable_name(variable), cause));
    };
    for (VariableId variable = 0; variable < model_.variable_count(); ++variable) {
        if (!has_distribution_[variable]) fail_on(variable, "has no distribution; is the file cut short?");
    }
    if (const auto variable = graph::find_directed_cycle(model_)) fail_on(*variable, "is its own ancestor");
    return std::move(model_);
}

}  // namespace cavity::io
