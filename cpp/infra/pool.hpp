// The threads that help one calling thread.
//
// OpenMP's parallel region waits for every thread of its team, and spins while it does. On a busy
// machine it thus waits for threads that are not running, on the cores that they need. Here the
// caller starts at once, workers join as they wake, and it waits only for those that did join.
// Whoever waits spins for about as long as waking would take, and then sleeps.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace manifill {

class Pool {
 public:
  ~Pool();

  // Calls work(0), and work(1) to work(threads - 1) on whichever workers come before that returns.
  // So the calls must share out the work among themselves. They must not throw.
  void run(int threads, const std::function<void(int)>& work);

 private:
  // Lets threads wait for a change in some atomic values.
  class Signal {
   public:
    template <class Condition>
    void await(const Condition& holds);
    void announce();

   private:
    std::mutex mutex_;
    std::condition_variable changed_;
    std::atomic<int> sleepers_{0};
  };

  void grow(int threads);
  void serve(int thread);

  const std::function<void(int)>* work_ = nullptr;
  std::atomic<unsigned> offers_{0};
  std::atomic<int> wanted_{0};  // workers with a lower number may join
  std::atomic<int> joined_{0};
  std::atomic<bool> is_closed_{false};
  Signal offered_, left_;
  std::vector<std::thread> workers_;
};

}  // namespace manifill
