#include "cavity/survey/clause_messages.h"

#include <algorithm>
#include <bit>

#include "cavity/base/float_environment.h"

namespace cavity::survey {

template <typename Real>
ClauseMessages<Real>::ClauseMessages(const Formula& formula, std::span<const Real> surveys, Rule rule,
                                     std::span<const float> fields)
    : edge_count_(formula.edge_count()) {
    arrays_.rule = rule;
    arrays_.variable_count = formula.variable_count;
    plan_batches(formula);
    const auto& batches = arrays_.batches;
    const size_t places = batches.empty() ? 0 : batches.back().first + batches.back().padded_size();
    // A sweep prefetches the products of one batch past its own.
    arrays_.literals.assign(places + arrays_.largest_batch, literal_of(formula.variable_count, true));
    arrays_.silences.assign(places, 1);
    arrays_.products.assign(2 * round_up(formula.variable_count + 1, kLayoutLanes), 1);
    arrays_.scratch.assign(4 * arrays_.largest_batch, 0);
    for_each_edge(formula, [&](size_t edge, size_t place) {
        arrays_.literals[place] = formula.clauses.items[edge];
        arrays_.silences[place] = std::max(1 - surveys[edge], kFloor);
    });
    if (!fields.empty()) priors_.assign(arrays_.products.size(), 1);
    for (uint32_t v = 0; v < fields.size(); ++v)
        priors_[literal_of(v, fields[v] > 0)] = std::max<Real>(std::exp(-std::abs(fields[v])), kFaint);
    refresh_products();
}

template <typename Real>
void ClauseMessages<Real>::plan_batches(const Formula& formula) {
    std::vector<size_t> counts;
    for (size_t c = 0; c < formula.clauses.size(); ++c) {
        const size_t length = formula.clauses[c].size();
        if (length >= counts.size()) counts.resize(length + 1);
        ++counts[length];
    }
    // The clauses of a batch do not hear each other's news, so a batch is a small part of the formula.
    const size_t width = std::clamp<size_t>(std::bit_floor(formula.clauses.size() / 64), 1, 64);
    first_batch_.resize(counts.size());
    size_t first = 0;
    for (uint32_t length = 1; length < counts.size(); ++length) {
        first_batch_[length] = arrays_.batches.size();
        for (size_t done = 0; done < counts[length]; done += width) {
            const Batch batch{first, length, static_cast<uint32_t>(std::min(width, counts[length] - done))};
            arrays_.batches.push_back(batch);
            arrays_.largest_batch = std::max(arrays_.largest_batch, batch.padded_size());
            first += batch.padded_size();
        }
    }
}

template <typename Real>
template <typename Visit>
void ClauseMessages<Real>::for_each_edge(const Formula& formula, const Visit& visit) const {
    std::vector<uint32_t> next_batch = first_batch_, next_column(first_batch_.size(), 0);
    for (size_t c = 0; c < formula.clauses.size(); ++c) {
        const size_t length = formula.clauses[c].size();
        if (length == 0) continue;
        const Batch batch = arrays_.batches[next_batch[length]];
        uint32_t& column = next_column[length];
        for (size_t j = 0; j < length; ++j)
            visit(formula.clauses.starts[c] + j, batch.first + j * batch.width + column);
        if (++column == batch.width) {
            column = 0;
            ++next_batch[length];
        }
    }
}

template <typename Real>
void ClauseMessages<Real>::refresh_products() {
    [[maybe_unused]] const FlushSubnormals flush;
    for (Real& product : arrays_.products) product = std::copysign(Real{1}, product);
    for (size_t literal = 0; literal < priors_.size(); ++literal)
        arrays_.products[literal] *= priors_[literal];
    for (size_t place = 0; place < arrays_.silences.size(); ++place)
        arrays_.products[arrays_.literals[place]] *= arrays_.silences[place];

    hubs_ = faint_variables();
    arrays_.hub_edges.clear();
    if (hubs_.empty()) return;
    for (size_t place = 0; place < arrays_.silences.size(); ++place) {
        if (larger_product(variable_of(arrays_.literals[place])) < kFaint) arrays_.hub_edges.push_back(place);
    }
    log_products_.resize(arrays_.products.size());
    scale_hubs();
}

template <typename Real>
std::vector<uint32_t> ClauseMessages<Real>::faint_variables() const {
    std::vector<uint32_t> faint;
    for (uint32_t v = 0; v < arrays_.variable_count; ++v) {
        if (larger_product(v) < kFaint) faint.push_back(v);
    }
    return faint;
}

template <typename Real>
void ClauseMessages<Real>::scale_hubs() {
    for (const size_t v : hubs_) {
        for (const size_t literal : {2 * v, 2 * v + 1}) log_products_[literal] = log_prior(literal);
    }
    for (const size_t place : arrays_.hub_edges)
        log_products_[arrays_.literals[place]] += std::log(arrays_.silences[place]);
    for (const size_t v : hubs_) {
        const double larger = std::max(log_products_[2 * v], log_products_[2 * v + 1]);
        const double lift = std::max(std::log(2.0 * kFaint) - larger, 0.0);
        for (const size_t literal : {2 * v, 2 * v + 1}) {
            Real& product = arrays_.products[literal];
            product = std::copysign(static_cast<Real>(std::exp(log_products_[literal] + lift)), product);
        }
    }
}

template <typename Real>
Change ClauseMessages<Real>::sweep(Real damping) {
    Change change = sweep_clauses(arrays_, damping);
    change.mean /= std::max<size_t>(edge_count_, 1);
    // Surveys that will be read must not converge with a new hub unnoticed.
    const bool is_due =
        ++sweeps_ % kSweepsBetweenRefreshes == 0 || (sizeof(Real) == 8 && !faint_variables().empty());
    is_due ? refresh_products() : scale_hubs();
    return change;
}

template <typename Real>
double ClauseMessages<Real>::complexity() {
    double total = measure_clauses(arrays_);
    for (const size_t v : hubs_) {
        if (std::signbit(arrays_.products[2 * v]) || std::signbit(arrays_.products[2 * v + 1])) continue;
        total += std::max(log_products_[2 * v], log_products_[2 * v + 1]) - std::log(larger_product(v));
    }
    return total;
}

template <typename Real>
Buffer<Real> ClauseMessages<Real>::surveys(const Formula& formula) const {
    Buffer<Real> result(formula.edge_count());
    for_each_edge(formula, [&](size_t edge, size_t place) { result[edge] = 1 - arrays_.silences[place]; });
    return result;
}

template class ClauseMessages<float>;
template class ClauseMessages<double>;

}  // namespace cavity::survey
