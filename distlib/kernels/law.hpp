// What every family gets for free: the edges of its support, complements, logarithms and intervals.
//
// A law is an aggregate of its parameters, as Reals in their Python order, derived from Continuous or
// Discrete. It has:
//     Mask is_valid() const;
//     Real lower() const, upper() const;    the ends of the support
//     Scaled density(Real x) const;         for finite x in the support
//     Tail tail(Real x) const;              for x where neither tail is zero; whole for a discrete law
//     Real quantile(Level) const;           for a discrete law, a guess
//     Slopes<n> score(Real x) const;        for finite x in the support; see slopes.hpp
//     Slopes<n> velocity(Real x) const;     the same, but for a discrete law any whole x
// A lane whose answer is already known gets NaN, so loops should end on NaN.
#pragma once

#include "../core/function.hpp"
#include "../random/sampler.hpp"
#include "../special/tail.hpp"

namespace distlib::DISTLIB_TARGET {

struct Continuous {
  static constexpr bool is_discrete = false;
};

struct Discrete {
  static constexpr bool is_discrete = true;
};

template <class Law>
inline Scaled density_at(const Law& law, Real x, Mask wanted) {
  Mask inside = wanted && law.is_valid() && is_between(x, law.lower(), law.upper()) && is_finite(x);
  return select(inside, law.density(only_if(inside, x)), Scaled{only_if(law.is_valid() && x == x, 0.0)});
}

template <class Law>
inline Mask has_two_tails(const Law& law, Real x) {
  return law.is_valid() && x < law.upper() && (Law::is_discrete ? x >= law.lower() : x > law.lower());
}

template <class Law>
inline Tail tail_at(const Law& law, Real x) {
  if (Law::is_discrete) x = floor(x);
  Mask inside = has_two_tails(law, x);
  bool all_inside = all(inside);
  Tail tail = law.tail(__builtin_expect(all_inside, 1) ? x : only_if(inside, x));
  if (all_inside) return tail;
  return select(inside, tail, Tail{{only_if(law.is_valid() && x == x, 0.0)}, x < law.upper()});
}

// For callers that need several tails, and so gain little from inlining each.
template <class Law>
DISTLIB_OUTLINE Tail outlined_tail_at(const Law& law, Real x) {
  return tail_at(law, x);
}

template <class Law>
struct DensityKernel : InPlanes<Scaled> {
  static constexpr int arity = 1 + parameter_count<Law>;
  static Scaled begin(const Real* operands, int) {
    Real x = operands[0];
    return density_at(law_from<Law>(operands + 1), x, x == (Law::is_discrete ? floor(x) : x));
  }
  static Real finish(const Scaled& density, int variant) {
    Real value = variant & log_variant ? density.log() : density.value();
    return Law::is_discrete ? min(variant & log_variant ? 0.0 : 1.0, value) : value;
  }
};

template <class Law>
inline Real known_log_survival(const Law& law, Real x) {
  if (Law::is_discrete) x = floor(x);
  Mask inside = has_two_tails(law, x);
  Real known = law.tail(x).log_above + 0.0;
  if (all(inside)) return known;
  return select(inside, known, only_if(law.is_valid() && x == x, select(x < law.upper(), 0.0, -infinity)));
}

// A Tail as arrays hold it: the small side, with its factor negated if that is the upper one.
struct SignedTail {
  Scaled scaled;

  static SignedTail of(const Tail& tail) {
    return {{negate_if(!tail.is_lower, abs(tail.small.factor)), tail.small.exponent}};
  }
  Tail tail() const { return {{abs(scaled.factor), scaled.exponent}, !top_bit(to_bits(scaled.factor))}; }
};

template <class Law>
struct TailKernel {
  static constexpr int arity = 1 + parameter_count<Law>;
  static constexpr bool knows_log = is_same<decltype(Law().tail(Real())), TailWithLog>;
  static bool is_known(int variant) { return knows_log && variant == (upper_variant | log_variant); }

  static Tail begin(const Real* operands, int variant) {
    Law law = law_from<Law>(operands + 1);
    if constexpr (knows_log) {
      if (is_known(variant)) return {{1.0, known_log_survival(law, operands[0])}, Mask()};
    }
    return tail_at(law, operands[0]);
  }
  static Real finish(const Tail& tail, int variant) {
    return is_known(variant) ? tail.small.exponent.hi : tail.answer(variant);
  }
  static Planes<SignedTail> planes(const Tail& tail) { return Planes<SignedTail>::of(SignedTail::of(tail)); }
};

}  // namespace distlib::DISTLIB_TARGET
