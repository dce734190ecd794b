#include "cavity/parity/gpu/gpu_chains.h"

#include <algorithm>
#include <cstring>

#include "cavity/base/lists.h"
#include "cavity/cuda/persistent_blocks.cuda.h"
#include "cavity/parity/gpu/chain_kernel.h"

namespace cavity::parity {

namespace {

/// A launch takes jobs until their inputs and their likely records fill this many words.
constexpr size_t kWordsPerLaunch = size_t{1} << 23;

struct Report {
    ChainRecord header;
    std::span<uint32_t> words;
};

class ReportedEnds final : public ChainEnds {
  public:
    /// `ends` holds a report for each chain, if the plan keeps them.
    ReportedEnds(std::span<const Report> ends, const SweepRule& rule, size_t variable_count)
        : ends_(ends), rule_(rule), variable_count_(variable_count) {}

    Support decision(uint32_t chain) override {
        Support ones;
        for (uint32_t v = 0; v < variable_count_; ++v) {
            if (std::bit_cast<float>(ends_[chain].words[v]) < 0) ones.push_back(v);
        }
        return ones;
    }
    void read_beliefs(uint32_t chain, std::span<float> llrs) override { read(ends_[chain].words, llrs); }
    void read_trends(uint32_t chain, std::span<float> llrs) override {
        read(ends_[chain].words.subspan(variable_count_), llrs);
    }

  private:
    void read(std::span<const uint32_t> words, std::span<float> llrs) const {
        for (size_t v = 0; v < llrs.size(); ++v) llrs[v] = rule_.nats_of(std::bit_cast<float>(words[v]));
    }

    std::span<const Report> ends_;
    SweepRule rule_;
    size_t variable_count_;
};

/// Runs whole jobs on the card, and then plays their records to the listener.
class GpuChainRunner final : public ChainRunner {
  public:
    GpuChainRunner(const TannerGraph& graph, std::span<const float> priors, const SweepRule& rule) {
        const CheckSlots slots(graph);
        std::vector<int16_t> salts;
        std::vector<float> units;
        for (const float prior : priors) {
            salts.push_back(MemoryStrengths::salt(salts.size()));
            units.push_back(rule.units_of(prior));
        }
        arguments_.rule = rule;
        arguments_.cancelled = stream_.cancelled();
        arguments_.graph = {.variable_count = static_cast<uint32_t>(graph.variable_count()),
                            .check_count = static_cast<uint32_t>(graph.check_count()),
                            .edge_count = static_cast<uint32_t>(slots.edge_variables.size()),
                            .slot_count = static_cast<uint32_t>(slots.slots.size()),
                            .slots = stream_.keep(slots.slots),
                            .edge_variables = stream_.keep(slots.edge_variables),
                            .column_starts = stream_.keep(graph.matrix().starts()),
                            .column_checks = stream_.keep(graph.matrix().rows()),
                            .salts = stream_.keep(salts),
                            .priors = stream_.keep(units)};
        const size_t n = graph.variable_count() + 1, check_bytes = graph.check_count() * sizeof(uint32_t);
        const size_t word_bytes = rule.type == LlrType::int8 ? kInt8ChainLanes : sizeof(float);
        const auto words = [&](size_t count) { return blocks_.place(count * word_bytes); };
        blocks_.make_way_for_more_blocks(2 * check_bytes + (n + slots.edge_variables.size()) * word_bytes);
        arguments_.rooms = {.syndromes = blocks_.place(check_bytes),
                            .residuals = blocks_.place(check_bytes),
                            .beliefs = words(n),
                            .messages = words(slots.edge_variables.size()),
                            .previous = words(rule.schedule == SweepSchedule::flooding ? n : 0),
                            .biases = words(rule.memory ? n : 0),
                            .priors = words(n),
                            .trends = words(rule.trend_decay > 0 ? n : 0)};
        kernel_ = chain_kernel(rule, arguments_.rooms);
        blocks_.fit(kernel_, slots.threads);
    }

    void run(const ChainPlan& plan, std::span<const ChainJob> jobs, const ChainListener& listener) override {
        arguments_.plan = plan;
        arguments_.centre = plan.strengths.centre();
        arguments_.spread = plan.strengths.spread();
        std::vector<PendingJob> pending, again;
        for (const ChainJob& job : jobs) pending.push_back({job, pending.size(), job.solutions});
        for (; !pending.empty(); pending = std::exchange(again, {})) {
            for (std::span<PendingJob> rest = pending; !rest.empty();) {
                const std::span<PendingJob> launched = rest.first(upload(rest));
                rest = rest.subspan(launched.size());
                sort_reports(run_kernel(launched.size(), listener.poll), launched.size());
                for (size_t j = 0; j < launched.size(); ++j) {
                    const std::span reports(reports_.data() + starts_[j], reports_.data() + starts_[j + 1]);
                    if (!replay(launched[j], reports, listener)) again.push_back(launched[j]);
                    if (j % 64 == 0) listener.poll();
                }
            }
        }
    }

  private:
    struct PendingJob : ChainJob {
        size_t index;
        uint32_t wanted;     ///< The solutions that must still count.
        uint32_t heard = 0;  ///< The solutions that the listener has heard, in earlier launches too.
    };

    static size_t entry_count(const ChainJob& job) { return job.syndrome.size() + 2 * job.changes.size(); }

    /// This is seldom exceeded, as most solutions have fewer variables than their syndromes have checks.
    size_t likely_record_words(const ChainJob& job) const {
        const ChainPlan& plan = arguments_.plan;
        const size_t solutions = std::min(job.solutions, plan.sweeps) + plan.chains - 1;
        const size_t end =
            size_t{arguments_.graph.variable_count} * (arguments_.rule.trend_decay > 0 ? 2 : 1);
        return solutions * (2 * ChainRecord::kWords + job.syndrome.size()) +
               (plan.kept == KeptBeliefs::none ? 0 : plan.chains * (ChainRecord::kWords + end));
    }

    /// Stages the first jobs for a launch, and returns their number.
    size_t upload(std::span<const PendingJob> jobs) {
        size_t count = 0, entries = 0, records = 0;
        for (; count < jobs.size() && entries + records < kWordsPerLaunch; ++count) {
            entries += entry_count(jobs[count]);
            records += likely_record_words(jobs[count]);
        }
        records_.reserve(records);
        uint32_t* const first = entries_.resize(entries).data();
        uint32_t* next = first;
        const std::span<GpuJob> staged = jobs_.resize(count);
        for (size_t j = 0; j < count; ++j) {
            staged[j] = {.first_entry = static_cast<size_t>(next - first),
                         .syndrome_size = static_cast<uint32_t>(jobs[j].syndrome.size()),
                         .change_count = static_cast<uint32_t>(jobs[j].changes.size()),
                         .solutions = jobs[j].solutions,
                         .last_sweep = arguments_.plan.sweeps};
            next = std::ranges::copy(jobs[j].syndrome, next).out;
            for (const auto [variable, llr] : jobs[j].changes) {
                *next++ = variable;
                *next++ = std::bit_cast<uint32_t>(arguments_.rule.units_of(llr));
            }
        }
        entries_.upload(stream_);
        return count;
    }

    /// Returns the records. If they overflow, it makes room and runs again.
    std::span<uint32_t> run_kernel(size_t job_count, FunctionRef<void()> poll) {
        const ChainCounters& counters = counters_.resize(1).front();
        const size_t lanes = arguments_.rule.type == LlrType::int8 ? kInt8ChainLanes : 1;
        arguments_.item_count = job_count * arguments_.plan.chains;
        arguments_.jobs = jobs_.on_device();
        arguments_.entries = entries_.on_device();
        arguments_.counters = counters_.on_device();
        do {
            const auto [shape, memory] = blocks_.prepare((arguments_.item_count + lanes - 1) / lanes);
            arguments_.memory = memory;
            arguments_.records = records_.data();
            arguments_.record_capacity = records_.capacity();
            jobs_.upload(stream_);
            stream_.clear(arguments_.counters, 1);
            stream_.launch(kernel_, shape, arguments_);
            counters_.download(stream_);
            stream_.wait(poll);
            records_.reserve(counters.record_words);
        } while (counters.record_words > arguments_.record_capacity);
        stream_.copy(records_.data(), counters.record_words, downloaded_.reserve(counters.record_words));
        stream_.wait(poll);
        return {downloaded_.data(), counters.record_words};
    }

    /// Groups the records by job.
    void sort_reports(std::span<uint32_t> records, size_t job_count) {
        const auto emit = [&](const auto& add) {
            for (size_t next = 0; next < records.size();) {
                ChainRecord header{};
                std::memcpy(&header, &records[next], sizeof header);
                add(header.item / arguments_.plan.chains,
                    Report{header, records.subspan(next + ChainRecord::kWords, header.size)});
                next += ChainRecord::kWords + header.size;
            }
        };
        counting_sort(
            job_count, starts_, emit, [&](size_t count) { reports_.resize(count); },
            [&](size_t place, const Report& report) { reports_[place] = report; });
    }

    /// Returns false if the job must run again, because it stopped for solutions that did not all count.
    bool replay(PendingJob& job, std::span<Report> reports, const ChainListener& listener) const {
        std::ranges::sort(reports, {}, [](const Report& report) {
            return std::tuple(report.header.kind, report.header.sweep, report.header.item);
        });
        const auto is_solution = [](const Report& report) {
            return report.header.kind == ChainRecord::solution;
        };
        const size_t found = std::ranges::count_if(reports, is_solution);
        uint32_t sweeps = arguments_.plan.sweeps;
        // Beyond those that it sought, a job's solutions have gaps, as its chains stop at different times.
        while (job.heard < std::min<size_t>(found, job.solutions) && job.wanted > 0) {
            const Report& report = reports[job.heard++];
            std::ranges::sort(report.words);
            if (listener.hear(job.index, report.words) && --job.wanted == 0) sweeps = report.header.sweep;
        }
        if (job.wanted > 0 && found >= job.solutions) {
            // Beliefs are kept from the last solution sought, so only other plans may seek more than they
            // need.
            job.solutions =
                job.heard + job.wanted + (arguments_.plan.kept == KeptBeliefs::of_all_jobs ? 0 : job.heard);
            return false;
        }
        ReportedEnds ends(reports.subspan(found), arguments_.rule, arguments_.graph.variable_count);
        listener.finish(job.index, sweeps, ends);
        return true;
    }

    cuda::Stream stream_;
    cuda::PersistentBlocks blocks_;
    cuda::Kernel<ChainArguments> kernel_;
    ChainArguments arguments_{};
    cuda::MirroredArray<GpuJob> jobs_;
    cuda::MirroredArray<uint32_t> entries_;
    cuda::MirroredArray<ChainCounters> counters_;
    cuda::DeviceArray<uint32_t> records_;
    cuda::PinnedArray<uint32_t> downloaded_;
    std::vector<Report> reports_;
    Support starts_;  ///< Where each job's reports begin.
};

}  // namespace

std::unique_ptr<ChainRunner> make_gpu_chain_runner(const TannerGraph& graph, std::span<const float> priors,
                                                   const SweepRule& rule) {
    return std::make_unique<GpuChainRunner>(graph, priors, rule);
}

}  // namespace cavity::parity
