#include "svm/sums.hpp"

#include "infra/simd/lanes.hpp"

namespace manifill {
namespace {

template <int count, class T>
void add_group(const T* const* group, const double* group_weights, Index first, Span<double> sums) {
  const T* rows[count];
  double weights[count];
  for (int row = 0; row < count; ++row) {
    rows[row] = group[row] + first;
    weights[row] = group_weights[row];
  }
  Index column = 0;
  for (; column + kLanes<double> <= sums.size; column += kLanes<double>) {
    Vector<double> sum = load(&sums[column]);
    for (int row = 0; row < count; ++row)
      sum = multiply_add(broadcast(weights[row]), load_double(rows[row] + column), sum);
    store(&sums[column], sum);
  }
  for (; column < sums.size; ++column) {
    for (int row = 0; row < count; ++row) sums[column] += weights[row] * rows[row][column];
  }
}

template <class Product>
void add_to_gradient(Dual& dual, Index row_size, Team& team, const Product& product_with_row) {
  team.for_ranges(dual.size(), row_size, [&](Index start, Index stop) {
    for (Index position = start; position < stop; ++position) {
      dual.gradient[position] += product_with_row(dual.variables[position].row);
    }
  });
}

}  // namespace

template <InstructionSet, class T>
void add_rows(const T* const* rows, Span<const double> weights, Index first, Span<double> sums) {
  // Few enough for their pointers and weights to stay in registers.
  constexpr int group = 8;
  Index row = 0;
  for (; row + group <= weights.size; row += group)
    add_group<group>(rows + row, &weights[row], first, sums);
  for (; row < weights.size; ++row) add_group<1>(rows + row, &weights[row], first, sums);
}

template <InstructionSet set>
void apply_to_normal(Matrix<const double> table, const Changes& changes, Dual& dual, Team& team) {
  std::vector<const double*> rows;
  for (const Index position : changes.positions)
    rows.push_back(table.row(dual.variables[position].row));
  std::vector<double> normal(table.columns);
  add_rows<set>(rows.data(), span_of(changes.decreases), 0, {normal.data(), table.columns});
  add_to_gradient(dual, table.columns, team,
                  [&](Index row) { return dot(table.row(row), normal.data(), table.columns); });
}

template <InstructionSet>
void apply_to_normal(SparseMatrix table, const Changes& changes, Dual& dual, Team& team) {
  std::vector<double> normal(table.width);
  for (std::size_t change = 0; change < changes.positions.size(); ++change) {
    const auto row = table.row(dual.variables[changes.positions[change]].row);
    for (Index entry = 0; entry < row.size; ++entry)
      normal[row.columns[entry]] += changes.decreases[change] * row.values[entry];
  }
  add_to_gradient(dual, 2 * table.stored() / table.rows, team, [&](Index position) {
    const auto row = table.row(position);
    double product = 0;
    for (Index entry = 0; entry < row.size; ++entry)
      product += normal[row.columns[entry]] * row.values[entry];
    return product;
  });
}

template void add_rows<kCompiledSet>(const float* const*, Span<const double>, Index, Span<double>);
template void add_rows<kCompiledSet>(const double* const*, Span<const double>, Index, Span<double>);
template void apply_to_normal<kCompiledSet>(Matrix<const double>, const Changes&, Dual&, Team&);
template void apply_to_normal<kCompiledSet>(SparseMatrix, const Changes&, Dual&, Team&);

}  // namespace manifill
