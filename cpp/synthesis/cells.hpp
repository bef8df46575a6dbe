// A run of one row's cells, one to a vector lane, for *.simd.cpp files. Nothing here is fused or
// mixes lanes, so a cell's bits do not depend on the instruction set.
#pragma once

#include "infra/random.hpp"
#include "infra/simd/vector.hpp"

namespace manifill {
namespace {

// A cell's chance is so many steps from 0 toward 1, which a float holds exactly.
constexpr float kChanceStep = 0x1p-24f;

template <class Column>
inline Column chance_steps(Key row_key, Column column) {
  return cell_bits(row_key, column) >> 8;
}

inline float chance_at(Key row_key, Index column) {
  return static_cast<std::int32_t>(chance_steps<std::uint32_t>(row_key, column)) * kChanceStep;
}

template <int lanes>
struct Cells {
  template <class T>
  using Of = Vector<T, lanes>;

  Index first;
  Index n_repeated = 0;  // of the first lanes, which the run before had too

  template <class T>
  Of<T> read(const T* row) const {
    Of<T> values;
    std::memcpy(&values, row + first, sizeof values);
    return values;
  }

  Of<double> operator()(const double* row) const { return read(row); }
  Of<double> operator()(const float* row) const { return converted<double>(row + first); }

  template <class Values, class T>
  void write(Values values, T* row) const {
    const Of<T> cells = __builtin_convertvector(values, Of<T>);
    std::memcpy(row + first, &cells, sizeof cells);
  }

  // On (0, 1).
  Of<double> uniform(Key key) const {
    return converted<double>(signed_bits(key)) * 0x1p-32 + (0.5 + 0x1p-33);
  }

  template <class T>
  Of<T> chances(Key key) const {
    return converted<T>((Of<std::int32_t>)chance_steps(key, columns())) * T{kChanceStep};
  }

  // On (-1, 1).
  Of<float> signed_uniform(Key key) const {
    return __builtin_convertvector(signed_bits(key) >> 7 | 1, Of<float>) * 0x1p-24f;
  }

 private:
  // Lane by lane, gcc 12 makes one instruction of this; given a vector, it converts two halves.
  template <class T, class Values>
  static Of<T> converted(Values values) {
    Of<T> cells{};
    for (int lane = 0; lane < lanes; ++lane) cells[lane] = values[lane];
    return cells;
  }

  Of<std::int32_t> signed_bits(Key key) const {
    return (Of<std::int32_t>)cell_bits(key, columns());
  }

  Of<std::uint32_t> columns() const {
    static constexpr std::uint32_t kSteps[] = {0, 1, 2,  3,  4,  5,  6,  7,
                                               8, 9, 10, 11, 12, 13, 14, 15};
    Of<std::uint32_t> steps;
    std::memcpy(&steps, kSteps, sizeof steps);
    return steps + static_cast<std::uint32_t>(first);
  }
};

// Calls visit(cells) for runs that cover a row. The last overlaps the one before it.
template <int lanes, class Visit>
MANIFILL_INLINE void for_runs(Index width, const Visit& visit) {
  if constexpr (lanes > 1) {
    if (width < lanes) return for_runs<lanes / 2>(width, visit);
  }
  for (Index done = 0; done < width; done += lanes) {
    const Index first = minimum(done, width - lanes);
    visit(Cells<lanes>{first, done - first});
  }
}

template <class Mask>
inline bool any_lane(Mask mask) {
  if constexpr (sizeof mask == kVectorBytes) return lane_bits(mask);
  bool any = false;
  for (unsigned lane = 0; lane < sizeof mask / sizeof mask[0]; ++lane) any |= mask[lane] != 0;
  return any;
}

}  // namespace
}  // namespace manifill
