// The generalised Marcum function: the tails at y of a gamma variable whose shape is raised by a Poisson
// count of mean x. Its density is bessel_mass(shape, x, y). Neither method's cost grows with the parameters.
#pragma once

#include "../special/bessel.hpp"
#include "../special/inverses.hpp"

namespace distlib::DISTLIB_TARGET {

// Sums of positive terms (Gil, Segura and Temme 2014), in units of e^(-x - y) y^shape / shape!. With
// c_k = (x y)^k / (k! (shape + 1)_k), the lower tail's terms are t_k = t_(k-1) y / (shape + k) + c_k. The
// upper tail exceeds the gamma law's by the sum of v_k = (v_(k-1) + c_(k-1)) x / k.
inline Probe marcum_by_series(Real shape, Wide wide_x, const Argument& point, Mask active) {
  Real x = wide_x.hi, y = point.value.hi, product = (wide_x * point.value).rounded();
  // A law whose mean is below one may have nearly all its mass below that mean.
  Mask lower = active && y < x + shape, upper = active && (!lower || x + shape < 1.0);
  Real lower_y = select(lower, y, 0.0), upper_x = select(upper, x, 0.0);
  Real c = select(active, 1.0, 0.0), t = 1.0, v = 0.0, below = 1.0, above = 0.0;
  Real density = shape, lean = shape * shape;
  product = select(active, product, 0.0);
  for (double k = 1; k <= 120 && any(active); ++k) {
    Real raised = shape + k, inverse = 1.0 / raised;
    v = select(active, (v + c) * (upper_x * (1 / k)), 0.0);
    c = select(active, c * (product * inverse * (1 / k)), 0.0);
    t = select(active, fma(t, lower_y * inverse, c), 0.0);
    below += t, above += v;
    density = fma(c, raised, density), lean = fma(c * raised, raised, lean);
    active = active && (t > 0x1p-56 * below || v > 0x1p-56 * above);
  }
  BetaSaddle saddle = gamma_saddle(shape, point);
  Scaled unit = (saddle.value() * Scaled{1.0, -wide_x}).over(shape);
  Tail tail{unit.times(below), lower};
  if (any(upper)) {
    Scaled central{1.0, -point.value};
    Mask general = upper && shape != 1.0;
    if (any(general)) {
      Argument wanted{{only_if(general, y), point.value.lo}, point.log_if_tiny};
      central = select(general, gamma_tail(shape, wanted, saddle).side(uniformly(false)), central);
    }
    if (any(lower && upper)) lower = lower && !(upper && tail.small.value() > 0.5);
    tail = {select(lower, tail.small, central + unit.times(above)), lower};
  }
  return {tail, unit.times(density), lean / density - y};
}

// The cosine and the sine of a moderate angle.
inline Pair<Real> cosine_and_sine(Real angle) {
  Real turns = angle * (1 / (2 * pi));
  Pair<Real> quarter = quarter_turn(turns - round_to_whole(turns));
  Real half_sine = 2.0 * quarter.first * quarter.second,
       half_cosine = fma(-2.0 * quarter.second, quarter.second, 1.0);
  return {fma(-2.0 * half_sine, half_sine, 1.0), 2.0 * half_sine * half_cosine};
}

// The inverse Laplace transform, by the midpoint rule on the circle through the saddle point. The integrand
// is a bell of width 1 / sqrt(size) over a simple pole, whose effect on the rule is known exactly
// (Trefethen and Weideman 2014). So the nodes need not crowd as the pole nears the circle, at the mean.
inline Probe marcum_by_contour(Wide shape, Wide x, const Argument& y, Mask active) {
  BesselSaddle saddle = bessel_saddle(shape, x, y);
  Real size = 2.0 * saddle.half_size, r = saddle.r.value.hi, rise = saddle.rise.hi;
  // With so many nodes to the turn, the rule errs by the chance of a count as far from its mean: e^-38.
  Real nodes = fma(8.8, sqrt(size), 13.0), step = 2 * pi / nodes;
  Real tilted = saddle.half_size + 0.5 * shape.hi;  // y / r
  Mask lower = rise < 0.0;
  Real pole = select(lower, r, 1.0 / r), distance = select(lower, -rise, rise / r);
  Real turn = select(lower, -pole, 1.0), sum = 0.0, mass = 0.0, velocity = 0.0;
  for (double j = 0.5; j < 24 && any(active); ++j) {
    Real angle = j * step, angle2 = angle * angle;
    Real versine = angle2 * polynomial(angle2, versine_ratio),
         shortfall = angle2 * polynomial(angle2, sine_shortfall);
    Real sine = fma(-angle, shortfall, angle), depth = size * versine;
    active = active && depth < 39.0;
    Pair<Real> phase = cosine_and_sine(shape.hi * shortfall * angle);
    Real height = select(active, exp(-depth), 0.0), real = height * phase.first,
         imaginary = height * phase.second;
    // The phase turns backwards, so `imaginary` is the negative of that part.
    Real change = fma(imaginary, sine, -real * versine);
    Real share = step / fma(2.0 * pole, versine, distance * distance);
    sum = select(active, fma(fma(turn, change, distance * real), share, sum), sum);
    mass = select(active, mass + real, mass);
    velocity = select(active, velocity + change, velocity);
  }
  Scaled peak{1 / pi, -saddle.deviance};
  // The pole counts only while it is nearer the circle than the saddle point of the rule's error.
  Mask near_pole = abs(rise) * (x.hi + tilted) < nodes;
  if (any(near_pole)) {
    Real reach = nodes * abs(log1p(rise));
    Real residue = exp(saddle.deviance - reach) / (1.0 + exp(-reach));
    sum = select(near_pole, fma(pi * select(lower, 1.0, r), residue, sum), sum);
  }
  return {{peak.times(sum).over(select(lower, 1.0, r)), lower},
          peak.times(tilted * step * (mass + velocity)),
          -fma(rise, tilted, x.hi * r * (velocity / (mass + velocity)))};
}

// The tail, with the density per unit of log y. y is above zero.
DISTLIB_OUTLINE Probe marcum(Wide shape, Wide x, const Argument& y) {
  Mask near = has_size_below(24, shape.hi, x.hi, y.value.hi);
  Mask far = !near && !is_nan(shape.hi + x.hi + y.value.hi);
  Probe probe{{{not_a_number}, near}, {not_a_number}, not_a_number};
  auto take = [&](Mask which, const Probe& found) {
    probe = {select(which, found.tail, probe.tail), select(which, found.density, probe.density),
             select(which, found.bend, probe.bend)};
  };
  if (any(near)) take(near, marcum_by_series(shape.hi, x, y, near));
  if (any(far)) take(far, marcum_by_contour(shape, x, y, far));
  return probe;
}

// log(y / (shape + x)) for the y at which the tail reaches the level.
DISTLIB_OUTLINE Wide marcum_quantile(Real shape, Wide x, Level level) {
  // The gamma law with the same two moments (Patnaik 1949), unless the count leads: then sqrt y is near
  // normal.
  Real mean = shape + x.hi, matched = mean / (1.0 + x.hi / mean);
  Real root = fma(normal_quantile(level), 0.5 / sqrt(matched), -0.125 / matched);
  Mask count_leads = x.hi > max(shape, 2.0) && root > -0.9;
  Real guess = 2.0 * log1p(root);
  if (!all(count_leads)) guess = select(count_leads, guess, guess_gamma_quantile(matched, level));
  // Near zero only the first term of the series counts.
  Real log_y = (level.log_below() + x.hi + log_gamma(shape + 1.0)) / shape;
  guess = select(exp(log_y) * (x.hi + 4.0) < shape + 1.0, log_y - log(mean), guess);
  return find_root(level, guess, log_spread(matched), [&](Wide t) {
    Argument y = (Magnitude::exp(t) * mean).argument();
    // A probe that overflows must still tell on which side of the root it is.
    y.value = select(y.value.hi > 1e305, Wide(1e305), y.value);
    return marcum(shape, x, y);
  });
}

// The integral over u > 0 of a function that lies within 12 of `centre`, and near zero vanishes like u log u.
// It is the trapezoid rule in t, where u = log(1 + e^t).
template <class Function>
inline Real integral_about(Real centre, Function function) {
  Real start = select(centre < 13.0, -22.0, floor(centre) - 12.0), sum = 0.0;
  DISTLIB_KEEP_LOOP
  for (int j = 0; j < 190; ++j) {
    Real t = start + 0.25 * j, fade = exp(-abs(t));
    Mask wanted = t < centre + 12.0;
    if (!any(wanted)) break;
    Real slope = select(t < 0.0, fade, 1.0) / (1.0 + fade);
    sum = select(wanted, fma(slope, function(max(t, 0.0) + log1p(fade)), sum), sum);
  }
  return 0.25 * sum;
}

}  // namespace distlib::DISTLIB_TARGET
