// What the builds offer Numba's compiled code. symbols.py declares the same functions to LLVM.
#pragma once

#include "../cpu/generator.hpp"

namespace distlib {

// One family's. Each writes its result, and returns false where Python would raise an error.
struct LawEntries {
  const char* law;
  bool (*is_valid)(const double* parameters);
  // `sample_at`, or with `moves` and no offset `sample`.
  bool (*draw)(const double* parameters, double* result, Positions*, u64 offset, int moves);
  using Function = bool (*)(const double* parameters, double* result, double x, int variant);
  Function density, tail, quantile;
};

// How many neighbouring blocks are computed together.
constexpr int window_length = 32;

// Writes the variates of the blocks from `first` on, as a plane for each of their Reals. The source is given
// by its `source_number`.
using FillWindow = void (*)(int source, const Key& key, u32 tag, u64 first, double* planes);

// Null if the instruction set has no packs.
extern FillWindow fill_window;

struct EntryBuild {
  const char* instruction_set;    // null ends the list
  const LawEntries* const* laws;  // null ends these too
  FillWindow fill_window;
};

// Written by the build.
extern const EntryBuild entry_builds[];

}  // namespace distlib
