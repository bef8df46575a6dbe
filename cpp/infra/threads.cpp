#include "infra/threads.hpp"

#include <atomic>
#include <exception>
#include <stdexcept>

#include "infra/thread_count.hpp"

#ifdef _OPENMP
#include <dlfcn.h>
#include <omp.h>
#include <pthread.h>
#endif

namespace manifill {
namespace {

constexpr std::chrono::milliseconds kPollInterval{50};

bool threads_lost_in_fork = false;

#ifdef _OPENMP
template <class Work>
void run_on_threads(int threads, const Work& work) {
#pragma omp parallel num_threads(threads)
  work(omp_get_thread_num());
}
#else
template <class Work>
void run_on_threads(int, const Work& work) {
  work(0);
}
#endif

}  // namespace

Team::Team(std::optional<int> n_jobs, void (*throw_if_interrupted)())
    : size_(threads_lost_in_fork ? 1 : thread_count(n_jobs)),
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
  const auto work = [&](int thread) {
    try {
      for (Index task = next++; task < tasks && !failed_; task = next++) {
        body(task, thread);
        if (thread == 0) poll();
      }
    } catch (...) {
      if (!failed_.exchange(true)) failure = std::current_exception();
    }
  };
  if (worth_threads && tasks > 1 && size_ > 1) {
    // Always the whole team: libgomp ends and restarts threads when the team's size changes.
    run_on_threads(size_, work);
  } else {
    work(0);
  }
  failed_ = false;
  if (failure) std::rethrow_exception(failure);
}

void release_threads_before_fork() {
#ifdef _OPENMP
#ifndef KMP_VERSION_MAJOR
  // Some builds of torch load a libgomp from before OpenMP 5, which then serves us too. Linking to
  // this function would make our import fail beside them.
  static const auto pause = reinterpret_cast<decltype(&omp_pause_resource_all)>(
      dlsym(RTLD_DEFAULT, "omp_pause_resource_all"));
  if (pause) {
    pthread_atfork([] { pause(omp_pause_soft); }, nullptr, nullptr);
    return;
  }
#endif
  // LLVM's runtime restarts itself in a child, but hangs there if several threads had used it.
  pthread_atfork(nullptr, nullptr, [] { threads_lost_in_fork = true; });
#endif
}

}  // namespace manifill
