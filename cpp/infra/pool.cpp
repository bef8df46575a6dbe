#include "infra/pool.hpp"

#include <chrono>
#include <system_error>

#include "infra/thread_count.hpp"

namespace manifill {
namespace {

constexpr std::chrono::microseconds kSpinTime{50};

}  // namespace

template <class Condition>
void Pool::Signal::await(const Condition& holds) {
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  while (std::chrono::steady_clock::now() < deadline) {
    if (holds()) return;
  }
  std::unique_lock lock(mutex_);
  ++sleepers_;
  changed_.wait(lock, holds);
  --sleepers_;
}

void Pool::Signal::announce() {
  if (sleepers_ == 0) return;
  // A sleeper holds the lock from its look at the condition until it can be woken.
  mutex_.lock();
  mutex_.unlock();
  changed_.notify_all();
}

Pool::~Pool() {
  is_closed_ = true;
  offered_.announce();
  for (std::thread& worker : workers_) worker.join();
}

void Pool::run(int threads, const std::function<void(int)>& work) {
  grow(threads);
  work_ = &work;
  wanted_ = threads;
  ++offers_;
  offered_.announce();
  work(0);
  wanted_ = 0;
  left_.await([&] { return joined_ == 0; });
}

void Pool::grow(int threads) {
  try {
    for (int thread = workers_.size() + 1; thread < threads; ++thread)
      workers_.emplace_back(&Pool::serve, this, thread);
  } catch (const std::system_error&) {
    // The system allows no more threads, and fewer give the same result.
  }
}

void Pool::serve(int thread) {
  unbind_thread();
  for (unsigned seen = 0; !is_closed_;) {
    offered_.await([&] { return is_closed_ || (offers_ != seen && thread < wanted_); });
    seen = offers_;
    // Joining comes before the second look, so that the caller cannot leave in between.
    ++joined_;
    if (thread < wanted_) (*work_)(thread);
    if (--joined_ == 0) left_.announce();
  }
}

}  // namespace manifill
