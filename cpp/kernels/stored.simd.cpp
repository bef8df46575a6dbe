// Kernel values from a matrix of dot products or squared distances that is already there.
#include "kernels/finish.hpp"

namespace manifill {
namespace {

template <class T, class Cell>
class StoredGram final : public SourceGram<T> {
 public:
  StoredGram(StoredPairs<Cell> pairs, Kernel kernel)
      : pairs_(pairs),
        finish_(kernel, 0),
        factor_(finish_.scale() * finish_.scale() * (kernel.uses_distance() ? -0.5 : 1)) {}

  std::unique_ptr<GramColumns<T>> against(Positions columns, Team&) const override {
    return std::make_unique<Picked>(*this, columns);
  }

  Index cost() const override { return kGatherCost; }

  typename SourceGram<T>::RowFacts facts(Index row) const override {
    return finish_.facts(factor_ * pairs_.row(row)[row] / 2);
  }

 private:
  class Picked final : public GramColumns<T> {
   public:
    Picked(const StoredGram& gram, Positions columns) : gram_(gram), columns_(columns) {}

    void fill(Positions rows, Range columns, T* const* targets) const override {
      const Positions picked = slice(columns_, columns);
      T values[kBlockColumns<T>] = {};
      for (Index row = 0; row < rows.size; ++row) {
        const Cell* source = gram_.pairs_.row(rows[row]);
        for (Index column = 0; column < picked.size; ++column)
          values[column] = gram_.factor_ * source[picked[column]];
        gram_.finish_.apply(tiles_of(values), picked.size, targets + row);
      }
    }

   private:
    const StoredGram& gram_;
    Positions columns_;
  };

  StoredPairs<Cell> pairs_;
  Finish<T> finish_;
  double factor_;
};

}  // namespace

template <InstructionSet, class T, class Cell>
std::unique_ptr<SourceGram<T>> make_gram(StoredPairs<Cell> pairs, StoredPairs<Cell>, Kernel kernel,
                                         Team&) {
  return std::make_unique<StoredGram<T, Cell>>(pairs, kernel);
}

template std::unique_ptr<SourceGram<float>> make_gram<kCompiledSet>(StoredPairs<float>,
                                                                    StoredPairs<float>, Kernel,
                                                                    Team&);
template std::unique_ptr<SourceGram<float>> make_gram<kCompiledSet>(StoredPairs<double>,
                                                                    StoredPairs<double>, Kernel,
                                                                    Team&);
template std::unique_ptr<SourceGram<double>> make_gram<kCompiledSet>(StoredPairs<float>,
                                                                     StoredPairs<float>, Kernel,
                                                                     Team&);
template std::unique_ptr<SourceGram<double>> make_gram<kCompiledSet>(StoredPairs<double>,
                                                                     StoredPairs<double>, Kernel,
                                                                     Team&);

}  // namespace manifill
