// What each instruction set's build of a header offers the extension.
#pragma once

#include "../core/launch.hpp"

namespace distlib {

struct Kernel {
  const char* name;  // the C++ type that the loop is instantiated with; null ends a table
  const char* header;
  int arity;
  int planes;  // of a function's planes variant
  bool samples;
  void (*run)(const Launch&, i64 begin, i64 end);  // over a range of elements in C order
  int family_number = 0;                           // a sampler's number in the stream's tag
  const char* parameters = "";  // a sampler's names, parted by commas; a row kernel's event ranks, as digits
};

struct Build {
  const char* instruction_set;  // null ends the list
  const Kernel* const* tables;  // null ends these too
};

// Written by the build, best instruction set first.
extern const Build builds[];

}  // namespace distlib
