// Non-owning views of the caller's buffers.
#pragma once

#include <algorithm>
#include <cstdint>

namespace manifill {

using Index = std::int64_t;

constexpr Index divide_up(Index count, Index step) { return (count + step - 1) / step; }
constexpr Index round_up(Index count, Index step) { return divide_up(count, step) * step; }

struct Range {
  Index start;
  Index stop;

  Index size() const { return stop - start; }
  // The part that starts at `first` and has at most `most` items.
  Range part(Index first, Index most) const { return {first, std::min(stop, first + most)}; }
};

template <class T>
struct Span {
  T* data = nullptr;
  Index size = 0;

  T& operator[](Index position) const { return data[position]; }
  T* begin() const { return data; }
  T* end() const { return data + size; }
  operator Span<const T>() const { return {data, size}; }
};

// Row-major and contiguous.
template <class T>
struct Matrix {
  T* data = nullptr;
  Index rows = 0;
  Index columns = 0;

  T* row(Index position) const { return data + position * columns; }
  Matrix slice(Index start, Index stop) const { return {row(start), stop - start, columns}; }
  operator Matrix<const T>() const { return {data, rows, columns}; }
};

}  // namespace manifill
