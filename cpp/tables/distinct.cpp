#include "tables/distinct.hpp"

#include "infra/distinct.hpp"

namespace manifill {

std::vector<Index> number_distinct(const Block& column, Span<std::int32_t> codes, Team& team) {
  constexpr Index kRowsPerPoll = 1 << 16;
  Distinct distinct;
  const Index bytes = column.cell_bytes;
  for (Index row = 0; row < column.rows; ++row) {
    if (row % kRowsPerPoll == 0) team.poll();
    const char* cell = column.cell(row, 0);
    const auto is_same = [&](Index other) {
      return bytes <= kWordBytes || !std::memcmp(cell, column.cell(other, 0), bytes);
    };
    // Labels come in long runs, if one class has most of the rows.
    codes[row] =
        bytes > kWordBytes && row > 0 && is_same(row - 1)
            ? codes[row - 1]
            : static_cast<std::int32_t>(distinct.number(row, hash_of(cell, bytes), is_same));
  }
  return std::move(distinct.firsts);
}

}  // namespace manifill
