// distlib._native: the kernels of every instruction set, and the launch planner. See _native.pyi.
#include <nanobind/nanobind.h>

#include <cmath>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <numeric>
#include <optional>
#include <string_view>
#include <utility>

#include "../core/row_launch.hpp"
#include "../cpu/generator.hpp"
#include "../cpu/gil.hpp"
#include "../cpu/host_array.hpp"
#include "../cpu/keys.hpp"
#include "../cpu/plan.hpp"
#include "../cpu/processor.hpp"
#include "../cpu/threads.hpp"
#include "../random/child.hpp"

namespace nb = nanobind;
using namespace distlib;

namespace distlib {
nb::dict entry_addresses(const char* instruction_set);
}

namespace {

// The arrays of one call. The caller's references keep them for as long as it runs.
class Arguments {
 public:
  Arguments(const Kernel& kernel, nb::handle out, nb::tuple operands) : kernel_(kernel) {
    if (operands.size() != size_t(kernel.arity)) throw std::invalid_argument("wrong number of operands");
    for (int j = 0; j < kernel.arity; ++j) {
      nb::handle operand = PyTuple_GET_ITEM(operands.ptr(), j);
      // Arithmetic on arrays with no axes gives NumPy's scalars.
      if (!PyFloat_Check(operand.ptr()) && !PyTuple_Check(operand.ptr()) && !HostArray::is_one(operand))
        operand = copies_[j] = operand.attr("__array__")();
      read(views_[j], operand, false);
    }
    if (!out.is_none()) read(target_, out, true);
  }

  // Replaces with a copy each operand that writing the output could change. They must be floats or host
  // arrays.
  void keep_apart(nb::tuple operands) {
    const auto [begin, end] = bounds(target_);
    for (int j = 0; j < kernel_.arity; ++j) {
      if (const auto [low, high] = bounds(views_[j]); std::max(low, begin) >= std::min(high, end)) continue;
      copies_[j] = operands[j].attr("copy")();
      read(views_[j], copies_[j], false);
    }
  }

  // The most elements in any of the arrays.
  i64 longest() const {
    i64 most = size_of(target_);
    for (int j = 0; j < kernel_.arity; ++j) most = std::max(most, size_of(views_[j]));
    return most;
  }

  // Leaves the views with their batch axes, and returns the size of the batch.
  i64 take_events(RowLaunch& launch) {
    for (int j = 0; j < kernel_.arity; ++j)
      launch.events[j] = take_event(views_[j], kernel_.parameters[j] - '0');
    launch.out_event = take_event(target_, kernel_.parameters[kernel_.arity] - '0');
    return size_of(target_);
  }

  void lay_out(Launch& launch) const { plan(launch, target_, views_, kernel_.arity, nullptr); }

  // With the variant of a function, or a sampler's placement, whose arrays the caller keeps.
  void lay_out(Launch& launch, nb::handle mode) const {
    if (!kernel_.samples) {
      launch.variant = nb::cast<int>(mode);
      return lay_out(launch);
    }
    const auto placement = nb::cast<nb::tuple>(mode);
    const nb::object key = placement[0], position = placement[1], strides = placement[2];
    const bool has_keys = is_array(key), has_positions = is_array(position), has_strides = !strides.is_none();
    View keys, positions;
    u64 steps[View::numpy_max_rank];
    launch.key = {}, launch.position = 0;
    if (has_keys) {
      read(keys, key, false);
      const Event words = take_event(keys, 1);
      if (keys.storage != Storage::uint32 || words.lengths[1] != 3 ||
          (words.strides[1] != 4 && size_of(keys)))
        throw std::invalid_argument("each key must be three neighbouring words of uint32");
    } else {
      launch.key = Key::of(nb::cast<u32>(key[0]), nb::cast<u32>(key[1]), nb::cast<u32>(key[2]));
    }
    if (has_positions) {
      read(positions, position, false);
      if (positions.storage != Storage::uint64) throw std::invalid_argument("positions must be uint64");
    } else {
      launch.position = nb::cast<u64>(position);
    }
    for (int axis = 0; has_strides && axis < target_.rank; ++axis) steps[axis] = nb::cast<u64>(strides[axis]);
    plan(launch, target_, views_, kernel_.arity, has_strides ? steps : nullptr,
         has_positions ? &positions : nullptr, has_keys ? &keys : nullptr);
  }

 private:
  // On either device; see `read`.
  static bool is_array(nb::handle value) {
    return HostArray::is_one(value) || (PyTuple_Check(value.ptr()) && nb::len(value) == 4);
  }

  static i64 size_of(const View& view) {
    return std::accumulate(view.shape, view.shape + view.rank, i64(1), std::multiplies());
  }

  // Addresses that enclose the elements. Taking each to be of the widest type can only cause a spare copy.
  static std::pair<intptr_t, intptr_t> bounds(const View& view) {
    if (!view.data || !size_of(view)) return {0, 0};
    intptr_t low = reinterpret_cast<intptr_t>(view.data), high = low + sizeof(double);
    for (int axis = 0; axis < view.rank; ++axis)
      (view.strides[axis] < 0 ? low : high) += view.strides[axis] * (view.shape[axis] - 1);
    return {low, high};
  }

  static Event take_event(View& view, int rank) {
    if (view.rank < rank) throw std::invalid_argument("an array lacks its event axes");
    Event event = {{1, 1}, {0, 0}};
    for (int axis = 1; axis > 1 - rank; --axis)
      event.lengths[axis] = view.shape[--view.rank], event.strides[axis] = view.strides[view.rank];
    return event;
  }

  // A float, a host array, (host array, storage), or (device address, storage, shape, strides).
  static void read(View& view, nb::handle argument, bool is_written) {
    if (PyFloat_Check(argument.ptr())) {
      view.scalar = PyFloat_AS_DOUBLE(argument.ptr());
      return;
    }
    if (!PyTuple_Check(argument.ptr())) {
      view.storage = read_host(view, argument, is_written).dtype->storage();
      return;
    }
    auto fields = nb::borrow<nb::tuple>(argument);
    view.storage = Storage(nb::cast<int>(fields[1]));
    if (fields.size() == 2) return void(read_host(view, fields[0], is_written));
    view.data = reinterpret_cast<char*>(nb::cast<u64>(fields[0]));
    view.rank = int(std::min<size_t>(nb::cast<nb::tuple>(fields[2]).size(), View::numpy_max_rank));
    for (int axis = 0; axis < view.rank; ++axis) {
      view.shape[axis] = nb::cast<i64>(fields[2][axis]);
      view.strides[axis] = nb::cast<i64>(fields[3][axis]);
    }
  }

  static const HostArray& read_host(View& view, nb::handle argument, bool is_written) {
    const HostArray& array = HostArray::of(argument);
    if (is_written && !array.is_writeable()) throw std::invalid_argument("out is read-only");
    array.describe(view);
    return array;
  }

  const Kernel& kernel_;
  View views_[max_operands], target_;
  nb::object copies_[max_operands];
};

[[noreturn]] void refuse_count(const Positions& positions, nb::handle count) {
  throw nb::value_error(nb::str("the stream has {} positions left, fewer than the count {}")
                            .format(~positions.next(), count)
                            .c_str());
}

u64 take(Positions& positions, u64 count) {
  u64 first;
  if (!positions.take(count, first)) refuse_count(positions, nb::int_(count));
  return first;
}

void place_next(Launch& launch, nb::handle of_generator) {
  Positions& positions = nb::cast<Positions&>(of_generator);
  launch.key = positions.key, launch.position = take(positions, launch.size);
}

nb::tuple words_of(const Key& key) {
  return nb::make_tuple(key.rounds[0][0], key.rounds[0][1], key.last_word);
}

template <class Run>
void run_without_gil(Run run, i64 size, i64 least_chunk, int threads) {
  bool completed;
  {
    WithoutGil released;
    completed = run_in_parallel(run, size, least_chunk, threads, [&] { return released.is_interrupted(); });
  }
  if (!completed) throw nb::python_error();
}

// Getting the GIL back from a busy thread can take longer than a call on this many elements.
constexpr i64 tiny = 64;

void run(const Kernel& kernel, nb::handle mode, nb::handle out, nb::tuple operands, int threads) {
  Launch launch;
  const Arguments arguments(kernel, out, operands);
  if (PyTuple_Check(mode.ptr()) || !kernel.samples) {
    arguments.lay_out(launch, mode);
  } else {
    arguments.lay_out(launch);
    place_next(launch, mode);
  }
  if (launch.size <= tiny) return run_by_keys(kernel, launch, 0, launch.size);
  run_without_gil([&](i64 begin, i64 end, int) { run_by_keys(kernel, launch, begin, end); }, launch.size,
                  1024, threads);
}

// The lanes of the widest build.
constexpr int most_lanes = 16;

struct alignas(most_lanes * sizeof(double)) WidestReal {
  double lanes[most_lanes];
};

void run_rows(const Kernel& kernel, nb::handle place, nb::handle out, nb::tuple operands, i64 scratch_length,
              int workers) {
  RowLaunch launch;
  Arguments arguments(kernel, out, operands);
  arguments.keep_apart(operands);
  const bool is_tiny = arguments.longest() <= tiny;
  const i64 size = arguments.take_events(launch);
  const std::unique_ptr<WidestReal[]> scratch(scratch_length ? new WidestReal[workers * scratch_length]
                                                             : nullptr);
  launch.scratch = reinterpret_cast<double*>(scratch.get());
  launch.scratch_length = scratch_length, launch.workers = workers;
  nb::object placement;
  if (!kernel.samples) {
    arguments.lay_out(launch);
    launch.position = 0;
  } else if (nb::isinstance<Positions>(place)) {
    arguments.lay_out(launch);
    place_next(launch, place);
  } else {
    arguments.lay_out(launch, placement = place(size));
  }
  if (size && is_tiny) return run_by_keys(kernel, launch, 0, size);
  auto run = [&](i64 begin, i64 end, int worker) {
    RowLaunch own = launch;
    own.scratch += worker * scratch_length * most_lanes;
    run_by_keys(kernel, own, begin, end);
  };
  run_without_gil(run, size, most_lanes, workers);
}

// A scratch is (address, Reals for each worker, workers).
nb::bytes describe_rows(const Kernel& kernel, nb::handle mode, nb::handle out, nb::tuple operands,
                        nb::tuple scratch) {
  RowLaunch launch;
  std::memset(&launch, 0, sizeof launch);
  Arguments arguments(kernel, out, operands);
  arguments.take_events(launch);
  arguments.lay_out(launch, mode);
  launch.scratch = reinterpret_cast<double*>(nb::cast<u64>(scratch[0]));
  launch.scratch_length = nb::cast<i64>(scratch[1]), launch.workers = nb::cast<i64>(scratch[2]);
  return nb::bytes(&launch, sizeof launch);
}

double run_on_scalars(const Kernel& kernel, int variant, nb::tuple operands) {
  Launch launch;
  Arguments(kernel, nb::none(), operands).lay_out(launch);
  double result;
  launch.variant = variant;
  launch.out.data = reinterpret_cast<char*>(&result);
  run_range(kernel, launch, 0, 1);
  return result;
}

nb::tuple describe(const Kernel& kernel, nb::handle mode, nb::handle out, nb::tuple operands) {
  Launch launch;
  std::memset(&launch, 0, sizeof launch);
  Arguments(kernel, out, operands).lay_out(launch, mode);
  return nb::make_tuple(nb::bytes(&launch, sizeof launch), launch.rank == 1 && launch.consecutive,
                        launch.all_scalar);
}

// A loop is done with this many elements sooner than NumPy starts two reductions.
constexpr i64 few = 1024;

template <class T>
bool all_within(const char* data, i64 size, i64 step, double low, double high, bool whole) {
  for (i64 i = 0; i < size; ++i) {
    T element;
    std::memcpy(&element, data + i * step, sizeof element);
    const double value = element;
    if (!(low <= value && value <= high)) return false;
    // From 2^53 on, an integer may have been rounded into the range.
    if (std::is_integral_v<T> ? std::abs(value) >= 0x1p53 : whole && std::floor(value) != value) return false;
  }
  return true;
}

bool few_within(nb::handle object, double low, double high, bool whole) {
  const HostArray& array = HostArray::of(object);
  const i64 size = array.size();
  if (!array.rank || size > few || !array.is_one_run() || !array.dtype->is_native()) return false;
  DefaultFloatingPointMode mode;
  auto check = [&](auto element) {
    const i64 step = array.rank == 1 ? array.strides[0] : sizeof element;
    return all_within<decltype(element)>(array.data, size, step, low, high, whole);
  };
  const char letter = array.dtype->letter;
  return letter == 'd'   ? check(double())
         : letter == 'f' ? check(float())
         : letter == 'l' ? check(long())
                         : letter == 'i' && check(int());
}

}  // namespace

void bind_programs(nb::module_&);
void bind_xla(nb::module_&);

NB_MODULE(_native, module) {
  // A daemon thread keeps its objects past the exit, which is no leak.
  nb::set_leak_warnings(false);

  HostArray::type = reinterpret_cast<PyTypeObject*>(
      nb::object(nb::module_::import_("numpy").attr("ndarray")).release().ptr());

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
      .def_ro("family", &Kernel::family_number)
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
      .def_static(
          "at", [](uintptr_t address, nb::handle) { return reinterpret_cast<Positions*>(address); },
          nb::rv_policy::reference, nb::keep_alive<0, 2>())
      .def_prop_ro("address", [](const Positions& self) { return reinterpret_cast<uintptr_t>(&self); })
      .def_prop_ro("key", [](const Positions& self) { return words_of(self.key); })
      .def_prop_ro("next", &Positions::next)
      .def("take", take)
      .def("take", [](Positions& self, nb::int_ count) { refuse_count(self, count); });
  module.attr("POSITIONS_SIZE") = sizeof(Positions);

  module.def("numbered_child", [](u32 k0, u32 k1, u32 k2, u64 magnitude, bool is_negative) {
    return words_of(DISTLIB_TARGET::child_key(Key::of(k0, k1, k2), magnitude, is_negative));
  });
  module.def("entry_addresses", entry_addresses);

  bind_programs(module), bind_xla(module);

  module.attr("FEW") = few;
  module.def("few_within", few_within);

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
