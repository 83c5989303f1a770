// Which builds of the kernels this processor can run.
#pragma once

#include <string_view>

namespace distlib {

inline bool processor_has(std::string_view instruction_set) {
#ifdef __x86_64__
  bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  if (instruction_set == "avx2") return avx2;
  if (instruction_set == "avx512") {
    return avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
           __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw");
  }
#endif
  return instruction_set == "portable" || instruction_set == "neon";
}

}  // namespace distlib
