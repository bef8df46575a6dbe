// The rows of a search: numbers, which may be sparse or have gaps, and codes of categories.
#pragma once

#include <vector>

#include "infra/random.hpp"
#include "infra/sparse.hpp"

namespace manifill {

using Code = std::int32_t;
using RowList = std::vector<Index>;

struct DenseRow {
  const void* numbers;
  bool is_float32;

  // Calls use(pointer to float or double).
  template <class Use>
  __attribute__((always_inline)) auto read(const Use& use) const {
    return is_float32 ? use(static_cast<const float*>(numbers))
                      : use(static_cast<const double*>(numbers));
  }
};

struct Rows {
  enum class Format { float32, float64, sparse };

  Format format;
  Index count, columns;
  const void* dense;
  SparseRows<double> sparse;
  Matrix<const Code> codes;
  bool has_gaps;  // Whether any number is NaN. Sparse rows have none.

  bool is_sparse() const { return format == Format::sparse; }
  Index row_bytes() const { return columns * (format == Format::float32 ? 4 : 8); }

  DenseRow row(Index position) const {
    return {static_cast<const char*>(dense) + position * row_bytes(), format == Format::float32};
  }

  // Fetches the start of a dense row ahead of its use; the processor follows on from there.
  __attribute__((always_inline)) void prefetch(Index position) const {
    const char* first = static_cast<const char*>(row(position).numbers);
    const Index bytes = std::min<Index>(row_bytes(), 256);
    for (Index at = 0; at < bytes; at += 64) __builtin_prefetch(first + at);
    __builtin_prefetch(first + bytes - 1);
    __builtin_prefetch(codes.row(position));
  }
};

// All of a table's rows, or those in a list.
struct Selection {
  Index size;
  const Index* listed = nullptr;

  bool is_all() const { return listed == nullptr; }
  Index operator[](Index place) const { return listed ? listed[place] : place; }
};

inline Selection selection_of(const RowList& rows) { return {Index(rows.size()), rows.data()}; }

// A fixed, evenly scattered sequence of positions below count.
inline Index sampled_position(Index draw, Index count) { return below(count, derive(0, draw)); }

}  // namespace manifill
