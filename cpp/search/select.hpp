// Quickselect of distinct keys, without the unpredictable branches that make the standard
// library's several times slower. That takes over if the pivots keep being poor.
#pragma once

#include <algorithm>

namespace manifill {
namespace {

constexpr int kMostPartitions = 64, kBatchKeys = 128;

// Extends a partition by kBatchKeys keys from `next`, and returns the new start of its upper part.
// No load waits for a store here, as each does in a partition in place.
template <class Key>
inline Key* partition_batch(Key* above, Key* next, Key pivot) {
  Key lower[kBatchKeys], upper[kBatchKeys];
  std::ptrdiff_t count = 0;
  for (int at = 0; at < kBatchKeys; ++at) {
    lower[count] = upper[at - count] = next[at];
    count += next[at] < pivot;
  }
  Key* const tail =
      std::copy_n(above, std::min(count, next - above), std::max(next, above + count));
  std::copy_n(upper, kBatchKeys - count, tail);
  return std::copy_n(lower, count, above);
}

// Puts a pivot in its sorted place, with the smaller keys before it, and returns that place.
template <class Key>
inline Key* partition_keys(Key* first, Key* last) {
  Key* const back = last - 1;
  Key *const low = first + (last - first) / 4, *const middle = first + (last - first) / 2;
  const bool a = *low < *middle, b = *middle < *back, c = *low < *back;
  std::swap(*back, *(back - (a == b) * (back - middle) - ((a != b) & (a != c)) * (back - low)));
  const Key pivot = *back;
  Key *above = first, *at = first;
  for (; back - at >= kBatchKeys; at += kBatchKeys) above = partition_batch(above, at, pivot);
  for (; at < back; ++at) {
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
