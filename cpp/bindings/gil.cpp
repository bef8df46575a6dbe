#include "bindings/gil.hpp"

#include <pybind11/pybind11.h>

#include <chrono>
#include <thread>

namespace manifill {
namespace {

thread_local PyThreadState* released_state = nullptr;

void release() { released_state = PyEval_SaveThread(); }

// Before 3.14, a Python that is exiting ends any daemon thread that asks for the GIL, by unwinding
// its stack. That aborts the process in a destructor or a parallel loop, so the thread stops here.
[[gnu::noinline]] void acquire() {
  struct Halt {
    bool is_ending = true;
    ~Halt() {
      while (is_ending) std::this_thread::sleep_for(std::chrono::hours(1));
    }
  } halt;
  PyEval_RestoreThread(released_state);
  halt.is_ending = false;
}

}  // namespace

ReleasedGil::ReleasedGil() { release(); }

ReleasedGil::~ReleasedGil() { acquire(); }

void ReleasedGil::throw_if_interrupted() {
  if (!released_state) return;  // not one of Python's threads
  acquire();
  if (PyErr_CheckSignals() == 0) return release();
  const pybind11::error_already_set error;
  release();
  throw error;
}

}  // namespace manifill
