// One vector register: the few operations that the compiler's vector extension does not express.
#pragma once

#include <utility>

#include "../core/target.hpp"

#ifdef __aarch64__
#include <arm_neon.h>
#else
// g++ 12 warns of the operands that its own AVX-512 intrinsics leave undefined.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop
#endif

namespace distlib::DISTLIB_TARGET::registers {

#if defined(__AVX512F__)
// Lanes then have ldexp and look_up.
#define DISTLIB_AVX512
constexpr int bytes = 64;
#elif defined(__AVX2__)
constexpr int bytes = 32;
#else
constexpr int bytes = 16;
#endif

template <class T, int size = bytes>
struct VectorOf {
  typedef T type __attribute__((vector_size(size)));
};
template <class T>
using Vector = typename VectorOf<T>::type;
using Doubles = Vector<double>;
using Floats = Vector<float>;
using HalfFloats = VectorOf<float, bytes / 2>::type;
using Longs = Vector<u64>;

// sign_bits gathers the top bit of each element; multiply_words multiplies the low 32 bits of each.
#if defined(__AVX512F__)
DISTLIB_PRIMITIVE Doubles fma(Doubles a, Doubles b, Doubles c) { return _mm512_fmadd_pd(a, b, c); }
DISTLIB_PRIMITIVE Floats fma(Floats a, Floats b, Floats c) { return _mm512_fmadd_ps(a, b, c); }
DISTLIB_PRIMITIVE Doubles sqrt(Doubles x) { return _mm512_sqrt_pd(x); }
DISTLIB_PRIMITIVE Floats sqrt(Floats x) { return _mm512_sqrt_ps(x); }
DISTLIB_PRIMITIVE Doubles min(Doubles a, Doubles b) { return _mm512_min_pd(a, b); }
DISTLIB_PRIMITIVE Floats min(Floats a, Floats b) { return _mm512_min_ps(a, b); }
DISTLIB_PRIMITIVE Doubles max(Doubles a, Doubles b) { return _mm512_max_pd(a, b); }
DISTLIB_PRIMITIVE Floats max(Floats a, Floats b) { return _mm512_max_ps(a, b); }
DISTLIB_PRIMITIVE Doubles floor(Doubles x) { return _mm512_floor_pd(x); }
DISTLIB_PRIMITIVE Doubles ldexp(Doubles x, Doubles k) { return _mm512_scalef_pd(x, k); }
DISTLIB_PRIMITIVE Doubles look_up(const double* table, Longs at) {
  return _mm512_permutex2var_pd(_mm512_loadu_pd(table), __m512i(at), _mm512_loadu_pd(table + 8));
}
DISTLIB_PRIMITIVE Floats ldexp(Floats x, Floats k) { return _mm512_scalef_ps(x, k); }
DISTLIB_PRIMITIVE Longs multiply_words(Longs a, Longs b) {
  return Longs(_mm512_mul_epu32(__m512i(a), __m512i(b)));
}
DISTLIB_PRIMITIVE Longs load_widened(const int* from) {
  return Longs(_mm512_cvtepu32_epi64(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(from))));
}
#elif defined(__AVX2__)
DISTLIB_PRIMITIVE Doubles fma(Doubles a, Doubles b, Doubles c) { return _mm256_fmadd_pd(a, b, c); }
DISTLIB_PRIMITIVE Floats fma(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }
DISTLIB_PRIMITIVE Doubles sqrt(Doubles x) { return _mm256_sqrt_pd(x); }
DISTLIB_PRIMITIVE Floats sqrt(Floats x) { return _mm256_sqrt_ps(x); }
DISTLIB_PRIMITIVE Doubles min(Doubles a, Doubles b) { return _mm256_min_pd(a, b); }
DISTLIB_PRIMITIVE Floats min(Floats a, Floats b) { return _mm256_min_ps(a, b); }
DISTLIB_PRIMITIVE Doubles max(Doubles a, Doubles b) { return _mm256_max_pd(a, b); }
DISTLIB_PRIMITIVE Floats max(Floats a, Floats b) { return _mm256_max_ps(a, b); }
DISTLIB_PRIMITIVE Doubles floor(Doubles x) { return _mm256_floor_pd(x); }
DISTLIB_PRIMITIVE u32 sign_bits(Doubles x) { return _mm256_movemask_pd(x); }
DISTLIB_PRIMITIVE u32 sign_bits(Floats x) { return _mm256_movemask_ps(x); }
DISTLIB_PRIMITIVE Longs multiply_words(Longs a, Longs b) {
  return Longs(_mm256_mul_epu32(__m256i(a), __m256i(b)));
}
DISTLIB_PRIMITIVE Longs load_widened(const int* from) {
  return Longs(_mm256_cvtepu32_epi64(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from))));
}
#else
DISTLIB_PRIMITIVE Doubles fma(Doubles a, Doubles b, Doubles c) { return vfmaq_f64(c, a, b); }
DISTLIB_PRIMITIVE Floats fma(Floats a, Floats b, Floats c) { return vfmaq_f32(c, a, b); }
DISTLIB_PRIMITIVE Doubles sqrt(Doubles x) { return vsqrtq_f64(x); }
DISTLIB_PRIMITIVE Floats sqrt(Floats x) { return vsqrtq_f32(x); }
DISTLIB_PRIMITIVE Doubles min(Doubles a, Doubles b) { return a < b ? a : b; }
DISTLIB_PRIMITIVE Floats min(Floats a, Floats b) { return a < b ? a : b; }
DISTLIB_PRIMITIVE Doubles max(Doubles a, Doubles b) { return a > b ? a : b; }
DISTLIB_PRIMITIVE Floats max(Floats a, Floats b) { return a > b ? a : b; }
DISTLIB_PRIMITIVE Doubles floor(Doubles x) { return vrndmq_f64(x); }
DISTLIB_PRIMITIVE u32 sign_bits(Doubles x) { return u32(Longs(x)[0] >> 63 | Longs(x)[1] >> 63 << 1); }
DISTLIB_PRIMITIVE u32 sign_bits(Floats x) {
  return vaddvq_u32(Vector<u32>(x) >> 31 << Vector<u32>{0, 1, 2, 3});
}
DISTLIB_PRIMITIVE Longs multiply_words(Longs a, Longs b) {
  return Longs(vmull_u32(vmovn_u64(uint64x2_t(a)), vmovn_u64(uint64x2_t(b))));
}
DISTLIB_PRIMITIVE Longs load_widened(const int* from) { return Longs(vmovl_s32(vld1_s32(from))); }
#endif

// Moves each odd word down to where multiply_words reads. AVX-512 has only two vector units, but a load can
// make this move without either; that is slower to finish, and pays only where they are busy.
DISTLIB_PRIMITIVE Longs odd_words(Longs x, [[maybe_unused]] bool is_busy) {
#ifdef __AVX512F__
  if (is_busy) {
    Longs moved;
    asm("vmovshdup %1, %0" : "=v"(moved) : "m"(x));
    return moved;
  }
#endif
  return x >> 32;
}

// The outcome of a comparison in each element: a bit of a mask register, or else all ones or all zeros.
#ifdef __AVX512F__
template <class T>
using Flags = Either<sizeof(T) == 8, __mmask8, __mmask16>;

#define DISTLIB_COMPARISON(name, op, code)                                                         \
  DISTLIB_PRIMITIVE __mmask8 name(Doubles a, Doubles b) { return _mm512_cmp_pd_mask(a, b, code); } \
  DISTLIB_PRIMITIVE __mmask16 name(Floats a, Floats b) { return _mm512_cmp_ps_mask(a, b, code); }
DISTLIB_PRIMITIVE __mmask8 top_bits(Longs x) { return _mm512_movepi64_mask(__m512i(x)); }
DISTLIB_PRIMITIVE __mmask16 top_bits(Vector<u32> x) { return _mm512_movepi32_mask(__m512i(x)); }
DISTLIB_PRIMITIVE u32 flag_bits(u32 flags) { return flags; }
DISTLIB_PRIMITIVE bool any(__mmask8 a, __mmask8 b) { return !_kortestz_mask8_u8(a, b); }
DISTLIB_PRIMITIVE bool any(__mmask16 a) { return a; }
DISTLIB_PRIMITIVE Doubles blend(__mmask8 which, Doubles a, Doubles b) {
  return _mm512_mask_blend_pd(which, b, a);
}
DISTLIB_PRIMITIVE Floats blend(__mmask16 which, Floats a, Floats b) {
  return _mm512_mask_blend_ps(which, b, a);
}
DISTLIB_PRIMITIVE Longs incremented(__mmask8 which, Longs x, u64 step) {
  return Longs(_mm512_mask_add_epi64(__m512i(x), which, __m512i(x), _mm512_set1_epi64(step)));
}
#else
template <class T>
using Flags = decltype(Vector<T>() < Vector<T>());

#define DISTLIB_COMPARISON(name, op, code) \
  template <class V>                       \
  DISTLIB_PRIMITIVE auto name(V a, V b) {  \
    return a op b;                         \
  }
DISTLIB_PRIMITIVE Flags<double> top_bits(Longs x) { return Flags<double>(x) < 0; }
DISTLIB_PRIMITIVE Flags<float> top_bits(Vector<u32> x) { return Flags<float>(x) < 0; }
DISTLIB_PRIMITIVE u32 flag_bits(Flags<double> flags) { return sign_bits(Doubles(flags)); }
DISTLIB_PRIMITIVE u32 flag_bits(Flags<float> flags) { return sign_bits(Floats(flags)); }
template <class... Registers>
DISTLIB_PRIMITIVE bool any(Registers... regs) {
  return flag_bits((regs | ...));
}
template <class V>
DISTLIB_PRIMITIVE V blend(decltype(V() < V()) which, V a, V b) {
  return which < 0 ? a : b;
}
DISTLIB_PRIMITIVE Longs incremented(Flags<double> which, Longs x, u64 step) {
  return x - Longs(which) * step;
}
#endif
DISTLIB_COMPARISON(less, <, _CMP_LT_OQ)
DISTLIB_COMPARISON(at_most, <=, _CMP_LE_OQ)
DISTLIB_COMPARISON(equal, ==, _CMP_EQ_OQ)
DISTLIB_COMPARISON(unequal, !=, _CMP_NEQ_UQ)
#undef DISTLIB_COMPARISON

template <class T, int size = bytes>
constexpr auto indices = std::make_integer_sequence<int, size / sizeof(T)>();

template <class T, int... i>
DISTLIB_PRIMITIVE Vector<T> broadcast(T value, std::integer_sequence<int, i...>) {
  return Vector<T>{(void(i), value)...};
}

template <class T, int... i>
DISTLIB_PRIMITIVE Vector<T> gather(const T* values, const int* at, std::integer_sequence<int, i...>) {
  return Vector<T>{values[at[i]]...};
}

// Element j of the result is element pick[j] of a and b laid end to end.
template <int... pick, class V>
DISTLIB_PRIMITIVE V shuffle(V a, V b) {
#ifdef __clang__
  return __builtin_shufflevector(a, b, pick...);
#else
  return __builtin_shuffle(a, b, decltype(a < b){pick...});
#endif
}

// Alternates a and b from the first or the second half of every 16 bytes. Staying within those is what
// makes it one instruction.
template <int half, class V, int... i>
DISTLIB_PRIMITIVE V interleave(V a, V b, std::integer_sequence<int, i...>) {
  constexpr int size = sizeof...(i), group = size * 16 / bytes;
  return shuffle<(i / group * group + half * group / 2 + i % group / 2 + i % 2 * size)...>(a, b);
}

// In every 16 bytes, the low or the high words of a and then of b. As floats, that is one instruction.
template <int half, int... i>
DISTLIB_PRIMITIVE Floats words(Longs a, Longs b, std::integer_sequence<int, i...>) {
  return shuffle<(i / 4 * 4 + i % 2 * 2 + half + i / 2 % 2 * int(sizeof...(i)))...>(Floats(a), Floats(b));
}

template <int... i>
DISTLIB_PRIMITIVE Floats narrow(Doubles first, Doubles second, std::integer_sequence<int, i...>) {
  HalfFloats a = __builtin_convertvector(first, HalfFloats), b = __builtin_convertvector(second, HalfFloats);
  return Floats{a[i]..., b[i]...};
}

template <int half, int... i>
DISTLIB_PRIMITIVE Doubles widen(Floats x, std::integer_sequence<int, i...>) {
  return __builtin_convertvector((HalfFloats{x[half * sizeof...(i) + i]...}), Doubles);
}

}  // namespace distlib::DISTLIB_TARGET::registers
