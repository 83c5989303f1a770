// Quantiles for any law, and the one search that makes discrete ones agree with the tails.
#pragma once

#include "../kernels/law.hpp"
#include "../special/erf.hpp"

namespace distlib::DISTLIB_TARGET {

// Where a step of the tail is smaller than its rounding error, an earlier count may have reached q too. So
// this walks back from `reached` until the tail has moved by more than that error.
template <class Law>
DISTLIB_OUTLINE Real least_in_noise(const Law& law, Real q, Mask lower, Real reached, Mask active) {
  Tail found = outlined_tail_at(law, only_if(active, reached));
  Real x = reached, small = found.small_value();
  for (int step = 0; step < 32768 && any(active); ++step) {
    active = active && x > law.lower();
    x -= 1.0;
    Tail tail = outlined_tail_at(law, only_if(active, x));
    Real probability = tail.probability(lower);
    reached = select(active && choose(lower, probability >= q, probability <= q), x, reached);
    active =
        active && small >= least_normal && abs(tail.probability(found.is_lower) - small) < 0x1p-48 * small;
  }
  return reached;
}

// The least whole x whose tail has reached q: gallop from the guess until it is bracketed, then bisect.
template <class Law>
inline Real search_quantile(const Law& law, Real q, Mask lower, Real guess) {
  Real short_of = law.lower() - select(law.lower() > -greatest_count, 1.0, 2.0), reached = law.upper();
  Real x = clamp(select(is_nan(guess), law.lower(), guess), law.lower(), min(reached - 1.0, greatest_double));
  // Past 2^53, where every double is whole, the search moves by ulps.
  Real step = max(1.0, floor(abs(x) * 0x1p-52));
  Mask active = q == q;
  // The bound is a doubling and a halving for each binade; two rounds are usual.
  for (int round = 0; round < 2100 && any(active); ++round) {
    Real probability = outlined_tail_at(law, only_if(active, x)).probability(lower);
    Mask enough = choose(lower, probability >= q, probability <= q);
    reached = select(active && enough, x, reached);
    short_of = select(active && !enough, x, short_of);
    Real move = min(step, floor(0.5 * (reached - short_of)));
    x = select(enough, reached - move, short_of + move);
    active = active && x > short_of && x < reached;
    step += step;
  }
  Mask noisy = q == q && reached - law.lower() > 0x1p36 && reached <= greatest_count;
  if (any(noisy)) reached = least_in_noise(law, q, lower, reached, noisy);
  return reached + 0.0;  // a guess can round up to negative zero
}

// The first guess for a law near the normal (Cornish and Fisher 1938); `lean` is the third cumulant over
// the second.
inline Real guess_count(Level level, Real mean, Real variance, Real lean) {
  Real z = normal_quantile(level);
  return ceil(mean + sqrt(variance) * z + lean * (z * z - 1.0) / 6.0 - 0.5);
}

template <class Law>
struct QuantileKernel : OneStep {
  static constexpr int arity = 1 + parameter_count<Law>;
  static Real begin(const Real* operands, int variant) {
    Law law = law_from<Law>(operands + 1);
    Real q = operands[0], low = law.lower(), high = law.upper();
    Mask lower = uniformly(!(variant & upper_variant));
    // Here each level names its own side: an upper tail's is negated.
    if (variant & signed_variant) lower = !top_bit(to_bits(q)), q = abs(q);
    Mask inside = law.is_valid() && q > 0.0 && q < 1.0 && low < high;
    Real x = law.quantile(Level::of(only_if(inside, q), lower));
    if constexpr (Law::is_discrete) x = search_quantile(law, only_if(inside, q), lower, x);
    x = clamp(x, low, high);
    if (all(inside)) return x;
    Real end = select((q == 0.0) == lower, low, high);
    return select(inside, x, only_if(law.is_valid() && is_between(q, 0.0, 1.0), end));
  }
};

}  // namespace distlib::DISTLIB_TARGET
