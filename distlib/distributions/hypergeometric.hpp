// The hypergeometric law. Its draw fixes a two-by-two table with given margins.
//
// The mass is a ratio of binomial masses. The tails have no closed form, and are sums. Both samplers count
// the table's smallest cell, which starts at zero and has the least mean: by inversion while that mean is
// small, and otherwise by the ratio of uniforms, whose cost does not grow with it.
#pragma once

#include "../kernels/family.hpp"
#include "../random/counts.hpp"
#include "../random/transformed_hat.hpp"

namespace distlib::DISTLIB_TARGET {

struct Hypergeometric : Discrete {
  Real population, successes, draws;

  Mask is_valid() const {
    return is_count(population) && is_count(successes) && is_count(draws) &&
           max(successes, draws) <= population;
  }
  Real failures() const { return population - successes; }
  Real lower() const { return max(0.0, draws - failures()); }
  Real upper() const { return min(successes, draws); }
  // Frozen: a sampler reads this.
  Real mean() const { return draws * (successes / population); }
  // Frozen: a sampler reads this.
  Real variance() const {
    return mean() * (failures() / population) * ((population - draws) / (population - 1.0));
  }
  Mask is_too_wide() const { return variance() > 1e9; }

  Scaled density(Real k) const;

  // Sums the masses away from the mean, relative to the first, so that they only fall and none underflows.
  // That takes about nine terms for each standard deviation, hence the limit on the variance.
  Tail tail(Real k) const {
    k = only_if(!is_too_wide(), k);
    Mask is_lower = k + 0.5 < mean();
    Real start = select(is_lower, k, k + 1.0), neither = failures() - (draws - start);
    // Each step shrinks the table's cells on one diagonal, and grows those on the other.
    Real shrinking = select(is_lower, start, successes - start),
         shrinking_too = select(is_lower, neither, draws - start);
    Real growing = select(is_lower, successes - start, start),
         growing_too = select(is_lower, draws - start, neither);
    // Each term is the last less a share of it, whose numerator is linear in the step. The ratio itself is
    // near one, and its rounding errors would add up over the many terms.
    Real first_gap =
        (exact_product(growing + 1.0, growing_too + 1.0) - exact_product(shrinking, shrinking_too)).hi;
    Real term = select(k == k, 1.0, 0.0), term_lost = 0.0, sum = 1.0, lost = 0.0;
    for (double step = 0; step < 400000 && any(term > 0.0); ++step) {
      Real share =
          min(fma(population + 2.0, step, first_gap) / ((growing + (step + 1)) * (growing_too + (step + 1))),
              1.0);
      Real next_term = fma(-term, share, term);
      term_lost =
          select(term > 0.0, fma(-term_lost, share, term_lost) + fma(-term, share, term - next_term), 0.0);
      term = select(term > 0.0, next_term, 0.0);
      // Together, the terms that are each too small to count would still show.
      Real next = sum + term;
      lost += (term - (next - sum)) + term_lost;
      sum = next;
      // The shares only grow, so the rest of the sum is below term / share.
      term = select(term > 0x1p-56 * sum * share, term, 0.0);
    }
    // A symmetric law's median must not depend on rounding.
    Mask middle = (2.0 * successes == population && 2.0 * k + 1.0 == draws) ||
                  (2.0 * draws == population && 2.0 * k + 1.0 == successes);
    return {select(middle, Scaled{0.5}, density(start).times(sum + lost)), is_lower};
  }
  Real quantile(Level level) const {
    Real lean = (1.0 - 2.0 * successes / population) * (1.0 - 2.0 * draws / population);
    return guess_count(level, mean(), variance(), lean);
  }

  static Slopes<3> score(Real) { return {0.0, 0.0, 0.0, 0.0}; }
  static Slopes<3> velocity(Real k) { return {k, 0.0, 0.0, 0.0}; }
};

// The cell where the table's smaller row meets its smaller column. Its count starts at zero.
// Frozen: a sampler reads this.
struct SmallestCell {
  Hypergeometric small;
  Real origin, direction;

  explicit SmallestCell(const Hypergeometric& law) {
    Mask of_failures = law.failures() < law.successes, of_rest = law.population - law.draws < law.draws;
    small = {{},
             max(law.population, 1.0),
             min(law.successes, law.failures()),
             min(law.draws, law.population - law.draws)};
    origin = select(of_failures, select(of_rest, law.draws - law.failures(), law.draws),
                    select(of_rest, law.successes, 0.0));
    direction = select(of_failures == of_rest, 1.0, -1.0);
  }
  Real value(Real count) const { return fma(direction, min(count, small.upper()), origin); }
  // The opposite cell, when this one is empty.
  Real opposite() const { return small.failures() - small.draws; }

  // Stirling's formula for the four factorials, grouped so that each term is of the size of the mean.
  Real log_mass_if_empty() const {
    Real row = small.successes, column = small.draws, least = opposite() + 1.0, most = small.population + 1.0;
    Real stirling = (stirling_error_from_one(least + row) - stirling_error_from_one(least)) +
                    (stirling_error_from_one(least + column) - stirling_error_from_one(most));
    return (least - 0.5) * log1p(row * column / (most * least)) + column * log1p(-row / most) +
           row * log1p(-column / most) + stirling;
  }
};

// A ratio of binomial masses, the same for any p. This p keeps all three near their modes.
DISTLIB_OUTLINE Scaled Hypergeometric::density(Real k) const {
  Split p = Split::at(draws / max(population, 1.0));
  Scaled hits = binomial_mass(k, successes, p), misses = binomial_mass(draws - k, failures(), p);
  Scaled total = binomial_mass(draws, population, p);
  Scaled mass{hits.factor * misses.factor / total.factor, hits.exponent + misses.exponent - total.exponent};
  // A mass near one needs its logarithm to relative accuracy.
  SmallestCell cell(*this);
  Mask likely = k == cell.origin && cell.small.mean() < 0.5;
  if (any(likely)) mass = select(likely, Scaled{1.0, cell.log_mass_if_empty()}, mass);
  return select(lower() == upper(), Scaled{1.0}, mass);
}

struct HypergeometricRatio {
  Real row, column, opposite;
  Real operator()(int k) const {
    return (row - double(k)) * (column - double(k)) * reciprocals[k] / (opposite + (k + 1.0));
  }
};

struct HypergeometricCounts : SmallestCell {
  MassRecurrence<HypergeometricRatio> masses;

  // With a greater mean, the mass at one can be too faint for the search to start.
  static Mask applies(const Hypergeometric& law) { return SmallestCell(law).small.mean() < 16.0; }
  explicit HypergeometricCounts(const Hypergeometric& law)
      : SmallestCell(law), masses{exp(log_mass_if_empty()), {small.successes, small.draws, opposite()}} {}
};

// Stadlober (1990).
struct RatioOfUniforms : SmallestCell {
  Real mode, centre, width;  // the centre is relative to the mode, so that large counts keep their last bit
  Real row_share, mode_gap, mode_penalty, mode_product;

  explicit RatioOfUniforms(const Hypergeometric& law) : SmallestCell(law) {
    auto expected = [&](double extra) {
      return exact_product(small.successes + extra, small.draws + extra) /
             exact_sum(small.population, 2 * extra);
    };
    mode = floor(expected(1).hi);
    centre = (expected(0) - mode).hi + 0.5;
    // 2 sqrt(2 / e) and 3 - 2 sqrt(3 / e), rounded up.
    width = fma(1.71552777, sqrt(small.variance() + 0.5), 0.89891617);
    row_share = (small.successes + 2.0) / (small.population + 4.0);
    mode_gap = (mode + 1.0 - expected(2)).hi;
    mode_penalty = penalty(0.0);
    mode_product = product(mode);
  }

  // The test is u^2 <= mass / the mode's mass, squared to spare the root in Stirling's formula.
  Proposal propose(const Stream& stream) const {
    Pair<Real> uniforms = uniforms_from(stream);
    Real offset = floor(centre + width * (uniforms.second - 0.5) / uniforms.first), k = mode + offset;
    Mask under = square(square(uniforms.first)) * mode_product <=
                 exp(2.0 * (mode_penalty - penalty(offset))) * product(k);
    return {value(k), under && is_between(k, 0.0, small.upper())};
  }

 private:
  // The mass is proportional to a product of four Poisson masses.
  Real product(Real k) const {
    return (k + 1.0) * (small.successes - k + 1.0) * ((small.draws - k + 1.0) * (opposite() + k + 1.0));
  }
  Real penalty(Real offset) const {
    Real k = mode + offset, gap = mode_gap + offset;
    Real column = small.draws + 2.0, other = small.population - small.draws + 2.0;
    return (poisson_penalty(k + 1.0, column * row_share, gap) +
            poisson_penalty(small.successes - k + 1.0, other * row_share, -gap)) +
           (poisson_penalty(small.draws - k + 1.0, column * (1.0 - row_share), -gap) +
            poisson_penalty(opposite() + k + 1.0, other * (1.0 - row_share), gap));
  }
};

template <>
struct Sampling<Hypergeometric> : SamplingOfCounts<HypergeometricCounts, RatioOfUniforms, 8> {};

// One where the tails are refused, else zero.
inline Real hypergeometric_is_too_wide(Real population, Real successes, Real draws) {
  Hypergeometric law{{}, population, successes, draws};
  return select(law.is_valid() && law.is_too_wide(), 1.0, 0.0);
}

DISTLIB_EXPORT_LAW(Hypergeometric, population, successes, draws);
DISTLIB_EXPORT_FUNCTION(hypergeometric_is_too_wide);

}  // namespace distlib::DISTLIB_TARGET
