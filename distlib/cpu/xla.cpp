// The function that a compiled JAX program calls, through XLA's foreign function interface.
//
// The structs say where that interface's stable C layout keeps the few things that are read here, so the
// build needs nothing of XLA's. Each begins with its size and a link to its extensions.
#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>

#include <charconv>
#include <map>
#include <mutex>

#include "../cpu/program.hpp"
#include "../cpu/threads.hpp"

namespace nb = nanobind;
using namespace distlib;

namespace {

struct Extension;
struct Head {
  size_t size;
  Extension* extension;
};
struct Version : Head {
  int major, minor;
};

// XLA first calls a handler with this extension alone, to ask which version of the layout it knows.
constexpr int question_kind = 1;
struct Answer {
  size_t size;
  Version version;
};
struct Extension {
  size_t size;
  int kind;
  Extension* next;
  Answer* answer;
};

struct Complaint : Head {
  const char* message;
  int code;
};
constexpr int invalid_argument_code = 3;

struct Services : Head {
  Version version;
  const void* internal;
  void* (*make_error)(Complaint*);
};

struct Buffer : Head {
  int element_type;
  char* data;
  i64 rank;
  const i64* shape;
};
struct Buffers : Head {
  i64 count;
  const int* kinds;
  Buffer** items;
};

struct Text {
  const char* characters;
  size_t length;
};
// In the order of their names. Here all are texts.
struct Attributes : Head {
  i64 count;
  const int* kinds;
  Text **names, **values;

  std::string_view operator[](int i) const { return {values[i]->characters, values[i]->length}; }
};
enum Attribute { halves, program, threads, work, attribute_count };

struct Frame : Head {
  const Services* services;
  void* context;
  int stage;
  Buffers inputs, outputs;
  Attributes attributes;
};

// By XLA's numbers for them.
Storage storage_of(int element_type) {
  using S = Storage;
  constexpr S known[] = {S::boolean, S::int8,   S::int16,  S::int32,   S::int64,   S::uint8,
                         S::uint16,  S::uint32, S::uint64, S::float16, S::float32, S::float64};
  if (element_type == 16) return S::bfloat16;
  if (element_type < 1 || element_type > 12) throw std::invalid_argument("no kernel reads this element type");
  return known[element_type - 1];
}

// `halves` has a 1 for each buffer whose last axis holds the two words of a double.
std::vector<View> views_of(const Buffers& buffers, std::string_view halves) {
  std::vector<View> views(buffers.count);
  for (size_t i = 0; i < views.size(); ++i) {
    const Buffer& buffer = *buffers.items[i];
    if (buffer.rank >= View::numpy_max_rank) throw std::invalid_argument("an array has too many axes");
    const bool is_halved = i < halves.size() && halves[i] == '1';
    const Storage storage = is_halved ? Storage::float64 : storage_of(buffer.element_type);
    i64 step = item_size(storage);
    View& view = views[i];
    view.data = buffer.data, view.storage = storage, view.rank = int(buffer.rank) - is_halved;
    for (int axis = view.rank - 1; axis >= 0; --axis)
      view.shape[axis] = buffer.shape[axis], view.strides[axis] = step, step *= buffer.shape[axis];
  }
  return views;
}

// These outlive the interpreter, since XLA's threads may.
struct Shared {
  std::string instruction_set;
  nb::handle in_python;
  std::mutex lock;
  std::map<std::string, Program, std::less<>> programs;
}& shared = *new Shared;

// A compiled program holds the text, since it may be cached on disk and run by another process.
const Program& program_of(std::string_view text) {
  std::lock_guard held(shared.lock);
  auto found = shared.programs.find(text);
  if (found != shared.programs.end()) return found->second;
  const std::string own(text);
  return shared.programs.try_emplace(own, own, shared.instruction_set).first->second;
}

nb::list described(const std::vector<View>& views) {
  nb::list arrays;
  for (const View& view : views) {
    nb::list shape;
    for (int axis = 0; axis < view.rank; ++axis) shape.append(view.shape[axis]);
    arrays.append(nb::make_tuple(reinterpret_cast<uintptr_t>(view.data), int(view.storage), shape));
  }
  return arrays;
}

// For work that has no program, or that its program has declined.
void run_in_python(std::string_view work, const Program::Arrays& arrays) {
  nb::gil_scoped_acquire held;
  DefaultFloatingPointMode mode;
  try {
    shared.in_python(nb::str(work.data(), work.size()), described(arrays.inputs), described(arrays.outputs));
  } catch (const nb::python_error& error) {
    throw std::runtime_error(nb::str("{}: {}").format(error.type().attr("__name__"), error.value()).c_str());
  }
}

void* handle(Frame* frame) {
  if (frame->extension && frame->extension->kind == question_kind) {
    frame->extension->answer->version = {{sizeof(Version), nullptr}, 0, 1};
    return nullptr;
  }
  try {
    const Attributes& given = frame->attributes;
    if (given.count != attribute_count) throw std::invalid_argument("the call is of another distlib");
    const Program::Arrays arrays{views_of(frame->inputs, given[halves]), views_of(frame->outputs, "")};
    int most = 1;
    std::from_chars(given[threads].data(), given[threads].data() + given[threads].size(), most);
    if (given[program].empty() || !program_of(given[program]).run(arrays, most, [] { return false; }))
      run_in_python(given[work], arrays);
    return nullptr;
  } catch (const std::exception& error) {
    Complaint complaint{{sizeof(Complaint), nullptr}, error.what(), invalid_argument_code};
    return frame->services->make_error(&complaint);
  }
}

}  // namespace

void bind_xla(nb::module_& module) {
  module.def("xla_handler", [](std::string instruction_set, nb::callable in_python) {
    shared.instruction_set = instruction_set, shared.in_python = in_python.release();
    return nb::capsule(reinterpret_cast<void*>(&handle));
  });
}
