#include "synthesis/manifold/forest.hpp"

#include <cmath>
#include <utility>
#include <vector>

#include "infra/simd/vector.hpp"

namespace manifill {
namespace {

using Floats = Vector<float>;
using Bits = Vector<std::uint32_t>;
using Members = Span<const float*>;

constexpr float kSmallestLeaf = 2;
constexpr std::uint32_t kTriedOf256 = 102;  // A node prefers a random 40% of the columns.

struct Node {
  Members own, others, candidates;
};

struct Cut {
  Index column = -1;
  float threshold = 0, score = -HUGE_VALF;
};

Floats count_up_to(Members rows, Index column, Floats thresholds) {
  Vector<std::int32_t> counts{};
  for (const float* row : rows) counts -= load(row + column) <= thresholds;
  return __builtin_convertvector(counts, Floats);
}

// Of one random cut in each column, the purest by Gini's measure.
Cut best_cut(const Node& node, Index columns, Key key) {
  const float own = node.own.size, all = own + node.others.size;
  Cut best;
  Bits lanes;
  for (int lane = 0; lane < kLanes<float>; ++lane) lanes[lane] = lane;
  for (Index column = 0; column < columns; column += kLanes<float>) {
    Floats low = broadcast(HUGE_VALF), high = -low;
    for (const Members& rows : {node.own, node.others}) {
      for (const float* row : rows) {
        low = minimum(low, load(row + column));
        high = maximum(high, load(row + column));
      }
    }
    const Bits bits = cell_bits(key, lanes + static_cast<std::uint32_t>(column));
    const Floats fractions = __builtin_convertvector((Vector<std::int32_t>)(bits >> 8), Floats);
    const Floats thresholds = low + fractions * 0x1p-24f * (high - low);
    const Floats own_left = count_up_to(node.own, column, thresholds), own_right = own - own_left;
    const Floats left = own_left + count_up_to(node.others, column, thresholds), right = all - left;
    Floats scores = own_left * own_left / left + own_right * own_right / right;
    // No score exceeds `own`, so the other columns win only if none of those can be cut.
    scores = (bits & 255) < kTriedOf256 ? scores : scores - own;
    scores = minimum(left, right) >= kSmallestLeaf ? scores : broadcast(-HUGE_VALF);
    if (!lane_bits(scores > best.score)) continue;
    for (int lane = 0; lane < kLanes<float>; ++lane) {
      if (scores[lane] > best.score) best = {column + lane, thresholds[lane], scores[lane]};
    }
  }
  return best;
}

// Leaves in `rows` those up to the threshold, and returns the rest. It has no `if` to mispredict.
Members split_off(Members& rows, const Cut& cut) {
  Index kept = 0;
  for (const float*& row : rows) {
    const bool stays = row[cut.column] <= cut.threshold;
    std::swap(row, rows[kept]);
    kept += stays;
  }
  return {rows.data + kept, std::exchange(rows.size, kept) - kept};
}

void grow_tree(const ForestRows& rows, Key key, float* shares) {
  std::vector<const float*> members(rows.own.rows + rows.others.rows + rows.candidates.rows);
  const float** next = members.data();
  const auto list = [&](Matrix<const float> matrix) {
    for (Index row = 0; row < matrix.rows; ++row) *next++ = matrix.row(row);
    return Members{next - matrix.rows, matrix.rows};
  };
  std::vector<Node> pending{{list(rows.own), list(rows.others), list(rows.candidates)}};
  const Index columns = rows.own.columns;
  for (Index number = 0; !pending.empty(); ++number) {
    Node node = pending.back();
    pending.pop_back();
    if (!node.candidates.size) continue;
    const bool is_mixed = node.own.size && node.others.size;
    const Cut cut = is_mixed ? best_cut(node, columns, derive(key, number)) : Cut{};
    if (cut.column < 0) {
      const float share = static_cast<float>(node.own.size) / (node.own.size + node.others.size);
      for (const float* row : node.candidates)
        shares[(row - rows.candidates.data) / columns] = share;
      continue;
    }
    pending.push_back(
        {split_off(node.own, cut), split_off(node.others, cut), split_off(node.candidates, cut)});
    pending.push_back(node);
  }
}

}  // namespace

template <InstructionSet>
void leaf_shares(const ForestRows& rows, Key key, Matrix<float> shares, Team& team) {
  team.for_each(shares.rows,
                [&](Index tree, int) { grow_tree(rows, derive(key, tree), shares.row(tree)); });
}

template void leaf_shares<kCompiledSet>(const ForestRows&, Key, Matrix<float>, Team&);

}  // namespace manifill
