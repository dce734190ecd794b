#include "cavity/marginal_map/relaxation.h"

#include "cavity/base/costs.h"
#include "cavity/orders/mini_buckets.h"
#include "cavity/orders/order_search.h"
#include "cavity/tables/clique_worker.h"

namespace cavity::marginal_map {

namespace {

constexpr double kLargestMiniBucket = 0x1p22, kShrinkage = 4;
/// The shares of the budget for choosing the mini-buckets, and for summing in them.
constexpr double kShareForLayouts = 0.08, kShareForSums = 0.04;
/// The budget must hold this much work for each new entry of the result, whose search reads it many times.
constexpr double kWorkPerRelaxedEntry = 4000;

/// An order that is good for the summed variables alone, and then the queried ones.
std::vector<VariableId> summed_first(const Problem& problem, const SearchOptions& options, Budget& budget) {
    const orders::InteractionGraph graph = problem.model.graph.induced(problem.summed);
    const double affordable = kShareForSums * budget.work_left() / Costs::kSummedEntry;
    auto found = orders::find_order(
        graph, {.affordable_entries = affordable, .seed = options.seed, .threads = options.threads}, budget);
    budget.spend(Costs::kPlannedVariable * graph.size());
    std::vector<VariableId> order = found ? std::move(found->variables) : graph.breadth_first(0, false);
    for (VariableId& variable : order) variable = problem.summed[variable];
    order.insert(order.end(), problem.queried.begin(), problem.queried.end());
    return order;
}

class Relaxer {
  public:
    Relaxer(const Problem& problem, std::span<const VariableId> order, double most_entries)
        : problem_(problem),
          reduced_(problem.model.reduced),
          buckets_(reduced_.cardinalities, reduced_.scopes, order, most_entries),
          summing_(buckets_.bucket_starts[problem.summed.size()]) {}

    bool fits(const Budget& budget) const {
        double entries = 0, results = 0;
        for (size_t bucket = 0; bucket < summing_; ++bucket) {
            entries += buckets_.entries[bucket];
            if (buckets_.parents[bucket] >= summing_) results += message_size(bucket);
        }
        const double work = Costs::kNegligible + budget.work_left();
        return Costs::kSummedEntry * entries <= kShareForSums * work &&
               kWorkPerRelaxedEntry * results <= work &&
               2 * (entries * sizeof(double) + problem_.tables.bytes()) <= problem_.bytes_left();
    }

    Relaxation run(size_t threads, Budget& budget) {
        places_.resize(problem_.size());
        for (const VariableId variable : problem_.queried)
            places_[variable] = result_.add_variable(reduced_.cardinalities[variable]);
        inputs_.resize(summing_);
        for (size_t table = 0; table < reduced_.tables.size(); ++table) post_table(table);
        tables::CliqueWorker worker(threads, budget);
        for (size_t turn = 0; turn < problem_.summed.size(); ++turn)
            sum_out(buckets_.bucket_starts[turn], buckets_.bucket_starts[turn + 1], worker, budget);
        result_.add_table({}, std::array{problem_.tables.log_constant() + log_constant_}, Scale::log);
        return {std::move(result_), summing_ == problem_.summed.size()};
    }

  private:
    struct Input {
        tables::AxisMask axes;
        Buffer<double> logs;
    };

    /// Zeros, with the padding that a contraction reads.
    static Buffer<double> padded_table(size_t size) {
        Buffer<double> table(round_up(size, tables::kTablePadding) + tables::kTablePadding, 0);
        return table;
    }
    static std::span<double> whole_vectors(Buffer<double>& padded) {
        return std::span(padded).first(padded.size() - tables::kTablePadding);
    }
    State extent(size_t bucket) const { return reduced_.cardinalities[buckets_.variables[bucket][0]]; }
    size_t message_size(size_t bucket) const {
        return static_cast<size_t>(buckets_.entries[bucket]) / extent(bucket);
    }

    void add_to_result(std::span<const VariableId> scope, std::span<const double> logs) {
        std::vector<VariableId> renamed;
        for (const VariableId variable : scope) renamed.push_back(places_[variable]);
        result_.add_table(renamed, logs, Scale::log);
    }

    void post_table(size_t table) {
        const auto scope = reduced_.scopes[table];
        const std::span logs(problem_.tables.values(table), problem_.tables.entries(table));
        const uint32_t home = buckets_.homes[table];
        if (home >= summing_) return add_to_result(scope, logs);

        Input input{tables::axes_among(buckets_.variables[home], scope), padded_table(logs.size())};
        std::vector<tables::WalkAxis> axes(scope.size());
        for (size_t slot = scope.size(), stride = 1; slot-- > 0;
             stride *= reduced_.cardinalities[scope[slot]]) {
            const tables::AxisMask axis =
                tables::axes_among(buckets_.variables[home], scope.subspan(slot, 1));
            axes[std::popcount(input.axes & (axis - 1))] = {
                stride, reduced_.all_states(reduced_.cardinalities[scope[slot]])};
        }
        double* next = input.logs.data();
        tables::walk_table(axes, 0, [&](size_t entry) { *next++ = logs[entry]; });
        inputs_[home].push_back(std::move(input));
    }

    void post_message(size_t bucket, Buffer<double> logs) {
        const auto scope = buckets_.variables[bucket].subspan(1);
        const uint32_t parent = buckets_.parents[bucket];
        if (scope.empty()) {
            log_constant_ += logs[0];
        } else if (parent >= summing_) {
            add_to_result(scope, std::span(logs).first(message_size(bucket)));
        } else {
            inputs_[parent].push_back(
                {tables::axes_among(buckets_.variables[parent], scope), std::move(logs)});
        }
    }

    /// ln Σ exp of a mini-bucket's inputs, onto some of its axes.
    Buffer<double> log_sum(size_t bucket, tables::AxisMask onto, tables::CliqueWorker& worker,
                           Budget& budget) const {
        worker.shape.clear();
        for (const VariableId variable : buckets_.variables[bucket])
            worker.shape.push_back(reduced_.cardinalities[variable]);
        worker.separator = onto & (tables::axis_bit(worker.shape.size()) - 1);
        worker.inputs.clear();
        for (const Input& input : inputs_[bucket]) worker.inputs.push_back({input.axes, input.logs.data()});
        Buffer<double> sums = padded_table(tables::table_size(worker.shape, worker.separator));
        worker.log_sum(worker.scratch(whole_vectors(sums).size()), whole_vectors(sums));
        budget.tick(Costs::kSummedEntry * buckets_.entries[bucket] +
                    Costs::kSummedInput * worker.inputs.size());
        return sums;
    }

    /// Gives each mini-bucket the geometric mean of their marginals of the variable. The shifts cancel, but
    /// where a marginal is zero, and there the product is zero too.
    void match_marginals(size_t first, size_t end, tables::CliqueWorker& worker, Budget& budget) {
        std::vector<double> mean(extent(first));
        for (size_t bucket = first; bucket < end; ++bucket) {
            Buffer<double> marginal = log_sum(bucket, tables::axis_bit(0), worker, budget);
            for (State state = 0; state < mean.size(); ++state)
                mean[state] += marginal[state] / (end - first);
            inputs_[bucket].push_back({tables::axis_bit(0), std::move(marginal)});
        }
        for (size_t bucket = first; bucket < end; ++bucket) {
            Buffer<double>& shift = inputs_[bucket].back().logs;
            for (State state = 0; state < mean.size(); ++state)
                shift[state] = mean[state] == kLogZero ? kLogZero : mean[state] - shift[state];
        }
    }

    void sum_out(size_t first, size_t end, tables::CliqueWorker& worker, Budget& budget) {
        const double parts = end - first;
        for (size_t bucket = first; parts > 1 && bucket < end; ++bucket) {
            for (Input& input : inputs_[bucket]) {
                for (double& entry : input.logs) entry *= parts;
            }
        }
        if (parts > 1) match_marginals(first, end, worker, budget);
        for (size_t bucket = first; bucket < end; ++bucket) {
            Buffer<double> message = log_sum(bucket, ~tables::axis_bit(0), worker, budget);
            for (double& entry : message) entry /= parts;
            inputs_[bucket].clear();
            post_message(bucket, std::move(message));
        }
    }

    const Problem& problem_;
    const tables::ReducedModel& reduced_;
    orders::MiniBuckets buckets_;
    size_t summing_;  ///< The mini-buckets of the summed variables, which come first.
    std::vector<std::vector<Input>> inputs_;
    std::vector<VariableId> places_;  ///< Each queried variable's number in the result.
    FactorGraph result_;
    double log_constant_ = 0;
};

}  // namespace

std::optional<Relaxation> relax(const Problem& problem, const SearchOptions& options, Budget& budget) {
    const double layout_work =
        Costs::kLaidOutInput * (problem.model.reduced.scopes.items.size() + problem.size());
    const double most_layouts =
        (Costs::kNegligible + kShareForLayouts * budget.work_left()) / (layout_work + 1);
    if (most_layouts < 1) return std::nullopt;
    const std::vector<VariableId> order = summed_first(problem, options, budget);
    // A large model can afford few layouts, and skips the sizes that it could not fill anyway.
    for (double entries = std::min(kLargestMiniBucket, std::pow(kShrinkage, most_layouts)); entries >= 1;
         entries /= kShrinkage) {
        Relaxer relaxer(problem, order, entries);
        budget.spend(layout_work);
        if (relaxer.fits(budget)) return relaxer.run(options.threads, budget);
    }
    return std::nullopt;
}

}  // namespace cavity::marginal_map
