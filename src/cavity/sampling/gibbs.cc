#include "cavity/sampling/gibbs.h"

#include "cavity/base/costs.h"
#include "cavity/base/fail.h"
#include "cavity/base/options.h"
#include "cavity/base/parallel.h"
#include "cavity/junction/assignments.h"
#include "cavity/sampling/blocks.h"
#include "cavity/sampling/chain_means.h"
#include "cavity/sampling/importance.h"

namespace cavity::sampling {

namespace {

constexpr size_t kChainLanes = tables::kTablePadding, kGroups = 2, kChains = kChainLanes * kGroups;
/// The chains' random streams start here. Lower ones belong to importance sampling.
constexpr uint64_t kChainStreams = uint64_t{1} << 62;
constexpr size_t kFirstSweeps = 8, kMostPooledSweeps = 64;
/// In fewer sweeps, chains can agree while they are all still on their way to the heaviest mode.
constexpr size_t kFewestSweepsToAgree = 50;
/// Blocks grow only if the budget then leaves this many sweeps.
constexpr double kFewestSweepsAfterGrowth = 100;
constexpr double kGrowth = 4;
constexpr double kShareForStarts = 0.1;
/// Chains are frozen if the mean variable spends less than this share of the time outside its likeliest
/// state.
constexpr double kLeastTimeOffTheMode = 0.05;

class GibbsChains {
  public:
    GibbsChains(const SampledModel& model, std::span<const std::vector<State>> starts, Budget& budget)
        : model_(model),
          budget_(budget),
          tables_(model.reduced),
          maker_(model, kChainStreams + kGroups),
          own_bytes_(tables_.bytes() + ChainMeans::bytes(model.first_state.back(), kChains) +
                     1.0 * kChains * model.size() * sizeof(State)),
          clique_entries_(maker_.smallest_cliques()) {
        model.require_bytes(own_bytes_, "Gibbs sampling");
        tables_.write(Scale::linear, budget_);
        means_.emplace(model.first_state, kChains);
        for (size_t chain = 0; chain < kChains; ++chain) {
            if (chain % kChainLanes == 0) {
                groups_.push_back({RandomStream(model.options.seed, kChainStreams + groups_.size()),
                                   std::vector<State>(model.size() * kChainLanes)});
            }
            for (size_t variable = 0; variable < model.size(); ++variable)
                groups_.back().states[variable * kChainLanes + chain % kChainLanes] =
                    starts[chain % starts.size()][variable];
        }
    }

    /// Samples in rounds of growing length. Each round becomes the later half of the samples in R-hat.
    void run() {
        count_starts();
        fill_pool(kFirstSweeps);
        size_t kept = 0;
        for (size_t round = 0, length = kFirstSweeps;; ++round) {
            means_->start_half(kept > 0 && round > 1);  // The starts are never kept.
            const double started = budget_.seconds_spent();
            const size_t sweeps_before = sweeps_;
            while (sweeps_ < sweeps_before + length) {
                if (!pass()) return;
            }
            const size_t done = sweeps_ - sweeps_before;
            const ChainMeans::Summary summary = means_->summarise();
            const bool agree = round > 0 && summary.r_hat <= kLargestAgreeingRHat;
            const auto is_small = [&](double error) { return error <= model_.options.enough_precision; };
            if (agree && sweeps_ >= kFewestSweepsToAgree &&
                std::ranges::all_of(summary.standard_errors, is_small))
                return;
            const double sweeps_left =
                budget_.seconds_left() / (budget_.seconds_spent() - started + 1e-9) * done;
            // Earlier samples are dropped only if the budget can replace them.
            const bool drops = !agree && sweeps_left > done;
            kept = drops ? 0 : (kept == 0 ? earlier_sweeps_ : kept) + done;
            earlier_sweeps_ = done;
            const bool grows =
                drops && round > 0 && sweeps_left > kGrowth * kFewestSweepsAfterGrowth && can_grow_;
            if (grows) clique_entries_ *= kGrowth;
            length = drops ? done + done / 2 : kept;
            if (sweeps_left > length) fill_pool(length);
        }
    }

    Answer answer() {
        const ChainMeans::Summary summary = means_->summarise();
        Answer answer{.method = Method::gibbs,
                      .converged = summary.r_hat <= kLargestAgreeingRHat,
                      .iterations = sweeps_};
        answer.details =
            fmt::format("{} chains on blocks with cliques of up to {:.0f} entries", kChains, clique_entries_);
        answer.marginals = model_.expand(summary.means, 1);
        answer.standard_errors = model_.expand(summary.standard_errors, 0);
        answer.r_hat = summary.r_hat;
        tables_.write(Scale::log, budget_);  // Linear entries may have been rounded up.
        std::vector<State> states(model_.size());
        double heaviest = kLogZero;
        for (size_t chain = 0; chain < kChains; ++chain) {
            for (VariableId variable = 0; variable < states.size(); ++variable)
                states[variable] = state_of(variable, chain);
            heaviest = std::max(heaviest, tables_.log_value(states));
        }
        if (heaviest > kLogZero) answer.log_z_lower = heaviest - model_.rounding_at(heaviest);
        return answer;
    }

  private:
    /// Chains that share a junction tree.
    struct Group {
        RandomStream random;
        std::vector<State> states;  ///< `kChainLanes` for each free variable.
    };

    State state_of(VariableId variable, size_t chain) const {
        return groups_[chain / kChainLanes].states[variable * kChainLanes + chain % kChainLanes];
    }

    /// The starting states stand for the samples until the first round is done.
    void count_starts() {
        for (VariableId variable = 0; variable < model_.size(); ++variable) {
            means_->count(variable);
            for (size_t chain = 0; chain < kChains; ++chain) {
                means_->sums(variable, state_of(variable, chain))[chain] = 1;
            }
        }
    }

    /// Blocks that cover every variable, and more for variety where the round is long. Returns whether they
    /// fit.
    bool make_pool(size_t length) {
        pool_.clear();
        maker_.forget();
        double kept_bytes = 0, run_bytes = 0, sweep_bytes = 0;
        const double room = model_.bytes_left() - own_bytes_;
        const size_t wanted = std::min(length / 4, kMostPooledSweeps);
        for (pool_sweeps_ = 0; pool_sweeps_ == 0 || !maker_.has_covered_all() ||
                               (pool_sweeps_ < wanted && pool_bytes_ + 2 * sweep_bytes < room);
             ++pool_sweeps_) {
            if (budget_.exhausted()) break;
            for (junction::ModelPart& block : maker_.sweep(clique_entries_, budget_)) {
                kept_bytes += block.bytes();
                run_bytes = std::max(run_bytes, kGroups * maker_.run_bytes(block, kChainLanes, Scale::log));
                pool_.push_back(std::move(block));
            }
            pool_bytes_ = kept_bytes + run_bytes;
            if (pool_sweeps_ == 0) sweep_bytes = kept_bytes + run_bytes / 8;
            if (pool_bytes_ > room) return false;
        }
        return true;
    }

    void fill_pool(size_t length) {
        while (!make_pool(length)) {
            can_grow_ = false;
            if (clique_entries_ > maker_.smallest_cliques())
                clique_entries_ /= 2;
            else if (!maker_.halve_tiles())
                model_.require_bytes(own_bytes_ + pool_bytes_, "Gibbs sampling");
        }
    }

    /// A step on each block of the pool. Returns false once the budget is spent.
    bool pass() {
        for (const junction::ModelPart& block : pool_) {
            if (budget_.exhausted()) return false;
            step(block);
            budget_.spend(kGroups * BlockMaker::work(block, kChainLanes) *
                          (tables_.scale() == Scale::log ? 2 : 1));
        }
        sweeps_ += pool_sweeps_;
        return budget_.spend(Costs::kBlockSweep);
    }

    void step(const junction::ModelPart& block) {
        std::array<bool, kGroups> is_done{};
        const auto step_groups = [&] {
            parallel_for(model_.options.threads, kGroups, 1, [&](size_t group, size_t) {
                if (!is_done[group]) is_done[group] = step(block, group);
            });
        };
        step_groups();
        if (std::ranges::count(is_done, false) > 0) {
            tables_.write(Scale::log, budget_);
            step_groups();
        }
        for (const VariableId variable : block.variables) means_->count(variable);
    }

    /// Returns false, with nothing changed, if linear numbers may have underflowed.
    bool step(const junction::ModelPart& block, size_t index) {
        Group& group = groups_[index];
        junction::PartTables tables(block, tables_, kChainLanes);
        junction::Propagation messages(block.model, block.tree, kChainLanes, 1, budget_);
        messages.collect(tables.hold(group.states), Reduction::sum);
        for (size_t lane = 0; lane < kChainLanes; ++lane) {
            if (!messages.in_range(lane)) return false;
        }
        std::vector<State> drawn(block.variables.size());
        for (size_t lane = 0; lane < kChainLanes; ++lane) {
            junction::draw_sample(block.tree, messages, lane, group.random, drawn);
            for (size_t place = 0; place < drawn.size(); ++place)
                group.states[block.variables[place] * kChainLanes + lane] = drawn[place];
        }
        const std::vector<bool> all(drawn.size(), true);
        messages.distribute(all, all);
        for (VariableId place = 0; place < drawn.size(); ++place) {
            for (State state = 0; state < block.model.cardinalities[place]; ++state) {
                double* sums = means_->sums(block.variables[place], state) + index * kChainLanes;
                for (size_t lane = 0; lane < kChainLanes; ++lane)
                    sums[lane] += messages.marginal(place)[state * kChainLanes + lane];
            }
        }
        return true;
    }

    const SampledModel& model_;
    Budget& budget_;
    tables::ScaledTables tables_;
    BlockMaker maker_;
    double own_bytes_, clique_entries_;
    bool can_grow_ = true;
    std::optional<ChainMeans> means_;
    std::vector<Group> groups_;
    std::vector<junction::ModelPart> pool_;
    double pool_bytes_ = 0;
    size_t pool_sweeps_ = 0, sweeps_ = 0, earlier_sweeps_ = 0;
};

/// Chains agree, and are all wrong, if none starts in a light mode that none can reach. Importance sampling
/// has far more independent draws than there are chains, and shows such a mode. A difference between the two
/// that chance cannot explain joins the standard error, and a clear one means that the chains have not
/// converged.
void check_against(const Answer& draws, Answer& chains) {
    bool differs = false;
    for (size_t i = 0; i < chains.marginals.values.size(); ++i) {
        double& error = chains.standard_errors.values[i];
        const double chance = std::hypot(error, draws.standard_errors.values[i]);
        const double difference = std::abs(chains.marginals.values[i] - draws.marginals.values[i]);
        error = std::max(error, difference - 3 * chance);
        differs |= difference > 0.01 + 5 * chance;
    }
    if (!differs) return;
    chains.converged = false;
    chains.details += ", which importance sampling contradicts";
}

}  // namespace

Answer run_gibbs_chains(const SampledModel& model, std::vector<std::vector<State>> starts, Budget& budget) {
    RandomStream random(model.options.seed, kChainStreams - 1);
    Budget searching(budget, 0.5);
    for (size_t tries = 0;
         starts.size() < kChains && tries < 4 * kChains && (tries == 0 || !searching.exhausted()); ++tries) {
        if (auto start = model.find_possible({}, random, searching)) starts.push_back(*std::move(start));
    }
    if (starts.empty()) {
        fail<LimitError>(
            "Gibbs sampling found no assignment of positive weight to start from; the evidence may be "
            "impossible, or more time may help");
    }
    GibbsChains chains(model, starts, budget);
    chains.run();
    Answer answer = chains.answer();
    // Chains with one start may agree only because none can move.
    answer.converged = answer.converged && answer.iterations >= kFewestSweepsToAgree && starts.size() > 1;
    return answer;
}

void distrust_if_frozen(const SampledModel& model, Answer& chains) {
    double elsewhere = 0;
    for (size_t variable = 0; variable < chains.marginals.size(); ++variable)
        elsewhere += 1 - std::ranges::max(chains.marginals[variable]);
    if (!chains.converged || elsewhere >= kLeastTimeOffTheMode * model.size()) return;
    chains.converged = false;
    chains.details += ", which hardly move";
}

Answer gibbs_sampling(const FactorGraph& model, const Evidence& evidence, const SamplerOptions& options,
                      Budget& budget) {
    if (options.task != Task::marginals)
        fail("the method 'gibbs' gives marginals, but not the task '{}'", name_of(options.task));
    const SampledModel sampled(model, evidence, options);
    std::vector<std::vector<State>> starts;
    Answer draws;
    bool can_check = false;
    try {
        Budget starting(budget, kShareForStarts);
        Budget fitting(starting, 0.7);
        if (ImportanceSampler::can_start(sampled, budget)) {
            ImportanceSampler sampler(sampled, fitting);
            sampler.run(starting);
            starts = sampler.resampled();
            draws = sampler.answer();
            can_check = sampler.can_vouch_for_chains();
        }
    } catch (const LimitError&) {
        starts.clear();  // Chains need less memory than mini-buckets, and can search for their own starts.
    }
    Answer answer = run_gibbs_chains(sampled, std::move(starts), budget);
    can_check ? check_against(draws, answer) : distrust_if_frozen(sampled, answer);
    answer.log_z_lower = std::max(answer.log_z_lower, draws.log_z_lower);
    answer.log_z_upper = draws.log_z_upper;
    if (draws.converged)
        std::tie(answer.log_z, answer.log_z_standard_error) =
            std::pair(draws.log_z, draws.log_z_standard_error);
    return answer;
}

}  // namespace cavity::sampling
