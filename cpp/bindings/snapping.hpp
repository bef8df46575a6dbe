// Reads the rules of machinery/snapping.py.
#pragma once

#include "bindings/fields.hpp"
#include "synthesis/snap/apply.hpp"

namespace manifill {

// A Snapping record, each new row's parents if columns are tied, and the key.
using Snap = std::tuple<py::object, std::optional<Array<Index>>, Key>;

// Keeps alive the arrays that a Snapping points into. `snap` must outlast it.
template <class T>
class HeldSnapping {
 public:
  HeldSnapping(const std::optional<Snap>& snap, Index n_rows, Index width, bool is_sparse,
               Span<const Index> stored = {}) {
    if (!snap) return;
    const auto& [record, parents, key] = *snap;
    Fields& fields = fields_.emplace(record, width);
    rules_.width = width;
    rules_.key = key;
    rules_.limits = matrix(fields.get<Array<T>>("limits"));
    require(rules_.limits.rows == kLimits &&
                (rules_.limits.columns == width || (is_sparse && rules_.limits.columns == 1)),
            "limits must have five rows, and a column for each column.");
    rules_.listed = fields.indices("listed");
    rules_.values = lists<T>("values");
    rules_.one_hot = lists<Index>("one_hot");
    rules_.defaults = fields.indices("defaults");
    const Span<const Index> ends = fields.indices("unit_runs");
    rules_.unit_runs = {ends.data, ends.size / 2, 2};
    rules_.sums = lists<Index>("sums");
    rules_.coefficients = lists<double>("coefficients");
    rules_.tied = fields.indices("tied");
    if (rules_.tied.size) {
      require(parents && matrix(*parents).rows == n_rows, "Each new row needs its parents.");
      rules_.parents = matrix(*parents);
      rules_.tied_values = matrix(fields.get<Array<T>>("tied_values"));
      rules_.parent_of = fields.indices("parent_of");
    }
    rules_.prepare(is_sparse, stored);
  }

  // Null if there are no rules.
  const Snapping<T>* get() const { return fields_ ? &rules_ : nullptr; }

 private:
  template <class Item>
  Lists<Item> lists(const char* name) {
    const auto pair = fields_->get<py::tuple>(name);
    return {span(fields_->hold<Array<Index>>(pair[0])), fields_->hold<Array<Item>>(pair[1]).data()};
  }

  std::optional<Fields> fields_;
  Snapping<T> rules_{};
};

}  // namespace manifill
