#pragma once

#include <cfenv>

namespace cavity {

/// Tells whether this thread's arithmetic has underflowed or overflowed since the watch began.
///
/// The processor keeps these flags at no cost, so a method can run on plain weights and start again on
/// logarithms only if that lost something. The results must have been stored, or passed to a call, before
/// `tripped` is asked, or the compiler may compute them after it.
class RangeWatch {
  public:
    RangeWatch() { std::feclearexcept(kFlags); }
    bool tripped() const { return std::fetestexcept(kFlags) != 0; }

  private:
    static constexpr int kFlags = FE_UNDERFLOW | FE_OVERFLOW;
};

/// While it lives, this thread treats subnormal numbers as zero. Some x86 processors take 100 cycles over
/// each.
class FlushSubnormals {
#ifdef __SSE2__
  public:
    FlushSubnormals() { __builtin_ia32_ldmxcsr(saved_ | kFlushInputsAndResults); }
    ~FlushSubnormals() { __builtin_ia32_ldmxcsr(saved_); }

  private:
    static constexpr unsigned kFlushInputsAndResults = 0x8040;
    unsigned saved_ = __builtin_ia32_stmxcsr();
#endif
};

}  // namespace cavity
