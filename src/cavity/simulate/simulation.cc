#include "cavity/simulate/simulation.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <mutex>
#include <numeric>
#include <utility>

#include "cavity/base/fail.h"
#include "cavity/cuda/gpu.h"
#include "cavity/simulate/tally.h"

namespace cavity {

using namespace simulate;

namespace {

void require_same_setting(const Setting& earlier, const Setting& now) {
    now.describe([&](std::string_view key, auto member) {
        if (key == "code" || earlier.*member == now.*member) return;
        if (key == "k" || key == "n" || key == "fingerprint")
            fail("cannot resume: the earlier run was of {}, whose contents differ from this one's",
                 earlier.name);
        fail("cannot resume: the earlier run's {} is '{}', and this one's is '{}'", key, earlier.*member,
             now.*member);
    });
}

}  // namespace

void StoppingRule::check() const {
    if (errors == 0U) fail("errors must be at least 1");
    if (frames == 0U) fail("frames must be at least 1");
    if (time_limit && !(*time_limit > 0)) fail("time_limit must be above 0 seconds, but got {}", *time_limit);
}

Simulation::Simulation(std::shared_ptr<const Experiment> experiment, std::vector<double> levels,
                       const StoppingRule& rule, const std::optional<ErrorRates>& earlier)
    : experiment_(std::move(experiment)), rule_(rule), rates_{experiment_->setting()} {
    rule_.check();
    if (!rule.errors && !rule.frames && !rule.time_limit) rule_ = {.errors = 100, .frames = 1'000'000};
    std::vector<ErrorRatePoint>& points = rates_.points;
    if (earlier) {
        require_same_setting(earlier->setting, rates_.setting);
        points = earlier->points;
    }
    // Only the point that rejects nothing is run, and the others are counted from its shots.
    if (levels.empty() && rates_.setting.has_gaps()) levels = {0};
    if (levels.empty()) std::ranges::transform(points, std::back_inserter(levels), &ErrorRatePoint::level);
    if (levels.empty() && rates_.setting.level_name().empty()) levels = {0};
    if (levels.empty()) fail("give at least one level of noise, as {}", rates_.setting.level_name());
    for (const double level : levels) {
        experiment_->check_level(level);
        const size_t index = std::ranges::find(points, level, &ErrorRatePoint::level) - points.begin();
        if (index == points.size()) points.push_back({level});
        if (std::ranges::count(order_, index) == 0) order_.push_back(index);
    }
    move_on();
}

Simulation::Simulation(Simulation&&) noexcept = default;
Simulation::~Simulation() = default;

void Simulation::move_on() {
    constexpr uint64_t kNoLimit = std::numeric_limits<uint64_t>::max();
    do {
        tally_.reset();
        if (next_ == order_.size()) return;
        const double left = rule_.time_limit.value_or(HUGE_VAL) - counted_until_;
        deadline_ = counted_until_ + left / static_cast<double>(order_.size() - next_++);
        tally_ = std::make_unique<Tally>(point().counts, rule_.frames.value_or(kNoLimit),
                                         rule_.errors.value_or(kNoLimit));
    } while (tally_->is_done());
    frames_per_second_ = 0;
}

FrameRange Simulation::next_range(double seconds, size_t workers) {
    constexpr double kLongestRange = 1 << 24;  // Bounds the memory of a trace.
    if (!tally_) return {};
    const double affordable = frames_per_second_ * std::min(seconds, deadline_ - clock_.seconds());
    double longest = kLongestRange;
    if (rule_.time_limit) {
        // Even one batch can be too slow, so ranges start from one frame and grow as their speed is learnt.
        const double by_deadline = frames_per_second_ * (deadline_ - clock_.seconds());
        longest = std::clamp(std::min(8.0 * point().counts.frames, by_deadline), 1.0, longest);
    }
    FrameRange range = tally_->take(std::min<uint64_t>(experiment_->least_range(), longest),
                                    static_cast<uint64_t>(std::clamp(affordable, 0.0, longest)), workers);
    range.level = point().level;
    return range;
}

void Simulation::add(const FrameRange& range, Trace trace, double seconds) {
    if (!tally_ || range.level != point().level) return;
    frames_per_second_ = static_cast<double>(range.count) / std::max(seconds, 1e-6);
    tally_->add(range.first, std::move(trace));
    point().counts = tally_->counts();
    const double now = clock_.seconds();
    point().seconds += now - std::exchange(counted_until_, now);
    add_counts_by_gap();
    if (tally_->is_done() || (now >= deadline_ && point().counts.frames > 0)) move_on();
}

void Simulation::add_counts_by_gap() {
    const std::vector<Counts> by_gap = tally_->take_counts_by_gap();
    std::vector<ErrorRatePoint>& points = rates_.points;
    for (size_t gap = 1; gap < by_gap.size(); ++gap) {
        auto kept = std::ranges::find(points, gap, &ErrorRatePoint::level);
        if (kept == points.end()) kept = points.insert(kept, {static_cast<double>(gap)});
        kept->counts = std::accumulate(by_gap.begin() + gap, by_gap.end(), kept->counts);
    }
}

void Simulation::run(size_t threads, const ProgressCallback& progress, const Checkpoint& checkpoint) {
    constexpr double kSecondsPerRange = 0.2, kSecondsPerCheckpoint = 5;
    const size_t workers = cuda::worker_count(experiment_->device(), threads);
    std::mutex mutex;
    const ProgressCallback report_point = [&](const Progress&) {
        std::unique_lock lock(mutex);
        const Progress now = this->progress();
        lock.unlock();
        if (progress) progress(now);
    };
    ProgressReporter reporter(report_point);
    const ProgressCallback poll = [&](const Progress& within_range) { reporter.report(within_range); };
    Stopwatch since_checkpoint;
    const auto add_and_save = [&](const FrameRange& range, Trace trace, double seconds) {
        const size_t point_before = next_;
        add(range, std::move(trace), seconds);
        if (!checkpoint || is_finished()) return;
        if (next_ == point_before && since_checkpoint.seconds() < kSecondsPerCheckpoint) return;
        since_checkpoint = {};
        checkpoint(rates());
    };
    bool failed = false;
    const auto work = [&](size_t, size_t) {
        std::unique_lock lock(mutex);
        for (const size_t point_in_hand = next_; !failed && next_ == point_in_hand;) {
            const FrameRange range = next_range(kSecondsPerRange, workers);
            if (range.count == 0) return;
            lock.unlock();
            const Stopwatch clock;
            try {
                Trace trace = experiment_->run(range, poll);
                lock.lock();
                add_and_save(range, std::move(trace), clock.seconds());
            } catch (...) {
                if (!lock) lock.lock();
                failed = true;
                throw;
            }
        }
    };
    while (!is_finished()) cuda::share_out(experiment_->device(), threads, workers, 1, work);
}

ErrorRates Simulation::rates() const {
    ErrorRates rates = rates_;
    rates.interrupted = !is_finished();
    return rates;
}

Progress Simulation::progress() {
    const std::string_view level_name = rates_.setting.has_gaps() ? "" : rates_.setting.level_name();
    const double level = point().level;
    label_ = level_name.empty()        ? ""
             : level_name == "ebn0_db" ? fmt::format("{} dB, ", level)
                                       : fmt::format("p = {}, ", level);
    label_ += fmt::format("{} errors", point().counts.frame_errors);
    const auto frames = static_cast<double>(point().counts.frames);
    double expected = tally_ ? tally_->expected_frames() : 0;
    if (rule_.time_limit && point().seconds > 0) {
        const double by_deadline = frames * (1 + std::max(0.0, deadline_ - counted_until_) / point().seconds);
        expected = expected > 0 ? std::min(expected, by_deadline) : by_deadline;
    }
    return {level_name.empty() ? "shots" : "frames", frames, expected, label_};
}

}  // namespace cavity
