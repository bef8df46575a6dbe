// A tree of boxes over points, wide enough that a node or a leaf is whole vectors.
//
// On an axis of numbers a box is an interval, which is endless if any point inside has a gap there.
// On an axis of codes it is the set of levels that occur. On a word of flags it is the bits that
// are set in any point, and those that are clear in any.
#pragma once

#include "search/hits.hpp"
#include "search/leaf_block.hpp"

namespace manifill {
namespace {

constexpr int kBlockPoints = kChildren * kLeafPoints;

// Margins cover what the squared distance to a box gains by rounding and underflow.
inline float square_above(double reach) {
  return static_cast<float>(reach * reach * (1 + 0x1p-16) + 0x1p-120);
}

// The squared distances to a node's children, as scores, with kNoScore for spare places.
struct ChildSquares {
  static constexpr int lanes = kLanes<Score>, parts = kChildren / lanes;

  // A bit for each child within the limit.
  std::uint32_t within(Score limit) const {
    std::uint32_t beyond = 0;
    for (int at = 0; at < kChildren; at += lanes)
      beyond |= bits_above(load(scores + at), broadcast(limit)) << at;
    return beyond ^ ((1u << kChildren) - 1);
  }

  // Calls visit(child) for those within the limit, nearest first. A visit may lower the limit.
  // Children just above it may be visited too.
  template <class Visit>
  void visit_within(const Score& limit, const Visit& visit) const {
    using Keys = Vector<std::uint32_t>;
    if (!within(limit)) return;
    // A key is a square's bits with its child in place of the last few, so keys are distinct.
    Keys keys[parts];
    for (int part = 0; part < parts; ++part)
      keys[part] =
          (Keys)((load(scores + part * lanes) & -kChildren) | (lane_numbers() + part * lanes));
    for (Index key = -1;;) {
      // Subtracting wraps the keys already visited round to the top.
      const std::uint32_t floor = static_cast<std::uint32_t>(key + 1);
      Keys lowest = keys[0] - floor;
      for (int part = 1; part < parts; ++part) lowest = minimum(lowest, keys[part] - floor);
      key += 1 +
             Index{fold_lanes<std::uint32_t>(lowest, [](auto a, auto b) { return minimum(a, b); })};
      if (key > (limit | (kChildren - 1))) return;
      visit(key & (kChildren - 1));
    }
  }

  alignas(64) Score scores[kChildren];
};

class Tree {
 public:
  Tree(const Points& points, const KdOrder& order, Team& team) : space_(points.space) {
    std::vector<int> cuts;  // the depth of the cut before each leaf, and later before each node
    for (Index place = 0; place < points.count; ++place) {
      if (order.cut_depth(place) == 0) continue;
      cuts.push_back(order.cut_depth(place));
      leaf_starts_.push_back(place);
    }
    leaf_starts_.push_back(points.count);
    const Index leaves = cuts.size();
    do levels_.push_back(group_into_nodes(cuts));
    while (cuts.size() > 1);
    blocks_.resize(levels_[0].nodes());
    rows_ = Buffer<std::int32_t>(leaves * kLeafPoints);
    words_ = Buffer<Word>(leaves * LeafBlock::words_per_leaf(space_));
    centres_ = Buffer<float>(blocks_.size() * round_up(space_.numbers, lanes));
    team.for_ranges(blocks_.size(), 8 * kBlockPoints * space_.axes(), [&](Index start, Index stop) {
      for (Index node = start; node < stop; ++node) fill_block(points, order, node);
    });
    for (std::size_t level = 1; level < levels_.size(); ++level) fill_level(level);
  }

  // Calls walk.meet(point) for each point within walk.reach of the query, and for a few beyond. The
  // reach falls when the walk measures them, which it may put off until it is told to. walk.limit
  // is the score of the square_above it, or negative to end the search. Only these `places`
  // of the order are searched, which must be whole leaves.
  template <class Walk>
  void search(const float* point, Range places, Walk& walk) const {
    if (places.size() == 0) return;
    Query query;
    query.numbers = point;
    for (Index code = 0; code < space_.codes; ++code) {
      const int level = level_of(point[space_.numbers + code]);
      query.level_places[code] = (2 * (space_.numbers + code) + level / 32) * kChildren;
      query.level_bits[code] = static_cast<std::int32_t>(1u << level % 32);
    }
    Index level = 0;
    Range nodes = holders(leaf_starts_, places);
    do nodes = holders(levels_[level].first_children, query.wanted[level] = nodes);
    while (nodes.size() > 1 && ++level);
    search_node(query, level, nodes.start, walk);
    walk.measure();
  }

  Matrix<const std::int32_t> leaves() const {
    return {rows_.data(), Index(leaf_starts_.size()) - 1, kLeafPoints};
  }

 private:
  static constexpr int lanes = kLanes<float>;
  using BlockHits = Hits<std::uint32_t, kBlockPoints>;

  // For each node and axis, two values for each child: all the first ones, then all the second.
  // They are an interval's ends, the two halves of a set of 64 levels, or a word's set and clear
  // bits.
  union Side {
    float end;
    std::int32_t levels;
  };

  struct Level {
    std::vector<Index> first_children;  // for each node, and one for the end
    Buffer<Side> sides;

    Index nodes() const { return first_children.size() - 1; }
    Range children(Index node) const { return {first_children[node], first_children[node + 1]}; }
  };

  struct Query {
    const float* numbers;
    // For each code: where a node's sets have its level, and as which bit.
    std::int32_t level_places[kMostCodeAxes], level_bits[kMostCodeAxes];
    Range wanted[32];  // for each level: the children that are searched
  };

  // Some leaves of one block, and their points' scores.
  struct Opened {
    alignas(64) Score scores[kBlockPoints];
    Index leaves[kChildren];

    MANIFILL_INLINE std::uint32_t within(Index leaf, Score limit) const {
      return ~bits_above<kLeafPoints>(scores + leaf * kLeafPoints,
                                      [=](int) { return broadcast(limit); });
    }
  };

  // The leaves or nodes, which begin at `starts`, that hold some of these points or children.
  template <class T>
  static Range holders(const std::vector<T>& starts, Range held) {
    if (held.size() == starts.back()) return {0, Index(starts.size()) - 1};
    // The standard library's search would branch at each step, which cannot be foreseen.
    Index first = 0, last = 0;
    for (Index left = starts.size(); left > 1; left -= left / 2) {
      first += left / 2 & -Index{starts[first + left / 2] <= held.start};
      last += left / 2 & -Index{starts[last + left / 2] < held.stop};
    }
    return {first, last + 1};
  }

  // Follows the shallowest cuts until few enough children are left. Small neighbours share a node.
  static void find_nodes(const std::vector<int>& cuts, Range range, std::vector<Index>& starts) {
    if (range.size() <= kChildren) {
      if (starts.empty() || range.stop - starts.back() > kChildren / 2)
        starts.push_back(range.start);
      return;
    }
    const Index middle = (range.start + range.stop) / 2;
    const auto rank = [&](Index at) { return std::pair(cuts[at], std::abs(at - middle)); };
    Index cut = middle;
    for (Index at = range.start + 1; at < range.stop; ++at) cut = rank(at) < rank(cut) ? at : cut;
    find_nodes(cuts, {range.start, cut}, starts);
    find_nodes(cuts, {cut, range.stop}, starts);
  }

  // Leaves only the cuts between the new nodes.
  Level group_into_nodes(std::vector<int>& cuts) const {
    std::vector<Index> starts;
    const Index children = cuts.size();
    find_nodes(cuts, {0, children}, starts);
    for (std::size_t node = 0; node < starts.size(); ++node) cuts[node] = cuts[starts[node]];
    cuts.resize(starts.size());
    starts.push_back(children);
    const Index size = cuts.size() * space_.axes() * 2 * kChildren;
    Level level{std::move(starts), Buffer<Side>(size)};
    std::fill_n(level.sides.data(), size, Side{});
    return level;
  }

  Side* sides(Index level, Index node, Index axis) const {
    return &levels_[level].sides[(node * space_.axes() + axis) * 2 * kChildren];
  }

  void fill_block(const Points& points, const KdOrder& order, Index node) {
    const Range leaves = levels_[0].children(node);
    for (Index leaf = leaves.start; leaf < leaves.stop; ++leaf) {
      const Span<std::int32_t> rows{&rows_[leaf * kLeafPoints], leaf_size(leaf)};
      std::fill_n(rows.data, kLeafPoints, -1);
      const Range next = Range{0, points.count}.part(leaf_starts_[leaf + 1], kLeafPoints);
      for (Index place = next.start; place < next.stop; ++place) points.prefetch(order[place]);
      for (Index at = 0; at < rows.size; ++at) rows[at] = order[leaf_starts_[leaf] + at];
      fill_box(points, rows, sides(0, node, 0) + (leaf - leaves.start));
    }
    blocks_[node] =
        LeafBlock(points, {&rows_[leaves.start * kLeafPoints], leaves.size() * kLeafPoints},
                  &words_[leaves.start * LeafBlock::words_per_leaf(space_)],
                  &centres_[node * round_up(space_.numbers, lanes)]);
  }

  void fill_box(const Points& points, Span<const std::int32_t> rows, Side* box) const {
    const Floats endless = broadcast(HUGE_VALF);
    for (Index first = 0; first < space_.numbers; first += lanes) {
      Floats low = endless, high = -endless;
      for (const std::int32_t row : rows) {
        const Floats values = load(points[row] + first);
        low = minimum(low, maximum(values, -endless));  // A gap gives way to the endless side.
        high = maximum(high, minimum(values, endless));
      }
      for (Index lane = 0; lane < lanes && first + lane < space_.numbers; ++lane) {
        box[(first + lane) * 2 * kChildren].end = low[lane];
        box[((first + lane) * 2 + 1) * kChildren].end = high[lane];
      }
    }
    for (Index axis = space_.numbers; axis < space_.axes(); ++axis) {
      std::uint64_t levels = 0;
      for (const std::int32_t row : rows) {
        const std::uint64_t value = static_cast<Word>(points[row][axis]);
        levels |= axis < space_.first_flag_word() ? std::uint64_t{1} << level_of(points[row][axis])
                                                  : value | ~value << 32;
      }
      box[axis * 2 * kChildren].levels = static_cast<std::int32_t>(levels);
      box[(axis * 2 + 1) * kChildren].levels = static_cast<std::int32_t>(levels >> 32);
    }
  }

  void fill_level(Index level) {
    for (Index node = 0; node < levels_[level].nodes(); ++node) {
      const Range children = levels_[level].children(node);
      for (Index child = children.start; child < children.stop; ++child) {
        for (Index axis = 0; axis < space_.axes(); ++axis) {
          Side* const box = sides(level, node, axis) + (child - children.start);
          const Side* inner = sides(level - 1, child, axis);
          Side &first = box[0] = inner[0], &second = box[kChildren] = inner[kChildren];
          for (Index at = 1; at < levels_[level - 1].children(child).size(); ++at) {
            if (axis < space_.numbers) {
              first.end = std::min(first.end, inner[at].end);
              second.end = std::max(second.end, inner[kChildren + at].end);
            } else {
              first.levels |= inner[at].levels;
              second.levels |= inner[kChildren + at].levels;
            }
          }
        }
      }
    }
  }

  static int level_of(float byte) { return static_cast<int>(byte) >> 2; }
  Index leaf_size(Index leaf) const { return leaf_starts_[leaf + 1] - leaf_starts_[leaf]; }

  MANIFILL_INLINE ChildSquares find_squares(const Query& query, const Side* sides,
                                            Range children) const {
    constexpr int parts = ChildSquares::parts;
    // Two sums for each child, as one would wait for itself.
    Floats sums[2][parts] = {};
    const auto add_axis = [&](Index axis, Floats(&to)[parts]) MANIFILL_INLINE_LAMBDA {
      const Floats from = broadcast(query.numbers[axis]);
      for (int part = 0; part < parts; ++part) {
        const float* lows = &sides[axis * 2 * kChildren + part * lanes].end;
        // If the query has a gap, this gives 0.
        const Floats step =
            maximum(maximum(load(lows) - from, from - load(lows + kChildren)), Floats{});
        to[part] = multiply_add(step, step, to[part]);
      }
    };
    for (Index axis = 1; axis < space_.numbers; axis += 2) {
      add_axis(axis - 1, sums[0]);
      add_axis(axis, sums[1]);
    }
    if (space_.numbers % 2) add_axis(space_.numbers - 1, sums[0]);
    ChildSquares squares;
    for (int part = 0; part < parts; ++part) {
      Floats total = sums[0][part] + sums[1][part];
      if (space_.codes > 0) {
        Integers absent{};
        for (Index code = 0; code < space_.codes; ++code) {
          const Integers levels = load(&sides[query.level_places[code] + part * lanes].levels);
          absent = (levels & query.level_bits[code]) == 0 ? absent + 1 : absent;
        }
        total += __builtin_convertvector(absent, Floats) * (space_.mismatch * space_.mismatch);
      }
      for (Index word = 0, axis = space_.first_flag_word(); word < space_.flag_words; ++word) {
        const Word* set = &sides[(axis + word) * 2 * kChildren + part * lanes].levels;
        const auto bits = static_cast<Word>(query.numbers[axis + word]);
        total +=
            space_.flags->squares(word, (bits & ~load(set)) | (~bits & ~load(set + kChildren)));
      }
      const Integers scores = hide_from((Integers)total, children.stop - part * lanes);
      store(squares.scores + part * lanes,
            lane_numbers() < Score(children.start - part * lanes) ? broadcast(kNoScore) : scores);
    }
    return squares;
  }

  template <class Walk>
  void search_node(const Query& query, Index level, Index node, Walk& walk) const {
    walk.open_node();
    const Range children = levels_[level].children(node);
    const Range wanted{query.wanted[level].start - children.start,
                       std::min(query.wanted[level].stop, children.stop) - children.start};
    const ChildSquares squares = find_squares(query, sides(level, node, 0), wanted);
    if (level > 0) {
      return squares.visit_within(walk.limit, [&](Index child) {
        search_node(query, level - 1, children.start + child, walk);
      });
    }
    std::uint32_t opened = 0;
    if (walk.is_fresh()) {
      // A first sweep takes the nearest leaves: enough to hold most neighbours.
      const Index leaves =
          1 + std::min(space_.width() - space_.codes, kFewAxes) * (walk.wanted + 16) / kLeafPoints;
      const Score last =
          leaves < kChildren ? kth_score(squares.scores, kChildren, leaves) : kNoLimit;
      opened = squares.within(std::min(last, walk.limit));
      if (opened != 0) sweep<true>(query, node, opened, walk);
    }
    const std::uint32_t chosen = squares.within(walk.limit) & ~opened;
    if (chosen != 0) sweep<false>(query, node, chosen, walk);
    walk.leave_block();
  }

  // Order matters less than waiting for branches and memory does. So all the chosen leaves are
  // scored first, and then their points are met. In a first sweep, the best go ahead.
  template <bool is_first, class Walk>
  void sweep(const Query& query, Index node, std::uint32_t chosen, Walk& walk) const {
    const LeafBlock& block = blocks_[node];
    const Index first_leaf = levels_[0].first_children[node];
    const LeafBlock::Quantised quantised = block.quantise_query(query.numbers);
    Opened opened;
    BlockHits hits;
    Score limit = block.limit_for_distance(quantised, walk.reach);
    Index count = 0;
    const auto score_leaves = [&](auto is_plain) MANIFILL_INLINE_LAMBDA {
      for (; chosen != 0; chosen &= chosen - 1, ++count) {
        const int child = __builtin_ctz(chosen);
        const Index size = leaf_size(opened.leaves[count] = first_leaf + child);
        Score* const scores = opened.scores + count * kLeafPoints;
        block.score<is_plain>(quantised, child, scores);
        if (!is_first)
          hits.set_word(count, opened.within(count, limit) & lowest_bits<std::uint32_t>(size));
        for (int at = 0; is_first && at < kLeafPoints; at += lanes)
          store(scores + at, hide_from(load(scores + at), size - at));
      }
    };
    block.is_plain(quantised) ? score_leaves(std::true_type{}) : score_leaves(std::false_type{});
    walk.open_leaves(count);
    if (is_first) {
      const auto read = [&](Index at) { return load(opened.scores + at); };
      const Score best =
          std::min(limit, bound_kth_score<kBlockPoints>(read, count * kLeafPoints, walk.wanted));
      for (int at = 0; at < count; ++at) hits.set_word(at, opened.within(at, best));
      meet(block, quantised, opened, hits, walk);
      walk.measure();
      limit = block.limit_for_distance(quantised, walk.reach);
      for (int at = 0; at < count; ++at)
        hits.set_word(at, opened.within(at, limit) & ~opened.within(at, best));
    }
    meet(block, quantised, opened, hits, walk);
    if (is_first) walk.measure();
  }

  template <class Walk>
  MANIFILL_INLINE void meet(const LeafBlock& block, const LeafBlock::Quantised& quantised,
                            const Opened& opened, BlockHits& hits, Walk& walk) const {
    for (Score limit = kNoLimit; hits.any();) {
      const unsigned hit = hits.take_first();
      if (opened.scores[hit] > limit) continue;
      if (walk.meet(rows_[opened.leaves[hit / kLeafPoints] * kLeafPoints + hit % kLeafPoints]))
        limit = block.limit_for_distance(quantised, walk.reach);
    }
  }

  Space space_;
  std::vector<Level> levels_;  // from the lowest, whose children are leaves
  std::vector<std::int32_t> leaf_starts_;
  std::vector<LeafBlock> blocks_;
  Buffer<std::int32_t> rows_;  // kLeafPoints for each leaf
  Buffer<Word> words_;
  Buffer<float> centres_;
};

}  // namespace
}  // namespace manifill
