#include "bindings/gil.hpp"

#include <pybind11/pybind11.h>

#include <chrono>
#include <thread>
#include <utility>

#include "infra/stage.hpp"

namespace manifill {
namespace {

constexpr double kSecondsUnreported = 0.5;

thread_local PyThreadState* released_state = nullptr;
thread_local bool is_followed = false;
thread_local std::chrono::steady_clock::time_point call_began;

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

// Whether and how progress is shown is for Python to say.
template <class Share>
void report(const Share& share, double seconds) {
  pybind11::module_::import("manifill._progress").attr("follow_native")(share, seconds);
}

}  // namespace

ReleasedGil::ReleasedGil() {
  call_began = std::chrono::steady_clock::now();
  release();
}

ReleasedGil::~ReleasedGil() {
  acquire();
  if (!std::exchange(is_followed, false)) return;
  try {
    report(pybind11::none(), 0);
  } catch (pybind11::error_already_set& error) {
    // A destructor cannot throw, so a Ctrl-C that came just now is delivered again.
    if (error.matches(PyExc_KeyboardInterrupt)) PyErr_SetInterrupt();
  }
}

void ReleasedGil::throw_if_interrupted() {
  if (!released_state) return;  // not one of Python's threads
  acquire();
  struct Release {
    ~Release() { release(); }
  } on_leaving;
  if (PyErr_CheckSignals() != 0) throw pybind11::error_already_set();
  const std::chrono::duration<double> lasted = std::chrono::steady_clock::now() - call_began;
  if (lasted.count() < kSecondsUnreported) return;
  is_followed = true;
  // A call of many short stages is under way too, but they say nothing of its end.
  const Stage* stage = Stage::outermost();
  const bool is_telling = stage && stage->seconds() > kSecondsUnreported;
  report(is_telling ? stage->share() : 0.0, is_telling ? stage->seconds() : lasted.count());
}

}  // namespace manifill
