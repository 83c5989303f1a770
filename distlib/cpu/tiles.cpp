#include "../cpu/tiles.hpp"

namespace distlib::DISTLIB_TARGET {
namespace {

int at_most(i64 count, int limit) { return count < limit ? int(count) : limit; }
int whole_packs(int count) { return (count + lane_count - 1) / lane_count * lane_count; }

struct Cursor {
  i64 coordinates[max_rank];
  i64 offset = 0;

  Cursor(const Launch& launch, const i64* strides, i64 index) {
    for (int axis = launch.rank - 1; axis >= 0; --axis) {
      coordinates[axis] = axis ? index % launch.shape[axis] : index;
      if (axis) index /= launch.shape[axis];
      offset = i64(u64(offset) + u64(coordinates[axis]) * u64(strides[axis]));
    }
  }

  // Positions wrap around, hence the unsigned arithmetic.
  void to_next_row(const Launch& launch, const i64* strides) {
    for (int axis = launch.rank - 1; axis > 0; --axis) {
      offset = i64(u64(offset) + u64(strides[axis - 1]) - u64(coordinates[axis]) * u64(strides[axis]));
      coordinates[axis] = 0;
      if (++coordinates[axis - 1] < launch.shape[axis - 1]) break;
    }
  }
};

// Calls visit(elements done, offset, length) for each share of a row in the tile.
template <class Visit>
void for_each_row(const Launch& launch, const i64* strides, i64 start, int count, Visit visit) {
  Cursor at(launch, strides, start);
  int last = launch.rank - 1;
  for (int done = 0; done < count; at.to_next_row(launch, strides)) {
    int length = at_most(launch.shape[last] - at.coordinates[last], count - done);
    visit(done, at.offset, length);
    done += length;
  }
}

// The same with visit(elements done, address, byte step, length).
template <class Visit>
void for_each_row(const Launch& launch, const Operand& operand, i64 start, int count, Visit visit) {
  for_each_row(launch, operand.strides, start, count, [&](int done, i64 offset, int length) {
    visit(done, operand.data + offset, operand.strides[launch.rank - 1], length);
  });
}

// Whether positions count up by one along the last axis.
bool are_rows_runs(const Launch& launch) {
  int last = launch.rank - 1;
  return launch.position_strides[last] == 1 &&
         !(launch.has_positions && launch.operands[positions_operand].strides[last]);
}

// NumPy arrays need not be aligned, hence the copies. The contiguous case stands apart to be vectorised.
template <class Element>
void read_row(double* __restrict to, const char* from, i64 step, int length) {
  auto read = [&](i64 offset) {
    Element element;
    __builtin_memcpy(&element, from + offset, sizeof element);
    return from_element(element);
  };
  if (step == 0) {
    double value = read(0);
    for (int i = 0; i < length; ++i) to[i] = value;
  } else if (step == sizeof(Element)) {
    for (int i = 0; i < length; ++i) to[i] = read(i * sizeof(Element));
  } else {
    for (int i = 0; i < length; ++i) to[i] = read(i * step);
  }
}

// Vector units before AVX-512 cannot convert to int64, but adding 1.5 * 2^52 leaves a whole number in the
// low bits. Returns whether every value was in the range where that holds.
template <class Element>
bool write_small_integers(char* __restrict to, const double* from, int length) {
  constexpr int bits = sizeof(Element) == 8 ? 51 : 8 * sizeof(Element);
  constexpr u64 shift = Element(-1) < Element(1) ? u64(1) << (bits - 1) : 0;
  u64 seen = 0;
  for (int i = 0; i < length; ++i) {
    u64 whole = __builtin_bit_cast(u64, from[i] + 0x1.8p52) - __builtin_bit_cast(u64, 0x1.8p52);
    seen |= whole + shift;
    Element element = Element(whole);
    __builtin_memcpy(to + i * sizeof element, &element, sizeof element);
  }
  return seen >> bits == 0;
}

template <class Element>
constexpr bool is_integer = !__is_class(Element) && !is_same<Element, float> && !is_same<Element, double>;

template <class Element, class Value>
void write_row(char* __restrict to, i64 step, const Value* from, int length) {
  auto write = [&](i64 offset, Value value) {
    Element element = to_element<Element>(value);
    __builtin_memcpy(to + offset, &element, sizeof element);
  };
  if (step == sizeof(Element)) {
    if constexpr (is_integer<Element> && is_same<Value, double>) {
      if (write_small_integers<Element>(to, from, length)) return;
    }
    for (int i = 0; i < length; ++i) write(i * sizeof(Element), from[i]);
  } else {
    for (int i = 0; i < length; ++i) write(i * step, from[i]);
  }
}

template <class Value>
void write_tile(const Launch& launch, i64 start, int count, const Value* values) {
  with_element_type(launch.out.storage, [&](auto element) {
    if constexpr (is_same<Value, double> || !is_integer<decltype(element)>) {
      for_each_row(launch, launch.out, start, count, [&](int done, char* to, i64 step, int length) {
        write_row<decltype(element)>(to, step, values + done, length);
      });
    }
  });
}

}  // namespace

void list_positions(const Launch& launch, i64 start, int count, u64* __restrict positions) {
  const u64 first = launch.position, stride = launch.position_strides[launch.rank - 1];
  for_each_row(launch, launch.position_strides, start, count, [&](int done, i64 offset, int length) {
    u64 position = first + offset;
    for (int i = 0; i < length; ++i, position += stride) positions[done + i] = position;
  });
  if (launch.has_positions) {
    for_each_row(launch, launch.operands[positions_operand], start, count,
                 [&](int done, const char* from, i64 step, int length) {
                   const u64* listed = reinterpret_cast<const u64*>(from);
                   if (step == sizeof(u64))
                     for (int i = 0; i < length; ++i) positions[done + i] += listed[i];
                   else
                     for (int i = 0; i < length; ++i) positions[done + i] += listed[i * step / 8];
                 });
  }
  for (int i = count; i % lane_count; ++i) positions[i] = positions[count - 1];
}

Tiles::Tiles(const Launch& launch, i64 begin, i64 end, bool is_long)
    : launch_(launch), start_(begin), end_(end), length_(is_long ? longest_tile : tile_size) {
  int length = is_long ? lane_count : whole_packs(at_most(end - begin, tile_size));
  for (int j = 0; j < launch.operand_count; ++j) {
    operands[j] = buffers_[j];
    double scalar = launch.operands[j].scalar;
    if (!launch.operands[j].data)
      for (int i = 0; i < length; ++i) buffers_[j][i] = scalar;
  }
}

bool Tiles::next() {
  start_ += count;
  count = at_most(end_ - start_, length_);
  if (count == 0) return false;
  auto line_from = [&](const Operand& array, i64 index) {
    return Line{array.data + Cursor(launch_, array.strides, index).offset, array.strides[launch_.rank - 1]};
  };
  output_ = line_from(launch_.out, start_), array_count_ = 0;
  for (int j = 0; j < launch_.operand_count; ++j) {
    const Operand& operand = launch_.operands[j];
    if (!operand.data) continue;
    if (start_ + count < end_) upcoming_[array_count_++] = line_from(operand, start_ + count);
    operands[j] = reinterpret_cast<const double*>(in_place(operand, Storage::float64, sizeof(double)));
    if (operands[j]) continue;
    double* buffer = buffers_[j];
    with_element_type(operand.storage, [&](auto element) {
      for_each_row(launch_, operand, start_, count, [&](int done, const char* from, i64 step, int length) {
        read_row<decltype(element)>(buffer + done, from, step, length);
      });
    });
    // Repeating a real element sends the spare lanes down no path of their own.
    for (int i = count; i < whole_packs(count); ++i) buffer[i] = buffer[count - 1];
    operands[j] = buffer;
  }
  return true;
}

Run Tiles::run_from(int offset) const {
  Run run{launch_.position + u64(start_ + offset), count - offset};
  if (!launch_.consecutive) {
    Cursor at(launch_, launch_.position_strides, start_ + offset);
    int last = launch_.rank - 1;
    i64 in_row = are_rows_runs(launch_) ? launch_.shape[last] - at.coordinates[last] : 1;
    run = {launch_.position + u64(at.offset) + launch_.listed_position(start_ + offset),
           at_most(in_row, run.length)};
  }
  return {run.position, at_most((i64(1) << 32) - u32(run.position), run.length)};
}

bool Tiles::are_runs_short() const {
  const bool are_rows_long = are_rows_runs(launch_) && launch_.shape[launch_.rank - 1] >= tile_size / 2;
  return !are_rows_long && run_from(0).length < count;
}

int Tiles::list_runs(Run* runs) const {
  if (!are_rows_runs(launch_)) {
    u64 positions[longest_tile];
    list_positions(positions);
    for (int i = 0; i < count; ++i) runs[i] = {positions[i], 1};
    return count;
  }
  int listed = 0;
  for_each_row(launch_, launch_.position_strides, start_, count, [&](int done, i64 offset, int length) {
    runs[listed++] = {launch_.position + offset + launch_.listed_position(start_ + done), length};
  });
  return listed;
}

char* Tiles::in_place(const Operand& operand, Storage storage, i64 item_size) const {
  int last = launch_.rank - 1;
  if (operand.storage != storage || operand.strides[last] != item_size || count % lane_count) return nullptr;
  Cursor at(launch_, operand.strides, start_);
  char* place = operand.data + at.offset;
  bool usable = at.coordinates[last] + count <= launch_.shape[last] && (u64(place) & (item_size - 1)) == 0;
  return usable ? place : nullptr;
}

void Tiles::store(const double* results) {
  if (results == doubles_) write_tile(launch_, start_, count, results);
}

void Tiles::store(const float* results) {
  if (results == floats_) write_tile(launch_, start_, count, results);
}

}  // namespace distlib::DISTLIB_TARGET
