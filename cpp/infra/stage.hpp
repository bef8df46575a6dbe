// Says how far a long stretch of work has come, for whoever polls on the same thread.
#pragma once

#include <algorithm>
#include <chrono>

namespace manifill {

// Stages nest, and only the outermost speaks for the whole.
class Stage {
 public:
  Stage() {
    if (!outermost_) outermost_ = this;
  }
  Stage(const Stage&) = delete;
  ~Stage() {
    if (outermost_ == this) outermost_ = nullptr;
  }

  static const Stage* outermost() { return outermost_; }

  void reach(double share) { share_ = std::clamp(share, share_, 1.0); }
  double share() const { return share_; }
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;

  static inline thread_local const Stage* outermost_ = nullptr;
  Clock::time_point start_ = Clock::now();
  double share_ = 0;
};

}  // namespace manifill
