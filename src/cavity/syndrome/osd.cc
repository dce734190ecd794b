#include "cavity/syndrome/osd.h"

#include <algorithm>
#include <cmath>

#include "cavity/base/fail.h"
#include "cavity/base/lists.h"

namespace cavity::syndrome {

void check_exhaustive_order(const BinaryMatrix& checks, size_t order) {
    if (order <= kMaxExhaustiveOrder) return;
    // Count the columns outside the basis, and stop as soon as there are too many.
    parity::Elimination elimination(checks.row_count());
    for (size_t j = 0; j < checks.column_count(); ++j) {
        elimination.add_column(j, checks.column(j));
        if (j + 1 - elimination.rank() <= kMaxExhaustiveOrder) continue;
        fail<LimitError>("an exhaustive search of order {} is too long: the limit is {}", order,
                         kMaxExhaustiveOrder);
    }
}

OrderedStatistics::OrderedStatistics(const parity::TannerGraph& graph, size_t order, OsdSearch search)
    : graph_(graph), order_(order), search_(search), elimination_(graph.check_count()) {}

void OrderedStatistics::solve(Shot& shot, std::span<const float> llrs, std::span<const float> weights,
                              Poll poll) {
    weights_ = weights;
    shot.valid = find_basis(shot, llrs, poll);
    if (!shot.valid) return;
    if (order_ == 0) return elimination_.find_solution(shot.correction);

    const std::span<const parity::Cluster> clusters = elimination_.clusters();
    const auto outside = Lists<uint32_t>::grouped(clusters.size(), [&](const auto& add) {
        for (const uint32_t column : outside_)
            add(elimination_.cluster_of(graph_.checks_of(column)[0]), column);
    });
    shot.correction.clear();
    for (size_t c = 0; c < clusters.size(); ++c) search(clusters[c], outside[c], shot.correction, poll);
}

void OrderedStatistics::search(const parity::Cluster& cluster, std::span<const uint32_t> outside,
                               Support& correction, Poll poll) {
    slot_weights_.resize(cluster.size());
    for (size_t slot = 0; slot < cluster.size(); ++slot) {
        const uint32_t pivot = cluster.pivot_of(slot);
        slot_weights_[slot] = pivot == parity::Cluster::kNone ? 0 : weights_[pivot];
    }
    best_weight_ = INFINITY;
    best_outside_.clear();
    improves(cluster.target_image(), 0);
    if (best_weight_ > 0) {
        outside_images_.resize(std::min(order_, outside.size()));
        for (size_t i = 0; i < outside_images_.size(); ++i)
            elimination_.find_image(graph_.checks_of(outside[i]), outside_images_[i]);
        if (search_ == OsdSearch::exhaustive) {
            search_exhaustively(cluster.target_image(), outside, poll);
        } else {
            sweep_combinations(cluster.target_image(), outside, poll);
        }
    }
    cluster.add_columns_of(best_image_, correction);
    correction.insert(correction.end(), best_outside_.begin(), best_outside_.end());
}

bool OrderedStatistics::find_basis(const Shot& shot, std::span<const float> llrs, Poll poll) {
    ranking_.clear();
    for (uint32_t v = 0; v < llrs.size(); ++v) {
        if (std::isfinite(weights_[v]) && !graph_.checks_of(v).empty())
            ranking_.push_back(ranking_key(llrs[v], v));
    }
    elimination_.reset(shot.syndrome);
    outside_.clear();
    // Order 0 is done as soon as the syndrome is in the span, which is early; so sort only as far as is
    // needed.
    auto sorted_end = ranking_.begin();
    for (auto next = ranking_.begin(); next != ranking_.end(); ++next) {
        if (next == sorted_end) {
            const ptrdiff_t more = std::max<ptrdiff_t>(graph_.check_count() / 2 + 1, next - ranking_.begin());
            sorted_end += std::min(more, ranking_.end() - next);
            std::nth_element(next, sorted_end, ranking_.end());
            std::sort(next, sorted_end);
        }
        const auto column = static_cast<uint32_t>(*next);
        if (!elimination_.add_column(column, graph_.checks_of(column))) {
            outside_.push_back(column);
        } else if (order_ == 0 && elimination_.solved()) {
            return true;
        } else if (elimination_.rank() % 256 == 0) {
            poll();
        }
    }
    return elimination_.solved();
}

bool OrderedStatistics::improves(const Image& image, double weight_outside) {
    double weight = weight_outside;
    for (size_t w = 0; w < image.size() && weight < best_weight_; ++w) {
        parity::for_each_one(image[w], [&](uint32_t bit) { weight += slot_weights_[64 * w + bit]; });
    }
    if (weight >= best_weight_) return false;
    best_weight_ = weight;
    best_image_ = image;
    return true;
}

void OrderedStatistics::sweep_combinations(const Image& target, std::span<const uint32_t> outside,
                                           Poll poll) {
    Image image;
    for (const uint32_t column : outside) {
        if (weights_[column] >= best_weight_) continue;
        elimination_.find_image(graph_.checks_of(column), image);
        parity::add_words(image.data(), target);
        if (improves(image, weights_[column])) best_outside_ = {column};
    }
    for (size_t i = 0; i < outside_images_.size(); ++i) {
        poll();
        for (size_t j = 0; j < i; ++j) {
            image = target;
            parity::add_words(image.data(), outside_images_[i]);
            parity::add_words(image.data(), outside_images_[j]);
            const std::array pair = {outside[i], outside[j]};
            if (improves(image, weight_of(pair, weights_))) best_outside_.assign(pair.begin(), pair.end());
        }
    }
}

void OrderedStatistics::search_exhaustively(const Image& target, std::span<const uint32_t> outside,
                                            Poll poll) {
    // In Gray-code order, each subset differs from the last in one column.
    Image image = target;
    double weight_outside = 0;
    for (uint64_t step = 1; step >> outside_images_.size() == 0; ++step) {
        if (step % 4096 == 0) poll();
        const uint64_t subset = step ^ (step >> 1);
        const int changed = std::countr_zero(step);
        parity::add_words(image.data(), outside_images_[changed]);
        weight_outside += ((subset >> changed) & 1 ? 1 : -1) * weights_[outside[changed]];
        if (!improves(image, weight_outside)) continue;
        best_outside_.clear();
        parity::for_each_one(subset, [&](uint32_t place) { best_outside_.push_back(outside[place]); });
    }
}

}  // namespace cavity::syndrome
