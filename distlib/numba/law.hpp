// The entries of one family.
#pragma once

#include "../cpu/mode.hpp"
#include "../native/members.hpp"
#include "../numba/supply.hpp"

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

template <class Law>
struct EntriesOf {
  static constexpr LawEntries named(const char* law) {
    return {law, is_valid, draw, at<DensityKernel<Law>>, at<TailKernel<Law>>, at<QuantileKernel<Law>>};
  }

 private:
  using Mode = DefaultFloatingPointMode;

  static bool is_valid(const double* parameters) {
    if (!Mode::is_in_force()) return in_default_mode(is_valid, parameters);
    return law_from<Law>(parameters).is_valid();
  }

#ifndef __OPTIMIZE_SIZE__
  DISTLIB_OUTLINE
#endif
  static bool draw(const double* parameters, double* result, Positions* positions, u64 offset, int moves) {
    if (!Mode::is_in_force()) return in_default_mode(draw, parameters, result, positions, offset, moves);
    // A shift and a scale raise none, and asking would be a fifth of such a draw's time.
    [[maybe_unused]] const Either<Sampling<Law>::direct_is_affine, None, UnraisedFlags> flags{};
    u64 start = positions->next();
    if (moves && !positions->take(1, start)) return false;
    *result = draw_past<FromWindows<Law>>(law_from<Law>(parameters), positions->key, start, offset);
    if (!is_nan(*result)) return true;
    if (moves) positions->give_back(start);
    return false;
  }

  template <class Function>
  static bool at(const double* parameters, double* result, double x, int variant) {
    if (!Mode::is_in_force()) return in_default_mode(at<Function>, parameters, result, x, variant);
    const UnraisedFlags flags;
    *result = value_at<Function>(parameters, x, variant);
    return !is_nan(*result) || is_nan(x);
  }
};

}  // namespace distlib::DISTLIB_TARGET
