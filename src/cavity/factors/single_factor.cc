#include "cavity/factors/single_factor.h"

#include <algorithm>
#include <utility>

#include "cavity/factors/messages-inl.h"
#include "cavity/factors/noisy_or_maximum.h"
#include "cavity/factors/wide_table.h"

namespace cavity::factors {

namespace {

namespace kernels = HWY_NAMESPACE;

struct ScalarWeights {
    const double* weights;
    double operator()(size_t i) const { return weights[i]; }
};

template <typename T>
void grow(std::vector<T>& vector, size_t size) {
    if (vector.size() < size) vector.resize(size);
}

}  // namespace

void SingleFactor::prepare_for(PotentialView potential) {
    potential_ = potential;
    shape_.assign(potential.shape.begin(), potential.shape.end());
    rule_ = MessageRule(potential);
    grow(starts_, potential.arity());
    size_t size = 0;
    for (size_t slot = 0; slot < potential.arity(); size += potential.shape[slot++]) starts_[slot] = size;
    grow(in_, size);
    grow(out_, size);
    if (potential.kind != PotentialKind::table) grow(scratch_, rule_.scratch_size());
}

template <typename S>
void SingleFactor::send(const double* weights) {
    const ScalarWeights weight{weights};
    if (rule_.is_two_by_two_table()) {
        kernels::two_by_two_messages<S>(weight(0), weight(1), weight(2), weight(3), in_.data(), out_.data());
    } else if (rule_.kind == PotentialKind::table && rule_.shape.size() == 2 &&
               rule_.shape[1] >= kWideTable && !std::is_same_v<S, LogSumExp>) {
        wide_table_messages(S::kReduction, S::kScale, rule_.shape[0], rule_.shape[1], weights, in_.data(),
                            out_.data());
    } else if (rule_.kind == PotentialKind::table) {
        kernels::table_messages<S>(rule_, weight, in_.data(), out_.data());
    } else if (rule_.kind == PotentialKind::sparse) {
        kernels::sparse_messages<S>(rule_, weight, in_.data(), out_.data(), scratch_.data());
    } else {
        kernels::structured_messages<S>(rule_, weight, in_.data(), out_.data(), scratch_.data());
    }
}

double SingleFactor::prepare_weights(Scale scale) {
    if (std::exchange(prepared_, scale) == scale) return log_divisor_;
    grow(weights_, weight_count(potential_));
    const Divisor divisor = write_weights(potential_, scale, weights_.data());
    return log_divisor_ = rescale(divisor.value, divisor.scale, Scale::log);
}

double SingleFactor::send_sums(Scale scale) {
    const bool as_stored =
        rule_.kind <= PotentialKind::potts && potential_.scale == Scale::linear && scale == Scale::linear;
    const double log_divisor = as_stored ? 0 : prepare_weights(scale);
    const double* weights = as_stored ? potential_.values.data() : weights_.data();
    scale == Scale::log ? send<LogSumExp>(weights) : send<SumProduct>(weights);
    return log_divisor;
}

double SingleFactor::send_maxima(size_t slot) {
    if (rule_.kind == PotentialKind::noisy_or) {
        noisy_or_max_message(potential_.values, {in_.data(), rule_.message_size()}, slot,
                             &out_[starts_[slot]]);
        return 0;
    }
    const double log_divisor = prepare_weights(Scale::log);
    send<MaxSum>(weights_.data());
    return log_divisor;
}

void SingleFactor::send_supports() {
    const size_t count = weight_count(potential_);
    grow(weights_, count);
    // For other kinds, test the logarithms, since a weight that is not zero may underflow.
    const bool as_stored = rule_.kind <= PotentialKind::potts;
    if (!as_stored) prepare_weights(Scale::log);
    const double* weights = as_stored ? potential_.values.data() : weights_.data();
    const double zero = as_stored && potential_.scale == Scale::linear ? 0 : kLogZero;
    for (size_t i = 0; i < count; ++i) weights_[i] = weights[i] != zero ? 1 : 0;
    prepared_.reset();
    send<MaxProduct>(weights_.data());
}

bool SingleFactor::find_best(std::span<State> best) {
    if (rule_.kind == PotentialKind::noisy_or) {
        return best_noisy_or_assignment(potential_.values, {in_.data(), rule_.message_size()}, best) >
               kLogZero;
    }
    if (rule_.is_trellis()) return find_best_path(best);
    if (rule_.kind == PotentialKind::table) return find_best_in_table(best);
    return rule_.kind == PotentialKind::sparse ? find_best_entry(best) : find_best_pair(best);
}

// Usually some variables have one state left, so most rows and columns are skipped.
bool SingleFactor::find_best_in_table(std::span<State> best) {
    if (best.empty()) return potential_.values[0] != zero_of(potential_.scale);
    const size_t last = best.size() - 1;
    const std::span<const double> columns = in(last);
    possible_.clear();
    for (State y = 0; y < columns.size(); ++y) {
        if (columns[y] > kLogZero) possible_.push_back(y);
    }
    assignment_.assign(last, 0);
    std::ranges::fill(best, 0);
    double best_value = kLogZero;
    for (size_t first = 0; first < potential_.values.size();
         first += columns.size(), next_assignment(assignment_, rule_.shape.first(last))) {
        double row = 0;
        for (size_t slot = 0; slot < last; ++slot) row += in_[starts_[slot] + assignment_[slot]];
        if (row == kLogZero) continue;
        for (const State y : possible_) {
            const double value =
                row + columns[y] + rescale(potential_.values[first + y], potential_.scale, Scale::log);
            if (value <= best_value) continue;
            best_value = value;
            std::ranges::copy(assignment_, best.begin());
            best[last] = y;
        }
    }
    return best_value > kLogZero;
}

bool SingleFactor::find_best_entry(std::span<State> best) {
    const size_t arity = best.size();
    std::ranges::fill(best, 0);
    double best_value = kLogZero;
    for (size_t entry = 0; entry < potential_.values.size(); ++entry) {
        const State* x = &rule_.states[entry * arity];
        double value = 0;
        for (size_t slot = 0; slot < arity; ++slot) value += in_[starts_[slot] + x[slot]];
        if (value > kLogZero) value += rescale(potential_.values[entry], potential_.scale, Scale::log);
        if (value > best_value) {
            best_value = value;
            std::copy_n(x, arity, best.begin());
        }
    }
    return best_value > kLogZero;
}

bool SingleFactor::find_best_pair(std::span<State> best) {
    const State states = rule_.shape[0];
    const auto choose = [&](size_t slot) {
        send<MaxSum>(weights_.data());
        double* total = &out_[slot * states];
        for (State x = 0; x < states; ++x) total[x] += in(slot)[x];
        best[slot] = std::max_element(total, total + states) - total;
        std::ranges::fill(in(slot), kLogZero);
        in(slot)[best[slot]] = 0;
        return total[best[slot]] > kLogZero;
    };
    prepare_weights(Scale::log);
    const bool possible = choose(0);
    return choose(1) && possible;
}

bool SingleFactor::find_best_path(std::span<State> best) {
    const ScalarWeights none{weights_.data()};
    const size_t nodes = rule_.shape[0];
    kernels::trellis_backward<MaxSum>(rule_, none, in_.data(), scratch_.data());
    std::ranges::fill(best, 0);
    State node = 0;
    for (size_t slot = 0; slot < best.size(); ++slot) {
        double best_value = kLogZero;
        const State here = node;
        kernels::for_each_step<MaxSum>(rule_, none, slot, [&](State from, State x, State to, double) {
            const double value = in(slot)[x] + scratch_[(slot + 1) * nodes + to];
            if (from != here || value <= best_value) return;
            best_value = value;
            best[slot] = x;
            node = to;
        });
    }
    return scratch_[0] > kLogZero;
}

}  // namespace cavity::factors
