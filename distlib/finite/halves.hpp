// The tree of a row's halves, down which halving.hpp shares out a count. Its nodes are listed breadth
// first, from the root.
#pragma once

#include "../finite/shares.hpp"

namespace distlib::DISTLIB_TARGET {

// Writes describe(left, right), of the sums of each node's halves, to the two rows of `out`. One more node
// follows, with all on its left. `sums` starts with each category's size.
// Frozen: a sampler reads this.
template <class Describe>
inline void describe_nodes(Scratch sums, const Matrices& out, Describe describe) {
  auto write = [&](i64 node, Real left, Real right) {
    const Pair<Real> numbers = describe(left, right);
    out[0].set(node, numbers.first), out[1].set(node, numbers.second);
  };
  const i64 size = out.first.size;
  DISTLIB_KEEP_LOOP
  for (i64 count = size, first = size - 1; count > 1; count -= count / 2) {
    first -= count / 2;
    DISTLIB_KEEP_LOOP
    for (i64 i = 0; i < count / 2; ++i) {
      const Real left = sums[2 * i], right = sums[2 * i + 1];
      write(first + i, left, right);
      sums[i] = left + right;
    }
    if (count % 2) sums[count / 2] = sums[count - 1];
  }
  write(size - 1, sums[0], 0.0);
}

inline Scratch copied(const Vectors& sizes, Scratch to) {
  DISTLIB_KEEP_LOOP
  for (i64 j = 0; j < sizes.size; ++j) to[j] = sizes[j];
  return to;
}

inline void sum_halves(Vectors sizes, Scratch sums, Matrices out) {
  describe_nodes(copied(sizes, sums), out, [](Real left, Real right) { return Pair<Real>{left, right}; });
}

// What a multinomial draw needs of a node.
// Frozen: a sampler reads these three.
inline Pair<Real> lighter_share_and_excess(Real left, Real right) {
  return {select(left + right > 0.0, min(left, right) / (left + right), 0.0), left - right};
}
inline void split_shares(Vectors shares, Scratch sums, Matrices out) {
  describe_nodes(copied(shares, sums), out, lighter_share_and_excess);
}
inline void split_weights(Vectors weights, Vectors total, double is_log, Scratch sums, Matrices out) {
  const WeightSum whole = WeightSum::read(total);
  DISTLIB_KEEP_LOOP
  for (i64 j = 0; j < weights.size; ++j) sums[j] = weight_share(weights[j], whole, is_log).value();
  describe_nodes(sums, out, lighter_share_and_excess);
}

DISTLIB_EXPORT_ROWS(sum_halves);
DISTLIB_EXPORT_ROWS(split_shares);
DISTLIB_EXPORT_ROWS(split_weights);

}  // namespace distlib::DISTLIB_TARGET
