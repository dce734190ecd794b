#include "cavity/exact/chain/chain_steps.h"

#include <algorithm>
#include <cfloat>

#include "cavity/base/fail.h"
#include "cavity/base/limits.h"

namespace cavity::exact {

namespace {

Buffer<double> padded_chain_logs(std::span<const double> weights, size_t width) {
    Buffer<double> logs(width, kLogZero);
    std::ranges::transform(weights, logs.begin(), [](double weight) { return std::log(weight); });
    return logs;
}

}  // namespace

void check_chain_weights(std::span<const double> weights, std::string_view what) {
    for (size_t i = 0; i < weights.size(); ++i) {
        if (weights[i] >= 0 && weights[i] <= DBL_MAX) continue;
        fail("{} must be finite and not negative, but entry {} is {}{}", what, i, weights[i],
             weights[i] < 0 ? "; are these logarithms?" : "");
    }
}

ChainSteps::ChainSteps(const Chain& chain, const IslandPlan& plan, FunctionRef<void(size_t)> on_work)
    : shape(chain.initial.size()),
      kernels(chain_kernels(shape)),
      log_initial(padded_chain_logs(chain.initial, shape.width)),
      scratch(ChainKernels::kScratchRows * shape.width, 0.0),
      chain_(chain),
      block_(plan.block),
      on_work_(on_work),
      reader_scratch_((block_ + 1) * shape.states),
      logs_((block_ + 2) * shape.width, 0.0),
      weights_(logs_.size()),
      shifts_(block_ + 1) {}

IslandCosts ChainSteps::costs(ChainShape shape) {
    // A few arrays of this size stay in the second-level cache, and a block is long enough to pay for a
    // callback.
    constexpr size_t kBlockBytes = size_t{128} << 10;
    const size_t row = shape.width * sizeof(double);
    return {.fixed = 4 * shape.width * row + (ChainKernels::kScratchRows + 7) * row,
            .per_block_step = 3 * row + sizeof(double),
            .per_island_step = 0,
            .per_checkpoint = 0,
            .best_block = std::max<size_t>(kBlockBytes / row, 1)};
}

void ChainSteps::start_sequence(size_t first_step, size_t length) {
    first_step_ = first_step;
    length_ = length;
    loaded_first_ = loaded_last_ = 0;
}

void ChainSteps::load(size_t first, size_t last, Reduction reduction) {
    on_work_(last - first);
    if (first >= loaded_first_ && last <= loaded_last_) return;
    const size_t count = last - first;
    given_ = chain_.log_likelihood(first_step_ + first, {reader_scratch_.data(), count * shape.states});
    loaded_first_ = first;
    loaded_last_ = last;

    if (reduction == Reduction::max) return;
    if (!kernels.read_rows(shape, given_, count, logs_.data(), weights_.data(), shifts_.data(),
                           scratch.data()))
        fail_on_bad_likelihood();
}

void ChainSteps::fail_on_bad_likelihood() const {
    const double* end = given_ + (loaded_last_ - loaded_first_) * shape.states;
    const size_t bad =
        std::find_if(given_, end - 1, [](double x) { return !(x <= kMaxLogPotential); }) - given_;
    fail("a log-likelihood must be a number up to {}, or -inf, but that of state {} at step {} is {}",
         kMaxLogPotential, bad % shape.states, first_step_ + loaded_first_ + bad / shape.states, given_[bad]);
}

LikelihoodRows ChainSteps::rows(size_t step, Direction direction) const {
    const size_t row = step - loaded_first_;
    const size_t upcoming =
        (direction == Direction::forward ? row + block_ : row - block_) * shape.states * sizeof(double);
    return {
        .given = given_ + row * shape.states,
        .given_end = given_ + (loaded_last_ - loaded_first_) * shape.states,
        .logs = &logs_[row * shape.width],
        .weights = &weights_[row * shape.width],
        .shifts = &shifts_[row],
        .upcoming = given_ == reader_scratch_.data() ? 0 : reinterpret_cast<uintptr_t>(given_) + upcoming};
}

std::span<const double> ChainSteps::shifted_logs(size_t step, LogScaleSum& log_scale) {
    double shift = 0;
    if (!kernels.read_rows(shape, rows(step).given, 1, logs_.data(), nullptr, &shift, scratch.data()))
        fail_on_bad_likelihood();
    log_scale.add(shift);
    return {logs_.data(), shape.states};
}

ChainSteps::Matrix ChainSteps::matrix(size_t step, Direction direction, Scale scale) {
    const size_t states = shape.states;
    const double* source = chain_.transition.data() + (transition_varies() ? step * states * states : 0);
    PackedMatrix& packed = matrices_[2 * static_cast<size_t>(direction) + static_cast<size_t>(scale)];
    if (packed.source == source) return {packed.entries.data(), packed.shift};

    packed.entries.assign(shape.width * shape.width, 0.0);
    const size_t row_stride = direction == Direction::forward ? states : 1;
    const size_t column_stride = direction == Direction::forward ? 1 : states;
    double largest = DBL_MIN;
    for (size_t column = 0; column < states; ++column) {
        double* entries = &packed.entries[shape.matrix_index(0, column)];
        double column_largest = 0;
        for (size_t row = 0; row < states; ++row) {
            const double entry = source[row * row_stride + column * column_stride];
            entries[row * shape.tile()] = entry;
            column_largest = std::max(column_largest, entry);
        }
        largest = std::max(largest, column_largest);
    }
    packed.source = source;
    if (scale == Scale::log) {
        kernels.matrix_to_logs(shape, packed.entries.data());
    } else {
        packed.shift = std::log(largest);
        kernels.matrix_to_weights(shape, packed.entries.data(), largest);
    }
    return {packed.entries.data(), packed.shift};
}

void ChainSteps::sweep(Reduction reduction, Direction direction, size_t first, size_t last, double* message,
                       LogScaleSum& log_scale, const ChainRecords& records) {
    const bool forward = direction == Direction::forward;
    const bool reaches_end = forward ? last == length_ : first == 0;
    const size_t total = last - first - (reaches_end ? 1 : 0);
    const auto records_at = [&](size_t step) { return records.from(shape, step - first); };
    const auto record = [&](size_t step) {
        const ChainRecords row = records_at(step);
        if (row.history != nullptr) std::copy_n(message, shape.width, row.history);
        if (row.posteriors != nullptr)
            kernels.posterior(shape, message, rows(step), row.backward, row.posteriors, scratch.data());
    };
    for (size_t taken = 0; taken < total;) {
        const size_t step = forward ? first + taken : last - 1 - taken;
        const auto sweep_in = [&](Scale scale) {
            const Matrix between = matrix(forward ? step : step - 1, direction, scale);
            return ChainSweep{rows(step, direction),
                              step,
                              forward ? 1 : -1,
                              transition_varies() ? 1 : total - taken,
                              between.entries,
                              between.shift,
                              message,
                              &log_scale,
                              records_at(step),
                              &plain_sweeps_};
        };
        if (reduction == Reduction::max) {
            const ChainSweep run = sweep_in(Scale::log);
            if (!kernels.max_sweep(shape, run, scratch.data())) fail_on_bad_likelihood();
            taken += run.count;
        } else if (const size_t on_weights =
                       message[0] < 0 ? 0
                                      : kernels.sum_sweep(shape, sweep_in(Scale::linear), scratch.data())) {
            taken += on_weights;
        } else {
            record(step);
            kernels.log_sum_step(shape, sweep_in(Scale::log), scratch.data());
            ++taken;
        }
    }
    if (reaches_end) record(forward ? last - 1 : first);
}

void ChainSteps::fail_as_impossible() {
    Buffer<double> message = log_initial;
    LogScaleSum unused;
    size_t step = 0;
    for (loaded_last_ = 0; step + 1 < length_; ++step) {
        if (step % block_ == 0) load(step, std::min(step + block_, length_), Reduction::max);
        const auto blocks = [](double so_far, double log) { return so_far + log == kLogZero; };
        if (std::ranges::equal(std::span(message).first(shape.states), shifted_logs(step, unused), blocks))
            break;
        sweep(Reduction::max, Direction::forward, step, step + 1, message.data(), unused);
    }
    fail<ImpossibleEvidence>(
        "the observations are impossible: no path of positive weight gets through step {}",
        first_step_ + step);
}

}  // namespace cavity::exact
