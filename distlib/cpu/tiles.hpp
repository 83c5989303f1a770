// Cuts any layout and element type into short contiguous tiles of doubles, so that kernels see nothing else.
#pragma once

#include "../core/storage.hpp"

namespace distlib::DISTLIB_TARGET {

// Short enough for the first-level cache.
constexpr int tile_size = 1024;
// A sampler with scalar parameters has no operands to hold, and spreads its set-up and the last attempts of
// its rejections over longer tiles.
constexpr int longest_tile = 2 * tile_size;
// The packs that go through one step of a formula before the next, where steps have loops of their own.
constexpr int batch = 32;

// Elements of a tile at consecutive positions.
struct Run {
  u64 position;
  int length;
};

// Writes the positions of `count` elements, and repeats the last to the end of its pack.
void list_positions(const Launch& launch, i64 start, int count, u64* positions);

class Tiles {
 public:
  int count = 0;
  // Readable to the end of the last pack.
  const double* operands[max_operands];

  // `is_long` is for a launch whose operands are all scalars. They then fill one pack only.
  Tiles(const Launch& launch, i64 begin, i64 end, bool is_long = false);
  bool next();
  bool is_scalar(int operand) const { return !launch_.operands[operand].data; }
  // Its positions all have the same high word.
  Run run_from(int offset) const;
  // Whether the tile is cut into runs too short to be drawn one after another.
  bool has_short_runs() const { return !launch_.consecutive && are_runs_short(); }
  // Writes the runs that cover the tile, whatever their high words, and returns how many there are.
  int list_runs(Run* runs) const;
  void list_positions(u64* positions) const {
    DISTLIB_TARGET::list_positions(launch_, start_, count, positions);
  }

  // Starts to fetch `bytes` of the output from an element on, so that stores to them need not wait.
  DISTLIB_PRIMITIVE void prefetch_output(int offset, int bytes) const { output_.prefetch(offset, bytes); }
  // The same for a pack of the next tile's operands.
  DISTLIB_PRIMITIVE void prefetch_operands(int offset) const {
    for (int j = 0; j < array_count_; ++j) upcoming_[j].prefetch(offset, sizeof(Real));
  }

  // Room for the tile's results, to the end of the last pack: the output itself where that will do.
  template <class T>
  T* results() {
    constexpr Storage storage = is_same<T, double> ? Storage::float64 : Storage::float32;
    if (char* place = in_place(launch_.out, storage, sizeof(T))) return reinterpret_cast<T*>(place);
    if constexpr (is_same<T, double>)
      return doubles_;
    else
      return floats_;
  }
  // The tile's place in one plane of a contiguous float64 output.
  double* plane(int index) const {
    return reinterpret_cast<double*>(launch_.out.data) + index * launch_.size + start_;
  }
  void store(const double* results);
  void store(const float* results);

 private:
  struct Line {
    const char* start;
    i64 step;

    // Unless this is inlined first, g++ drops it as a call with no effect.
    DISTLIB_PRIMITIVE void prefetch(int offset, int bytes) const {
      DISTLIB_UNROLL
      for (int i = 0; i < bytes; i += 64) __builtin_prefetch(start + offset * step + i);
    }
  };

  bool are_runs_short() const;
  char* in_place(const Operand& operand, Storage storage, i64 item_size) const;

  const Launch& launch_;
  i64 start_, end_;
  int length_, array_count_ = 0;
  Line output_, upcoming_[max_operands];
  alignas(64) double buffers_[max_operands][tile_size];
  alignas(64) double doubles_[longest_tile];
  alignas(64) float floats_[longest_tile];
};

}  // namespace distlib::DISTLIB_TARGET
