// The kernel among some of another Gram's rows, which keeps a bounded number of whole rows.
#pragma once

#include "infra/buffer.hpp"
#include "svm/dual.hpp"

namespace manifill {

template <class T>
class CachedGram final : public Gram<T> {
 public:
  // Row and column i are the parent's members[i].
  CachedGram(const Gram<T>& parent, Positions members, Index most_bytes);

  std::unique_ptr<GramColumns<T>> against(Positions columns, Team&) const override;
  Index cost() const override { return parent_.cost(); }

  // Updates the gradient for changes that the dual's weights already hold.
  void apply(const Changes&, Dual&, Team&);

 private:
  class Picked;

  void add_kept(const Changes&, Dual&, Team&) const;
  void compute_and_add(const Changes&, Dual&, Team&);
  void make_room(const Changes&, const Dual&);

  const Gram<T>& parent_;
  Positions members_;
  std::unique_ptr<GramColumns<T>> all_columns_;
  bool keeps_all_;  // or only the rows of free weights
  Index stride_;
  Index capacity_;  // in rows
  Buffer<T> memory_;
  std::vector<T*> kept_;   // each member's values, or null
  std::vector<T*> spare_;  // room for rows
};

}  // namespace manifill
