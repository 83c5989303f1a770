// distlib._native: the kernels of every instruction set, and the launch planner. See _native.pyi.
#include <nanobind/nanobind.h>

#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <optional>
#include <string_view>
#include <utility>

#include "core/row_launch.hpp"
#include "cpu/plan.hpp"
#include "cpu/processor.hpp"
#include "cpu/threads.hpp"

namespace nb = nanobind;
using namespace distlib;

namespace {

// The arrays of one call, held for as long as it runs.
class Arguments {
 public:
  Arguments() = default;
  Arguments(const Arguments&) = delete;
  ~Arguments() {
    for (int i = 0; i < held_; ++i) PyBuffer_Release(&buffers_[i]);
  }

  template <class AnyLaunch>
  void read(AnyLaunch& launch, const Kernel& kernel, nb::handle out, nb::tuple operands,
            nb::handle position_strides) {
    if (operands.size() != size_t(kernel.arity)) throw std::invalid_argument("wrong number of operands");
    View views[max_operands], target;
    for (int j = 0; j < kernel.arity; ++j) read_view(views[j], operands[j], PyBUF_STRIDES);
    if (!out.is_none()) read_view(target, out, PyBUF_STRIDES | PyBUF_WRITABLE);
    if constexpr (is_same<AnyLaunch, RowLaunch>) {
      for (int j = 0; j < kernel.arity; ++j)
        launch.events[j] = take_event(views[j], kernel.parameters[j] - '0');
      launch.out_event = take_event(target, kernel.parameters[kernel.arity] - '0');
    }
    u64 steps[View::numpy_max_rank];
    bool given = !position_strides.is_none();
    for (int axis = 0; given && axis < target.rank; ++axis)
      steps[axis] = nb::cast<u64>(position_strides[axis]);
    plan(launch, target, views, kernel.arity, given ? steps : nullptr);
  }

 private:
  // Leaves the view with its batch axes.
  static Event take_event(View& view, int rank) {
    if (view.rank < rank) throw std::invalid_argument("an array lacks its event axes");
    Event event = {{1, 1}, {0, 0}};
    for (int axis = 1; axis > 1 - rank; --axis)
      event.lengths[axis] = view.shape[--view.rank], event.strides[axis] = view.strides[view.rank];
    return event;
  }

  // A float, a host array, (host array, storage), or (device address, storage, shape, strides).
  void read_view(View& view, nb::handle argument, int flags) {
    if (PyFloat_Check(argument.ptr())) {
      view.scalar = PyFloat_AsDouble(argument.ptr());
      return;
    }
    if (!PyTuple_Check(argument.ptr())) {
      view.storage = storage_of(read_buffer(view, argument, flags | PyBUF_FORMAT));
      return;
    }
    auto parts = nb::borrow<nb::tuple>(argument);
    view.storage = Storage(nb::cast<int>(parts[1]));
    // No format is asked for here, since NumPy has none to give for bfloat16.
    if (parts.size() == 2) return void(read_buffer(view, parts[0], flags));
    view.data = reinterpret_cast<char*>(nb::cast<u64>(parts[0]));
    view.rank = int(std::min<size_t>(nb::cast<nb::tuple>(parts[2]).size(), View::numpy_max_rank));
    for (int axis = 0; axis < view.rank; ++axis) {
      view.shape[axis] = nb::cast<i64>(parts[2][axis]);
      view.strides[axis] = nb::cast<i64>(parts[3][axis]);
    }
  }

  const Py_buffer& read_buffer(View& view, nb::handle array, int flags) {
    Py_buffer& buffer = buffers_[held_];
    if (PyObject_GetBuffer(array.ptr(), &buffer, flags) != 0) throw nb::python_error();
    ++held_;
    view.data = static_cast<char*>(buffer.buf);
    view.rank = buffer.ndim;
    std::copy_n(buffer.shape, buffer.ndim, view.shape);
    std::copy_n(buffer.strides, buffer.ndim, view.strides);
    return buffer;
  }

  // For the dtypes in READABLE.
  static Storage storage_of(const Py_buffer& buffer) {
    char code = std::string_view(buffer.format).back();
    if (code == '?') return Storage::boolean;
    int log_size = __builtin_ctzll(buffer.itemsize);
    if (code == 'd' || code == 'f' || code == 'e') return Storage(3 - log_size);
    return Storage(int(code >= 'a' ? Storage::int8 : Storage::uint8) + log_size);
  }

  Py_buffer buffers_[max_operands + 1];
  int held_ = 0;
};

// A generator's key and its next position. Holding the GIL makes each step atomic, with no lock to take or to
// carry across fork.
struct Positions {
  Key key;
  u64 next = 0;

  u64 take(u64 count) {
    if (count > ~next) refuse(nb::int_(count));
    return std::exchange(next, next + count);
  }
  [[noreturn]] void refuse(nb::handle count) const {
    throw nb::value_error(
        nb::str("the stream has {} positions left, fewer than the count {}").format(~next, count).c_str());
  }
};

// The variant of a function, or a sampler's (key words, position, position strides).
nb::object read_mode(Launch& launch, const Kernel& kernel, nb::handle mode) {
  if (!kernel.samples) {
    launch.variant = nb::cast<int>(mode);
    return nb::none();
  }
  auto placement = nb::cast<nb::tuple>(mode), key = nb::cast<nb::tuple>(placement[0]);
  launch.key = Key::of(nb::cast<u32>(key[0]), nb::cast<u32>(key[1]), nb::cast<u32>(key[2]));
  launch.position = nb::cast<u64>(placement[1]);
  return placement[2];
}

// Python ends a daemon thread that asks for the GIL during shutdown by unwinding its stack. That would run
// destructors without the GIL, and abort in any that is noexcept, so the thread sleeps until the exit
// instead.
void take_gil(PyThreadState* state) {
  struct Sleeper {
    bool unwinding = true;
    ~Sleeper() {
      while (unwinding) pause();
    }
  } sleeper;
  PyEval_RestoreThread(state);
  sleeper.unwinding = false;
}

struct WithoutGil {
  PyThreadState* state = PyEval_SaveThread();
  ~WithoutGil() noexcept(false) { take_gil(state); }

  bool is_interrupted() {
    take_gil(state);
    bool interrupted = PyErr_CheckSignals() != 0;
    state = PyEval_SaveThread();
    return interrupted;
  }
};

template <class Run>
void run_without_gil(Run run, i64 size, i64 least_chunk, int threads) {
  bool completed;
  {
    WithoutGil released;
    completed = run_in_parallel(run, size, least_chunk, threads, [&] { return released.is_interrupted(); });
  }
  if (!completed) throw nb::python_error();
}

void run(const Kernel& kernel, nb::handle mode, nb::handle out, nb::tuple operands, int threads) {
  Launch launch;
  Arguments arguments;
  if (PyTuple_Check(mode.ptr()) || !kernel.samples) {
    arguments.read(launch, kernel, out, operands, read_mode(launch, kernel, mode));
  } else {
    Positions& positions = nb::cast<Positions&>(mode);
    arguments.read(launch, kernel, out, operands, nb::none());
    launch.key = positions.key, launch.position = positions.take(launch.size);
  }
  // Getting the GIL back from a busy thread can take longer than a tiny call.
  if (launch.size <= 64) return run_range(kernel, launch, 0, launch.size);
  run_without_gil([&](i64 begin, i64 end, int) { run_range(kernel, launch, begin, end); }, launch.size, 1024,
                  threads);
}

// The lanes of the widest build.
constexpr int most_lanes = 16;

// A scratch is (address, Reals for each worker, workers).
void read_rows(RowLaunch& launch, Arguments& arguments, const Kernel& kernel, nb::handle mode, nb::handle out,
               nb::tuple operands, nb::tuple scratch) {
  std::memset(&launch, 0, sizeof launch);
  arguments.read(launch, kernel, out, operands, read_mode(launch, kernel, mode));
  launch.scratch = reinterpret_cast<double*>(nb::cast<u64>(scratch[0]));
  launch.scratch_length = nb::cast<i64>(scratch[1]), launch.workers = nb::cast<i64>(scratch[2]);
}

void run_rows(const Kernel& kernel, nb::handle mode, nb::handle out, nb::tuple operands, nb::tuple scratch) {
  RowLaunch launch;
  Arguments arguments;
  read_rows(launch, arguments, kernel, mode, out, operands, scratch);
  auto run = [&](i64 begin, i64 end, int worker) {
    RowLaunch own = launch;
    own.scratch += worker * own.scratch_length * most_lanes;
    run_range(kernel, own, begin, end);
  };
  run_without_gil(run, launch.size, most_lanes, int(launch.workers));
}

nb::bytes describe_rows(const Kernel& kernel, nb::handle mode, nb::handle out, nb::tuple operands,
                        nb::tuple scratch) {
  RowLaunch launch;
  Arguments arguments;
  read_rows(launch, arguments, kernel, mode, out, operands, scratch);
  return nb::bytes(&launch, sizeof launch);
}

double run_on_scalars(const Kernel& kernel, int variant, nb::tuple operands) {
  Launch launch;
  Arguments arguments;
  arguments.read(launch, kernel, nb::none(), operands, nb::none());
  double result;
  launch.variant = variant;
  launch.out.data = reinterpret_cast<char*>(&result);
  run_range(kernel, launch, 0, 1);
  return result;
}

nb::tuple describe(const Kernel& kernel, nb::handle mode, nb::handle out, nb::tuple operands) {
  Launch launch;
  std::memset(&launch, 0, sizeof launch);
  Arguments().read(launch, kernel, out, operands, read_mode(launch, kernel, mode));
  return nb::make_tuple(nb::bytes(&launch, sizeof launch), launch.rank == 1 && launch.consecutive,
                        launch.all_scalar);
}

}  // namespace

NB_MODULE(_native, module) {
  // A daemon thread keeps its objects past the exit, which is no leak.
  nb::set_leak_warnings(false);

  using Mode = std::optional<DefaultFloatingPointMode>;
  nb::class_<Mode>(module, "DefaultMode")
      .def(nb::init<>())
      .def("__enter__", [](Mode& mode) { mode.emplace(); })
      .def(
          "__exit__", [](Mode& mode, nb::handle, nb::handle, nb::handle) { mode.reset(); }, nb::arg().none(),
          nb::arg().none(), nb::arg().none());

  nb::class_<Kernel>(module, "Kernel")
      .def_prop_ro("name", [](const Kernel& kernel) { return kernel.name; })
      .def_prop_ro("header", [](const Kernel& kernel) { return kernel.header; })
      .def_ro("arity", &Kernel::arity)
      .def_prop_ro("parameters", [](const Kernel& kernel) { return kernel.parameters; })
      .def_ro("family", &Kernel::family)
      .def_ro("planes", &Kernel::planes)
      .def_ro("samples", &Kernel::samples)
      .def("run", run)
      .def("run_on_scalars", run_on_scalars)
      .def("describe", describe)
      .def("run_rows", run_rows)
      .def("describe_rows", describe_rows);
  module.attr("MOST_LANES") = most_lanes;

  nb::class_<Positions>(module, "Positions")
      .def("__init__",
           [](Positions* self, u32 k0, u32 k1, u32 k2) { new (self) Positions{Key::of(k0, k1, k2)}; })
      .def_ro("next", &Positions::next)
      .def("take", &Positions::take)
      .def("take", [](Positions& self, nb::int_ count) { self.refuse(count); });

  // os.environ takes a microsecond to find that a name is not set, which is more than a scalar draw takes.
  module.def("setting", [](const char* name) { return std::getenv(name); });

  module.def("instruction_sets", [] {
    nb::list names;
    for (const Build* build = builds; build->instruction_set; ++build) {
      if (processor_has(build->instruction_set)) names.append(build->instruction_set);
    }
    return names;
  });

  module.def("kernels", [](const char* instruction_set) {
    nb::dict kernels;
    for (const Build* build = builds; build->instruction_set; ++build) {
      if (std::string_view(instruction_set) != build->instruction_set || !processor_has(instruction_set))
        continue;
      for (const Kernel* const* table = build->tables; *table; ++table) {
        for (const Kernel* kernel = *table; kernel->name; ++kernel)
          kernels[kernel->name] = nb::cast(*kernel, nb::rv_policy::copy);
      }
    }
    return kernels;
  });
}
