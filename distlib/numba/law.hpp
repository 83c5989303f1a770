// The entries of one family.
#pragma once

#include "../cpu/flags.hpp"
#include "../cpu/mode.hpp"
#include "../native/members.hpp"
#include "../numba/supply.hpp"

namespace distlib::DISTLIB_TARGET {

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
