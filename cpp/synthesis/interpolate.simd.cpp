#include "synthesis/interpolate.hpp"

#include <type_traits>

#include "infra/buffer.hpp"
#include "synthesis/snap/rounding.hpp"

namespace manifill {
namespace {

// The steps of a few new rows.
template <class T>
struct Lines {
  Lines(Matrix<const T> rows, const Steps steps, Index first, Index count) {
    Index chosen[kMostRowsAtOnce];
    double drawn[kMostRowsAtOnce];
    steps.choose(first, count, chosen, drawn);
    for (Index row = 0; row < count; ++row) {
      seeds[row] = rows.row(steps.seeds[first + row]);
      partners[row] = rows.row(chosen[row]);
      fractions[row] = static_cast<T>(drawn[row]);
    }
    any_ends = std::count(fractions, fractions + count, T{1});
  }

  const T *seeds[kMostRowsAtOnce], *partners[kMostRowsAtOnce];
  T fractions[kMostRowsAtOnce];
  bool any_ends;
};

// The bare formula needs no guard if its results are finite, unless the fraction is 1: any smaller
// one takes the rounded gap below the true gap. Says whether they were. With `rounding`, each value
// is rounded while it is in a register, which mostly takes time that memory would keep it waiting.
template <class T>
bool write_unguarded(const Lines<T>& lines, const Snapping<T>* rounding, const Key* keys,
                     Matrix<T> out) {
  constexpr Index kAhead = 256 / sizeof(T);  // there are more long rows than the processor follows
  bool are_finite = true;
  for_runs<kLanes<T>>(out.columns, [&](const auto strip) {
    const Index ahead = strip.first + kAhead;
    with_need(rounding ? need_of(strip, *rounding) : kNothing, [&, out, keys, ahead](auto need) {
      decltype(strip.read(out.data)) total{};
      const auto limits = need ? limits_of(strip, *rounding) : Limits<decltype(total)>{};
      for (Index row = 0; row < out.rows; ++row) {
        const T *seed = lines.seeds[row], *partner = lines.partners[row];
        if (ahead < out.columns) {
          __builtin_prefetch(seed + ahead);
          __builtin_prefetch(partner + ahead);
          __builtin_prefetch(out.row(row) + ahead);
        }
        const auto from = strip.read(seed);
        const auto point = from + lines.fractions[row] * (strip.read(partner) - from);
        total += point;
        const auto chances = strip.template chances<T>(keys[row]);
        strip.write(round_at_random<need()>(point, chances, limits), out.row(row));
      }
      are_finite &= !any_lane(total - total != 0);
    });
  });
  return are_finite;
}

template <class T>
void write_guarded(const Lines<T>& lines, Matrix<T> out) {
  for (Index row = 0; row < out.rows; ++row) {
    const T *seed = lines.seeds[row], *partner = lines.partners[row];
    with_point_at(lines.fractions[row], [&](const auto& point) {
      for_runs<kLanes<T>>(out.columns, [&](const auto strip) {
        strip.write(point(strip.read(seed), strip.read(partner)), out.row(row));
      });
    });
  }
}

// Fills `out` with the new rows from `first` on.
template <InstructionSet set, class T>
void write_rows(Matrix<const T> rows, const Steps& steps, const Snapping<T>* snapping, Index first,
                Matrix<T> out) {
  const Index height = rows_at_once(out.columns);
  const Snapping<T>* rounding = snapping && snapping->rounds_first() ? snapping : nullptr;
  Key keys[kMostRowsAtOnce];
  bool are_finite = true;  // so far: where some rows have gaps, the next are likely to
  for (Index top = 0; top < out.rows; top += height) {
    const Matrix<T> part = out.slice(top, std::min(out.rows, top + height));
    const Lines<T> lines(rows, steps, first + top, part.rows);
    if (rounding) fill_keys(rounding->key, steps.start + first + top, part.rows, keys);
    are_finite = are_finite && write_unguarded(lines, rounding, keys, part);
    const bool is_right = are_finite && !lines.any_ends;
    if (!is_right) write_guarded(lines, part);
    if (snapping) snap_rows<set>(part, *snapping, steps.start, first + top, is_right && rounding);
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
inline bool write_integers(const double* __restrict values, Index count, Index* __restrict out) {
  constexpr std::uint64_t kShiftBits = 0x4338000000000000;
  std::uint64_t changed = 0;
  for (Index at = 0; at < count; ++at) {
    const double shifted = values[at] + 0x1.8p52;
    std::uint64_t bits;
    std::memcpy(&bits, &shifted, sizeof bits);
    out[at] = static_cast<Index>(bits - kShiftBits);
    changed |= bits ^ kShiftBits;
  }
  return changed >> 52 == 0;
}

}  // namespace

template <InstructionSet set, class T>
void interpolate(Matrix<const T> rows, const Steps& steps, const Snapping<T>* snapping,
                 const Blocks& targets, Team& team) {
  const Index count = steps.seeds.size, columns = rows.columns;
  const auto draw = [&](Index first, Matrix<T> out) {
    write_rows<set>(rows, steps, snapping, first, out);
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
