#include "synthesis/interpolate.hpp"

#include <type_traits>

#include "infra/buffer.hpp"
#include "infra/simd/vector.hpp"

namespace manifill {
namespace {

// Steps are chosen a batch ahead, so that their rows are on the way when they are needed.
constexpr Index kBatch = 16;
constexpr Index kCellsSnappedAtOnce = 1 << 14;  // while they are still in the cache

// Calls write(at) for vectors that cover a row. The last overlaps the one before it.
template <class T, class Write>
inline void for_vectors(Index columns, const Write& write) {
  for (Index at = 0; at < columns - kLanes<T>; at += kLanes<T>) write(at);
  write(columns - kLanes<T>);
}

// The bare formula needs no guard if its results are finite, unless the fraction is 1: any smaller
// one takes the rounded gap below the true gap. Says whether that was so.
template <class T>
inline bool write_unguarded(const T* seed, const T* partner, T fraction, Index columns, T* out) {
  Vector<T> total{};
  for_vectors<T>(columns, [&](Index at) {
    const Vector<T> from = load(seed + at), point = from + fraction * (load(partner + at) - from);
    store(out + at, point);
    total += point;
  });
  return fraction != 1 && !lane_bits(total - total != 0);
}

template <class T>
inline void write_row(const T* seed, const T* partner, T fraction, Index columns, T* out) {
  if (columns >= kLanes<T> && write_unguarded(seed, partner, fraction, columns, out)) return;
  with_point_at(fraction, [&](const auto& point) {
    if (columns < kLanes<T>) {
      for (Index at = 0; at < columns; ++at) out[at] = point(seed[at], partner[at]);
      return;
    }
    for_vectors<T>(columns,
                   [&](Index at) { store(out + at, point(load(seed + at), load(partner + at))); });
  });
}

// Fills `out` with the new rows from `start` on.
template <class T>
void write_rows(Matrix<const T> rows, const Steps steps, Index start, Matrix<T> out) {
  for (Index first = 0; first < out.rows; first += kBatch) {
    const Index count = std::min(kBatch, out.rows - first);
    Step batch[kBatch];
    for (Index row = 0; row < count; ++row) {
      batch[row] = steps[start + first + row];
      __builtin_prefetch(rows.row(batch[row].seed));
      __builtin_prefetch(rows.row(batch[row].partner));
    }
    for (Index row = 0; row < count; ++row) {
      const Step step = batch[row];
      write_row(rows.row(step.seed), rows.row(step.partner), static_cast<T>(step.fraction),
                out.columns, out.row(first + row));
    }
  }
}

template <class T>
bool is_matrix_of(const Blocks& blocks) {
  const Block& block = blocks[0];
  return blocks.size() == 1 && block.kind == (std::is_integral_v<T> ? 'i' : 'f') &&
         block.cell_bytes == sizeof(T) && block.is_row_major() &&
         reinterpret_cast<std::uintptr_t>(block.data) % sizeof(T) == 0;
}

// Few instruction sets convert vectors of doubles to 64-bit integers. But adding 1.5 * 2**52 puts
// a whole number in the low bits of the sum, if its size is below 2**51. Says whether all were.
inline bool write_integers(const double* values, Index count, Index* out) {
  using Words = Vector<std::uint64_t>;
  if (count < kLanes<double>) return false;
  const Vector<double> shift = broadcast(0x1.8p52);
  Words changed{};
  for_vectors<double>(count, [&](Index at) {
    const Words sum = (Words)(load(values + at) + shift);
    store(out + at, (Vector<Index>)(sum - (Words)shift));
    changed |= sum ^ (Words)shift;
  });
  return !lane_bits(changed >> 52 != 0);
}

}  // namespace

template <InstructionSet set, class T>
void interpolate(Matrix<const T> rows, const Steps& steps, const Snapping<T>* snapping,
                 const Blocks& targets, Team& team) {
  const Index count = steps.seeds.size, columns = rows.columns;
  const auto draw = [&](Index first, Matrix<T> out) {
    const Index height = divide_up(kCellsSnappedAtOnce, columns);
    for (Index top = 0; top < out.rows; top += height) {
      const Matrix<T> part = out.slice(top, std::min(out.rows, top + height));
      write_rows(rows, steps, first + top, part);
      if (snapping) snap_rows<set>(part, *snapping, steps.start, first + top);
    }
  };
  if (is_matrix_of<T>(targets)) {
    const Matrix<T> out{reinterpret_cast<T*>(targets[0].data), count, columns};
    team.for_ranges(count, columns + 8,
                    [&](Index from, Index to) { draw(from, out.slice(from, to)); });
    return;
  }
  // Other targets get their rows through a tile that stays in the cache.
  const Index height = tile_rows(targets);
  [[maybe_unused]] const bool are_integers = snapping && is_matrix_of<Index>(targets);
  team.for_ranges(divide_up(count, height), height * (columns + 8), [&](Index from, Index to) {
    const Index stop = std::min(count, to * height);
    const Buffer<T> cells(std::min(count, height) * columns);
    const Matrix<T> tile{cells.data(), height, columns};
    const std::vector<Strip> strips = strips_of({block_of<T>(tile)}, targets);
    for (Index first = from * height; first < stop; first += height) {
      const Index filled = std::min(height, stop - first);
      draw(first, tile.slice(0, filled));
      if constexpr (sizeof(T) == sizeof(Index)) {
        auto* out = reinterpret_cast<Index*>(targets[0].cell(first, 0));
        if (are_integers && write_integers(tile.data, filled * columns, out)) continue;
      }
      for (const auto& [source, target, copy] : strips) {
        copy(source, nullptr, target.part(first, filled, 0, target.columns));
      }
    }
  });
}

template void interpolate<kCompiledSet>(Matrix<const float>, const Steps&, const Snapping<float>*,
                                        const Blocks&, Team&);
template void interpolate<kCompiledSet>(Matrix<const double>, const Steps&, const Snapping<double>*,
                                        const Blocks&, Team&);

}  // namespace manifill
