#include "infra/threads.hpp"

#include <atomic>
#include <exception>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <vector>

#include "infra/pool.hpp"
#include "infra/stage.hpp"
#include "infra/thread_count.hpp"

#ifndef _WIN32
#include <pthread.h>
#endif

namespace manifill {
namespace {

constexpr std::chrono::milliseconds kPollInterval{50};

// Pools outlive their callers, and are not destroyed at exit. Windows runs the destructors of
// thread-local and static objects under a lock that a worker needs in order to end.
std::mutex idle_lock;
auto& idle_pools = *new std::vector<std::unique_ptr<Pool>>;

std::unique_ptr<Pool> take_pool() {
  const std::lock_guard lock(idle_lock);
  if (idle_pools.empty()) return std::make_unique<Pool>();
  std::unique_ptr<Pool> pool = std::move(idle_pools.back());
  idle_pools.pop_back();
  return pool;
}

// The pool is taken out while it runs, as a signal handler may call us again, or fork.
void run_on_threads(int threads, const std::function<void(int)>& work) {
  std::unique_ptr<Pool> pool = take_pool();
  pool->run(threads, work);
  const std::lock_guard lock(idle_lock);
  idle_pools.push_back(std::move(pool));
}

}  // namespace

Team::Team(std::optional<int> n_jobs, void (*throw_if_interrupted)())
    : size_(thread_count(n_jobs)),
      throw_if_interrupted_(throw_if_interrupted),
      last_poll_(std::chrono::steady_clock::now()) {
  if (n_jobs == 0) throw std::invalid_argument("n_jobs must not be 0.");
}

void Team::poll() {
  const auto now = std::chrono::steady_clock::now();
  if (!throw_if_interrupted_ || now - last_poll_ < kPollInterval) return;
  last_poll_ = now;
  throw_if_interrupted_();
}

void Team::poll_in_task(int thread) {
  struct Abandoned {};  // for_each keeps only the first exception
  if (failed_) throw Abandoned{};
  if (thread == 0) poll();
}

void Team::for_each(Index tasks, const std::function<void(Index, int)>& body, bool worth_threads) {
  std::atomic<Index> next{0};
  std::exception_ptr failure;
  std::optional<Stage> stage;
  if (tasks > 1) stage.emplace();
  const auto work = [&](int thread) {
    try {
      for (Index task = next++; task < tasks && !failed_; task = next++) {
        body(task, thread);
        if (thread > 0) continue;
        if (stage) stage->reach(double(task + 1) / tasks);
        poll();
      }
    } catch (...) {
      if (!failed_.exchange(true)) failure = std::current_exception();
    }
  };
  if (worth_threads && tasks > 1 && size_ > 1) {
    run_on_threads(std::min<Index>(size_, tasks), work);
  } else {
    work(0);
  }
  failed_ = false;
  if (failure) std::rethrow_exception(failure);
}

void release_threads_before_fork() {
#ifndef _WIN32
  const auto before = [] {
    idle_lock.lock();
    idle_pools.clear();
  };
  const auto after = [] { idle_lock.unlock(); };
  pthread_atfork(before, after, after);
#endif
}

}  // namespace manifill
