// Kernel values on demand: a Gram is a matrix k(left row, right row) that is never held whole.
//
// A caller picks the right rows that it wants as columns, which are packed once for the register
// tile, and then asks for blocks: any left rows against a run of those columns. Kernel matrices,
// the SVM's solver and its predictions all work this way, on dense, sparse or stored input.
#pragma once

#include <memory>
#include <numeric>
#include <vector>

#include "infra/simd/dispatch.hpp"
#include "infra/sparse.hpp"
#include "infra/threads.hpp"

namespace manifill {

enum class Shape { linear, polynomial, sigmoid, rbf, squared_distance };

struct Kernel {
  Shape shape = Shape::linear;
  double gamma = 1;
  double offset = 0;
  int degree = 1;

  bool uses_distance() const { return shape == Shape::rbf || shape == Shape::squared_distance; }
};

using SparseMatrix = SparseRows<double>;

// Every pair's dot product, or its squared distance if the kernel uses that.
template <class Cell>
struct StoredPairs : Matrix<const Cell> {};

using Positions = Span<const Index>;

template <class T>
Span<const T> span_of(const std::vector<T>& values) {
  return {values.data(), static_cast<Index>(values.size())};
}

template <class T>
Span<T> slice(Span<T> values, Range range) {
  return {values.data + range.start, range.size()};
}

inline std::vector<Index> positions_in(Range range) {
  std::vector<Index> positions(range.size());
  std::iota(positions.begin(), positions.end(), range.start);
  return positions;
}

// A block and the packed columns that it reads stay in the second-level cache.
constexpr Index kBlockRows = 48;
template <class T>
constexpr Index kBlockColumns = 1024 / sizeof(T);

// Moving one value on its own takes as long as this many vectorised multiply-adds.
constexpr Index kGatherCost = 24;
// Fewer multiply-adds than this, about a tenth of a millisecond, are not worth the risk of waiting
// for a thread whose core is busy.
constexpr Index kWorkForThreads = 1 << 22;
// This many take some milliseconds, so that Ctrl-C is seen soon.
constexpr Index kMostWorkPerTask = 1 << 28;

template <class T>
class GramColumns {
 public:
  virtual ~GramColumns() = default;

  // Writes the values of rows[i] to targets[i]. A block has at most kBlockRows rows and
  // kBlockColumns columns, and starts at a multiple of the latter. Threads may call this at once.
  virtual void fill(Positions rows, Range columns, T* const* targets) const = 0;
};

template <class T>
class Gram {
 public:
  virtual ~Gram() = default;

  // The result borrows this object and `columns`.
  virtual std::unique_ptr<GramColumns<T>> against(Positions columns, Team&) const = 0;

  // The time that one value takes, in vectorised multiply-adds.
  virtual Index cost() const = 0;
};

// A Gram that computes from the user's data, and so knows its own accuracy.
template <class T>
class SourceGram : public Gram<T> {
 public:
  struct RowFacts {
    double diagonal;  // the row's value with itself
    double rounding;  // about the largest error among its values
  };

  virtual RowFacts facts(Index row) const = 0;
};

// These borrow their input.
template <InstructionSet, class T, class Input>
std::unique_ptr<SourceGram<T>> make_gram(Matrix<const Input> left, Matrix<const Input> right,
                                         Kernel, Team&);

template <InstructionSet, class T>
std::unique_ptr<SourceGram<T>> make_gram(SparseMatrix left, SparseMatrix right, Kernel, Team&);

template <InstructionSet, class T, class Cell>
std::unique_ptr<SourceGram<T>> make_gram(StoredPairs<Cell>, StoredPairs<Cell>, Kernel, Team&);

// Writes the values of `rows` against `columns` to the top left corner of `out`. If `symmetric`,
// the two name the same points, and half of the values are copied from the other half.
template <class T>
void fill_matrix(const Gram<T>&, Positions rows, Positions columns, bool symmetric, Matrix<T> out,
                 Team&);

}  // namespace manifill
