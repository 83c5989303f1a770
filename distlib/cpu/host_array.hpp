// Reads a NumPy array's layout from the object itself. The buffer protocol would take a third of a small
// call.
#pragma once

#include <nanobind/nanobind.h>

#include <functional>
#include <numeric>

#include "../cpu/plan.hpp"

namespace distlib {

// The leading members of PyArray_Descr and PyArrayObject. Every extension of NumPy has their offsets compiled
// in, so NumPy 1 and 2 agree on them.
struct HostDtype {
  PyObject head;
  PyTypeObject* scalar_type;
  char kind, letter, byte_order;

  bool is_native() const { return byte_order == '='; }

  // For the dtypes in READABLE, and bfloat16.
  Storage storage() const {
    constexpr bool is_long_wide = sizeof(long) == 8;
    switch (letter) {
      case 'd':
        return Storage::float64;
      case 'f':
        return Storage::float32;
      case 'e':
        return Storage::float16;
      case 'E':
        return Storage::bfloat16;
      case 'b':
        return Storage::int8;
      case 'h':
        return Storage::int16;
      case 'i':
        return Storage::int32;
      case 'l':
        return is_long_wide ? Storage::int64 : Storage::int32;
      case 'q':
        return Storage::int64;
      case 'B':
        return Storage::uint8;
      case 'H':
        return Storage::uint16;
      case 'I':
        return Storage::uint32;
      case 'L':
        return is_long_wide ? Storage::uint64 : Storage::uint32;
      case 'Q':
        return Storage::uint64;
      case '?':
        return Storage::boolean;
    }
    // Where a long double is a double, NumPy takes the two dtypes for equal.
    if (letter == 'g' && sizeof(long double) == 8) return Storage::float64;
    throw nanobind::type_error("no kernel reads this element type");
  }
};

struct HostArray {
  PyObject head;
  char* data;
  int rank;
  Py_ssize_t *shape, *strides;
  PyObject* base;
  HostDtype* dtype;
  int flags;

  // Set as the extension loads.
  static inline PyTypeObject* type = nullptr;

  static bool is_one(nanobind::handle object) { return PyObject_TypeCheck(object.ptr(), type); }
  static const HostArray& of(nanobind::handle object) {
    if (!is_one(object)) throw nanobind::type_error("an array in host memory must be NumPy's");
    return *reinterpret_cast<const HostArray*>(object.ptr());
  }

  // NPY_ARRAY_WRITEABLE and NPY_ARRAY_C_CONTIGUOUS.
  bool is_writeable() const { return flags & 0x400; }
  bool is_one_run() const { return rank == 1 || flags & 0x1; }
  i64 size() const { return std::accumulate(shape, shape + rank, i64(1), std::multiplies()); }

  // All but the storage.
  void describe(View& view) const {
    view.data = data, view.rank = rank;
    for (int axis = 0; axis < rank; ++axis)
      view.shape[axis] = shape[axis], view.strides[axis] = strides[axis];
  }
};

}  // namespace distlib
