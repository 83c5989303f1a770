// What a family tells the sampling loops, and the parts of those loops that both devices share.
//
// A family specialises Sampling<Law> with a direct sampler, a rejection sampler or both.
//
// A direct sampler maps one variate to one draw:
//     using Source = ...;                    see variates.hpp
//     Direct(const Law&);
//     V operator()(V variate) const;
// Beside a rejection sampler it has `static Mask applies(const Law&)`, and the other takes the rest.
//
// A rejection sampler is written as steps, which the CPU runs over tiles and the GPU in each thread:
//     Rejection(const Law&);
//     Proposal propose(const Stream&) const;
// It may name a `Source`, whose variates from the attempt's first block are then propose's second argument.
// If it accepts only by a squeeze it gives a Squeezed proposal, and a costly test decides the rest. A cheap
// screen may come before that:
//     Verdict screen(const Squeezed<Memo>&) const;
//     Mask accepts(const Squeezed<Memo>&) const;
#pragma once

#include "../core/storage.hpp"
#include "../random/variates.hpp"

namespace distlib::DISTLIB_TARGET {

struct Proposal {
  Real value;
  Mask accepted;
};

template <class Memo>
struct Squeezed : Proposal {
  Memo memo;  // the Reals that the test needs besides the value
};

struct Verdict {
  SingleMask accepted, rejected;
};

// Whether draws are held within the support after rounding, which matters where its ends are parameters.
enum class Ends { ignored, included, excluded };

struct None {};

struct SamplingDefaults {
  using Direct = None;
  using DirectSingle = None;  // a twin in float32 arithmetic, for the narrow types
  using DirectCached = None;  // a twin with the same results, faster for scalar parameters
  using Rejection = None;
  static constexpr bool direct_may_decline = false;  // by giving NaN, which passes the element to Rejection
  static constexpr bool direct_is_affine = false;    // and so too cheap for a loop of its own on the CPU
  static constexpr Ends ends = Ends::ignored;
};

// Each specialisation also has a `family_number`, which goes in the stream's tag.
template <class Law>
struct Sampling;

template <class Law>
constexpr int parameter_count = sizeof(Law) / sizeof(Real);

template <class Law, class... Taken>
DISTLIB_PRIMITIVE Law law_from(const Real* parameters, Taken... taken) {
  if constexpr (sizeof...(Taken) == parameter_count<Law>)
    return {{}, taken...};
  else
    return law_from<Law>(parameters + 1, taken..., *parameters);
}

template <class T>
constexpr bool exists = !is_same<T, None>;

template <class Rejection, class = void>
constexpr bool has_test = false;
template <class Rejection>
constexpr bool has_test<Rejection, decltype(void(&Rejection::accepts))> = true;

template <class Rejection, class = void>
constexpr bool has_screen = false;
template <class Rejection>
constexpr bool has_screen<Rejection, decltype(void(&Rejection::screen))> = true;

template <class Rejection, class = void>
constexpr bool has_source = false;
template <class Rejection>
constexpr bool has_source<Rejection, decltype(void(sizeof(typename Rejection::Source)))> = true;

template <class V>
inline V or_nan(Mask valid, V x) {
  if (all(valid)) return x;
  return select(to_lanes<V>(select(valid, 1.0, 0.0)) != V(0), x, to_lanes<V>(not_a_number));
}

template <class Law>
inline Stream stream_of(const Key& key, Format format) {
  Precision precision = format.is_narrow() ? Precision::float32 : Precision::float64;
  return Stream::of(key, Sampling<Law>::family_number, Law::is_discrete ? Precision::discrete : precision);
}

template <class Law>
inline Mask takes_direct(const Law& law) {
  using S = Sampling<Law>;
  if constexpr (!exists<typename S::Rejection>)
    return law.is_valid();
  else if constexpr (!exists<typename S::Direct>)
    return uniformly(false);
  else
    return law.is_valid() && S::Direct::applies(law);
}

template <class Rejection>
inline auto proposal_of(const Rejection& sampler, const Stream& stream) {
  if constexpr (has_source<Rejection>)
    return sampler.propose(stream, variates_from<typename Rejection::Source, Real>(stream, stream.block()));
  else
    return sampler.propose(stream);
}

// One attempt, with its test if it needs one.
template <class Rejection>
inline Proposal decided_proposal(const Rejection& sampler, const Stream& stream, Mask wanted) {
  auto proposal = proposal_of(sampler, stream);
  if constexpr (has_test<Rejection>) {
    Mask undecided = wanted && !proposal.accepted;
    if constexpr (has_screen<Rejection>) {
      Verdict verdict = sampler.screen(proposal);
      proposal.accepted = proposal.accepted || widen(verdict.accepted);
      undecided = wanted && !(proposal.accepted || widen(verdict.rejected));
    }
    if (any(undecided)) proposal.accepted = proposal.accepted || (undecided && sampler.accepts(proposal));
  }
  return proposal;
}

// Repeats the steps until each pending lane has a draw; the others get NaN.
template <class Rejection>
inline Real draw_until_accepted(const Rejection& sampler, const Stream& stream, Mask pending) {
  Real value = not_a_number;
  DISTLIB_KEEP_LOOP
  for (u32 attempt = 0; attempt < attempt_limit; ++attempt) {
    Proposal proposal = decided_proposal(sampler, stream.attempt(attempt), pending);
    value = select(pending && proposal.accepted, proposal.value, value);
    pending = pending && !proposal.accepted;
    if (!any(pending)) break;
  }
  return value;
}

// Holds draws between the first and the last value of the output type that lie in the support.
// Clamping to those before rounding gives what clamping after it would.
template <class Law, class V>
struct Confinement {
  static constexpr Ends ends = Sampling<Law>::ends;
  V least = V(0), greatest = V(0);

  Confinement(const Law& law, Format format) {
    if constexpr (ends != Ends::ignored) {
      Real low = law.lower(), high = law.upper();
      Real first = ends == Ends::excluded ? next_up(low) : low;
      Real last = ends == Ends::excluded ? next_down(high) : high;
      if (format.is_narrow()) {
        first = round_up(first, format);
        last = -round_up(-last, format);
        Real step = spacing(low, format);
        low = round_to_whole(low / step) * step;
      }
      Mask empty = first > last;
      least = to_lanes<V>(select(empty, low, first));
      greatest = to_lanes<V>(select(empty, low, last));
    }
  }

  V operator()(V x) const {
    if constexpr (ends == Ends::ignored)
      return x;
    else
      return min(greatest, max(least, x));
  }

 private:
  static Real spacing(Real x, Format format) {
    Real power = from_bits(to_bits(x) & u64(0x7ff0000000000000));
    return clamp(power * format.epsilon, format.least_subnormal, 0x1p900);
  }
  static Real round_up(Real x, Format format) {
    Real step = spacing(x, format);
    return ceil(x / step) * step + 0.0;
  }
};

}  // namespace distlib::DISTLIB_TARGET
