// What each instruction set's build of operations.cpp offers a program.
#pragma once

namespace distlib {

// A step of a program that needs no kernel. It has `count` elements in each of its registers.
struct Operation {
  const char* name;  // null ends the table
  void (*run)(double* result, const double* a, const double* b, const double* c, int count);
  bool is_along_row = false;
};

// Written by the build, in the order of `builds`.
extern const Operation* const operations_of_builds[];

}  // namespace distlib
