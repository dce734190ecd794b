#pragma once

#include <cstdint>
#include <ctime>

/// What bench/gaussian.py hands to a solver, and gets back. The matrix has both triangles, in compressed
/// rows.
struct GaussianCall {
    int32_t size;
    const int32_t* starts;
    const int32_t* columns;
    const double* values;
    const double* b;
    double* x;
    double tol;
    double parameter;  ///< Each function says what it means.
    int32_t max_iter;
    int32_t iterations;
    int32_t method;
    double seconds;
};

/// Sets `call.seconds` to the processor time of `work`.
template <typename Work>
void time_call(GaussianCall& call, const Work& work) {
    timespec start{}, end{};
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &start);
    work();
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &end);
    call.seconds = (end.tv_sec - start.tv_sec) + 1e-9 * (end.tv_nsec - start.tv_nsec);
}

#define GAUSSIAN_EXPORT extern "C" [[gnu::visibility("default")]] void
