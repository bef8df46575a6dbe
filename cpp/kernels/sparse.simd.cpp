// Kernel values of sparse rows. A few left rows at a time are spread over the lanes of a dense
// panel, so that each stored value of a right row costs one vector multiply-add.
#include <mutex>

#include "kernels/finish.hpp"

namespace manifill {
namespace {

// Scaled values in the working precision, and half of each row's squared length.
template <class T>
struct ScaledRows {
  ScaledRows(SparseMatrix matrix, Positions rows, double scale)
      : halves(round_up(rows.size, kPanelWidth<T>)) {
    for (Index position = 0; position < rows.size; ++position) {
      const auto row = matrix.row(rows[position]);
      starts.push_back(values.size());
      double squares = 0;
      for (Index entry = 0; entry < row.size; ++entry) {
        values.push_back(row.values[entry] * scale);
        squares += double{values.back()} * values.back();
      }
      halves[position] = squares / 2;
    }
  }

  std::vector<T> values;
  std::vector<Index> starts;
  std::vector<T> halves;
};

template <class T>
class SparseGram final : public SourceGram<T> {
 public:
  SparseGram(SparseMatrix left, SparseMatrix right, Kernel kernel)
      : left_(left),
        right_(right),
        finish_(kernel, left.longest()),
        points_(left, span_of(positions_in({0, left.rows})), finish_.scale()) {}

  std::unique_ptr<GramColumns<T>> against(Positions columns, Team&) const override {
    return std::make_unique<Picked>(*this, columns);
  }

  Index cost() const override {
    return 4 * right_.stored() / right_.rows + kGatherCost + kFinishCost;
  }

  typename SourceGram<T>::RowFacts facts(Index row) const override {
    return finish_.facts(points_.halves[row]);
  }

 private:
  static constexpr Index kHeight = kLanes<T>;

  // Panels are as long as the table is wide, so they are zeroed once and then lent out.
  std::vector<T> borrow_panel() const {
    const std::lock_guard lock(lending_);
    if (spare_panels_.empty()) return std::vector<T>(left_.width * kHeight);
    std::vector<T> panel = std::move(spare_panels_.back());
    spare_panels_.pop_back();
    return panel;
  }

  void give_back(std::vector<T> panel) const {
    const std::lock_guard lock(lending_);
    spare_panels_.push_back(std::move(panel));
  }

  template <bool erase>
  void spread(Positions rows, T* panel) const {
    for (Index lane = 0; lane < rows.size; ++lane) {
      const auto row = left_.row(rows[lane]);
      const T* values = points_.values.data() + points_.starts[rows[lane]];
      for (Index entry = 0; entry < row.size; ++entry)
        panel[row.columns[entry] * kHeight + lane] = erase ? 0 : values[entry];
    }
  }

  class Picked final : public GramColumns<T> {
   public:
    Picked(const SparseGram& gram, Positions columns)
        : gram_(gram), columns_(columns), points_(gram.right_, columns, gram.finish_.scale()) {}

    void fill(Positions rows, Range columns, T* const* targets) const override {
      std::vector<T> panel = gram_.borrow_panel();
      T products[kHeight][kBlockColumns<T>] = {};
      for (Index first = 0; first < rows.size; first += kHeight) {
        const Positions strip = slice(rows, Range{0, rows.size}.part(first, kHeight));
        gram_.template spread<false>(strip, panel.data());
        for (Index column = 0; column < columns.size(); ++column) {
          const Vector<T> sums = multiply(panel.data(), columns.start + column);
          for (Index lane = 0; lane < kHeight; ++lane) products[lane][column] = sums[lane];
        }
        gram_.template spread<true>(strip, panel.data());
        for (Index lane = 0; lane < strip.size; ++lane)
          finish(strip[lane], columns, products[lane], targets[first + lane]);
      }
      gram_.give_back(std::move(panel));
    }

   private:
    Vector<T> multiply(const T* panel, Index column) const {
      constexpr int chains = 4;
      const auto row = gram_.right_.row(columns_[column]);
      const T* values = points_.values.data() + points_.starts[column];
      Vector<T> sums[chains] = {};
      const auto add = [&](Vector<T>& sum, Index entry) {
        sum =
            multiply_add(broadcast(values[entry]), load(panel + row.columns[entry] * kHeight), sum);
      };
      Index entry = 0;
      for (; entry + chains <= row.size; entry += chains) {
        for (int chain = 0; chain < chains; ++chain) add(sums[chain], entry + chain);
      }
      for (; entry < row.size; ++entry) add(sums[0], entry);
      return (sums[0] + sums[1]) + (sums[2] + sums[3]);
    }

    void finish(Index row, Range columns, const T* products, T* target) const {
      const auto direct = [&](Index, Index column) {
        const double scale = gram_.finish_.scale();
        double total = 0;
        merge_rows(
            gram_.left_, row, gram_.right_, columns_[columns.start + column],
            [&](Index, double a, double b) { total += ((a - b) * scale) * ((a - b) * scale); });
        return total;
      };
      gram_.finish_.strip({double{gram_.points_.halves[row]}}, &points_.halves[columns.start],
                          columns.size(), tiles_of(products), direct, &target);
    }

    const SparseGram& gram_;
    Positions columns_;
    ScaledRows<T> points_;
  };

  SparseMatrix left_;
  SparseMatrix right_;
  Finish<T> finish_;
  ScaledRows<T> points_;
  mutable std::mutex lending_;
  mutable std::vector<std::vector<T>> spare_panels_;
};

}  // namespace

template <InstructionSet, class T>
std::unique_ptr<SourceGram<T>> make_gram(SparseMatrix left, SparseMatrix right, Kernel kernel,
                                         Team&) {
  return std::make_unique<SparseGram<T>>(left, right, kernel);
}

template std::unique_ptr<SourceGram<float>> make_gram<kCompiledSet>(SparseMatrix, SparseMatrix,
                                                                    Kernel, Team&);
template std::unique_ptr<SourceGram<double>> make_gram<kCompiledSet>(SparseMatrix, SparseMatrix,
                                                                     Kernel, Team&);

}  // namespace manifill
