// Owned memory for vector code.
#pragma once

#include <memory>
#include <new>

#include "infra/views.hpp"

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace manifill {

constexpr Index kHugePageBytes = 1 << 21;

// An array that starts on a cache line. It is not initialised, so unused pages cost nothing.
template <class T>
class Buffer {
 public:
  explicit Buffer(Index size = 0) : memory_(new char[size * sizeof(T) + kLineBytes]) {
    data_ = reinterpret_cast<T*>(aligned(kLineBytes));
#ifdef MADV_HUGEPAGE
    // Faulting in small pages takes longer than computing what goes into them.
    const Index huge_pages = size * Index{sizeof(T)} / kHugePageBytes - 1;
    if (huge_pages > 0)
      madvise(aligned(kHugePageBytes), huge_pages * kHugePageBytes, MADV_HUGEPAGE);
#endif
  }

  T* data() const { return data_; }
  T& operator[](Index position) const { return data_[position]; }

 private:
  static constexpr Index kLineBytes = 64;

  char* aligned(Index bytes) const {
    return memory_.get() + (-reinterpret_cast<std::uintptr_t>(memory_.get()) & (bytes - 1));
  }

  std::unique_ptr<char[]> memory_;
  T* data_;
};

}  // namespace manifill
