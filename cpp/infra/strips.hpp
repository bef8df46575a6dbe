// Shares out a matrix by columns: a wide class has too few rows for that, and a strip of all its
// rows stays in cache.
#pragma once

#include "infra/threads.hpp"

namespace manifill {

// Strips of about equal width, which does not depend on the threads.
class Strips {
 public:
  Strips(Index columns, Index widest) : columns_(columns), steps_(columns / kStep) {
    // An even count keeps two threads busy to the end.
    const Index wanted = 2 * columns < widest ? 1 : round_up(divide_up(columns, widest), 2);
    count_ = std::max<Index>(1, std::min(steps_, wanted));
  }

  Index count() const { return count_; }
  Index start(Index strip) const {
    return strip == count_ ? columns_ : strip * steps_ / count_ * kStep;
  }
  Index widest() const { return (divide_up(steps_, count_) + 1) * kStep; }

  bool worth_threads(Index cells_per_column) const { return columns_ * cells_per_column > 1 << 14; }

  // Runs body(start, stop), for columns that cost about as much as writing that many numbers.
  template <class Body>
  void for_each(Index cells_per_column, Team& team, const Body& body) const {
    team.for_each(
        count_, [&](Index strip, int) { body(start(strip), start(strip + 1)); },
        worth_threads(cells_per_column));
  }

 private:
  static constexpr Index kStep = 16;

  Index columns_, steps_, count_;
};

}  // namespace manifill
