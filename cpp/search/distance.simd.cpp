#include "search/distance.hpp"

#include <cmath>
#include <functional>

#include "infra/simd/partial.hpp"

namespace manifill {
namespace {

constexpr int kSums = 8, lanes = kLanes<double>, kParts = kSums / lanes;
using Doubles = Vector<double>;

// Halving again and again gives the order that distance.hpp lays down.
MANIFILL_INLINE double add_up(Doubles (&sums)[kParts]) {
  for (int half = kParts / 2; half > 0; half /= 2) {
    for (int part = 0; part < half; ++part) sums[part] += sums[part + half];
  }
  return fold_lanes<double>(sums[0], std::plus<>());
}

// Calls visit(part, differences) for each vector of columns. Lanes past the end are zero.
template <class A, class B, class Visit>
MANIFILL_INLINE void for_differences(const A* a, const B* b, Index columns, const Visit& visit) {
  Index column = 0;
  for (; column + kSums <= columns; column += kSums) {
    for (int part = 0; part < kParts; ++part) {
      const Index at = column + part * lanes;
      visit(part, load_double(a + at) - load_double(b + at));
    }
  }
  for (int part = 0; part < kParts && column < columns; ++part, column += lanes) {
    const Index left = columns - column;
    visit(part, load_first_double(a + column, left) - load_first_double(b + column, left));
  }
}

// Each of these gives the numbers' part of a squared distance, with every difference rescaled.

template <class A, class B>
struct Complete {
  template <class Rescale>
  MANIFILL_INLINE static double square(const Distance& of, Index query, Index row,
                                       Rescale rescale) {
    const Index columns = of.rows.columns;
    Doubles sums[kParts] = {};
    for_differences(static_cast<const A*>(of.queries.dense) + query * columns,
                    static_cast<const B*>(of.rows.dense) + row * columns, columns,
                    [&](int part, Doubles step) { sums[part] += rescale(step) * rescale(step); });
    return add_up(sums);
  }
};

template <class A, class B>
struct WithGaps {
  template <class Rescale>
  MANIFILL_INLINE static double square(const Distance& of, Index query, Index row,
                                       Rescale rescale) {
    const Index columns = of.rows.columns;
    const A* asked = static_cast<const A*>(of.queries.dense) + query * columns;
    Doubles sums[kParts] = {};
    Vector<std::int64_t> gaps{};
    for_differences(asked, static_cast<const B*>(of.rows.dense) + row * columns, columns,
                    [&](int part, Doubles step) {
                      sums[part] += maximum(rescale(step) * rescale(step), Doubles{});  // not NaN
                      gaps -= step != step;
                    });
    const Index shared = columns - fold_lanes<std::int64_t>(gaps, std::plus<>());
    if (shared > 0) return add_up(sums) * (static_cast<double>(columns) / shared);
    return std::all_of(asked, asked + columns, [](A value) { return value != value; }) ? 0
                                                                                       : HUGE_VAL;
  }
};

struct Sparse {
  template <class Rescale>
  static double square(const Distance& of, Index query, Index row, Rescale rescale) {
    double sums[kSums] = {};
    merge_rows(of.queries.sparse, query, of.rows.sparse, row,
               [&](Index column, double a, double b) {
                 sums[column & (kSums - 1)] += rescale(a - b) * rescale(a - b);
               });
    Doubles parts[kParts];
    std::memcpy(parts, sums, sizeof sums);
    return add_up(parts);
  }
};

MANIFILL_INLINE int count_mismatches(const Code* a, const Code* b, Index columns) {
  Vector<Code> counts{};
  for (Index at = 0; at < columns; at += kLanes<Code>)
    counts -= load_first(a + at, columns - at) != load_first(b + at, columns - at);
  return fold_lanes<Code>(counts, std::plus<>());
}

template <class Numbers, class Rescale>
MANIFILL_INLINE double square(const Distance& of, Index query, Index row, Rescale rescale) {
  const double numbers = Numbers::square(of, query, row, rescale);
  const Index columns = of.rows.codes.columns;
  if (columns == 0) return numbers;
  const int count = count_mismatches(of.queries.codes.row(query), of.rows.codes.row(row), columns);
  return numbers + (count > 0 ? rescale(of.mismatch) * rescale(of.mismatch) : 0) * count;
}

// A square that overflowed, or is small enough to have lost bits, is taken again with the
// differences scaled by a power of two.
template <class Numbers>
__attribute__((noinline)) double rescaled_distance(const Distance& of, Index query, Index row,
                                                   double scale) {
  return std::sqrt(square<Numbers>(of, query, row, [=](auto step) { return step * scale; })) /
         scale;
}

template <class Numbers>
void measure(const Distance& of, Index query, Span<const Index> rows, double* distances) {
  for (const Index row : rows) {
    const double squared = square<Numbers>(of, query, row, [](auto step) { return step; });
    *distances++ =
        squared > 0x1p-900 && squared < HUGE_VAL
            ? std::sqrt(squared)
            : rescaled_distance<Numbers>(of, query, row, squared < 1 ? 0x1p600 : 0x1p-600);
  }
}

}  // namespace

template <InstructionSet>
Distance distance_between(const Rows& queries, const Rows& rows, double mismatch) {
  if (rows.is_sparse()) return {queries, rows, mismatch, measure<Sparse>};
  return {queries, rows, mismatch, queries.row(0).read([&](auto a) {
            return rows.row(0).read([&](auto b) -> Distance::Kernel {
              using A = std::decay_t<decltype(*a)>;
              using B = std::decay_t<decltype(*b)>;
              return queries.has_gaps || rows.has_gaps ? measure<WithGaps<A, B>>
                                                       : measure<Complete<A, B>>;
            });
          })};
}

template Distance distance_between<kCompiledSet>(const Rows&, const Rows&, double);

}  // namespace manifill
