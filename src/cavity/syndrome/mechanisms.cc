#include "cavity/syndrome/mechanisms.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "cavity/base/fail.h"
#include "cavity/parity/bits.h"

namespace cavity {

namespace {

double doubt_at(double prior) {
    return std::min(prior, 1 - prior);
}

}  // namespace

Mechanisms::Mechanisms(std::vector<uint32_t> columns, std::vector<double> priors, size_t column_count)
    : columns_(std::move(columns)), priors_(std::move(priors)), least_certain_(column_count, UINT32_MAX) {
    if (columns_.size() != priors_.size())
        fail("expected a prior for each of {} mechanisms, but got {}", columns_.size(), priors_.size());
    for (uint32_t mechanism = 0; mechanism < count(); ++mechanism) {
        if (columns_[mechanism] >= column_count)
            fail("mechanism {} has the column {}, but there are only {}", mechanism, columns_[mechanism],
                 column_count);
        uint32_t& least = least_certain_[columns_[mechanism]];
        if (least == UINT32_MAX || doubt_at(priors_[mechanism]) > doubt_at(priors_[least])) least = mechanism;
    }
    if (const auto bare = std::ranges::find(least_certain_, UINT32_MAX); bare != least_certain_.end())
        fail("column {} has no mechanism", bare - least_certain_.begin());
    for (uint32_t mechanism = 0; mechanism < count(); ++mechanism) {
        if (priors_[mechanism] > 0.5)
            resting_.insert(resting_.end(), {mechanism, least_certain_[columns_[mechanism]]});
    }
    parity::cancel_pairs(resting_);
    BinaryMatrix by_mechanism(column_count);
    for (const uint32_t column : columns_) by_mechanism.add_column({&column, 1});
    members_ = by_mechanism.transposed();
}

Support Mechanisms::behind(std::span<const uint32_t> columns, std::span<const uint32_t> changed,
                           std::span<const double> own_priors) const {
    Support found = resting_;
    for (const uint32_t column : columns) {
        if (column >= column_count()) fail("there is no column {}: the model has {}", column, column_count());
        found.push_back(least_certain_[column]);
    }
    parity::cancel_pairs(found);
    if (changed.size() != own_priors.size())
        fail("expected a prior for each of {} mechanisms, but got {}", changed.size(), own_priors.size());
    std::map<uint32_t, double> own;
    std::set<uint32_t> shared_columns;
    for (size_t i = 0; i < changed.size(); ++i) {
        if (changed[i] >= count()) fail("there is no mechanism {}: the model has {}", changed[i], count());
        if (of_column(columns_[changed[i]]).size() == 1) continue;
        own[changed[i]] = own_priors[i];
        shared_columns.insert(columns_[changed[i]]);
    }
    // The members of such a column are chosen again, with the same parity.
    const Support before = found;
    const auto prior_of = [&](uint32_t mechanism) {
        return own.contains(mechanism) ? own[mechanism] : priors_[mechanism];
    };
    for (const uint32_t column : shared_columns) {
        const uint32_t least =
            std::ranges::max(of_column(column), {}, [&](uint32_t m) { return doubt_at(prior_of(m)); });
        for (const uint32_t mechanism : of_column(column)) {
            if (std::ranges::binary_search(before, mechanism) != (prior_of(mechanism) > 0.5))
                found.insert(found.end(), {mechanism, least});
        }
    }
    parity::cancel_pairs(found);
    return found;
}

// Merging multiplies the biases 1 - 2p. So each mechanism takes a power of its column's bias, and the powers
// sum to 1.
std::vector<double> Mechanisms::share_out(std::span<const double> column_priors) const {
    if (column_priors.size() != least_certain_.size())
        fail("expected a prior for each of {} columns, but got {}", least_certain_.size(),
             column_priors.size());
    std::vector<double> totals(column_priors.size());
    for (size_t mechanism = 0; mechanism < count(); ++mechanism)
        totals[columns_[mechanism]] += priors_[mechanism];
    std::vector<double> shared(count());
    for (size_t mechanism = 0; mechanism < count(); ++mechanism) {
        const uint32_t column = columns_[mechanism];
        const double prior = column_priors[column];
        if (prior >= 0.5 || totals[column] == 0 || totals[column] == priors_[mechanism]) {
            const bool takes_all = totals[column] == 0 || prior >= 0.5 ? mechanism == least_certain_[column]
                                                                       : priors_[mechanism] > 0;
            shared[mechanism] = takes_all ? prior : 0;
        } else {
            shared[mechanism] = -std::expm1(priors_[mechanism] / totals[column] * std::log1p(-2 * prior)) / 2;
        }
    }
    return shared;
}

}  // namespace cavity
