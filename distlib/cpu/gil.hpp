// Lets other Python threads run during a long call.
#pragma once

#include <Python.h>
#include <unistd.h>

namespace distlib {

// Python ends a daemon thread that asks for the GIL during shutdown by unwinding its stack. That would run
// destructors without the GIL, and abort in any that is noexcept, so the thread sleeps until the exit
// instead.
inline void take_gil(PyThreadState* state) {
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

}  // namespace distlib
