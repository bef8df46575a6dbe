// The rows that a search looks at: all of a table's, or those in a list.
#pragma once

#include "neighbors/search.hpp"

namespace manifill {
namespace {

class Selection {
 public:
  Selection(Index rows) : size_(rows) {}
  Selection(const Positions& listed)
      : size_(static_cast<Index>(listed.size())), listed_(listed.data()) {}

  Index size() const { return size_; }
  bool is_all() const { return listed_ == nullptr; }
  Index operator[](Index place) const { return listed_ ? listed_[place] : place; }

 private:
  Index size_;
  const Index* listed_ = nullptr;
};

}  // namespace
}  // namespace manifill
