#include "cavity/syndrome/stream.h"

#include <algorithm>

#include "cavity/base/fail.h"
#include "cavity/base/limits.h"
#include "cavity/cuda/gpu.h"
#include "cavity/syndrome/decoder_engine.h"
#include "cavity/syndrome/windows/window_run.h"

namespace cavity {

using namespace syndrome;

class SyndromeStream::State {
  public:
    State(const DecoderEngine& engine, size_t shot_count, const StreamOptions& options, size_t threads)
        : plan(engine.stream_plan(options)),
          shots(shot_count),
          detectors(engine.model.detector_count()),
          device_(engine.options.device),
          threads_(threads),
          grain_(shots_per_piece(shots, plan->edge_count(false), device_, threads)),
          width_(packed_size(engine.model.observable_count())) {
        require_memory(shots * (256.0 + width_), "a stream of this many shots");
        observables.resize(shots * width_);
        runs = new_runs();
    }

    void add_events(std::span<const uint8_t> events, uint64_t count) {
        const size_t width = packed_size(count);
        for (size_t i = 0; i < runs.size(); ++i)
            runs[i].add_events(events.subspan(i * grain_ * width, runs[i].size() * width), count);
        pushed += count;
    }

    void advance(const ProgressCallback& progress) {
        if (windows_done() == plan->window_count() || wanted() > 0) return;
        ProgressReporter reporter(progress);
        cuda::share_out(device_, threads_, shots, grain_, [&](size_t begin, size_t end) {
            WindowRun& run = runs[begin / grain_];
            const auto poll = [&] {
                reporter.report({"rounds", static_cast<double>(plan->rounds_before(run.windows_done())),
                                 static_cast<double>(plan->model().rounds().count())});
            };
            run.advance(std::span(observables).subspan(begin * width_, (end - begin) * width_), poll);
        });
    }

    /// The runs are in step, unless a call was cancelled.
    uint64_t windows_done() const {
        uint64_t least = plan->window_count();
        for (const WindowRun& run : runs) least = std::min(least, run.windows_done());
        return least;
    }

    uint64_t wanted() const {
        return std::max(pushed, plan->model().arrivals_for(plan->range_of(windows_done()).end)) - pushed;
    }

    /// The runs must be in step.
    std::vector<uint64_t> save() const {
        std::vector<uint64_t> saved = identity();
        const uint64_t windows = windows_done();
        saved.insert(saved.end(), {pushed, is_finished, windows, plan->range_of(windows).begin});
        saved.insert(saved.end(), observables.begin(), observables.end());
        for (const WindowRun& run : runs) run.save(saved);
        return saved;
    }

    void restore(CheckpointReader in) {
        for (const uint64_t expected : identity()) in.number(expected, expected);
        const uint64_t arrived = in.number(0, detectors);
        const bool has_finished = in.number(0, 1) == 1;
        const uint64_t windows = in.number(0, plan->window_count()), begin = plan->range_of(windows).begin;
        in.number(begin, begin);
        CheckpointReader::require(begin <= arrived);
        std::vector<uint8_t> flips(observables.size());
        for (uint8_t& byte : flips) byte = in.number(0, UINT8_MAX);
        std::vector<WindowRun> restored = new_runs();
        for (WindowRun& run : restored) run.restore(in, arrived, windows);
        CheckpointReader::require(in.at_end());

        runs = std::move(restored);
        observables = std::move(flips);
        pushed = arrived;
        is_finished = has_finished;
    }

    template <typename T, typename Field>
    std::vector<T> per_shot(Field ShotOutcome::* field) {
        std::vector<T> values;
        for (WindowRun& run : runs) {
            for (size_t shot = 0; shot < run.size(); ++shot) values.push_back(run.outcome(shot).*field);
        }
        return values;
    }

    const std::shared_ptr<const WindowPlan> plan;
    const size_t shots;
    const uint64_t detectors;
    std::vector<WindowRun> runs;  ///< Each takes a piece of the shots.
    std::vector<uint8_t> observables;
    uint64_t pushed = 0;
    bool is_finished = false;

  private:
    std::vector<WindowRun> new_runs() const {
        std::vector<WindowRun> made;
        for (size_t first = 0; first < shots; first += grain_)
            made.emplace_back(*plan, std::min(grain_, shots - first), WindowRun::Purpose::stream);
        return made;
    }

    /// What a checkpoint must agree on with the stream that takes it.
    std::vector<uint64_t> identity() const {
        return {shots, detectors, plan->shape().length, plan->shape().commit};
    }

    Device device_;
    size_t threads_, grain_, width_;
};

SyndromeStream::SyndromeStream(const SyndromeDecoder& decoder, size_t shots, const StreamOptions& options,
                               size_t threads) {
    if (shots == 0) fail("a stream needs at least 1 shot");
    options.check();
    state_ = std::make_unique<State>(*decoder.engine_, shots, options, threads);
}

SyndromeStream::SyndromeStream(SyndromeStream&&) noexcept = default;
SyndromeStream& SyndromeStream::operator=(SyndromeStream&&) noexcept = default;
SyndromeStream::~SyndromeStream() = default;

void SyndromeStream::push(std::span<const uint8_t> events, uint64_t detectors,
                          const ProgressCallback& progress) {
    if (state_->is_finished) fail("this stream is finished; start a new one for the next experiment");
    if (detectors > state_->detectors - state_->pushed) {
        fail("got the events of {} more detectors, but only {} of the model's {} are left", detectors,
             state_->detectors - state_->pushed, state_->detectors);
    }
    check_packed_syndromes(events, state_->shots, detectors);
    state_->add_events(events, detectors);
    state_->advance(progress);
}

std::span<const uint8_t> SyndromeStream::finish(const ProgressCallback& progress) {
    if (state_->pushed < state_->detectors) {
        fail("cannot finish yet: the model has {} detectors, but the events of only {} have come",
             state_->detectors, state_->pushed);
    }
    state_->advance(progress);
    state_->is_finished = true;
    return observables();
}

std::vector<uint64_t> SyndromeStream::checkpoint() {
    state_->advance({});  // A cancelled call may have left some shots behind.
    return state_->save();
}

void SyndromeStream::restore(std::span<const uint64_t> checkpoint) {
    state_->restore(CheckpointReader(checkpoint));
}

std::span<const uint8_t> SyndromeStream::observables() const {
    return state_->observables;
}
std::vector<uint8_t> SyndromeStream::valid() const {
    return state_->per_shot<uint8_t>(&ShotOutcome::valid);
}
std::vector<uint32_t> SyndromeStream::iterations() const {
    return state_->per_shot<uint32_t>(&ShotOutcome::iterations);
}
uint64_t SyndromeStream::committed_rounds() const {
    return state_->plan->rounds_before(state_->windows_done());
}
uint64_t SyndromeStream::pushed_detectors() const {
    return state_->pushed;
}
uint64_t SyndromeStream::wanted_detectors() const {
    return state_->wanted();
}
size_t SyndromeStream::shots() const {
    return state_->shots;
}
uint64_t SyndromeStream::round_count() const {
    return state_->plan->model().rounds().count();
}
uint64_t SyndromeStream::window() const {
    return state_->plan->shape().length;
}
uint64_t SyndromeStream::commit() const {
    return state_->plan->shape().commit;
}

}  // namespace cavity
