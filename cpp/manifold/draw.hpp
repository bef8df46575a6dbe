// The new rows of the manifold samplers.
//
// Samplers work in standard units: a column less the class's mean, over the table's deviation. Each
// new cell is a centre, within the column's range, plus noise that is as likely negated as not.
#pragma once

#include "infra/random.hpp"
#include "infra/simd/dispatch.hpp"
#include "infra/threads.hpp"

namespace manifill {

// Consecutive new rows, the first of which is number `start` in its stream.
struct Request {
  Span<const Index> seeds;
  Key key;
  Index start;
};

// A table's value is origin + scale * standard. Bounds may be infinite.
struct Units {
  const double *origin, *scale;
  const double *low, *high;  // in the table's units
  const double *standard_low, *standard_high;
};

// Noise that is independent by column, and Gaussian.
struct ColumnNoise {
  Matrix<const double> centres;
  const double* deviations;
};

// Noise whose covariance is the sum of the directions' outer products. It is Gaussian for a few
// directions. Of many, which should be alike in length, each new row uses a few at random.
struct DirectionNoise {
  Matrix<const double> centres;
  Matrix<const double> directions;
};

// LocalManifoldSampler, whose module explains the steps.
struct Neighborhoods {
  Matrix<const double> rows;        // the class's, then rows of other classes
  Matrix<const double> means;       // for each seed, of its neighbours
  Matrix<const Index> own;          // for each seed, its neighbours in the class
  Matrix<const Index> borrowed;     // and its nearest rows of other classes
  const double *upward, *downward;  // by column, factors on the way to a neighbour
  const double* lean;               // by column
  double borrowed_share;            // of the new rows
  double own_noise;                 // times a difference of two neighbours
  double borrowed_noise;            // times a difference of two borrowed rows
  double boundary_noise;            // times the way to their midpoint
};

template <InstructionSet, class Source, class T>
void draw_rows(const Source& source, const Request& request, const Units& units, Matrix<T> out,
               Team& team);

// Standard normal numbers.
template <InstructionSet>
void fill_normal(Key key, Index start, Matrix<double> out, Team& team);

}  // namespace manifill
