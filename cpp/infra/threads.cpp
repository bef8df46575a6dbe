#include "infra/threads.hpp"

#include <pthread.h>

#include <atomic>
#include <exception>
#include <memory>
#include <stdexcept>

#include "infra/pool.hpp"
#include "infra/stage.hpp"
#include "infra/thread_count.hpp"

namespace manifill {
namespace {

constexpr std::chrono::milliseconds kPollInterval{50};

thread_local std::unique_ptr<Pool> idle_pool;

// The pool is taken out while it runs, as a signal handler may call us again, or fork.
void run_on_threads(int threads, const std::function<void(int)>& work) {
  std::unique_ptr<Pool> pool = idle_pool ? std::move(idle_pool) : std::make_unique<Pool>();
  pool->run(threads, work);
  idle_pool = std::move(pool);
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
  pthread_atfork([] { idle_pool.reset(); }, nullptr, nullptr);
}

}  // namespace manifill
