#include "../cpu/program.hpp"

#include <cstring>
#include <memory>
#include <sstream>
#include <utility>

#include "../core/row_launch.hpp"
#include "../cpu/threads.hpp"

namespace distlib {
namespace {

constexpr i64 real_size = sizeof(double);
// A draw's last operands: the three words of its key, and the two of its first position.
constexpr int placement_words = 5;

const Build& build_named(std::string_view instruction_set) {
  for (const Build* build = builds; build->instruction_set; ++build)
    if (instruction_set == build->instruction_set) return *build;
  throw std::invalid_argument("no build is named " + std::string(instruction_set));
}

const Kernel* kernel_named(std::string_view name, const Build& build) {
  for (const Kernel* const* table = build.tables; *table; ++table) {
    for (const Kernel* kernel = *table; kernel->name; ++kernel)
      if (name == kernel->name) return kernel;
  }
  throw std::invalid_argument("no kernel is named " + std::string(name));
}

const Operation* operation_named(std::string_view name, const Build& build) {
  for (const Operation* operation = operations_of_builds[&build - builds]; operation->name; ++operation)
    if (name == operation->name) return operation;
  return nullptr;
}

void set(Operand& operand, const void* data, i64 stride, Storage storage = Storage::float64) {
  operand.data = static_cast<char*>(const_cast<void*>(data));
  operand.strides[0] = stride, operand.storage = storage;
}

// The address that element 0 would have, if element `index` is at `place`.
char* origin(const double* place, i64 index, i64 stride) {
  return reinterpret_cast<char*>(reinterpret_cast<uintptr_t>(place) - index * stride);
}

struct alignas(128) Aligned {
  double lanes[16];
};

struct Memory {
  std::unique_ptr<Aligned[]> start;
  size_t size = 0;
};

// A thread's last registers, if they were few. Fresh ones would be out of the cache, or not even mapped.
thread_local Memory spare;
constexpr size_t most_spare = (1 << 20) / sizeof(Aligned);

}  // namespace

Program::Program(const std::string& text, const std::string& instruction_set) {
  const Build& build = build_named(instruction_set);
  identity_ = kernel_named("FunctionKernel<identity>", build);
  fill_ = operation_named("fill", build), count_ = operation_named("count", build);
  std::istringstream words(text);
  words.imbue(std::locale::classic());
  words >> registers_ >> guards_ >> row_length_ >> sample_rank_ >> tile_;
  for (std::string name; words >> name;) {
    if (name == "input" || name == "output") {
      Port& port = (name == "input" ? inputs_ : outputs_).emplace_back();
      words >> port.array >> port.part >> port.place;
      continue;
    }
    if (name == "constant") {
      u64 bits;
      words >> bits >> constants_.emplace_back().place;
      std::memcpy(&constants_.back().value, &bits, sizeof bits);
      continue;
    }
    Step& step = steps_.emplace_back();
    int count = 0;
    words >> step.guard >> step.variant >> step.scratch >> step.result.place >> step.result.width >> count;
    step.operands.resize(count);
    for (Span& operand : step.operands) words >> operand.place >> operand.width;
    if (name == "when" || name == "unless" || name == "decline") {
      step.kind = name == "when" ? Kind::when : name == "unless" ? Kind::unless : Kind::decline;
    } else if ((step.operation = operation_named(name, build))) {
      step.kind = step.operation->is_along_row ? Kind::scan
                  : name == "where"            ? Kind::choice
                                               : Kind::operation;
      step.operands.resize(3, Span(step.operands.at(0)));
    } else {
      step.kind = Kind::kernel, step.kernel = kernel_named(name, build);
      step.is_of_rows = name.rfind("RowKernel<", 0) == 0;
      if (count != step.kernel->arity + placement_words * step.kernel->samples)
        throw std::invalid_argument(name + " has the wrong number of operands");
    }
  }
  if (!words.eof()) throw std::invalid_argument("a program's text is malformed");
}

// One call's arrays, as launches of the identity kernel that copy them to and from registers.
struct Program::Layout {
  i64 rows = 1;   // the size of the batch
  i64 block = 1;  // the rows that share a key, and have consecutive positions
  std::unique_ptr<Launch[]> copies;

  Layout(const Program& program, const Arrays& arrays)
      : copies(new Launch[program.inputs_.size() + program.outputs_.size()]) {
    View batch;
    for (const Port& port : program.inputs_) widen(batch, arrays.inputs.at(port.array), port);
    for (const Port& port : program.outputs_) widen(batch, arrays.outputs.at(port.array), port);
    for (int axis = batch.rank - 1; axis >= 0; --axis) {
      batch.strides[axis] = rows * program.row_length_ * real_size;
      rows *= batch.shape[axis];
      if (axis >= batch.rank - program.sample_rank_) block = rows;
    }
    View whole = batch;
    whole.shape[whole.rank] = program.row_length_, whole.strides[whole.rank++] = real_size;
    Launch* copy = copies.get();
    for (const Port& port : program.inputs_) {
      View from = arrays.inputs[port.array];
      if (port.part >= 0) {
        // A key may have no position, which is then zero.
        const int last = --from.rank;
        from.data = port.part < from.shape[last] ? from.data + port.part * from.strides[last] : nullptr;
      }
      if (port.part != Port::row) from.shape[from.rank++] = 1;
      plan(*copy++, whole, &from, 1, nullptr);
    }
    for (const Port& port : program.outputs_) {
      View from = port.part == Port::row ? whole : batch;
      plan(*copy++, arrays.outputs[port.array], &from, 1, nullptr);
    }
  }

 private:
  static void widen(View& batch, const View& array, const Port& port) {
    const int rank = array.rank - (port.part != Port::number);
    if (rank < 0 || rank >= View::numpy_max_rank) throw std::invalid_argument("an array has the wrong rank");
    if (const int more = rank - batch.rank; more > 0) {
      std::copy_backward(batch.shape, batch.shape + batch.rank, batch.shape + rank);
      std::fill_n(batch.shape, more, 1), batch.rank = rank;
    }
    for (int axis = 0; axis < rank; ++axis) {
      if (i64& length = batch.shape[batch.rank - rank + axis]; length == 1) length = array.shape[axis];
    }
  }
};

// One thread's registers. Each holds whole rows, and a number that belongs to a row fills that.
class Program::Worker {
 public:
  Worker(const Program& program, const Layout& layout)
      : program_(program),
        layout_(layout),
        length_(program.row_length_),
        most_rows_(int(std::min<i64>(layout.rows, std::max(1, program.tile_ / length_)))),
        capacity_((most_rows_ * length_ + 15) / 16 * 16),
        is_uniform_(program.registers_),
        is_open_(program.guards_) {
    int scratch = 0;
    for (const Step& step : program.steps_) scratch = std::max(scratch, step.scratch);
    // After the registers come one for narrow draws, and the row kernels' workspace.
    const size_t needed = size_t(program.registers_ + 1) * (capacity_ / 16) + scratch;
    if (memory_.size < needed) memory_ = {std::unique_ptr<Aligned[]>(new Aligned[needed]), needed};
    for (const Constant& constant : program.constants_) {
      fill(at(constant.place), constant.value, capacity_);
      is_uniform_[constant.place] = true;
    }
    rows_ = most_rows_;
    for (size_t i = 0; i < program.inputs_.size(); ++i) {
      const Launch& copy = layout.copies[i];
      const i64* strides = copy.operands[0].strides;
      if (std::any_of(strides, strides + copy.rank, [](i64 stride) { return stride; })) continue;
      load(i);
      is_uniform_[program.inputs_[i].place] = true;
    }
  }

  ~Worker() {
    if (memory_.size <= most_spare) spare = std::move(memory_);
  }

  bool run(i64 begin, i64 end) {
    for (first_ = begin; first_ < end; first_ += rows_) {
      rows_ = int(std::min<i64>(most_rows_, end - first_));
      for (size_t i = 0; i < program_.inputs_.size(); ++i)
        if (!is_uniform_[program_.inputs_[i].place]) load(i);
      std::fill(is_open_.begin(), is_open_.end(), false), is_open_[0] = true;
      for (const Step& step : program_.steps_)
        if (is_open_[step.guard] && !take(step)) return false;
      for (size_t i = 0; i < program_.outputs_.size(); ++i) store(i);
    }
    return true;
  }

 private:
  double* at(int place) const { return memory_.start[0].lanes + i64(place) * capacity_; }
  // A kernel copies an operand that ends within a pack, so numbers are padded with their last to whole ones.
  int count() const { return length_ > 1 ? rows_ * length_ : (rows_ + 15) / 16 * 16; }
  void pad(double* numbers) const {
    std::fill(numbers + rows_ * length_, numbers + count(), double(numbers[rows_ * length_ - 1]));
  }

  void fill(double* to, double value, int count) const { program_.fill_->run(to, &value, to, to, count); }

  // A whole Launch is several kilobytes.
  void copy_from(const Launch& planned) {
    launch_.size = planned.size, launch_.rank = planned.rank, launch_.operand_count = 1, launch_.variant = 0;
    auto copy = [&](Operand& to, const Operand& from) {
      to.data = from.data, to.scalar = from.scalar, to.storage = from.storage;
      std::copy_n(from.strides, planned.rank, to.strides);
    };
    copy(launch_.out, planned.out), copy(launch_.operands[0], planned.operands[0]);
    std::copy_n(planned.shape, planned.rank, launch_.shape);
  }

  void load(size_t i) {
    copy_from(layout_.copies[i]);
    launch_.out.data = origin(at(program_.inputs_[i].place), first_ * length_, real_size);
    program_.identity_->run(launch_, first_ * length_, (first_ + rows_) * length_);
    pad(at(program_.inputs_[i].place));
  }

  void store(size_t i) {
    const Port& port = program_.outputs_[i];
    const int each = port.part == Port::row ? length_ : 1;
    copy_from(layout_.copies[program_.inputs_.size() + i]);
    launch_.operands[0].data = origin(at(port.place), first_ * length_, real_size);
    program_.identity_->run(launch_, first_ * each, (first_ + rows_) * each);
  }

  bool take(const Step& step) {
    const Span* operands = step.operands.data();
    const double* first = at(operands[0].place);
    auto is_uniform = [&](const Span& span) { return is_uniform_[span.place]; };
    if (step.kind == Kind::when || step.kind == Kind::unless || step.kind == Kind::decline) {
      double holding;
      program_.count_->run(&holding, first, first, first, count());
      const bool holds = step.kind == Kind::unless ? holding < count() : holding > 0;
      if (step.kind == Kind::decline) return !holds;
      is_open_[step.result.place] = holds;
      return true;
    }
    // What follows from shared parameters alone, such as the mass within two bounds, is computed once.
    bool is_shared = std::all_of(step.operands.begin(), step.operands.end(), is_uniform);
    if (step.kind == Kind::choice && is_uniform(operands[0]))
      is_shared = is_uniform(operands[*first ? 1 : 2]);
    double* result = at(step.result.place);
    if (step.kind == Kind::scan) {
      is_shared = false;
      for (int i = 0; i < count(); i += length_)
        step.operation->run(result + i, first + i, first, first, length_);
    } else if (step.kind == Kind::kernel) {
      is_shared &= !step.kernel->samples && !step.is_of_rows;
      launch_kernel(step, is_shared ? 1 : count());
    } else {
      step.operation->run(result, first, at(operands[1].place), at(operands[2].place),
                          is_shared ? 1 : count());
    }
    for (int i = 0; i < step.result.width; ++i, result += capacity_) {
      if (is_shared) fill(result, *result, count());
      is_uniform_[step.result.place + i] = is_shared;
    }
    return true;
  }

  // A launch of one axis over the registers, whose planes are neighbouring ones.
  void begin_launch(int operand_count, int variant) {
    launch_.size = launch_.shape[0] = capacity_, launch_.rank = 1, launch_.position_strides[0] = 1;
    launch_.operand_count = operand_count, launch_.variant = variant, launch_.position = 0;
    launch_.all_scalar = launch_.has_positions = launch_.has_keys = false, launch_.consecutive = true;
  }

  void launch_kernel(const Step& step, int elements) {
    const Kernel& kernel = *step.kernel;
    const int each = step.is_of_rows ? length_ : 1;
    begin_launch(kernel.arity, step.variant);
    launch_.all_scalar = kernel.samples && !step.is_of_rows;
    for (int j = 0; j < kernel.arity; ++j) {
      set(launch_.operands[j], at(step.operands[j].place), each * real_size);
      launch_.all_scalar &= is_uniform_[step.operands[j].place];
    }
    // A sampler then sets itself up only once.
    for (int j = 0; j < kernel.arity && launch_.all_scalar; ++j) {
      launch_.operands[j].scalar = *at(step.operands[j].place);
      set(launch_.operands[j], nullptr, 0);
    }
    // A sampler's variant is the element type, which its draws depend on.
    const Storage storage = kernel.samples ? Storage(step.variant) : Storage::float64;
    double* result = at(storage == Storage::float64 ? step.result.place : program_.registers_);
    set(launch_.out, result, each * item_size(storage), storage);
    if (step.is_of_rows) describe_rows(step, item_size(storage));
    if (kernel.samples)
      draw(step);
    else
      kernel.run(launch_, 0, elements / each);
    if (storage != Storage::float64) {
      begin_launch(1, 0);
      set(launch_.operands[0], result, item_size(storage), storage);
      set(launch_.out, at(step.result.place), real_size);
      program_.identity_->run(launch_, 0, rows_ * length_);
    }
    if (kernel.samples) pad(at(step.result.place));
    // A row kernel writes a row's number only to its first entry.
    const bool has_numbers =
        step.is_of_rows && (kernel.parameters[kernel.arity] == '0' || step.result.width > 1);
    for (int plane = 0; has_numbers && plane < step.result.width; ++plane, result += capacity_)
      for (int i = 0; i < count(); i += length_) std::fill_n(result + i, length_, double(result[i]));
  }

  void describe_rows(const Step& step, i64 out_size) {
    auto event = [&](int j, const Span& span, i64 size) -> Event {
      if (step.kernel->parameters[j] == '0') return {{1, 1}, {0, 0}};
      if (span.width > 1) return {{1, span.width}, {0, capacity_ * real_size}};
      return {{1, length_}, {0, size}};
    };
    const int arity = step.kernel->arity;
    for (int j = 0; j < arity; ++j) launch_.events[j] = event(j, step.operands[j], real_size);
    launch_.out_event = event(arity, step.result, out_size);
    launch_.scratch = at(program_.registers_ + 1), launch_.scratch_length = step.scratch, launch_.workers = 1;
  }

  void draw(const Step& step) {
    const Span* words = step.operands.data() + step.kernel->arity;
    for (int row = 0, stop; row < rows_; row = stop) {
      const i64 passed = (first_ + row) % layout_.block;
      stop = int(std::min<i64>(rows_, row + layout_.block - passed));
      auto word = [&](int j) { return u32(at(words[j].place)[row * length_]); };
      launch_.key = Key::of(word(0), word(1), word(2));
      launch_.position = (u64(word(4)) << 32 | word(3)) + passed - row;
      step.kernel->run(launch_, row, stop);
    }
  }

  const Program& program_;
  const Layout& layout_;
  const int length_, most_rows_, capacity_;
  std::vector<char> is_uniform_, is_open_;
  Memory memory_ = std::exchange(spare, {});
  RowLaunch launch_;
  // The tile.
  i64 first_ = 0;
  int rows_;
};

bool Program::run(const Arrays& arrays, int threads, const std::function<bool()>& is_interrupted) const {
  const Layout layout(*this, arrays);
  if (!layout.rows) return true;
  const i64 least_chunk = std::max(1, 1024 / row_length_);
  DefaultFloatingPointMode mode;
  if (layout.rows <= least_chunk) return Worker(*this, layout).run(0, layout.rows);
  std::vector<std::unique_ptr<Worker>> workers(threads);
  std::atomic<bool> has_declined{false};
  auto run = [&](i64 begin, i64 end, int number) {
    DefaultFloatingPointMode mode;
    if (has_declined) return;
    if (!workers[number]) workers[number] = std::make_unique<Worker>(*this, layout);
    if (!workers[number]->run(begin, end)) has_declined = true;
  };
  return run_in_parallel(run, layout.rows, least_chunk, threads, is_interrupted) && !has_declined;
}

}  // namespace distlib
