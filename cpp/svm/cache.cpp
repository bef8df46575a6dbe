#include "svm/cache.hpp"

#include <utility>

#include "svm/sums.hpp"

namespace manifill {
namespace {

// A weight that has reached a bound seldom moves again. Its row is kept only if it costs far more
// to compute than to write to fresh memory, or if all rows together are small. Otherwise single
// values are also quicker to compute again than to fetch from the kept rows.
constexpr Index kCostWorthKeeping = 128;
constexpr Index kSmallMatrix = 1 << 20;

}  // namespace

template <class T>
class CachedGram<T>::Picked final : public GramColumns<T> {
 public:
  Picked(const CachedGram& gram, Positions columns, Team& team) : gram_(gram), columns_(columns) {
    bool all_kept = true;
    for (const Index column : columns) {
      in_parent_.push_back(gram.members_[column]);
      all_kept &= row_to_pick_from(column) != nullptr;
    }
    if (!all_kept) from_parent_ = gram.parent_.against(span_of(in_parent_), team);
  }

  // The solver asks only for rows that are among the columns.
  void fill(Positions rows, Range columns, T* const* targets) const override {
    const Positions picked = slice(columns_, columns);
    Index missing_rows[kBlockRows], missing = 0;
    T* missing_targets[kBlockRows];
    for (Index row = 0; row < rows.size; ++row) {
      T* __restrict target = targets[row];
      if (const T* values = row_to_pick_from(rows[row])) {
        for (Index column = 0; column < picked.size; ++column)
          target[column] = values[picked[column]];
      } else {
        missing_rows[missing] = gram_.members_[rows[row]];
        missing_targets[missing++] = target;
      }
    }
    if (missing > 0) from_parent_->fill({missing_rows, missing}, columns, missing_targets);
  }

 private:
  const T* row_to_pick_from(Index row) const {
    return gram_.keeps_all_ ? gram_.kept_[row] : nullptr;
  }

  const CachedGram& gram_;
  Positions columns_;
  std::vector<Index> in_parent_;
  std::unique_ptr<GramColumns<T>> from_parent_;
};

template <class T>
CachedGram<T>::CachedGram(const Gram<T>& parent, Positions members, Index most_bytes)
    : parent_(parent),
      members_(members),
      keeps_all_(cost() >= kCostWorthKeeping || members.size * members.size <= kSmallMatrix),
      stride_(round_up(members.size + 1, 16)),
      capacity_(std::min<Index>(members.size, most_bytes / (stride_ * sizeof(T)))),
      kept_(members.size) {}

template <class T>
std::unique_ptr<GramColumns<T>> CachedGram<T>::against(Positions columns, Team& team) const {
  return std::make_unique<Picked>(*this, columns, team);
}

template <class T>
void CachedGram<T>::apply(const Changes& changes, Dual& dual, Team& team) {
  Changes kept, missing;
  for (std::size_t change = 0; change < changes.positions.size(); ++change) {
    Changes& group = kept_[changes.positions[change]] ? kept : missing;
    group.add(changes.positions[change], changes.decreases[change]);
  }
  add_kept(kept, dual, team);
  if (missing.positions.empty()) return;
  if (!all_columns_) {
    all_columns_ = parent_.against(members_, team);
    memory_ = Buffer<T>(capacity_ * stride_);
    for (Index slot = capacity_; slot-- > 0;) spare_.push_back(&memory_[slot * stride_]);
  }
  make_room(missing, dual);
  compute_and_add(missing, dual, team);
}

template <class T>
void CachedGram<T>::add_kept(const Changes& changes, Dual& dual, Team& team) const {
  // Long enough for the processor to prefetch, with the sums still in the nearest cache.
  constexpr Index kRun = 2048;
  std::vector<const T*> rows;
  for (const Index position : changes.positions) rows.push_back(kept_[position]);
  const auto add_run = [&](Index task, int) {
    const Range run = Range{0, dual.size()}.part(task * kRun, kRun);
    dispatch([&](auto set) {
      add_rows<set>(rows.data(), span_of(changes.decreases), run.start,
                    {&dual.gradient[run.start], run.size()});
    });
  };
  team.for_each(divide_up(dual.size(), kRun), add_run,
                Index(rows.size()) * dual.size() * 8 > kWorkForThreads);
}

// Rows of free weights are never evicted: the solver sweeps over them in turn, and evicting the
// least recently used would then miss every time.
template <class T>
void CachedGram<T>::make_room(const Changes& changes, const Dual& dual) {
  for (Index member = 0; member < members_.size && spare_.size() < changes.positions.size();
       ++member) {
    if (!kept_[member] || dual.variables[member].is_free()) continue;
    spare_.push_back(std::exchange(kept_[member], nullptr));
  }
  for (const Index position : changes.positions) {
    if (spare_.empty() || !(keeps_all_ || dual.variables[position].is_free())) continue;
    kept_[position] = spare_.back();
    spare_.pop_back();
  }
}

template <class T>
void CachedGram<T>::compute_and_add(const Changes& changes, Dual& dual, Team& team) {
  constexpr Index kWidth = kBlockColumns<T>;
  const Span<const double> weights = span_of(changes.decreases);
  const auto add_block = [&](Range down, Range across) {
    alignas(64) T scratch[kBlockRows][kWidth];
    Index rows[kBlockRows];
    T* targets[kBlockRows];
    for (Index row = 0; row < down.size(); ++row) {
      const Index position = changes.positions[down.start + row];
      rows[row] = members_[position];
      targets[row] = kept_[position] ? kept_[position] + across.start : scratch[row];
    }
    all_columns_->fill({rows, down.size()}, across, targets);
    dispatch([&](auto set) {
      add_rows<set, T>(targets, slice(weights, down), 0,
                       {&dual.gradient[across.start], across.size()});
    });
  };
  const Index height = round_up(divide_up(kMostWorkPerTask, kWidth * cost()), kBlockRows);
  for (Index top = 0; top < weights.size; top += height) {
    const Range band = Range{0, weights.size}.part(top, height);
    const auto add_strip = [&](Index task, int) {
      for (Index first = band.start; first < band.stop; first += kBlockRows) {
        add_block(band.part(first, kBlockRows), Range{0, dual.size()}.part(task * kWidth, kWidth));
      }
    };
    team.for_each(divide_up(dual.size(), kWidth), add_strip,
                  band.size() * dual.size() * cost() > kWorkForThreads);
  }
}

template class CachedGram<float>;
template class CachedGram<double>;

}  // namespace manifill
