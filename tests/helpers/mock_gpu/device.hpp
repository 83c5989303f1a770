// The part of CUDA C++ that CuPy's kernels use, for the host.
#pragma once

#include <assert.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <initializer_list>

#include "grid.hpp"
#include "libm.hpp"

#define __CUDACC_VER_MAJOR__ 13
#define __host__
#define __device__
#define __global__
#define __forceinline__ inline
#define __shared__ alignas(16) static

template <class T>
struct complex;

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __clz(unsigned x) { return x ? __builtin_clz(x) : 32; }
inline float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
inline int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
inline double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }
inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }

inline void __syncthreads() { mock::wait_for_block(); }
inline void __syncwarp() { mock::wait_for_warp(); }

// Gives the value that a thread of this warp has.
template <class T>
T shuffled(T value, unsigned thread) {
  static T lanes[mock::warp_size];
  lanes[threadIdx.x % mock::warp_size] = value;
  __syncwarp();
  value = lanes[thread % mock::warp_size];
  __syncwarp();
  return value;
}

template <class T>
T __shfl_xor_sync(unsigned, T value, unsigned mask, int = mock::warp_size) {
  return shuffled(value, threadIdx.x ^ mask);
}

template <class T>
T __shfl_up_sync(unsigned, T value, unsigned distance, int = mock::warp_size) {
  return shuffled(value, threadIdx.x % mock::warp_size < distance ? threadIdx.x : threadIdx.x - distance);
}

// Only one thread runs at a time.
#define MOCK_ATOMICS(T)                            \
  inline T atomicAdd(T* address, T value) {        \
    T old = *address;                              \
    return *address += value, old;                 \
  }                                                \
  inline T atomicCAS(T* address, T was, T now) {   \
    T old = *address;                              \
    return *address = old == was ? now : old, old; \
  }
MOCK_ATOMICS(int)
MOCK_ATOMICS(unsigned)
MOCK_ATOMICS(unsigned long long)
MOCK_ATOMICS(float)
MOCK_ATOMICS(double)

namespace mock {

template <size_t... i, class... Parameters>
void call(void (*kernel)(Parameters...), void** arguments) {
  if constexpr (sizeof...(i) == sizeof...(Parameters))
    kernel(*static_cast<Parameters*>(arguments[i])...);
  else
    call<i..., sizeof...(i)>(kernel, arguments);
}

}  // namespace mock

#define MOCK_EXPORT(kernel, traits)                                                                        \
  extern "C" [[gnu::externally_visible]] void launch_##kernel(unsigned blocks, unsigned threads,           \
                                                              void** all) {                                \
    mock::run_grid([](void** arguments) { mock::call(kernel, arguments); }, all, blocks, threads, traits); \
  }
