// distlib._native.Program. See _native.pyi.
#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>

#include "../cpu/gil.hpp"
#include "../cpu/host_array.hpp"
#include "../cpu/program.hpp"

namespace nb = nanobind;
using namespace distlib;

namespace {

// Each is a host array, or a tensor's (address, storage, shape, strides in elements). Returns the most
// elements that any has.
i64 read(std::vector<View>& views, const nb::list& arrays, bool is_written) {
  i64 most = 0;
  views.reserve(arrays.size());
  for (nb::handle given : arrays) {
    View& view = views.emplace_back();
    if (PyTuple_Check(given.ptr())) {
      const auto fields = nb::borrow<nb::tuple>(given);
      const auto shape = nb::cast<nb::tuple>(fields[2]), strides = nb::cast<nb::tuple>(fields[3]);
      if (shape.size() >= View::numpy_max_rank) throw std::invalid_argument("a tensor has too many axes");
      view.data = reinterpret_cast<char*>(nb::cast<uintptr_t>(fields[0]));
      view.storage = Storage(nb::cast<int>(fields[1])), view.rank = int(shape.size());
      for (int axis = 0; axis < view.rank; ++axis) {
        view.shape[axis] = nb::cast<i64>(shape[axis]);
        view.strides[axis] = nb::cast<i64>(strides[axis]) * item_size(view.storage);
      }
    } else {
      const HostArray& array = HostArray::of(given);
      if (is_written && !array.is_writeable()) throw std::invalid_argument("an output is read-only");
      array.describe(view);
      view.storage = array.dtype->storage();
    }
    most = std::max(most, std::accumulate(view.shape, view.shape + view.rank, i64(1), std::multiplies()));
  }
  return most;
}

bool run(const Program& program, const nb::list& inputs, const nb::list& outputs, int threads) {
  Program::Arrays arrays;
  const i64 most = std::max(read(arrays.inputs, inputs, false), read(arrays.outputs, outputs, true));
  bool is_done, is_interrupted = false;
  // Getting the GIL back from a busy thread can take longer than so short a call.
  if (most <= 64) return program.run(arrays, 1, [] { return false; });
  {
    WithoutGil released;
    is_done = program.run(arrays, threads, [&] { return is_interrupted = released.is_interrupted(); });
  }
  if (is_interrupted) throw nb::python_error();
  return is_done;
}

}  // namespace

void bind_programs(nb::module_& module) {
  nb::class_<Program>(module, "Program").def(nb::init<std::string, std::string>()).def("run", run);
}
