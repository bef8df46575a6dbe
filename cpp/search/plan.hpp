// Exact k-nearest-neighbour search: the way in. Chooses among the engines of engines.hpp.
#pragma once

#include <optional>

#include "search/engines.hpp"

namespace manifill {

enum class Engine { direct, screen, byte_screen, tree, inverted_index };

// What searches of the same rows hand on to later ones. A search works on a copy, so none needs a
// lock.
struct Prepared {
  std::shared_ptr<const StoredEngine> engine;
  bool has_no_principal_directions = false;
  double time_without_tree = 0;  // what a tree could have saved so far
};

// Builds now whatever a long series of small searches, or rough ones, would come to build.
void prepare(const Problem&, Prepared&, Team&);

// Returns how many queries each engine answered. Tests and benchmarks may name the one to start
// with.
std::vector<std::pair<Engine, Index>> search(const Problem&, Prepared&, std::optional<Engine>,
                                             Team&);

}  // namespace manifill
