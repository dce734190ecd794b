#include "cavity/syndrome/windows/timeline.h"

#include <algorithm>

#include "cavity/base/fail.h"
#include "cavity/base/limits.h"

namespace cavity::syndrome {

namespace {

/// A window, its plan and its solver take about this much for each detector, error or target.
constexpr double kCompiledBytes = 64;

void visit_undetectable(const ModelBlock& block, Timeline::Visit visit) {
    if (block.repetitions % 2 == 0) return;
    for (const ModelBlock::Step& step : block.steps) {
        for (const ModelBlock& body : step.loop) visit_undetectable(body, visit);
        for (uint32_t j = 0; j < step.errors.priors.size(); ++j) {
            if (step.errors.checks.column(j).empty()) visit({&step.errors, j, 0});
        }
    }
}

}  // namespace

Timeline::Timeline(FoldedModel model) : model_(std::move(model)), root_(index_block(model_.content().top)) {
    require_room_for(2 * extent_);
}

Timeline::Node Timeline::index_errors(const ErrorModel& errors) {
    Node node{.errors = &errors};
    for (uint32_t j = 0; j < errors.priors.size(); ++j) {
        const std::span<const uint32_t> checks = errors.checks.column(j);
        if (checks.empty()) continue;
        node.columns.push_back(j);
        extent_ = std::max<uint64_t>(extent_, checks.back() - checks.front());
    }
    const auto start_of = [&](uint32_t j) { return errors.checks.column(j).front(); };
    std::ranges::stable_sort(node.columns, {}, start_of);
    if (!node.columns.empty())
        node.starts = {start_of(node.columns.front()), start_of(node.columns.back()) + uint64_t{1}};
    return node;
}

Timeline::Node Timeline::index_block(const ModelBlock& block) {
    Node node{.repetitions = block.repetitions, .shift = block.shift};
    for (const ModelBlock::Step& step : block.steps) {
        Node child = step.loop.empty() ? index_errors(step.errors) : index_block(step.loop[0]);
        if (child.starts.size() == 0) continue;
        child.offset = step.offset;
        const uint64_t last_turn = child.offset + (child.repetitions - 1) * child.shift;
        node.starts.end = std::max(node.starts.end, last_turn + child.starts.end);
        child.hull = {child.offset + child.starts.begin, node.starts.end};
        node.children.push_back(std::move(child));
    }
    node.starts.begin = node.starts.end;
    for (size_t i = node.children.size(); i-- > 0;) {
        uint64_t& begin = node.children[i].hull.begin;
        begin = node.starts.begin = std::min(node.starts.begin, begin);
    }
    return node;
}

void Timeline::for_each_run(const Node& node, uint64_t offset, DetectorRange range, VisitRun visit) {
    const uint64_t first_end = offset + node.starts.end;
    uint64_t turn = 0;
    if (first_end <= range.begin) {
        if (node.shift == 0) return;
        turn = (range.begin - first_end) / node.shift + 1;
    }
    for (; turn < node.repetitions; ++turn) {
        const uint64_t start = offset + turn * node.shift;
        if (start + node.starts.begin >= range.end) return;
        if (node.errors != nullptr) visit(node, start);
        auto child = std::ranges::partition_point(
            node.children, [&](const Node& other) { return start + other.hull.end <= range.begin; });
        for (; child != node.children.end() && start + child->hull.begin < range.end; ++child)
            for_each_run(*child, start + child->offset, range, visit);
    }
}

void Timeline::for_each_starting_in(DetectorRange range, Visit visit) const {
    for_each_run(root_, 0, range, [&](const Node& run, uint64_t offset) {
        const auto start_of = [&](uint32_t j) { return Mechanism{run.errors, j, offset}.first(); };
        auto column = std::ranges::lower_bound(run.columns, range.begin, {}, start_of);
        for (; column != run.columns.end() && start_of(*column) < range.end; ++column)
            visit({run.errors, *column, offset});
    });
}

void Timeline::for_each_written(const Node& node, uint64_t offset, Visit visit) {
    for (const uint32_t column : node.columns) visit({node.errors, column, offset});
    for (const Node& child : node.children) for_each_written(child, offset + child.offset, visit);
}

void Timeline::for_each_written(Visit visit) const {
    for_each_written(root_, 0, visit);
}

void Timeline::for_each_undetectable(Visit visit) const {
    visit_undetectable(model_.content().top, visit);
}

void Timeline::append_signature(DetectorRange range, std::vector<uint64_t>& signature) const {
    for_each_run(root_, 0, range, [&](const Node& run, uint64_t offset) {
        signature.push_back(reinterpret_cast<uintptr_t>(&run));
        signature.push_back(offset - range.begin);
    });
}

uint64_t Timeline::layer_end(uint64_t begin) const {
    uint64_t end = begin;
    const auto reach = [&](const Mechanism& mechanism) { end = std::max(end, mechanism.last() + 1); };
    for_each_starting_in({begin - std::min(begin, extent_), begin}, reach);
    if (end == begin) {
        // No mechanism crosses the cut. The farthest detector that the first one reaches is taken for the
        // same check a round later, so it begins the next layer.
        for_each_starting_in({begin, begin + 1}, reach);
        if (end > begin) --end;
    }
    return std::min(std::max(end, begin + 1), detector_count());
}

uint64_t Timeline::layer_begin(uint64_t end) const {
    uint64_t begin = end - 1;
    for_each_starting_in({end - std::min(end, extent_), end}, [&](const Mechanism& mechanism) {
        if (mechanism.last() >= end) begin = std::min(begin, mechanism.first());
    });
    return begin;
}

void Timeline::require_room_for(uint64_t detectors) const {
    if (detectors >= detector_count()) detectors = detector_count();
    if (detectors == 0) return;
    if (detectors > kMaxVariables) {
        fail<LimitError>("a window of this model has {} detectors, but the limit is {}", detectors,
                         kMaxVariables);
    }
    // A model without loops is in memory already, and its windows hold no more than it does.
    const double density = model_.has_loops() ? model_.content().unrolled_size / detector_count() : 0;
    require_memory(kCompiledBytes * (1 + density) * detectors, "a window of this model");
}

}  // namespace cavity::syndrome
