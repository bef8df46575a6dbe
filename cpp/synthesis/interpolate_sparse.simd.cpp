#include "synthesis/interpolate_sparse.hpp"

#include <mutex>
#include <vector>

#include "infra/simd/vector.hpp"

namespace manifill {
namespace {

constexpr Index kEntriesPerTask = 1 << 15;

// Stores zeros for the ascending `wanted` columns that a row lacks, and returns its new length.
template <class T>
Index add_columns(const std::vector<Index>& wanted, Index* columns, T* values, Index count) {
  Index length = count;
  for (const Index column : wanted) length += !std::binary_search(columns, columns + count, column);
  Index from = count, to = length;
  for (auto next = wanted.rbegin(); from < to;) {
    const bool is_stored = from > 0 && columns[from - 1] >= *next;
    --to;
    columns[to] = is_stored ? columns[from - 1] : *next;
    values[to] = is_stored ? values[--from] : T{0};
    next += columns[to] == *next;
  }
  return length;
}

// Returns how many entries it leaves. `partners` is room for as many as the parents have.
template <InstructionSet set, class T>
Index write_row(const SparseRows<T>& rows, const Steps& steps, Index row,
                const Snapping<T>* snapping, Index* __restrict columns, T* __restrict values,
                T* __restrict partners) {
  const Step step = steps[row];
  Index count = 0;
  merge_rows(rows, step.seed, rows, step.partner, [&](Index column, T seed, T partner) {
    columns[count] = column;
    values[count] = seed;
    partners[count++] = partner;
  });
  with_point_at(static_cast<T>(step.fraction), [&](const auto& point) {
    for (Index at = 0; at < count; ++at) values[at] = point(values[at], partners[at]);
  });
  if (snapping) {
    count = add_columns(snapping->required, columns, values, count);
    snap_cells<set>(Span<T>{values, count}, columns, *snapping, steps.start, row);
  }
  Index kept = 0;
  for (Index at = 0; at < count; ++at) {
    columns[kept] = columns[at];
    values[kept] = values[at];
    kept += values[at] != 0;
  }
  return kept;
}

}  // namespace

template <InstructionSet set, class T>
void interpolate_sparse(const SparseRows<T>& rows, const Steps& steps, const Snapping<T>* snapping,
                        SparseOutput<T> out, Team& team) {
  const Index count = steps.seeds.size;
  if (count == 0) return;
  const Index task_rows = divide_up(kEntriesPerTask, 1 + out.starts[count] / count);
  const Index n_tasks = divide_up(count, task_rows);
  const auto rows_of = [&](Index task) {
    return Range{0, count}.part(task * task_rows, task_rows);
  };
  std::vector<Index> lengths(count);
  // Each task packs its rows at the start of its own room. The gaps between tasks close in order,
  // while the rows are still in the cache and the other threads go on drawing.
  std::vector<std::atomic<bool>> is_drawn(n_tasks);
  std::mutex closing;
  Index n_closed = 0, end = 0;
  const auto close_gaps = [&] {
    const std::unique_lock lock(closing, std::try_to_lock);
    for (; lock && n_closed < n_tasks && is_drawn[n_closed]; ++n_closed) {
      const auto [first, stop] = rows_of(n_closed);
      const Index from = out.starts[first], to = end;
      for (Index row = first; row < stop; end += lengths[row++]) out.starts[row] = end;
      std::memmove(out.columns + to, out.columns + from, (end - to) * sizeof(Index));
      std::memmove(out.values + to, out.values + from, (end - to) * sizeof(T));
    }
  };
  team.for_each(n_tasks, [&](Index task, int) {
    const auto [first, stop] = rows_of(task);
    std::vector<T> partners;
    for (Index row = first, at = out.starts[first]; row < stop; at += lengths[row++]) {
      partners.resize(std::max<Index>(partners.size(), out.starts[row + 1] - out.starts[row]));
      lengths[row] = write_row<set>(rows, steps, row, snapping, out.columns + at, out.values + at,
                                    partners.data());
    }
    is_drawn[task] = true;
    close_gaps();
  });
  while (n_closed < n_tasks) close_gaps();
  out.starts[count] = end;
}

template void interpolate_sparse<kCompiledSet>(const SparseRows<float>&, const Steps&,
                                               const Snapping<float>*, SparseOutput<float>, Team&);
template void interpolate_sparse<kCompiledSet>(const SparseRows<double>&, const Steps&,
                                               const Snapping<double>*, SparseOutput<double>,
                                               Team&);

}  // namespace manifill
