// CUDA's elementary functions, which are as good as the host's to an ulp or two but have other bits.
#pragma once

namespace mock {

// Moves a quarter of all results by an ulp. One that is short, or equal to an argument, is taken to be exact.
inline double roughened(double result, double x, double y = 0) {
  const auto bits = __builtin_bit_cast(unsigned long long, result);
  const double size = __builtin_fabs(result);
  if (!(size > 1e-300 && size < 1e308) || !(bits & 0xffffff) || size == __builtin_fabs(x) ||
      size == __builtin_fabs(y))
    return result;
  const unsigned eighth = bits * 0x9e3779b97f4a7c15 >> 61;
  return __builtin_bit_cast(double, bits + (eighth == 0) - (eighth == 1));
}

}  // namespace mock

#define MOCK_EXACT(name)                                       \
  inline double name(double x) { return __builtin_##name(x); } \
  inline float name(float x) { return __builtin_##name##f(x); }
#define MOCK_EXACT_OF_TWO(name)                                             \
  inline double name(double x, double y) { return __builtin_##name(x, y); } \
  inline float name(float x, float y) { return __builtin_##name##f(x, y); }
#define MOCK_ROUGH(name)                                                           \
  inline double name(double x) { return mock::roughened(__builtin_##name(x), x); } \
  inline float name(float x) { return __builtin_##name##f(x); }
#define MOCK_ROUGH_OF_TWO(name)                                                                    \
  inline double name(double x, double y) { return mock::roughened(__builtin_##name(x, y), x, y); } \
  inline float name(float x, float y) { return __builtin_##name##f(x, y); }
#define MOCK_TEST(name)                                      \
  inline bool name(double x) { return __builtin_##name(x); } \
  inline bool name(float x) { return __builtin_##name(x); }
#define MOCK_ORDERED(T)                            \
  inline T min(T x, T y) { return x < y ? x : y; } \
  inline T max(T x, T y) { return x < y ? y : x; }
// These drop a NaN, and put -0 below 0.
#define MOCK_ORDERED_REALS(T)                                                           \
  inline T fmin(T x, T y) { return y != y || x < y || (x == y && signbit(x)) ? x : y; } \
  inline T fmax(T x, T y) { return y != y || x > y || (x == y && signbit(y)) ? x : y; } \
  inline T min(T x, T y) { return fmin(x, y); }                                         \
  inline T max(T x, T y) { return fmax(x, y); }

MOCK_EXACT(sqrt)
MOCK_EXACT(fabs)
MOCK_EXACT(floor)
MOCK_EXACT(ceil)
MOCK_EXACT(trunc)
MOCK_EXACT(rint)
MOCK_EXACT_OF_TWO(copysign)
MOCK_EXACT_OF_TWO(fmod)
MOCK_EXACT_OF_TWO(nextafter)
MOCK_ROUGH(exp)
MOCK_ROUGH(exp2)
MOCK_ROUGH(expm1)
MOCK_ROUGH(log)
MOCK_ROUGH(log2)
MOCK_ROUGH(log10)
MOCK_ROUGH(log1p)
MOCK_ROUGH(cbrt)
MOCK_ROUGH(sin)
MOCK_ROUGH(cos)
MOCK_ROUGH(tan)
MOCK_ROUGH(asin)
MOCK_ROUGH(atan)
MOCK_ROUGH(sinh)
MOCK_ROUGH(asinh)
MOCK_ROUGH(cosh)
MOCK_ROUGH(tanh)
MOCK_ROUGH_OF_TWO(pow)
MOCK_ROUGH_OF_TWO(hypot)
MOCK_ROUGH_OF_TWO(atan2)
MOCK_TEST(isnan)
MOCK_TEST(isinf)
MOCK_TEST(isfinite)
MOCK_TEST(signbit)
MOCK_ORDERED(int)
MOCK_ORDERED(unsigned)
MOCK_ORDERED(long)
MOCK_ORDERED(long long)
MOCK_ORDERED(unsigned long long)
MOCK_ORDERED_REALS(float)
MOCK_ORDERED_REALS(double)

inline float fminf(float x, float y) { return fmin(x, y); }
inline float fmaxf(float x, float y) { return fmax(x, y); }
inline float fabsf(float x) { return fabs(x); }
inline double ldexp(double x, int exponent) { return __builtin_ldexp(x, exponent); }
inline double frexp(double x, int* exponent) { return __builtin_frexp(x, exponent); }
inline int abs(int x) { return x < 0 ? -x : x; }
inline long long abs(long long x) { return x < 0 ? -x : x; }
inline float abs(float x) { return fabs(x); }
inline double abs(double x) { return fabs(x); }
