#pragma once

// The two walks over a `FrontTree`. A front is *open* while it holds dense numbers. It takes in each child's
// message as soon as that child is done, and its largest child comes first, so at most log n fronts are open
// at once. Subtrees go to threads, and the fronts above them share out their products. The arithmetic is the
// same for any number of threads.

#include "cavity/base/float_environment.h"
#include "cavity/base/parallel.h"
#include "cavity/base/progress.h"
#include "cavity/gaussian/elimination/dense.h"
#include "cavity/gaussian/elimination/front_tree.h"

namespace cavity::gaussian {

struct OpenFront {
    uint32_t index = 0;
    size_t used = 0;  ///< A count of rows or columns, for the pass's own use.
    Buffer<double> numbers;

    /// Makes room for at least `count` numbers, whose values are not defined.
    void make_room(size_t count) {
        if (numbers.size() >= count + kRowSlack) return;
        numbers = Buffer<double>();
        numbers.resize(count + kRowSlack);
    }
};

/// What a thread may use while it works on one front.
struct FrontWorker {
    Crew crew;
    Buffer<uint32_t> slots;  ///< Has an entry for every row of A, for `FrontTree::note_slots`.
    OpenFront scratch;
};

/// Calls `work(i)` for each of a block's rows, on the crew's threads if the block is large.
void share_rows(size_t rows, size_t columns, const Crew& crew, const auto& work) {
    constexpr size_t kNumbersPerPiece = 1 << 16;
    const auto work_on = [&](size_t begin, size_t end) {
        for (size_t i = begin; i < end; ++i) work(i);
    };
    if (rows * columns <= kNumbersPerPiece) return work_on(0, rows);
    parallel_for(crew.threads, rows, 1 + kNumbersPerPiece / columns, [&](size_t begin, size_t end) {
        [[maybe_unused]] const FlushSubnormals flushed;
        work_on(begin, end);
    });
}

class UpwardPass {
  public:
    virtual ~UpwardPass() = default;
    virtual void open(OpenFront& front, bool is_leaf) = 0;
    virtual void send(const OpenFront& child, OpenFront& parent, FrontWorker& worker) = 0;
    /// It is called when all the children have sent their messages.
    virtual void eliminate(OpenFront& front, FrontWorker& worker) = 0;
};

class DownwardPass {
  public:
    virtual ~DownwardPass() = default;
    /// `parent` is null for a root.
    virtual void receive(OpenFront& front, const OpenFront* parent, FrontWorker& worker) = 0;
    virtual void complete(OpenFront& front, FrontWorker& worker) = 0;
};

void run_pass(UpwardPass& pass, const FrontTree& tree, size_t threads, ProgressReporter& reporter);
void run_pass(DownwardPass& pass, const FrontTree& tree, size_t threads, ProgressReporter& reporter);

/// The bytes that the open fronts take on one thread, if each takes `numbers(front)` numbers.
double open_front_bytes(const FrontTree& tree, FunctionRef<double(const Front&)> numbers);

}  // namespace cavity::gaussian
