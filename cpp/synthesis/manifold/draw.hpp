// The new rows of the manifold samplers.
//
// Models work in standard units: a column less the class's mean, over the table's deviation. Each
// new cell is a centre, within the column's range, plus noise that is as likely negated as not.
// Each struct mirrors the Python dataclass of its name, which explains the fields, and
// tests/samplers has the same loops in NumPy.
#pragma once

#include "infra/random.hpp"
#include "infra/simd/dispatch.hpp"
#include "infra/threads.hpp"
#include "synthesis/snap/apply.hpp"

namespace manifill {

// Consecutive new rows, the first of which is number `start` in its stream.
struct Draw {
  Span<const Index> seeds;
  Key key;
  Index start;
};

// By column. Its pointers are null if no column is transformed.
struct PowerTransform {
  const double *centre, *width, *gain;
};

// By column. A table's value is origin + scale * standard, once the transform is undone. Bounds may
// be infinite.
struct StandardUnits {
  const double *origin, *scale, *low, *high, *standard_low, *standard_high, *approach;
  PowerTransform transform;
};

struct DiagonalGaussians {
  Matrix<const double> centres;
  const double* deviations;
};

struct Gaussians {
  Matrix<const double> centres, factor;
};

struct LocalModel {
  Matrix<const double> rows, neighbor_means;
  Matrix<const Index> own, borrowed;
  const double* safety;
  const double *lean, *borrowed_noise, *limit;
  double longest_step, own_noise;
};

// The rows are snapped on the way, if asked.
template <InstructionSet, class Model, class T>
void draw_rows(const Model& model, Draw draw, StandardUnits units, const Snapping<T>* snapping,
               Matrix<T> out, Team& team);

// Standard normal numbers: those that the Gaussian models use for the same key and row numbers.
template <InstructionSet>
void fill_normal(Key key, Index start, Matrix<double> out, Team& team);

}  // namespace manifill
