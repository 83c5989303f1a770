// What CuPy's bfloat16 needs of CUDA's header of this name.
#pragma once

struct __nv_bfloat16 {
  unsigned short bits;

  __nv_bfloat16() = default;
  __nv_bfloat16(float x) {
    const unsigned wide = __float_as_int(x);
    bits = isnan(x) ? 0x7fff : (wide + 0x7fff + (wide >> 16 & 1)) >> 16;
  }
  operator float() const { return __int_as_float(unsigned(bits) << 16); }
};

inline unsigned short __bfloat16_as_ushort(__nv_bfloat16 x) { return x.bits; }
inline __nv_bfloat16 __ushort_as_bfloat16(unsigned short x) { return __builtin_bit_cast(__nv_bfloat16, x); }
inline bool __hisnan(__nv_bfloat16 x) { return isnan(float(x)); }
inline bool __hisinf(__nv_bfloat16 x) { return isinf(float(x)); }
