// The processor's floating-point mode, which another library may have set to flush subnormals.
#pragma once

#include <cfenv>

namespace distlib {

// Round to nearest and keep subnormals, whatever another library has set.
class DefaultFloatingPointMode {
 public:
  DefaultFloatingPointMode(const DefaultFloatingPointMode&) = delete;
#ifdef __x86_64__
  // Half a microsecond quicker than <cfenv>, which saves the x87 state too.
  DefaultFloatingPointMode() : saved_(__builtin_ia32_stmxcsr()) { __builtin_ia32_ldmxcsr(usual); }
  ~DefaultFloatingPointMode() { __builtin_ia32_ldmxcsr(saved_); }
  // The low bits only record past exceptions.
  static bool is_in_force() { return (__builtin_ia32_stmxcsr() & ~0x3fu) == usual; }

 private:
  static constexpr unsigned usual = 0x1f80;
  unsigned saved_;
#else
  DefaultFloatingPointMode() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultFloatingPointMode() { std::fesetenv(&saved_); }
  static bool is_in_force() {
    volatile double least = 0x1p-1074;
    return least + least > 0 && std::fegetround() == FE_TONEAREST;
  }

 private:
  std::fenv_t saved_;
#endif
};

// Setting the mode would double the cost of a single draw. So a short function asks whether it is in force,
// and otherwise calls itself through this. It is static, or the linker could give a processor without AVX
// the copy of a build that has it.
template <class Result, class... Arguments>
static __attribute__((noinline, cold)) Result in_default_mode(Result (*function)(Arguments...),
                                                              Arguments... arguments) {
  // A compiler would move arithmetic that it can see across the change of mode.
  Result (*volatile unseen)(Arguments...) = function;
  DefaultFloatingPointMode mode;
  return unseen(arguments...);
}

}  // namespace distlib
