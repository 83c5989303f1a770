// What CuPy's float16 needs of CUDA's header of this name.
#pragma once

struct __half_raw {
  unsigned short x;
};

struct half {
  _Float16 value;

  half() = default;
  template <class Number>
  half(Number x) : value(x) {}
  half(__half_raw raw) : value(__builtin_bit_cast(_Float16, raw)) {}
  operator float() const { return value; }
  operator __half_raw() const { return __builtin_bit_cast(__half_raw, value); }
};

inline unsigned short __half_as_ushort(half x) { return __half_raw(x).x; }
inline half __ushort_as_half(unsigned short bits) { return __half_raw{bits}; }
