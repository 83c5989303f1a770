// What differs between code for the host and for a GPU.
//
// DISTLIB_TARGET names the build: avx512, avx2, neon, portable or cuda. All inline code lives in a
// namespace of that name, so that the linker cannot hand one processor another's copy of a function.
#pragma once

#ifdef __CUDA_ARCH__
#define DISTLIB_PRIMITIVE __forceinline__
#define DISTLIB_FLATTEN __forceinline__
#define DISTLIB_OUTLINE inline __noinline__
#define DISTLIB_RARE inline
// Not const, or each coefficient would be built from two immediates wherever it is used.
#define DISTLIB_TABLE __constant__
#define DISTLIB_UNROLL _Pragma("unroll")
#define DISTLIB_KEEP_LOOP _Pragma("unroll 1")
#else
#define DISTLIB_PRIMITIVE inline __attribute__((always_inline))
// Inlines every call below, which keeps packs in registers, except calls to DISTLIB_OUTLINE functions.
#define DISTLIB_FLATTEN inline __attribute__((flatten))
#define DISTLIB_OUTLINE inline __attribute__((noinline, flatten))
#define DISTLIB_RARE inline __attribute__((noinline, cold))
#define DISTLIB_TABLE inline constexpr
#define DISTLIB_UNROLL _Pragma("GCC unroll 32")
#define DISTLIB_KEEP_LOOP _Pragma("GCC unroll 1")
#endif

// The build looks for these at the start of a line, and makes kernels of what they name. A law is followed
// by its parameters, which are checked against its members there, and against its Python class on import.
#define DISTLIB_EXPORT_LAW(Law, ...) static_assert(sizeof(Law) > 0)
#define DISTLIB_EXPORT_SAMPLER(Law, ...) static_assert(sizeof(Law) > 0)
#define DISTLIB_EXPORT_FUNCTION(function) static_assert(sizeof(&function) > 0)

namespace distlib {

using i64 = long long;
using u64 = unsigned long long;
using u32 = unsigned int;

template <class A, class B>
constexpr bool is_same = false;
template <class A>
constexpr bool is_same<A, A> = true;

template <bool first, class A, class B>
struct Choice {
  using Type = A;
};
template <class A, class B>
struct Choice<false, A, B> {
  using Type = B;
};
template <bool first, class A, class B>
using Either = typename Choice<first, A, B>::Type;

}  // namespace distlib
