// The real rows that rules are learnt from, read a column at a time.
#pragma once

#include <limits>
#include <type_traits>
#include <utility>

#include "infra/views.hpp"

namespace manifill {

// Dense rows, wherever each lies, or compressed sparse columns. Either gives the same rules.
struct Evidence {
  Index n_rows, width;
  Index n_in_class;    // the first rows are those of the class that is to grow
  const void* values;  // if dense, a pointer to each row
  bool is_single;      // whether they are floats, or doubles
  const Index *starts = nullptr, *rows = nullptr;  // if sparse

  double epsilon() const {
    return is_single ? std::numeric_limits<float>::epsilon()
                     : std::numeric_limits<double>::epsilon();
  }

  // About what a column costs to read, for Team::for_ranges.
  Index cells_per_column() const { return 4 * (starts ? starts[width] / width + 10 : n_rows); }

  // Calls visit(row, value) down a column, until row `stop` or until it returns false. Zeros are
  // left out.
  template <class Visit>
  void for_cells(Index column, Index stop, const Visit& visit) const {
    const auto goes_on = [&](Index row, double value) {
      if constexpr (std::is_void_v<decltype(visit(row, value))>) {
        return visit(row, value), true;
      } else {
        return visit(row, value);
      }
    };
    const auto read = [&](const auto* cells) {
      using Cells = decltype(cells);
      if (starts) {
        for (Index at = starts[column]; at < starts[column + 1] && rows[at] < stop; ++at) {
          if (!goes_on(rows[at], cells[at])) return;
        }
        return;
      }
      // A few cells are fetched at once, and their zeros dropped, without a branch to mispredict.
      constexpr Index kAtOnce = 64;
      std::pair<Index, double> found[kAtOnce];
      for (Index row = 0, end = std::min(stop, n_rows); row < end;) {
        Index count = 0;
        for (const Index pause = std::min(end, row + kAtOnce); row < pause; ++row) {
          const double value = static_cast<const Cells*>(values)[row][column];
          found[count] = {row, value};
          count += value != 0;
        }
        for (Index at = 0; at < count; ++at) {
          if (!goes_on(found[at].first, found[at].second)) return;
        }
      }
    };
    is_single ? read(static_cast<const float*>(values)) : read(static_cast<const double*>(values));
  }
};

}  // namespace manifill
