#include "cavity/gaussian/elimination/passes.h"

#include <algorithm>
#include <atomic>
#include <utility>

namespace cavity::gaussian {

namespace {

/// The fronts from `first` to `root`, and the root's numbers while they wait for the other threads.
struct SubtreeTask {
    uint32_t first, root;
    double cost;
    OpenFront open;
};

/// Finds, in order, the largest subtrees that cost at most a share of the whole, leaving out cheap ones.
std::vector<SubtreeTask> find_tasks(const FrontTree& tree, size_t threads) {
    constexpr double kTasksPerThread = 4, kLeastCost = 1e5;
    const double most = tree.factoring_cost / (kTasksPerThread * thread_count(threads));
    if (thread_count(threads) == 1 || most < kLeastCost) return {};
    const uint32_t count = tree.fronts.size();
    Buffer<double> costs(count, 0.0);
    Buffer<uint32_t> sizes(count, 1);
    for (uint32_t f = 0; f < count; ++f) {
        const Front& front = tree.fronts[f];
        costs[f] += FrontTree::front_cost(front.pivots, front.separator);
        if (front.parent != Front::kNoParent)
            costs[front.parent] += costs[f], sizes[front.parent] += sizes[f];
    }
    std::vector<SubtreeTask> tasks;
    for (uint32_t f = 0; f < count; ++f) {
        const uint32_t parent = tree.fronts[f].parent;
        if (costs[f] <= most && costs[f] >= std::max(kLeastCost, most / 64) &&
            (parent == Front::kNoParent || costs[parent] > most))
            tasks.push_back({f + 1 - sizes[f], f, costs[f]});
    }
    return tasks;
}

/// Each thread takes the costliest task that is left.
void run_tasks(std::vector<SubtreeTask>& tasks, size_t threads, FunctionRef<void(SubtreeTask&)> run) {
    std::vector<SubtreeTask*> queue;
    queue.reserve(tasks.size());
    for (SubtreeTask& task : tasks) queue.push_back(&task);
    std::ranges::sort(queue, std::greater(), &SubtreeTask::cost);
    std::atomic<size_t> next = 0;
    parallel_for(threads, queue.size(), 1, [&](size_t, size_t) { run(*queue[next++]); });
}

/// One thread's open fronts, of which each is an ancestor of the next. Closed ones are kept for their memory.
class Walk {
  public:
    Walk(const FrontTree& tree, size_t threads, const char* unit, std::atomic<size_t>& done,
         ProgressReporter& reporter)
        : tree_(tree),
          unit_(unit),
          done_(done),
          reporter_(reporter),
          worker_{{threads, *this}, Buffer<uint32_t>(tree.size())} {}
    Walk(const Walk&) = delete;

    /// Reports progress.
    void operator()() const {
        reporter_.report({unit_, static_cast<double>(done_), static_cast<double>(tree_.size())});
    }

    void eliminate(UpwardPass& pass, uint32_t f) {
        if (depth_ == 0 || top().index != f) pass.open(push(f), true);
        pass.eliminate(top(), worker_);
        count(f);
    }

    /// Sends the message of the front just eliminated to its parent, and closes that front.
    void send_up(UpwardPass& pass) {
        const uint32_t parent = tree_.fronts[top().index].parent;
        if (parent != Front::kNoParent) {
            if (depth_ == 1 || below_top().index != parent) {
                pass.open(push(parent), false);
                std::swap(top(), below_top());
            }
            pass.send(top(), below_top(), worker_);
        }
        --depth_;
    }

    /// Opens a front. Children are visited in reverse, so the first child comes last, and closes its parent.
    void receive(DownwardPass& pass, uint32_t f, std::span<const uint32_t> first_children) {
        const uint32_t parent = tree_.fronts[f].parent;
        while (depth_ > 0 && top().index != parent) --depth_;
        OpenFront& front = push(f);
        pass.receive(front, depth_ > 1 ? &below_top() : nullptr, worker_);
        if (depth_ == 1 || first_children[parent] != f) return;
        std::swap(top(), below_top());
        --depth_;
    }

    void complete(DownwardPass& pass) {
        pass.complete(top(), worker_);
        count(top().index);
    }

    OpenFront take() { return std::move(open_[--depth_]); }
    void put(OpenFront front) { std::swap(push(front.index), front); }

  private:
    OpenFront& top() { return open_[depth_ - 1]; }
    OpenFront& below_top() { return open_[depth_ - 2]; }
    OpenFront& push(uint32_t f) {
        if (depth_++ == open_.size()) open_.emplace_back();
        top().index = f;
        return top();
    }

    void count(uint32_t f) {
        constexpr size_t kNumbersBetweenReports = 100'000;
        const Front& front = tree_.fronts[f];
        uncounted_pivots_ += front.pivots;
        unreported_numbers_ += 100 + front.size() * front.size();
        if (unreported_numbers_ < kNumbersBetweenReports) return;
        done_ += std::exchange(uncounted_pivots_, 0);
        unreported_numbers_ = 0;
        (*this)();
    }

    const FrontTree& tree_;
    const char* unit_;
    std::atomic<size_t>& done_;
    ProgressReporter& reporter_;
    FrontWorker worker_;
    std::vector<OpenFront> open_;
    size_t depth_ = 0, uncounted_pivots_ = 0, unreported_numbers_ = 0;
    [[maybe_unused]] const FlushSubnormals flushed_;  // Fill-in can decay exponentially, into subnormals.
};

}  // namespace

void run_pass(UpwardPass& pass, const FrontTree& tree, size_t threads, ProgressReporter& reporter) {
    std::atomic<size_t> done = 0;
    std::vector<SubtreeTask> tasks = find_tasks(tree, threads);
    run_tasks(tasks, threads, [&](SubtreeTask& task) {
        Walk walk(tree, 1, "pivots", done, reporter);
        for (uint32_t f = task.first; f < task.root; ++f) {
            walk.eliminate(pass, f);
            walk.send_up(pass);
        }
        walk.eliminate(pass, task.root);
        task.open = walk.take();
    });
    Walk walk(tree, threads, "pivots", done, reporter);
    auto task = tasks.begin();
    for (uint32_t f = 0; f < tree.fronts.size(); ++f) {
        if (task != tasks.end() && task->first == f) {
            f = task->root;
            walk.put(std::move(task++->open));
        } else {
            walk.eliminate(pass, f);
        }
        walk.send_up(pass);
    }
}

void run_pass(DownwardPass& pass, const FrontTree& tree, size_t threads, ProgressReporter& reporter) {
    std::atomic<size_t> done = 0;
    std::vector<SubtreeTask> tasks = find_tasks(tree, threads);
    Buffer<uint32_t> first_children(tree.fronts.size());
    for (uint32_t f = tree.fronts.size(); f-- > 0;) {
        if (tree.fronts[f].parent != Front::kNoParent) first_children[tree.fronts[f].parent] = f;
    }
    {
        Walk walk(tree, threads, "variances", done, reporter);
        auto task = tasks.rbegin();
        for (uint32_t f = tree.fronts.size(); f-- > 0;) {
            walk.receive(pass, f, first_children);
            if (task != tasks.rend() && task->root == f) {
                f = task->first;
                task++->open = walk.take();
            } else {
                walk.complete(pass);
            }
        }
    }
    run_tasks(tasks, threads, [&](SubtreeTask& task) {
        Walk walk(tree, 1, "variances", done, reporter);
        walk.put(std::move(task.open));
        walk.complete(pass);
        for (uint32_t f = task.root; f-- > task.first;) {
            walk.receive(pass, f, first_children);
            walk.complete(pass);
        }
    });
}

double open_front_bytes(const FrontTree& tree, FunctionRef<double(const Front&)> numbers) {
    // This follows the upward walk, of which the downward one is the mirror image.
    struct Memory {
        uint32_t front;
        double numbers;
    };
    std::vector<Memory> open;
    size_t depth = 0;
    const auto push = [&](uint32_t f) {
        if (depth++ == open.size()) open.push_back({});
        open[depth - 1] = {f, std::max(open[depth - 1].numbers, numbers(tree.fronts[f]))};
    };
    for (uint32_t f = 0; f < tree.fronts.size(); ++f, --depth) {
        if (depth == 0 || open[depth - 1].front != f) push(f);
        const uint32_t parent = tree.fronts[f].parent;
        if (parent == Front::kNoParent || (depth > 1 && open[depth - 2].front == parent)) continue;
        push(parent);
        std::swap(open[depth - 1], open[depth - 2]);
    }
    double total = 0;
    for (const Memory& memory : open) total += memory.numbers;
    return sizeof(double) * total;
}

}  // namespace cavity::gaussian
