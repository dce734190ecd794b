// cavity through its C++ interface, for systems that take less time than a call from Python.

#include <algorithm>

#include "_gaussian_call.h"
#include "cavity/gaussian/plan.h"
#include "cavity/gaussian/solver.h"

using namespace cavity;
using namespace cavity::gaussian;

namespace {

const ProgressCallback no_progress;

SymmetricMatrix matrix_of(const GaussianCall& call) {
    const size_t rows = call.size, entries = call.starts[rows];
    return SymmetricMatrix::from_compressed<int32_t>({call.starts, rows + 1}, {call.columns, entries},
                                                     {call.values, entries});
}

}  // namespace

/// `parameter` is the schedule.
GAUSSIAN_EXPORT cavity_solve(GaussianCall& call) {
    const SolveOptions options{.method = static_cast<Method>(call.method),
                               .tol = call.tol,
                               .max_iter = call.max_iter,
                               .schedule = static_cast<Schedule>(call.parameter),
                               .threads = 1};
    Solution solution;
    time_call(call,
              [&] { solution = solve(matrix_of(call), {call.b, static_cast<size_t>(call.size)}, options); });
    std::ranges::copy(solution.x, call.x);
    call.iterations = solution.iterations();
    call.method = static_cast<int>(solution.method);
}

/// `max_iter` sweeps of the mean messages. `parameter` is the schedule.
GAUSSIAN_EXPORT cavity_sweeps(GaussianCall& call) {
    const SymmetricMatrix a = matrix_of(call);
    ProgressReporter reporter(no_progress);
    const Precisions precisions(a, SolveOptions::kDefaultMaxIter, reporter);
    const auto gabp = make_gabp(a, precisions, static_cast<Schedule>(call.parameter), 0);
    gabp->restart({call.b, a.size()});
    time_call(call, [&] {
        for (int sweep = 0; sweep < call.max_iter; ++sweep) gabp->step();
    });
}

/// `parameter` is the stage to time: 0 the ordering, 1 the factorisation, 2 the variances.
GAUSSIAN_EXPORT cavity_elimination(GaussianCall& call) {
    const Plan plan(std::make_shared<SymmetricMatrix>(matrix_of(call)), {.threads = 1}, 1,
                    std::make_shared<Analysis>());
    ProgressReporter reporter(no_progress);
    time_call(call, [&] { plan.analysis->tree(plan.a, reporter); });
    if (call.parameter >= 1) time_call(call, [&] { plan.factor(reporter); });
    if (call.parameter >= 2)
        time_call(call, [&] { std::ranges::copy(plan.exact_variances(reporter), call.x); });
}
