// Reads the rules of machinery/snapping.py.
#pragma once

#include "bindings/bindings.hpp"
#include "synthesis/snap/apply.hpp"

namespace manifill {

// A Snapping record, each new row's parents if columns are tied, and the key.
using Snap = std::tuple<py::object, std::optional<Array<Index>>, Key>;

// Keeps alive the arrays that a Snapping points into. The indices inside them are trusted.
template <class T>
class HeldSnapping {
 public:
  HeldSnapping(const std::optional<Snap>& snap, Index n_rows, Index width, bool is_sparse,
               Span<const Index> stored = {}) {
    if (!snap) return;
    const auto& [record, parents, key] = *snap;
    record_ = record;
    rules_.width = width;
    rules_.key = key;
    rules_.limits = matrix(field<T>("limits"));
    require(rules_.limits.rows == kLimits &&
                (rules_.limits.columns == width || (is_sparse && rules_.limits.columns == 1)),
            "limits must have five rows, and a column for each column.");
    rules_.listed = span(field<Index>("listed"));
    rules_.values = lists<T>("values");
    rules_.one_hot = lists<Index>("one_hot");
    rules_.defaults = span(field<Index>("defaults"));
    const Span<const Index> ends = span(field<Index>("unit_runs"));
    rules_.unit_runs = {ends.data, ends.size / 2, 2};
    rules_.sums = lists<Index>("sums");
    rules_.coefficients = lists<double>("coefficients");
    rules_.tied = span(field<Index>("tied"));
    if (rules_.tied.size) {
      require(parents && matrix(*parents).rows == n_rows, "Each new row needs its parents.");
      rules_.parents = matrix(held<Index>(*parents));
      rules_.tied_values = matrix(field<T>("tied_values"));
      rules_.parent_of = span(field<Index>("parent_of"));
    }
    rules_.prepare(is_sparse, stored);
  }

  // Null if there are no rules.
  const Snapping<T>* get() const { return record_ ? &rules_ : nullptr; }

 private:
  template <class Item>
  Array<Item> held(py::handle array) {
    const auto converted = array.cast<Array<Item>>();
    arrays_.push_back(converted);
    return converted;
  }

  template <class Item>
  Array<Item> field(const char* name) {
    return held<Item>(record_.attr(name));
  }

  template <class Item>
  Lists<Item> lists(const char* name) {
    const py::tuple pair = record_.attr(name);
    return {span(held<Index>(pair[0])), held<Item>(pair[1]).data()};
  }

  py::object record_;
  std::vector<py::object> arrays_;
  Snapping<T> rules_{};
};

}  // namespace manifill
