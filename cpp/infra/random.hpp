// Counter-based random numbers: each is a hash of a key and a counter, so any thread, batch or
// machine can compute any of them. The hash is SplitMix64's (Steele, Lea and Flood, 2014).
#pragma once

#include <cstdint>

#include "infra/views.hpp"

namespace manifill {

using Key = std::uint64_t;

constexpr std::uint64_t scramble(std::uint64_t bits) {
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

// 64 random bits, which also serve as the key of an independent stream.
constexpr Key derive(Key key, std::uint64_t counter) {
  return scramble(key + (counter + 1) * 0x9e3779b97f4a7c15);
}

// Uniform on the open interval (0, 1).
constexpr double unit_interval(std::uint64_t bits) {
  return (static_cast<double>(static_cast<std::int64_t>(bits >> 12)) + 0.5) * 0x1p-52;
}

// Uniform on 0 to bound - 1.
constexpr Index below(Index bound, std::uint64_t bits) {
  return static_cast<Index>((static_cast<unsigned __int128>(bits) * static_cast<Key>(bound)) >> 64);
}

// 32 random bits for one cell of a row, in 32-bit arithmetic, which vectorises. Counter may be an
// integer or a vector of them. The multipliers are MurmurHash3's.
template <class Counter>
constexpr Counter cell_bits(Key row_key, Counter counter) {
  Counter bits = counter * 0x9e3779b9u + static_cast<std::uint32_t>(row_key);
  bits = (bits ^ (bits >> 16)) * 0x85ebca6bu;
  bits ^= static_cast<std::uint32_t>(row_key >> 32);
  bits = (bits ^ (bits >> 13)) * 0xc2b2ae35u;
  return bits ^ (bits >> 16);
}

}  // namespace manifill
