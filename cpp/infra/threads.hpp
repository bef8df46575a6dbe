// Parallel loops that can be interrupted and that survive fork.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <functional>
#include <optional>

#include "infra/views.hpp"

namespace manifill {

// The threads of one call. Only the calling thread may use it.
class Team {
 public:
  // n_jobs has scikit-learn's meaning, except that no value means OpenMP's current limit.
  // throw_if_interrupted is called every 50 ms or so, on the calling thread.
  explicit Team(std::optional<int> n_jobs, void (*throw_if_interrupted)() = nullptr);

  int size() const { return size_; }

  // Long serial loops call this; it costs one reading of the clock.
  void poll();

  // For tasks of for_each that may run long; any thread may call it. It ends the task if the loop
  // has been interrupted or has failed.
  void poll_in_task(int thread);

  // Runs body(task, thread) for each task, handed out in order to whichever thread is free. Tasks
  // should take under 50 ms, as interrupts are seen between them. A single task, or a loop that is
  // not worth_threads, runs on the calling thread. The first exception is rethrown.
  void for_each(Index tasks, const std::function<void(Index, int)>& body,
                bool worth_threads = true);

  // Runs body(start, stop) over [0, count), for items that cost about as much as writing
  // cells_per_item numbers.
  template <class Body>
  void for_ranges(Index count, Index cells_per_item, const Body& body) {
    constexpr Index kCellsPerTask = 1 << 16;
    // Threads that first touch the same 2 MB page would wait for each other, so large loops get
    // tasks of several pages.
    constexpr Index kMostCellsPerTask = 1 << 20;
    const Index item = std::max<Index>(1, cells_per_item);
    const Index cells = std::clamp(count * item / (8 * size_), kCellsPerTask, kMostCellsPerTask);
    const Index step = divide_up(cells, item);
    for_each(divide_up(count, step),
             [&](Index task, int) { body(task * step, std::min(count, (task + 1) * step)); });
  }

 private:
  int size_;
  std::atomic<bool> failed_{false};
  void (*throw_if_interrupted_)();
  std::chrono::steady_clock::time_point last_poll_;
};

// Call once. Without it a forked child hangs in its first parallel loop.
void release_threads_before_fork();

}  // namespace manifill
