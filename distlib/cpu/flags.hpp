// The processor's floating-point exception flags. They are not in mode.hpp, which users' header holds whole.
#pragma once

#include <cfenv>

namespace distlib::DISTLIB_TARGET {

// Formulas divide by zero and compare NaNs on purpose. This clears the flags that they raise, of which NumPy
// would warn after a ufunc.
class UnraisedFlags {
 public:
#ifdef __x86_64__
  ~UnraisedFlags() {
    unsigned now;
    // The results must have been stored, or their arithmetic could come later.
    asm volatile("stmxcsr %0" : "=m"(now)::"memory");
    if ((now ^ saved_) & reported) __builtin_ia32_ldmxcsr(saved_);
  }

 private:
  static constexpr unsigned reported = 0x1d;  // all but a rounded result and a subnormal operand
  const unsigned saved_ = __builtin_ia32_stmxcsr();
#else
  ~UnraisedFlags() {
    if (int raised = std::fetestexcept(FE_ALL_EXCEPT & ~FE_INEXACT) & ~saved_) std::feclearexcept(raised);
  }

 private:
  const int saved_ = std::fetestexcept(FE_ALL_EXCEPT);
#endif
};

}  // namespace distlib::DISTLIB_TARGET
