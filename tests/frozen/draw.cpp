// Writes a sampler's draws to standard output, for processors on which the tests have no Python.
// Arguments: law, storage code, item size, count, position, three key words, parameters.
// It fails unless the loops for scalar and for array parameters agree.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "cpu/plan.hpp"
#include "cpu/sample.hpp"
#include "laws.hpp"

int main(int count, char** arguments) {
  using namespace distlib;
  View out, parameters[max_operands];
  out.storage = Storage(std::atoi(arguments[2]));
  out.rank = 1, out.strides[0] = std::atoi(arguments[3]), out.shape[0] = std::atoi(arguments[4]);
  std::vector<char> bytes(out.shape[0] * out.strides[0]);
  out.data = bytes.data();
  for (int i = 9; i < count; ++i) parameters[i - 9].scalar = std::atof(arguments[i]);
  Launch launch;
  plan(launch, out, parameters, count - 9, nullptr);
  launch.position = std::strtoull(arguments[5], nullptr, 10);
  auto word = [&](int i) { return u32(std::atoll(arguments[i])); };
  launch.key = Key::of(word(6), word(7), word(8));
#define DRAW(Law) \
  if (!std::strcmp(arguments[1], #Law)) DISTLIB_TARGET::sample<DISTLIB_TARGET::Law>(launch, 0, launch.size);
  EACH_LAW(DRAW)
  std::vector<char> with_scalars = bytes;
  launch.all_scalar = false;
  EACH_LAW(DRAW)
  return bytes != with_scalars || std::fwrite(bytes.data(), 1, bytes.size(), stdout) != bytes.size();
}
