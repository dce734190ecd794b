#include "cavity/sampling/weighted_buckets.h"

#include "cavity/tables/table_scaling.h"

namespace cavity::sampling {

namespace {

/// A probability that underflowed must not pass for a hard zero.
constexpr double kLeastLogBelief = -600;
constexpr double kLeastWeightShare = 0.02;
/// A pass that lowers ln U by less than this is the last.
constexpr double kLeastGain = 0.003;
/// The step is halved whenever the bound rises.
constexpr double kFirstStep = 0.5, kStepGrowth = 1.2;

/// Σ p ln f, where 0 ln 0 = 0.
double expected_log(const double* probabilities, const double* logs, size_t size) {
    double sum = 0;
    for (size_t i = 0; i < size; ++i) sum += probabilities[i] * std::max(logs[i], -1e300);
    return sum;
}

}  // namespace

WeightedBuckets::WeightedBuckets(BucketLayout chosen, const tables::ScaledTables& tables, size_t threads,
                                 Budget& budget, size_t most_passes)
    : layout(std::move(chosen)),
      values_(layout.size + tables::kTablePadding, 0),
      entropies_(layout.buckets.size()),
      log_constant_(tables.log_constant()) {
    for (size_t turn = 0; turn < layout.turns(); ++turn) {
        const size_t parts = layout.buckets.bucket_starts[turn + 1] - layout.buckets.bucket_starts[turn];
        weights_.insert(weights_.end(), parts, 1.0 / parts);
    }
    copy_factors(tables);

    tables::CliqueWorker worker(threads, budget);
    const double seconds_before = budget.seconds_spent();
    pass_up(worker, 1, false, budget);
    double pass_seconds = 2 * (budget.seconds_spent() - seconds_before);
    double step = kFirstStep;
    for (size_t pass = 1; pass < most_passes && layout.splits() > 0 && log_bound_ > kLogZero &&
                          pass_seconds < budget.seconds_left();
         ++pass) {
        const double before = log_bound_, started = budget.seconds_spent();
        for (size_t bucket = layout.buckets.size(); bucket-- > 0;) send_down(worker, bucket);
        budget.spend(layout.pass_work / 2);
        pass_up(worker, step, true, budget);
        pass_seconds = budget.seconds_spent() - started;
        if (std::abs(before - log_bound_) < kLeastGain) break;
        step = std::min(1.0, step * (log_bound_ > before ? 0.5 : kStepGrowth));
    }
}

void WeightedBuckets::copy_factors(const tables::ScaledTables& tables) {
    const tables::ReducedModel& model = tables.model;
    std::vector<tables::WalkAxis> axes;
    for (size_t bucket = 0; bucket < layout.buckets.size(); ++bucket) {
        const auto variables = layout.buckets.variables[bucket];
        for (const Input& input : layout.inputs[bucket]) {
            if (input.kind != Input::Kind::factor) continue;
            const auto scope = model.scopes[input.source];
            axes.resize(scope.size());
            for (size_t slot = scope.size(), stride = 1; slot-- > 0;
                 stride *= model.cardinalities[scope[slot]]) {
                const size_t axis = std::ranges::find(variables, scope[slot]) - variables.begin();
                axes[std::popcount(input.axes & (tables::axis_bit(axis) - 1))] = {
                    stride, model.all_states(model.cardinalities[scope[slot]])};
            }
            double* next = &values_[input.start];
            bool was_floored = false;
            tables::walk_table(axes, 0, [&](size_t entry) {
                const double value = tables.values(input.source)[entry];
                const bool is_low = value < kLogFloor && value > kLogZero;
                was_floored |= is_low;
                *next++ = (is_low ? kLogFloor : value) / weights_[bucket];
            });
            if (was_floored) floored_tables.push_back(input.source);
        }
    }
}

double WeightedBuckets::message_factor(size_t bucket) const {
    const uint32_t parent = layout.buckets.parents[bucket];
    return weights_[bucket] / (parent == orders::MiniBuckets::kNone ? 1 : weights_[parent]);
}

void WeightedBuckets::load(tables::CliqueWorker& worker, size_t bucket, tables::AxisMask onto) const {
    worker.shape.assign(layout.shape(bucket).begin(), layout.shape(bucket).end());
    worker.separator = onto & (tables::axis_bit(worker.shape.size()) - 1);
    worker.inputs.clear();
    for (const Input& input : layout.inputs[bucket]) worker.inputs.push_back({input.axes, values(input)});
}

void WeightedBuckets::pass_up(tables::CliqueWorker& worker, double step, bool moves_weights, Budget& budget) {
    log_bound_ = log_constant_;
    for (size_t turn = 0; turn < layout.turns(); ++turn) {
        const size_t first = layout.buckets.bucket_starts[turn], end = layout.buckets.bucket_starts[turn + 1];
        if (end - first > 1) match_beliefs(worker, first, end, step);
        if (end - first > 1 && moves_weights) move_weights(first, end, step);
        for (size_t bucket = first; bucket < end; ++bucket) {
            const std::span<double> message = padded(layout.up_starts[bucket], layout.message_size(bucket));
            load(worker, bucket, ~tables::AxisMask{1});
            worker.log_sum(worker.scratch(message.size()), message);
            const double factor = message_factor(bucket);
            for (double& entry : message) entry *= factor;
            if (layout.buckets.parents[bucket] == orders::MiniBuckets::kNone) log_bound_ += message[0];
        }
    }
    budget.spend(layout.pass_work / 2);
    least_log_bound_ = std::min(least_log_bound_, log_bound_);
}

// With b_c the mini-buckets' beliefs about the variables that they share, φ_c gains (Π b^w / b_c)^(w_c).
// Those factors multiply to 1, but where a belief is zero, and there the model is zero too.
void WeightedBuckets::match_beliefs(tables::CliqueWorker& worker, size_t first, size_t end, double step) {
    const size_t size = layout.inputs[first].back().size;
    const size_t stride = round_up(size, tables::kTablePadding);
    const std::span<double> scratch = worker.scratch((end - first + 1) * stride);
    const auto belief = [&](size_t bucket) { return scratch.subspan((bucket - first) * stride, stride); };
    const std::span<double> mean = belief(end);
    for (size_t bucket = first; bucket < end; ++bucket) {
        load(worker, bucket, layout.inputs[bucket].back().axes);
        worker.inputs.push_back(
            {tables::axis_bit(worker.shape.size()) - 2, &values_[layout.down_starts[bucket]]});
        worker.log_sum(mean, belief(bucket));
    }
    std::ranges::fill(mean, 0);
    for (size_t bucket = first; bucket < end; ++bucket) {
        for (size_t i = 0; i < size; ++i) mean[i] += weights_[bucket] * belief(bucket)[i];
    }
    for (size_t bucket = first; bucket < end; ++bucket) {
        double* shift = &values_[layout.inputs[bucket].back().start];
        for (size_t i = 0; i < size; ++i)
            shift[i] = mean[i] == kLogZero ? kLogZero : shift[i] + step * (mean[i] - belief(bucket)[i]);
    }
}

// ∂ ln U / ∂w_c is the entropy of the variable given the rest of mini-bucket c.
void WeightedBuckets::move_weights(size_t first, size_t end, double step) {
    const auto weights = std::span(weights_).subspan(first, end - first);
    const auto entropies = std::span(entropies_).subspan(first, end - first);
    const double mean = std::inner_product(weights.begin(), weights.end(), entropies.begin(), 0.0);
    const auto moved = [&](size_t i) {
        const double exponent = std::clamp(2 * step * (mean - entropies[i]), -1.0, 1.0);
        return std::max(weights[i] * std::exp(exponent), kLeastWeightShare / weights.size());
    };
    double total = 0;
    for (size_t i = 0; i < weights.size(); ++i) total += moved(i);
    for (size_t i = 0; i < weights.size(); ++i) {
        const double old_weight = std::exchange(weights[i], moved(i) / total);
        for (const Input& input : layout.inputs[first + i]) {
            for (double& entry : padded(input.start, input.size)) entry *= old_weight / weights[i];
        }
    }
}

// A mini-bucket's downward table first holds the probabilities p(S) of its message's variables, from its
// parent. It becomes ln p(S) - ln Σ φ^(1/w), so that adding ln φ / w gives the logarithm of its belief.
void WeightedBuckets::send_down(tables::CliqueWorker& worker, size_t bucket) {
    const size_t size = layout.message_size(bucket);
    const std::span<double> down = padded(layout.down_starts[bucket], size);
    const double* up = &values_[layout.up_starts[bucket]];
    const double factor = 1 / message_factor(bucket);
    const auto inputs = layout.inputs[bucket];
    const bool was_split = !inputs.empty() && inputs.back().kind == Input::Kind::shift;
    if (layout.buckets.parents[bucket] == orders::MiniBuckets::kNone) down[0] = 1;
    if (was_split) entropies_[bucket] = factor * expected_log(down.data(), up, size);
    tables::take_logarithms(down);
    for (size_t i = 0; i < size; ++i)
        down[i] = up[i] == kLogZero ? 0 : std::max(down[i], kLeastLogBelief) - factor * up[i];

    size_t own_entries = 0;
    for (const Input& input : inputs)
        own_entries += was_split && input.kind != Input::Kind::message ? input.size : 0;
    double* next = worker.scratch(own_entries).data();
    worker.outputs.clear();
    for (const Input& input : inputs) {
        const bool is_message = input.kind == Input::Kind::message;
        if (!is_message && !was_split) continue;
        double* table =
            is_message ? &values_[layout.down_starts[input.source]] : std::exchange(next, next + input.size);
        std::fill_n(table, is_message ? round_up(input.size, tables::kTablePadding) : input.size, 0);
        worker.outputs.push_back({input.axes, table});
    }
    if (worker.outputs.empty()) return;
    load(worker, bucket, ~tables::AxisMask{1});
    worker.inputs.push_back({worker.separator, down.data()});
    worker.contract(tables::Algebra::sum_exp, worker.outputs);
    for (size_t i = 0; was_split && i < inputs.size(); ++i)
        entropies_[bucket] -= expected_log(worker.outputs[i].values, values(inputs[i]), inputs[i].size);
}

}  // namespace cavity::sampling
