#include "search/repeats.hpp"

#include <array>
#include <cmath>
#include <string_view>
#include <tuple>
#include <utility>

#include "infra/buffer.hpp"
#include "infra/distinct.hpp"

namespace manifill {
namespace {

// A row's numbers, their columns if it is sparse, and its codes.
std::array<std::string_view, 3> bytes_of(const Rows& rows, Index row) {
  const auto view = [](const void* first, Index bytes) {
    return std::string_view(static_cast<const char*>(first), bytes);
  };
  const auto codes = view(rows.codes.row(row), rows.codes.columns * sizeof(Code));
  if (!rows.is_sparse()) return {view(rows.row(row).numbers, rows.row_bytes()), {}, codes};
  const Index start = rows.sparse.starts[row], length = rows.sparse.length(row);
  return {view(rows.sparse.values + start, length * sizeof(double)),
          view(rows.sparse.columns + start, length * sizeof(Index)), codes};
}

Key hash_of(const Rows& rows, Index row) {
  Key hash = 0;
  for (const std::string_view part : bytes_of(rows, row)) {
    if (!part.empty()) hash = derive(hash, manifill::hash_of(part.data(), part.size()));
  }
  return hash;
}

}  // namespace

double typical_copies(const Rows& rows) {
  // A sample of c sqrt(n) rows has c² / 2 equal pairs for each such copy.
  constexpr double kFactor = 6;
  RowList sample;
  std::vector<bool> is_drawn(rows.count);
  for (Index draw = 0, draws = kFactor * std::sqrt(rows.count); draw < draws; ++draw) {
    const Index row = sampled_position(draw, rows.count);
    if (!is_drawn[row]) sample.push_back(row);
    is_drawn[row] = true;
  }
  const Index size = sample.size();
  Distinct distinct;
  std::vector<Index> counts(size);
  double pairs = 0;
  for (Index at = 0; at < size; ++at) {
    if (!rows.is_sparse()) rows.prefetch(sample[std::min(at + 8, size - 1)]);
    pairs += counts[distinct.number(at, hash_of(rows, sample[at]), [](Index) { return true; })]++;
  }
  return 2 * pairs * rows.count / size / size;
}

RowList find_repeats(const Rows& rows, Span<Index> places, Span<Index> next_copies, Team& team) {
  const Buffer<Key> hashes(rows.count);
  const auto for_rows = [&](const auto& body) {
    team.for_ranges(rows.count, 2 * rows.columns + 16, [&](Index start, Index stop) {
      for (Index row = start; row < stop; ++row) body(row);
    });
  };
  const auto number = [&](const auto& are_same) {
    Distinct distinct;
    for (Index row = 0; row < rows.count; ++row) {
      if (row % 4096 == 0) team.poll();
      distinct.prefetch(hashes[std::min(row + 16, rows.count - 1)]);
      places[row] =
          distinct.number(row, hashes[row], [&](Index first) { return are_same(first, row); });
    }
    return std::move(distinct.firsts);
  };
  const auto are_same = [&](Index a, Index b) {
    return a == b || bytes_of(rows, a) == bytes_of(rows, b);
  };
  for_rows([&](Index row) { hashes[row] = hash_of(rows, row); });
  // Only one thread can number the rows, so it trusts the hashes, and all check them afterwards.
  RowList firsts = number([](Index, Index) { return true; });
  std::atomic<bool> has_collision{false};
  for_rows([&](Index row) {
    if (!are_same(firsts[places[row]], row)) has_collision = true;
  });
  if (has_collision) firsts = number(are_same);
  RowList later(firsts.size(), -1);
  for (Index row = rows.count - 1; row >= 0; --row)
    next_copies[row] = std::exchange(later[places[row]], row);
  return firsts;
}

void restore_repeats(const Repeated& given, Neighbors found, Team& team) {
  const Index k = found.indices.columns;
  team.for_ranges(found.indices.rows, 16 * k, [&](Index start, Index stop) {
    std::vector<std::pair<double, Index>> met;
    for (Index query = start; query < stop; ++query) {
      const Index list = given.lists ? given.lists[query] : query;
      const Index own = given.own_rows ? given.own_rows[query] : -1;
      met.clear();
      for (Index rank = 0; rank < given.indices.columns; ++rank) {
        const double distance = given.distances.row(list)[rank];
        if (Index(met.size()) >= k && distance > met.back().first) break;
        Index row = given.indices.row(list)[rank];
        for (Index copy = 0; row >= 0 && copy <= k; ++copy) {
          if (row != own) met.emplace_back(distance, row);
          row = given.next_copies ? given.next_copies[row] : -1;
        }
      }
      // The copies of rows that tie take turns.
      if (!std::is_sorted(met.begin(), met.end())) std::sort(met.begin(), met.end());
      met.resize(k, {HUGE_VAL, -1});
      for (Index rank = 0; rank < k; ++rank)
        std::tie(found.distances.row(query)[rank], found.indices.row(query)[rank]) = met[rank];
    }
  });
}

}  // namespace manifill
