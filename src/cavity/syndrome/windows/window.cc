#include "cavity/syndrome/windows/window.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "cavity/parity/column_index.h"

namespace cavity::syndrome {

namespace {

std::strong_ordering compare_supports(std::span<const uint32_t> a, std::span<const uint32_t> b) {
    return std::lexicographical_compare_three_way(a.begin(), a.end(), b.begin(), b.end());
}

class WindowCutter {
  public:
    WindowCutter(const Timeline& timeline, DetectorRange range, uint64_t commit_end, WindowEnd end)
        : has_loops_(timeline.model().has_loops()), range_(range), commit_end_(commit_end) {
        const auto gather = [&](const Mechanism& mechanism) {
            if (end == WindowEnd::open || mechanism.checks().empty() || mechanism.last() < range.end)
                add(mechanism);
        };
        if (range.begin == 0) timeline.for_each_undetectable(gather);
        timeline.for_each_starting_in(range, gather);
        cut_.window.model = {BinaryMatrix(range.size()), BinaryMatrix(timeline.model().observable_count())};
        cut_.window.committed_detectors = commit_end - range.begin;
    }

    WindowCut cut() && {
        Support order(mechanisms_.size());
        std::iota(order.begin(), order.end(), 0);
        std::ranges::stable_sort(order, [&](uint32_t a, uint32_t b) { return compare(a, b) < 0; });
        for (size_t begin = 0, end = 0; begin < order.size(); begin = end) {
            do ++end;
            while (end < order.size() && are_one_column(order[begin], order[end]));
            add_column(std::span(order).subspan(begin, end - begin));
        }
        return std::move(cut_);
    }

  private:
    void add(const Mechanism& mechanism) {
        mechanisms_.push_back(mechanism);
        const bool is_carried = is_committed(mechanisms_.size() - 1);
        for (const uint32_t check : mechanism.checks()) {
            const uint64_t detector = mechanism.offset + check;
            if (detector < range_.end) checks_.items.push_back(detector - range_.begin);
            if (is_carried && detector >= commit_end_) carries_.items.push_back(detector - commit_end_);
        }
        checks_.close();
        carries_.close();
    }

    bool is_committed(uint32_t i) const {
        return mechanisms_[i].checks().empty() || mechanisms_[i].first() < commit_end_;
    }

    std::strong_ordering compare(uint32_t a, uint32_t b) const {
        if (const auto order = compare_supports(checks_[a], checks_[b]); order != 0) return order;
        if (const auto order = compare_supports(carries_[a], carries_[b]); order != 0) return order;
        return compare_supports(mechanisms_[a].observables(), mechanisms_[b].observables());
    }

    /// In the overlap only the checks matter. A loop's equal mechanisms merge as they would if it were
    /// unrolled, while numbered columns stay apart so that a correction can name them.
    bool are_one_column(uint32_t a, uint32_t b) const {
        if (!is_committed(a)) return compare_supports(checks_[a], checks_[b]) == 0;
        return has_loops_ && compare(a, b) == 0;
    }

    /// The column takes the observables of its likeliest member.
    void add_column(std::span<const uint32_t> members) {
        const uint32_t likeliest =
            std::ranges::max(members, {}, [&](uint32_t i) { return mechanisms_[i].prior(); });
        double prior = 0;
        for (const uint32_t i : members) {
            prior = either_but_not_both(prior, mechanisms_[i].prior());
            if (!has_loops_) cut_.sources.items.push_back(mechanisms_[i].column);
        }
        if (!has_loops_) cut_.sources.close();
        Window& window = cut_.window;
        window.model.checks.add_column(checks_[likeliest]);
        window.model.observables.add_column(mechanisms_[likeliest].observables());
        window.model.priors.push_back(prior);
        if (is_committed(likeliest)) window.carries.add_column(carries_[likeliest]);
    }

    bool has_loops_;
    DetectorRange range_;
    uint64_t commit_end_;
    std::vector<Mechanism> mechanisms_;
    Lists<uint32_t> checks_, carries_;  ///< For each mechanism.
    WindowCut cut_;
};

}  // namespace

bool Window::operator==(const Window& other) const {
    return committed_detectors == other.committed_detectors && model.priors == other.model.priors &&
           model.checks == other.model.checks && model.observables == other.model.observables &&
           carries == other.carries;
}

uint64_t Window::hash() const {
    uint64_t sum = committed_detectors;
    for (size_t j = 0; j < model.priors.size(); ++j) {
        sum = parity::scramble(sum ^ parity::fingerprint(model.checks.column(j)));
        sum += std::bit_cast<uint64_t>(model.priors[j]) + parity::fingerprint(model.observables.column(j));
    }
    return sum;
}

WindowCut cut_window(const Timeline& timeline, DetectorRange range, uint64_t commit_end, WindowEnd end) {
    timeline.require_room_for(range.size());
    return WindowCutter(timeline, range, commit_end, end).cut();
}

}  // namespace cavity::syndrome
