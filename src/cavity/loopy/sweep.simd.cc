#include "cavity/loopy/sweep.h"

#include "cavity/base/limits.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cavity/loopy/sweep.simd.cc"
#include <hwy/foreach_target.h>

#include "cavity/loopy/factor_sweep-inl.h"
#include "cavity/loopy/variable_sweep-inl.h"

HWY_BEFORE_NAMESPACE();
namespace cavity::loopy::HWY_NAMESPACE {

using namespace cavity::HWY_NAMESPACE;
using namespace factors::HWY_NAMESPACE;

template <Reduction R, Scale S, typename T>
SweepKernels kernels_of() {
    using M = PackedMessages<R, S, T>;
    return {&FactorSweep<M, false>::run, &FactorSweep<M, true>::run, &VariableSweep<M>::run};
}

SweepKernels choose_kernels(Reduction reduction, Precision precision) {
    using enum Reduction;
    if (precision == Precision::float32) {
        return reduction == sum ? kernels_of<sum, Scale::linear, float>()
                                : kernels_of<max, Scale::linear, float>();
    }
    if (precision == Precision::float64) return kernels_of<sum, Scale::linear, double>();
    return reduction == sum ? kernels_of<sum, Scale::log, double>() : kernels_of<max, Scale::log, double>();
}

}  // namespace cavity::loopy::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cavity::loopy {

HWY_EXPORT(choose_kernels);

SweepKernels sweep_kernels(Reduction reduction, Precision precision) {
    return HWY_DYNAMIC_DISPATCH(choose_kernels)(reduction, precision);
}

void* sweep_scratch(size_t bytes) {
    thread_local Buffer<char> scratch;
    if (scratch.size() < bytes) {
        require_memory(bytes, "belief propagation");
        scratch = Buffer<char>(bytes);
    }
    return scratch.data();
}

}  // namespace cavity::loopy
#endif
