// A program: a list of kernels and operations, which the CPU runs over one tile of a call after another.
// dispatch/programs.py writes one, and describes its text.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "../cpu/kernel.hpp"
#include "../cpu/operation.hpp"
#include "../cpu/plan.hpp"

namespace distlib {

inline i64 item_size(Storage storage) {
  constexpr i64 sizes[] = {8, 4, 2, 2, 1, 2, 4, 8, 1, 2, 4, 8, 1};
  return sizes[int(storage)];
}

class Program {
 public:
  // Raises std::invalid_argument for a text that this build cannot run.
  Program(const std::string& text, const std::string& instruction_set);

  // The arrays' batch axes broadcast together, and each output has them all.
  struct Arrays {
    std::vector<View> inputs, outputs;
  };
  // Returns false if the program has declined, or if `is_interrupted`. The outputs then hold nothing of use.
  bool run(const Arrays&, int threads, const std::function<bool()>& is_interrupted) const;

 private:
  class Worker;
  struct Layout;
  enum class Kind { operation, choice, scan, kernel, when, unless, decline };

  // Where an array meets a register.
  struct Port {
    static constexpr int number = -1, row = -2;
    int array, part, place;  // `part` is one of those two, or an index along the array's last axis
  };
  struct Constant {
    double value;
    int place;
  };
  // Consecutive registers. Only a row kernel's short vectors take several.
  struct Span {
    int place, width;
  };
  struct Step {
    Kind kind;
    const Operation* operation;
    const Kernel* kernel;
    bool is_of_rows;
    int guard, variant, scratch;
    Span result;
    std::vector<Span> operands;
  };

  int registers_, guards_, row_length_, sample_rank_, tile_;
  const Kernel* identity_;
  const Operation *fill_, *count_;
  std::vector<Port> inputs_, outputs_;
  std::vector<Constant> constants_;
  std::vector<Step> steps_;
};

}  // namespace distlib
