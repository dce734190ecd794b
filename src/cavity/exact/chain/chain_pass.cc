#include "cavity/exact/chain/chain_pass.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

namespace cavity::exact {

namespace {

bool choices_fit_a_word(ChainShape shape) {
    return shape.width <= 16;
}

size_t choice_bytes(ChainShape shape) {
    return choices_fit_a_word(shape) ? shape.width / 2 : shape.width * sizeof(uint16_t);
}

template <typename T>
T read_choice_bytes(const unsigned char* bytes) {
    static_assert(std::endian::native == std::endian::little);
    T value;
    std::memcpy(&value, bytes, sizeof(T));
    return value;
}

}  // namespace

ChainPass::ChainPass(const Chain& chain, Reduction reduction, const IslandPlan& plan,
                     FunctionRef<void(size_t)> on_work)
    : steps_(chain, plan, on_work),
      shape_(steps_.shape),
      plan_(plan),
      reduction_(reduction),
      flag_impossible_(chain.flag_impossible),
      checkpoints_(plan.checkpoints() * shape_.width),
      log_scales_(plan.checkpoints()) {}

IslandCosts ChainPass::shared_costs(ChainShape shape) {
    IslandCosts costs = ChainSteps::costs(shape);
    costs.per_checkpoint = shape.width * sizeof(double) + sizeof(LogScaleSum);
    return costs;
}

void ChainPass::sweep_back(size_t first, size_t last, size_t checkpoint, bool is_island) {
    double* message = &checkpoints_[checkpoint * shape_.width];
    while (last > first) {
        const size_t start = first + (last - first - 1) / plan_.block * plan_.block;
        steps_.load(start, last, reduction_);
        if (is_island) {
            record(first, start, last, message, log_scales_[checkpoint]);
        } else {
            steps_.sweep(reduction_, Direction::backward, start, last, message, log_scales_[checkpoint]);
        }
        last = start;
    }
}

double ChainPass::run(size_t first_step, size_t length) {
    steps_.start_sequence(first_step, length);
    first_step_ = first_step;
    log_value_ = 0;
    std::fill_n(checkpoints_.begin(), shape_.width, reduction_ == Reduction::sum ? 0 : kLogZero);
    std::fill_n(checkpoints_.begin(), shape_.states, reduction_ == Reduction::sum ? 1 : 0);
    log_scales_[0] = {};
    const auto sweep = [&](size_t first, size_t last, size_t from, size_t to) {
        std::copy_n(&checkpoints_[from * shape_.width], shape_.width, &checkpoints_[to * shape_.width]);
        log_scales_[to] = log_scales_[from];
        sweep_back(first, last, to, false);
    };
    visit_islands(plan_, length, sweep, [&](size_t first, size_t last, size_t checkpoint) {
        sweep_back(first, last, checkpoint, true);
        if (first == 0) {
            log_value_ = log_scales_[checkpoint].value() + begin(&checkpoints_[checkpoint * shape_.width]);
            if (log_value_ == kLogZero && !flag_impossible_) steps_.fail_as_impossible();
        }
        hand_out(first, last);
    });
    return log_value_;
}

ForwardBackwardPass::ForwardBackwardPass(const Chain& chain, const IslandPlan& plan,
                                         FunctionRef<void(size_t)> on_work, const Output& output, Mode mode)
    : ChainPass(chain, Reduction::sum, plan, on_work),
      output_(output),
      initial_(steps_.log_initial),
      initial_shift_(steps_.kernels.message_from_logs(shape_, initial_.data())),
      history_(mode.in_place ? 0 : plan.island * shape_.width),
      forward_(mode.count_transitions ? (plan.block + 1) * shape_.width : 0),
      posteriors_(plan.block * shape_.width),
      counts_(mode.count_transitions ? shape_.width * shape_.width : 0, 0.0) {}

IslandCosts ForwardBackwardPass::costs(ChainShape shape, Mode mode) {
    const size_t row = shape.width * sizeof(double);
    IslandCosts costs = shared_costs(shape);
    costs.fixed += (3 + (mode.count_transitions ? shape.width : 0)) * row;
    costs.per_block_step += (mode.count_transitions ? 2 : 1) * row;
    costs.per_island_step = mode.in_place ? 0 : row;
    return costs;
}

double ForwardBackwardPass::begin(const double* backward) {
    message_ = initial_;
    return initial_shift_ + steps_.kernels.posterior(shape_, message_.data(), steps_.rows(0), backward,
                                                     posteriors_.data(), steps_.scratch.data());
}

void ForwardBackwardPass::record(size_t island, size_t first, size_t last, double* message,
                                 LogScaleSum& log_scale) {
    double* kept = history_.empty() ? &output_.all[(first_step_ + first) * shape_.states]
                                    : &history_[(first - island) * shape_.width];
    double* padded = history_.empty() && shape_.width != shape_.states ? posteriors_.data() : kept;
    steps_.sweep(Reduction::sum, Direction::backward, first, last, message, log_scale,
                 {.history = padded, .upcoming = padded != kept ? reinterpret_cast<uintptr_t>(kept) : 0});
    if (padded != kept) steps_.kernels.unpad_rows(shape_, padded, last - first, kept);
}

void ForwardBackwardPass::hand_out(size_t first, size_t last) {
    const size_t width = shape_.width;
    const size_t states = shape_.states;
    for (size_t start = first; start < last; start += plan_.block) {
        const size_t count = std::min(plan_.block, last - start);
        steps_.load(start > 0 && !counts_.empty() ? start - 1 : start, start + count, Reduction::sum);
        double* result =
            output_.all.empty() ? posteriors_.data() : &output_.all[(first_step_ + start) * states];
        double* padded = width == states ? result : posteriors_.data();
        if (history_.empty() && padded != result)
            steps_.kernels.pad_messages(shape_, result, count, padded, steps_.scratch.data());
        const ChainRecords records{
            .history = counts_.empty() ? nullptr : &forward_[width],
            .posteriors = padded,
            .backward = history_.empty() ? padded : &history_[(start - first) * width],
            .upcoming = output_.all.empty() ? 0 : reinterpret_cast<uintptr_t>(result + count * states)};
        LogScaleSum unused;
        steps_.sweep(Reduction::sum, Direction::forward, start, start + count, message_.data(), unused,
                     records);
        if (!counts_.empty()) count_transitions(start, start + count, padded);
        if (width != states) steps_.kernels.unpad_rows(shape_, padded, count, result);
        if (output_.on_block) output_.on_block(first_step_ + start, {result, count * states});
    }
}

void ForwardBackwardPass::count_transitions(size_t first, size_t last, const double* posteriors) {
    for (size_t step = std::max<size_t>(first, 1); step < last; ++step) {
        const size_t row = (step - first) * shape_.width;
        const auto count = [&](const auto& kernel, Scale scale) {
            return kernel(shape_, &forward_[row], steps_.rows(step - 1),
                          steps_.matrix(step - 1, Direction::forward, scale).entries, posteriors + row,
                          counts_.data(), steps_.scratch.data());
        };
        if (!count(steps_.kernels.count_on_weights, Scale::linear))
            count(steps_.kernels.count_on_logs, Scale::log);
    }
    std::copy_n(&forward_[(last - first) * shape_.width], shape_.width, forward_.data());
}

void ForwardBackwardPass::move_counts_to(std::span<double> total) {
    for (size_t i = 0; i < total.size(); ++i) {
        total[i] += std::exchange(counts_[shape_.matrix_index(i / shape_.states, i % shape_.states)], 0);
    }
}

ViterbiPass::ViterbiPass(const Chain& chain, const IslandPlan& plan, FunctionRef<void(size_t)> on_work,
                         const Output& output)
    : ChainPass(chain, Reduction::max, plan, on_work),
      output_(output),
      on_work_(on_work),
      choices_(plan.island * choice_bytes(shape_) + sizeof(uint64_t)),
      block_choices_(plan.block * shape_.width, 0),
      path_(plan.block) {}

IslandCosts ViterbiPass::costs(ChainShape shape) {
    IslandCosts costs = shared_costs(shape);
    costs.per_block_step += sizeof(int32_t) + shape.width * sizeof(uint16_t);
    costs.per_island_step = choice_bytes(shape);
    return costs;
}

double ViterbiPass::begin(const double* backward) {
    LogScaleSum shift;
    const std::span<const double> logs = steps_.shifted_logs(0, shift);
    const auto value = [&](size_t i) { return steps_.log_initial[i] + (logs[i] + backward[i]); };
    size_t best = 0;
    for (size_t i = 1; i < shape_.states; ++i) best = value(i) > value(best) ? i : best;
    state_ = best;
    return shift.value() + value(best);
}

void ViterbiPass::record(size_t island, size_t first, size_t last, double* message, LogScaleSum& log_scale) {
    steps_.sweep(Reduction::max, Direction::backward, first, last, message, log_scale,
                 {.choices = block_choices_.data()});
    const uint16_t* __restrict choices = block_choices_.data();
    unsigned char* __restrict kept = &choices_[(first - island) * choice_bytes(shape_)];
    const size_t bytes = (last - first) * choice_bytes(shape_);
    if (choices_fit_a_word(shape_)) {
        for (size_t i = 0; i < bytes; ++i) kept[i] = choices[2 * i] | choices[2 * i + 1] << 4;
    } else {
        std::memcpy(kept, choices, bytes);
    }
}

void ViterbiPass::follow_choices(const unsigned char* row, std::span<int32_t> path) {
    const size_t stride = choice_bytes(shape_);
    const bool in_a_word = choices_fit_a_word(shape_);
    // Each step waits for the last, so it carries the place of the next choice in its word: 4 × the state.
    int place = 4 * static_cast<int>(state_);
    for (int32_t& next : path) {
        place = in_a_word
                    ? static_cast<int>(std::rotr(std::rotl(read_choice_bytes<uint64_t>(row), 2), place) & 60)
                    : 4 * read_choice_bytes<uint16_t>(row + place / 2);
        next = place / 4;
        row += stride;
    }
    state_ = place / 4;
}

void ViterbiPass::hand_out(size_t first, size_t last) {
    for (size_t start = first; start < last; start += plan_.block) {
        const size_t count = std::min(plan_.block, last - start);
        on_work_(count);
        int32_t* path = output_.all.empty() ? path_.data() : &output_.all[first_step_ + start];
        if (log_value_ == kLogZero) {
            std::fill_n(path, count, -1);
        } else {
            const size_t known = start == 0 ? 1 : 0;  // `begin` chose the first state.
            path[0] = state_;
            follow_choices(&choices_[(start + known - first) * choice_bytes(shape_)],
                           {path + known, count - known});
        }
        if (output_.on_block) output_.on_block(first_step_ + start, {path, count});
    }
}

}  // namespace cavity::exact
