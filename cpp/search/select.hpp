// Quickselect of distinct keys, without the unpredictable branches that make the standard
// library's several times slower. That takes over if the pivots keep being poor.
#pragma once

#include <algorithm>

namespace manifill {
namespace {

constexpr int kMostPartitions = 64;

// Puts a pivot in its sorted place, with the smaller keys before it, and returns that place.
template <class Key>
inline Key* partition_keys(Key* first, Key* last) {
  Key* const back = last - 1;
  Key *const low = first + (last - first) / 4, *const middle = first + (last - first) / 2;
  const bool a = *low < *middle, b = *middle < *back, c = *low < *back;
  std::swap(*back, *(back - (a == b) * (back - middle) - ((a != b) & (a != c)) * (back - low)));
  const Key pivot = *back;
  Key* above = first;
  for (Key* at = first; at < back; ++at) {
    const Key key = *at;
    *at = *above;
    *above = key;
    above += key < pivot;
  }
  std::swap(*above, *back);
  return above;
}

// As std::nth_element.
template <class Key>
void select_keys(Key* first, Key* wanted, Key* last) {
  for (int partitions = 0; last - first > 1; ++partitions) {
    if (partitions == kMostPartitions) return std::nth_element(first, wanted, last);
    Key* const pivot = partition_keys(first, last);
    // Both ends move if the pivot is the wanted key.
    first += (pivot <= wanted) * (pivot + 1 - first);
    last -= (pivot >= wanted) * (last - pivot);
  }
}

}  // namespace
}  // namespace manifill
