// Checks the arrays that describe interpolation steps, for the dense and the sparse kernel.
#pragma once

#include "bindings/bindings.hpp"
#include "synthesis/interpolate.hpp"

namespace manifill {

// The indices inside the arrays are trusted: they come from our own searches.
inline Steps steps_of(const Array<Index>& seeds, const Array<Index>& partners,
                      const Array<Index>& spans, const std::optional<Array<double>>& reach, Key key,
                      Index start) {
  require(matrix(spans).columns == 2, "spans must have two columns.");
  require(!reach || reach->size() == partners.size(), "Each partner needs a reach.");
  const Span<const double> reaches = reach ? span(*reach) : Span<const double>{};
  return {span(seeds), span(partners), matrix(spans), reaches, key, start};
}

}  // namespace manifill
