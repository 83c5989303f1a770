// Fills a window of supply.hpp, with the packs of one instruction set.
#include "../cpu/blocks.hpp"
#include "../numba/entries.hpp"
#include "../numba/sources.hpp"

namespace distlib::DISTLIB_TARGET {

__attribute__((flatten)) void fill_window(int source, const Key& key, u32 tag, u64 first, double* planes) {
  constexpr int packs = window_length / lane_count;
  const ConsecutiveStreams streams({0u, 0u, tag, &key}, first, numbered_lanes([](int lane) { return lane; }));
  Block blocks[packs];
  for_each_block(packs, key, streams, [&](int pack, const Block& block) { blocks[pack] = block; });
  WindowSources::with_source(source, [&](auto chosen) {
    using Source = decltype(chosen);
    for (int pack = 0; pack < packs; ++pack) {
      const auto variates =
          Planes<VariatesOf<Source>>::of(variates_from<Source, Real>(streams(pack), blocks[pack]));
      DISTLIB_UNROLL
      for (int j = 0; j < variates.count; ++j)
        store(planes + j * window_length + pack * lane_count, variates.plane[j]);
    }
  });
}

}  // namespace distlib::DISTLIB_TARGET
