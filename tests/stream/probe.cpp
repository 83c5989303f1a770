// Runs pieces of the headers on chosen bits, for test_bits.py.
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>

// Every later use of Philox goes through the tracing one.
#define Philox QuietPhilox
#define philox quiet_philox
#include "random/philox.hpp"
#undef Philox
#undef philox

namespace distlib::portable {
struct Philox : QuietPhilox {
  Philox(Word low, Word high, u32 tag, const Key& key) : QuietPhilox(low, high, tag, key) {
    std::printf("%llu %u\n", u64(high) << 32 | low, tag);
  }
};
inline Block philox(Word low, Word high, u32 tag, const Key& key) {
  Philox{low, high, tag, key};
  return quiet_philox(low, high, tag, key);
}
}  // namespace distlib::portable

#include "cpu/plan.hpp"
#include "cpu/sample.hpp"
#include "cpu/tiles.cpp"
#include "cpu/variates.cpp"
#include "laws.hpp"

// For offsets from the mode, bisects for the heights at which the screen stops accepting and starts
// rejecting. Prints how often the exact test disagrees there, and the ratio of the two heights at the mode.
template <class Sampler, class Value>
void print_screen(const Sampler& sampler, Value value_at) {
  int wrong = 0;
  double at_mode = 0;
  for (double size = 0; size < 1e17; size = std::floor(size * 1.05 + 1)) {
    for (double offset : {size, -size}) {
      auto proposal = [&](double height) {
        return distlib::portable::HatProposal{{value_at(offset), false}, {offset, height}};
      };
      auto edge = [&](bool from_below) {
        double inside = from_below ? 1e-36 : 1e3, outside = from_below ? 1e3 : 1e-36;
        auto decides = [&](double height) {
          auto verdict = sampler.screen(proposal(height));
          return from_below ? verdict.accepted : verdict.rejected;
        };
        if (!decides(inside)) return 0.0;
        for (int step = 0; step < 40; ++step) {
          double middle = std::sqrt(inside * outside);
          (decides(middle) ? inside : outside) = middle;
        }
        wrong += sampler.accepts(proposal(inside)) != from_below;
        return inside;
      };
      double below = edge(true), above = edge(false);
      if (size == 0) at_mode = above / below;
    }
  }
  std::printf("%d %.9g\n", wrong, at_mode);
}

int main(int count, char** arguments) {
  using namespace distlib;
  using namespace distlib::portable;
  auto word = [&](int i) { return u32(std::atoll(arguments[i])); };
  if (!std::strcmp(arguments[1], "philox")) {
    Block block = quiet_philox(word(2), word(3), word(4), Key::of(word(6), word(7), word(5)));
    std::printf("%016llx %016llx\n", block.first, block.second);
  } else if (!std::strcmp(arguments[1], "radius")) {
    Pair<u32> fields{word(2), 12345};
    Pair<float> z =
        NormalSource::finish(NormalSource::begin(fields, [&] { return Pair<u32>{word(3), 0}; }), fields);
    std::printf("%.9g\n", std::hypot(double(z.first), double(z.second)));
  } else if (!std::strcmp(arguments[1], "screen") && count == 3) {
    PoissonRejection sampler({{}, std::atof(arguments[2])});
    print_screen(sampler, [&](double offset) { return sampler.mode + offset; });
  } else if (!std::strcmp(arguments[1], "screen")) {
    BinomialRejection sampler({{}, std::atof(arguments[2]), std::atof(arguments[3])});
    print_screen(sampler, [&](double offset) { return sampler.successes(sampler.mode + offset); });
  } else {
    static double draws[1000];
    View out, parameters[max_operands];
    out.storage = std::strcmp(arguments[3], "float32") ? Storage::float64 : Storage::float32;
    out.data = reinterpret_cast<char*>(draws), out.rank = 1, out.shape[0] = 1000, out.strides[0] = 8;
    for (int i = 4; i < count; ++i) parameters[i - 4].scalar = std::atof(arguments[i]);
    Launch launch = {};
    launch.key = Key::of(0, 0, 0);
    plan(launch, out, parameters, count - 4, nullptr);
#define TRACE(Law) \
  if (!std::strcmp(arguments[2], #Law)) sample<Law>(launch, 0, launch.size);
    EACH_LAW(TRACE)
  }
}
