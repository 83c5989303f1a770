// The addresses of the functions that Numba's compiled code calls.
#include <nanobind/nanobind.h>

#include <new>

#include "../cpu/processor.hpp"
#include "../numba/entries.hpp"
#include "../random/child.hpp"

namespace nb = nanobind;

namespace distlib {

FillWindow fill_window = nullptr;

namespace {

bool advance(Positions* positions, u64 count) {
  u64 first;
  return positions->take(count, first);
}

u64 position(const Positions* positions) { return positions->next(); }

// The child may take its parent's place.
void make_child(Positions* child, const Positions* parent, u64 magnitude, int is_negative) {
  const Key key = DISTLIB_TARGET::child_key(parent->key, magnitude, is_negative);
  new (child) Positions{key};
}

}  // namespace

nb::dict entry_addresses(const char* instruction_set) {
  Positions::allow_owners();
  nb::dict addresses;
  auto list = [&](const char* owner, const char* name, auto* function) {
    addresses[nb::str("{}_{}").format(owner, name)] = reinterpret_cast<uintptr_t>(function);
  };
  for (const EntryBuild* build = entry_builds; build->instruction_set; ++build) {
    if (std::string_view(instruction_set) != build->instruction_set || !processor_has(instruction_set))
      continue;
    fill_window = build->fill_window;
    for (const LawEntries* const* next = build->laws; *next; ++next) {
      const auto [law, is_valid, draw, density, tail, quantile] = **next;
      list(law, "is_valid", is_valid), list(law, "draw", draw);
      list(law, "density", density), list(law, "tail", tail), list(law, "quantile", quantile);
    }
  }
  list("generator", "advance", advance), list("generator", "position", position);
  list("generator", "child", make_child);
  return addresses;
}

}  // namespace distlib
