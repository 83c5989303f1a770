/* PTX's types, and the operations that C lacks. */
#include <fenv.h>

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned u32;
typedef unsigned long long u64;
typedef signed char s8;
typedef short s16;
typedef int s32;
typedef long long s64;
typedef float f32;
typedef double f64;
typedef union {
  u8 u8;
  u16 u16;
  u32 u32;
  u64 u64;
  s8 s8;
  s16 s16;
  s32 s32;
  s64 s64;
  f32 f32;
  f64 f64;
} reg;

/* The NaN that arithmetic gives. The ISA leaves float64's open, so this one differs from the canonical. */
static f32 result_f32(f32 x) { return x == x ? x : (reg){.u32 = 0x7fffffff}.f32; }
static f64 result_f64(f64 x) { return x == x ? x : (reg){.u64 = 0xfff8000000000000}.f64; }
static f32 flush(f32 x) { return __builtin_fabsf(x) < 0x1p-126f ? __builtin_copysignf(0, x) : x; }

/* A number beats a NaN, and -0 is less than +0. */
static f64 least(f64 a, f64 b) {
  return a != a ? b : b != b ? a : a == b ? (__builtin_signbit(a) ? a : b) : a < b ? a : b;
}
static f64 greatest(f64 a, f64 b) {
  return a != a ? b : b != b ? a : a == b ? (__builtin_signbit(a) ? b : a) : a > b ? a : b;
}

static u64 saturate(f64 whole, int bits, int is_signed, u64 if_nan) {
  u64 top = ~0ull >> (64 - bits + is_signed);
  f64 past = __builtin_ldexp(1, bits - is_signed);
  if (whole != whole) return if_nan;
  if (whole >= past) return top;
  if (is_signed) return whole <= -past ? ~top : (u64)(s64)whole;
  return whole <= 0 ? 0 : (u64)whole;
}

static u64 extract_field(u64 a, u32 start, u32 length, u32 bits, int is_signed) {
  start &= 255, length &= 255;
  u64 sign = is_signed && length ? a >> (start + length < bits ? start + length - 1 : bits - 1) & 1 : 0;
  u64 d = 0;
  for (u32 i = 0; i < bits; ++i) d |= (i < length && start + i < bits ? a >> (start + i) & 1 : sign) << i;
  return d;
}
static u64 insert_field(u64 a, u64 b, u32 start, u32 length, u32 bits) {
  start &= 255, length &= 255;
  for (u32 i = 0; i < length && start + i < bits; ++i)
    b = (b & ~(1ull << (start + i))) | (a >> i & 1) << (start + i);
  return b;
}
static u32 permute(u32 a, u32 b, u32 selectors) {
  u32 d = 0;
  for (int i = 0; i < 4; ++i, selectors >>= 4) {
    u8 byte = ((u64)b << 32 | a) >> 8 * (selectors & 7);
    d |= (u32)(selectors & 8 ? (byte & 128 ? 255 : 0) : byte) << 8 * i;
  }
  return d;
}
