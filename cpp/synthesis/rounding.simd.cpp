#include "synthesis/rounding.hpp"

#include <utility>

#include "infra/simd/vector.hpp"

namespace manifill {
namespace {

using Bits = Vector<std::uint32_t>;

// A chunk of columns is served by one vector of random bits.
constexpr Index kChunk = kLanes<std::uint32_t>;

template <class T>
struct Chunk {
  static constexpr int kParts = kChunk / kLanes<T>;
  Vector<T> parts[kParts];

  void store_at(T* cells) const {
    for (int part = 0; part < kParts; ++part) store(cells + part * kLanes<T>, parts[part]);
  }
};

MANIFILL_INLINE Bits bits_of(Key row_key, Index first) {
  Bits lanes;
  for (int lane = 0; lane < kChunk; ++lane) lanes[lane] = lane;
  return cell_bits(row_key, lanes + static_cast<std::uint32_t>(first)) >> 8;
}

// As round_at_random, and then the limits.
template <class T>
MANIFILL_INLINE Chunk<T> rounded_chunk(const T* row, Index first, Matrix<const T> limits,
                                       Bits bits) {
  Chunk<T> chunk;
  for (int part = 0; part < chunk.kParts; ++part) {
    const Index at = first + part * kLanes<T>;
    const Vector<T> drawn = load(row + at);
    Vector<T> whole, chance;
    for (int lane = 0; lane < kLanes<T>; ++lane) {
      whole[lane] = floor_of(drawn[lane]);
      chance[lane] = static_cast<std::int32_t>(bits[part * kLanes<T> + lane]);
    }
    whole += drawn - whole > chance * T(0x1p-24) ? broadcast(T(1)) : Vector<T>{};
    const Vector<T> value = load(limits.row(2) + at) != 0 ? whole : drawn;
    chunk.parts[part] = minimum(load(limits.row(1) + at), maximum(load(limits.row(0) + at), value));
  }
  return chunk;
}

template <class T>
void round_narrow_row(T* row, Matrix<const T> limits, Key row_key) {
  for (Index at = 0; at < limits.columns; ++at) {
    const T value = limits.row(2)[at] != 0 ? round_at_random(row[at], row_key, at) : row[at];
    row[at] = minimum(limits.row(1)[at], maximum(limits.row(0)[at], value));
  }
}

}  // namespace

template <InstructionSet, class T>
void round_and_limit(Matrix<T> values, const Rounding<T>& rounding, Index start) {
  const auto [limits, key] = rounding;
  const Index last = limits.columns - kChunk;
  if (last < 0) {
    for (Index at = 0; at < values.rows; ++at) {
      round_narrow_row(values.row(at), limits, derive(key, start + at));
    }
    return;
  }
  // Hashes are long chains, so each is begun a step before it is needed.
  Key next_key = derive(key, start);
  Bits bits = bits_of(next_key, last);
  for (Index at = 0; at < values.rows; ++at) {
    T* row = values.row(at);
    const Key row_key = std::exchange(next_key, derive(key, start + at + 1));
    const Bits tail_bits = std::exchange(bits, bits_of(row_key, 0));
    const Chunk<T> tail =
        rounded_chunk(row, last, limits, tail_bits);  // overlaps the chunk before it
    for (Index first = 0; first == 0 || first < last; first += kChunk) {
      const bool is_last = first + kChunk >= last;
      const Bits own = bits;
      bits = bits_of(is_last ? next_key : row_key, is_last ? last : first + kChunk);
      rounded_chunk(row, first, limits, own).store_at(row + first);
    }
    tail.store_at(row + last);
  }
}

template void round_and_limit<kCompiledSet>(Matrix<float>, const Rounding<float>&, Index);
template void round_and_limit<kCompiledSet>(Matrix<double>, const Rounding<double>&, Index);

}  // namespace manifill
