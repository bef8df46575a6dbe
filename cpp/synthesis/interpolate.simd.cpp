#include "synthesis/interpolate.hpp"

#include "simd/vector.hpp"

namespace manifill {
namespace {

// Steps are chosen a batch ahead, so that their rows are on the way when they are needed.
constexpr Index kBatch = 16;

template <class T>
void write_row(const T* seed, const T* partner, T fraction, Index columns, T* out) {
  constexpr Index lanes = kLanes<T>;
  if (columns < lanes) {
    for (Index at = 0; at < columns; ++at) out[at] = point_between(seed[at], partner[at], fraction);
    return;
  }
  const auto write = [&](Index at) {
    store(out + at, point_between(load(seed + at), load(partner + at), fraction));
  };
  for (Index at = 0; at < columns - lanes; at += lanes) write(at);
  write(columns - lanes);  // overlaps the vector before it
}

}  // namespace

template <InstructionSet, class T>
void interpolate(Matrix<const T> rows, const Steps& steps, Matrix<T> out, Team& team) {
  team.for_ranges(out.rows, out.columns + 8, [&](Index start, Index stop) {
    for (Index first = start; first < stop; first += kBatch) {
      const Index count = std::min(kBatch, stop - first);
      Step batch[kBatch];
      for (Index row = 0; row < count; ++row) {
        batch[row] = steps[first + row];
        __builtin_prefetch(rows.row(batch[row].seed));
        __builtin_prefetch(rows.row(batch[row].partner));
      }
      for (Index row = 0; row < count; ++row) {
        write_row(rows.row(batch[row].seed), rows.row(batch[row].partner),
                  static_cast<T>(batch[row].fraction), out.columns, out.row(first + row));
      }
    }
  });
}

template void interpolate<kCompiledSet>(Matrix<const float>, const Steps&, Matrix<float>, Team&);
template void interpolate<kCompiledSet>(Matrix<const double>, const Steps&, Matrix<double>, Team&);

}  // namespace manifill
