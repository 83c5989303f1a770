// Runs pieces of the headers on chosen bits, for test_bits.py.
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>

// Every later call of philox goes through the tracing one.
#define philox real_philox
#include "random/philox.hpp"
#undef philox

namespace distlib::portable {
inline Block philox(Word a, Word b, Word tag, Word d, u32 key0, u32 key1) {
  std::printf("%llu %u\n", u64(b) << 32 | a, tag);
  return real_philox(a, b, tag, d, key0, key1);
}
}  // namespace distlib::portable

#include "cpu/plan.hpp"
#include "cpu/sample.hpp"
#include "cpu/tiles.cpp"
#include "cpu/variates.cpp"
#include "laws.hpp"

int main(int count, char** arguments) {
  using namespace distlib;
  using namespace distlib::portable;
  auto word = [&](int i) { return u32(std::atoll(arguments[i])); };
  if (!std::strcmp(arguments[1], "philox")) {
    Block block = real_philox(word(2), word(3), word(4), word(5), word(6), word(7));
    std::printf("%016llx %016llx\n", block.first, block.second);
  } else if (!std::strcmp(arguments[1], "radius")) {
    Pair<float> z = NormalSource::variates(Pair<u32>{word(2), 12345}, [&] { return Pair<u32>{word(3), 0}; });
    std::printf("%.9g\n", std::hypot(double(z.first), double(z.second)));
  } else {
    static double draws[1000];
    View out, parameters[max_operands];
    out.storage = std::strcmp(arguments[3], "float32") ? Storage::float64 : Storage::float32;
    out.data = reinterpret_cast<char*>(draws), out.rank = 1, out.shape[0] = 1000, out.strides[0] = 8;
    for (int i = 4; i < count; ++i) parameters[i - 4].scalar = std::atof(arguments[i]);
    Launch launch = {};
    plan(launch, out, parameters, count - 4, nullptr);
#define TRACE(Law) \
  if (!std::strcmp(arguments[2], #Law)) sample<Law>(launch, 0, launch.size);
    EACH_LAW(TRACE)
  }
}
