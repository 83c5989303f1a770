// Many gamma variates for one draw. The method is that of gammas.hpp, but as in cpu/variates.hpp each step
// has a loop of its own, over a tile of variates.
#pragma once

#include "../core/rows.hpp"
#include "../random/gammas.hpp"

namespace distlib::DISTLIB_TARGET {

constexpr int gamma_tile = lane_count > 1 ? lane_count : 2;
// Stands in for a variate that is not wanted. It is hardly ever rejected, which would cost its partner.
constexpr double spare_shape = 1e9;

class TileOfHats {
 public:
  // If every lane has the same shapes, the lanes can share out their roots and quotients.
  TileOfHats(const Real* shapes, int count, bool is_shared)
      : shapes_(shapes), is_shared_(lane_count > 1 && is_shared), along_(spare_shape) {
    if (!is_shared_) return;
    Lanes lanes = Lanes::of(spare_shape);
    for (int i = 0; i < count; ++i) lanes.lane[i % lane_count] = first_lane(shapes[i]);
    along_ = of(lanes.joined());
  }

  GammaHat operator[](int i) const {
    if (!is_shared_) return of(shapes_[i]);
    GammaHat hat = along_;
    hat.d = lane_of(along_.d, i), hat.c = lane_of(along_.c, i), hat.boost = lane_of(along_.boost, i);
    return hat;
  }

 private:
  static GammaHat of(Real shape) { return GammaHat(select(shape == 1.0, spare_shape, shape)); }
  static double lane_of(const Real& x, int i) { return reinterpret_cast<const double*>(&x)[i]; }

  const Real* shapes_;
  bool is_shared_;
  GammaHat along_;
};

// Draws an even `count` of variates, at most a tile, as values[i] e^log_factors[i]. The shapes must be valid.
// Neighbours are accepted together, and read `block_at(pair, sub_draw, attempt)`.
template <class BlockAt>
inline void draw_gammas(const Real* shapes, int count, bool is_shared, BlockAt block_at,
                        const Scratch& values, const Scratch& log_factors) {
  constexpr int most = gamma_tile / 2;
  const TileOfHats hats(shapes, count, is_shared);
  int open[most], left = 0;
  Mask pending[most];
  for (int i = 0; i < count; i += 2) {
    open[left] = i / 2, pending[left] = shapes[i] != 1.0 || shapes[i + 1] != 1.0;
    left += any(pending[left]);
  }
  DISTLIB_KEEP_LOOP
  for (u32 attempt = 0; attempt < attempt_limit; ++attempt) {
    if (!left) break;
    Block blocks[most];
    Real squared_radii[most];
    GammaTrial trials[most];
    auto each_pair = [&, pairs = left](auto step) {
      DISTLIB_KEEP_LOOP
      for (int k = 0; k < pairs; ++k) step(most > 1 ? k : 0);
    };
    each_pair([&](int k) { blocks[k] = block_at(open[k], first_own_sub_draw, attempt); });
    each_pair([&](int k) { squared_radii[k] = GammaSource::begin(blocks[k], None()); });
    each_pair([&](int k) { trials[k] = GammaSource::finish(squared_radii[k], blocks[k]); });
    left = 0;
    each_pair([&](int k) {
      const int i = 2 * open[k];
      const GammaHat first = hats[i], second = hats[i + 1];
      Real y = first.c * trials[k].z.first, w = second.c * trials[k].z.second, u = trials[k].u;
      values[i] = select(pending[k], first.value(y), values[i]);
      values[i + 1] = select(pending[k], second.value(w), values[i + 1]);
      Mask rest = pending[k] && !(first.loss(y) + second.loss(w) < (1.0 - u) * (1.0 + min(min(y, w), 0.0)));
      if (any(rest)) rest = rest && !(log_of_normal(u) < first.log_acceptance(y) + second.log_acceptance(w));
      open[left] = i / 2, pending[left] = rest;
      left += any(rest);
    });
  }
  // One exponential variate is the draw for a shape of one, and gives a smaller shape's factor.
  for (int i = 0; i < count; i += 2) {
    log_factors[i] = log_factors[i + 1] = 0.0;
    if (!any(min(shapes[i], shapes[i + 1]) <= 1.0)) continue;
    Block block = block_at(i / 2, first_own_sub_draw + 1, 0);
    DISTLIB_UNROLL
    for (int j = 0; j < 2; ++j) {
      Real shape = shapes[i + j], log_u = log_of_normal(uniform_from(j ? block.second : block.first));
      values[i + j] = select(shape == 1.0, -log_u, values[i + j]);
      if (any(shape < 1.0)) log_factors[i + j] = hats[i + j].boost * log_u;
    }
  }
}

}  // namespace distlib::DISTLIB_TARGET
