// Orders points as a k-d tree would, and cuts them into leaves.
//
// A cut is made where it leaves whole leaves and nodes on one side, unless many points tie there,
// as flags and codes do. It then moves to where the value changes, so that the two sides lie apart.
// Points that share a pattern of gaps are set apart first: a box says nothing on an axis with a
// gap.
#pragma once

#include <numeric>

#include "infra/buffer.hpp"
#include "search/buckets.hpp"
#include "search/flags.hpp"
#include "search/hits.hpp"
#include "search/scores.hpp"

namespace manifill {
namespace {

constexpr int kLeafPoints = 32, kChildren = 16;
constexpr int kMostFlagWords = kMostFlagColumns / kWordFlags;

// No row has this byte for a code, or another of its level.
constexpr float kNoCode = 255;

// The axes of points: numbers, then codes, then words of flags. Unequal codes are `mismatch` apart.
struct Space {
  Index numbers, codes;
  float mismatch;
  Index flag_words = 0;
  const FlagBits* flags = nullptr;

  Index first_flag_word() const { return numbers + codes; }
  Index axes() const { return numbers + codes + flag_words; }
  // As many numbers as would take the same time.
  Index width() const { return numbers + codes + 4 * flag_words; }
};

// Each point has one spare value. Whole vectors can be read from any point.
class Points {
 public:
  Points(Index count, Space space)
      : count(count), space(space), values_(count * (space.axes() + 1) + kLanes<float>) {
    std::fill_n((*this)[count], kLanes<float>, 0);
  }

  float* operator[](Index point) const { return &values_[point * (space.axes() + 1)]; }

  MANIFILL_INLINE void prefetch(Index point) const {
    __builtin_prefetch((*this)[point]);
    __builtin_prefetch((*this)[point + 1] - 1);
  }

  Index count;
  Space space;

 private:
  Buffer<float> values_;
};

class KdOrder {
 public:
  // The codes whose bits are set in `uncut_codes` are not cut by. Any `buckets` are kept apart.
  KdOrder(const Points& points, bool has_gaps, Team& team, std::uint32_t uncut_codes = 0,
          const Buckets* buckets = nullptr)
      : uncut_codes_(uncut_codes),
        order_(points.count),
        keys_(points.count),
        spare_(points.count),
        cut_depths_(points.count) {
    std::vector<Range> ranges;
    const auto start_with = [&](Range part) {
      if (part.size() == 0) return;
      has_gaps ? group_by_gaps(points, part, ranges) : ranges.push_back(part);
      cut_depths_[part.start] = 1;
    };
    if (buckets) {
      buckets->sort(order_.data());
      for (Index bucket = 0; bucket < buckets->count(); ++bucket)
        start_with(buckets->places(bucket));
    } else {
      std::iota(&order_[0], &order_[points.count], 0);
      start_with({0, points.count});
    }
    // The first levels are shared out one at a time, until whole branches make good tasks.
    const Index branch = std::clamp<Index>(points.count / (4 * team.size()), 1024, 1 << 16);
    for (int depth = 3; !ranges.empty(); ++depth) {
      std::vector<Range> halves(2 * ranges.size());
      team.for_each(static_cast<Index>(ranges.size()), [&](Index task, int) {
        const Range range = ranges[task];
        if (range.size() <= branch) return order(points, range, depth);
        const Index cut = split(points, range, depth);
        halves[2 * task] = {range.start, cut};
        halves[2 * task + 1] = {cut, range.stop};
      });
      ranges.clear();
      for (const Range half : halves) {
        if (half.size() > 0) ranges.push_back(half);
      }
    }
    keys_ = Buffer<Score>();
    spare_ = Buffer<Score>();
  }

  // The point at this place in the order.
  Index operator[](Index place) const { return order_[place]; }

  // How deep in the k-d tree the cut before this place is, from 1. It is 0 inside a leaf.
  int cut_depth(Index place) const { return cut_depths_[place]; }

 private:
  static constexpr int lanes = kLanes<Score>;

  // A flag's axis is that of its word.
  struct Direction {
    Index axis;
    int flag_bit = -1;
  };

  // A key, and the places that its copies would have if all were sorted.
  struct Ranked {
    Score key;
    Range places;
  };

  // Adds the part's groups to `ranges`. Rare patterns share the last.
  void group_by_gaps(const Points& points, Range part, std::vector<Range>& ranges) {
    static_assert(kMostNumberAxes <= 64);
    std::vector<std::pair<std::uint64_t, Index>> gapped;
    Index placed = part.start;
    for (Index place = part.start; place < part.stop; ++place) {
      const Index point = order_[place];
      std::uint64_t pattern = 0;
      for (Index axis = 0; axis < points.space.numbers; axis += kLanes<float>) {
        const Floats values = load_first(points[point] + axis, points.space.numbers - axis);
        pattern |= std::uint64_t{lane_bits(values != values)} << axis;
      }
      if (pattern == 0) order_[placed++] = point;
      if (pattern != 0) gapped.emplace_back(pattern, point);
    }
    std::sort(gapped.begin(), gapped.end());
    const auto end_range = [&](Index stop) {
      const Index start = ranges.empty() ? 0 : ranges.back().stop;
      if (stop == start) return;
      ranges.push_back({start, stop});
      cut_depths_[start] = 2;
    };
    end_range(placed);
    Index rare = part.stop;
    for (std::size_t first = 0, last = 0; first < gapped.size(); first = last) {
      while (last < gapped.size() && gapped[last].first == gapped[first].first) ++last;
      const bool is_rare = last - first < kLeafPoints / 2;
      for (std::size_t at = first; at < last; ++at)
        order_[is_rare ? --rare : placed++] = gapped[at].second;
      end_range(placed);
    }
    end_range(part.stop);
  }

  void order(const Points& points, Range range, int depth) {
    if (range.size() <= kLeafPoints) return;
    const Index cut = split(points, range, depth);
    order(points, {range.start, cut}, depth + 1);
    order(points, {cut, range.stop}, depth + 1);
  }

  Index split(const Points& points, Range range, int depth) {
    const Index size = range.size();
    const Span<Score> keys{&keys_[range.start], size};
    std::int32_t* const order = &order_[range.start];
    read_keys(points, widest_direction(points, range), order, keys);
    Index stretch = kLeafPoints;
    while (stretch * kChildren < size) stretch *= kChildren;
    Index cut = divide_up(size, stretch) / 2 * stretch;
    const Ranked middle = find_ranked(keys, cut, &spare_[range.start]);
    const Range ties = middle.places;
    if (cut > ties.start && ties.size() >= size / 8 &&
        std::max(ties.start, size - ties.stop) >= kLeafPoints / 4) {
      cut = ties.start > size - ties.stop ? ties.start : ties.stop;
    }
    // Both sides keep their order, so that later cuts read the points from front to back.
    const Score first_above = middle.key + (cut == ties.stop);
    Index lower_ties = cut == ties.stop ? 0 : cut - ties.start;
    std::int32_t *lower = order, *upper = &spare_[range.start];
    for_vectors(keys, [&](Index at, Integers some, unsigned present) {
      unsigned below = bits_above(broadcast(first_above), some) & present;
      unsigned tied =
          lower_ties > 0 ? ~bits_above(some, broadcast(middle.key)) & ~below & present : 0;
      for (; tied != 0 && lower_ties > 0; tied &= tied - 1, --lower_ties) below |= tied & -tied;
      const Integers numbers = load_first(order + at, size - at);
      lower = store_chosen(lower, numbers, below);
      upper = store_chosen(upper, numbers, present & ~below);
    });
    std::copy(&spare_[range.start], upper, lower);
    cut_depths_[range.start + cut] = static_cast<std::uint8_t>(std::min(depth, 255));
    return range.start + cut;
  }

  // Calls visit(place, keys, a bit for each lane that has one).
  template <class Visit>
  MANIFILL_INLINE static void for_vectors(Span<const Score> keys, const Visit& visit) {
    Index at = 0;
    for (; at + lanes <= keys.size; at += lanes) visit(at, load(&keys[at]), (1u << lanes) - 1);
    if (const Index left = keys.size - at) visit(at, load_first(&keys[at], left), (1u << left) - 1);
  }

  // Keys rise with the values, and gaps come last.
  static void read_keys(const Points& points, Direction along, const std::int32_t* order,
                        Span<Score> keys) {
    const float* values = points[0] + along.axis;
    const Index stride = points.space.axes() + 1;
    for (Index at = 0; at < keys.size; ++at) keys[at] = score_of(values[order[at] * stride]);
    for_vectors(keys, [&](Index at, Integers bits, unsigned) {
      const Integers sizes = bits & kNoScore, endless = broadcast(score_of(HUGE_VALF));
      store_first(&keys[at],
                  along.flag_bit >= 0
                      ? __builtin_convertvector((Floats)bits, Integers) >> along.flag_bit & 1
                  : sizes > endless ? endless
                  : bits < 0        ? -sizes
                                    : sizes,
                  keys.size - at);
    });
  }

  // Quickselect, which keeps only the side that it needs, in `spare`.
  static Ranked find_ranked(Span<const Score> keys, Index rank, Score* spare) {
    for (Index passed = 0, draw = 0;; draw += 3) {
      const auto drawn = [&](Index number) { return keys[sampled_position(number, keys.size)]; };
      const Score a = drawn(draw), b = drawn(draw + 1), c = drawn(draw + 2);
      Score pivot = maximum(minimum(a, b), minimum(maximum(a, b), c));
      if (keys.size <= 2 * lanes) {
        Score few[2 * lanes];
        for (int at = 0; at < 2 * lanes; at += lanes)
          store(few + at, hide_from(load_first(keys.data + at, keys.size - at), keys.size - at));
        pivot = kth_score(few, 2 * lanes, rank - passed + 1);
      }
      Range places{passed, passed + keys.size};
      for_vectors(keys, [&](Index, Integers some, unsigned present) {
        places.start += __builtin_popcount(bits_above(broadcast(pivot), some) & present);
        places.stop -= __builtin_popcount(bits_above(some, broadcast(pivot)) & present);
      });
      if (places.start <= rank && rank < places.stop) return {pivot, places};
      // Flipping all bits reverses the order, which saves a branch that cannot be foreseen.
      const Score flip = -(rank < places.start);
      Score* kept = spare;
      for_vectors(keys, [&](Index, Integers some, unsigned present) {
        kept = store_chosen(kept, some, bits_above(some ^ flip, broadcast(pivot ^ flip)) & present);
      });
      passed += (places.stop - passed) & ~Index{flip};
      keys = {spare, kept - spare};
    }
  }

  // The one along which the points of a sample differ most.
  Direction widest_direction(const Points& points, Range range) const {
    const Space space = points.space;
    const Index size = range.size(), count = std::min<Index>(32 + size / 64, 256);
    const float* sample[256];
    for (Index draw = 0, step = (size << 8) / count; draw < count; ++draw)
      sample[draw] = points[(*this)[range.start + (draw * step >> 8)]];
    float spreads[kMostNumberAxes + kMostCodeAxes + kMostFlagColumns + lanes];
    const auto add_up = [&](Index first, Index stop, const auto& square) {
      for (Index at = first; at < stop; at += lanes) {
        Floats sums[2] = {};
        for (Index draw = 0; draw < count / 2; ++draw) {
          const float *a = sample[draw], *b = sample[draw + count / 2];
          sums[0] += square(a, b, at);
          sums[1] += square(b, sample[draw + 1 < count / 2 ? draw + 1 : 0], at);
        }
        store(spreads + at, sums[0] + sums[1]);
      }
    };
    const Index flags = space.first_flag_word(), all = flags + space.flag_words * kWordFlags;
    add_up(0, space.numbers, [](const float* a, const float* b, Index at) {
      const Floats steps = load(a + at) - load(b + at);
      return maximum(steps * steps, Floats{});
    });
    add_up(space.numbers, flags, [](const float* a, const float* b, Index at) {
      return load(a + at) != load(b + at) ? broadcast(1.0f) : Floats{};
    });
    // A cut between codes parts its sides by a whole mismatch. But it is of use only to a query
    // whose level is there, which few are if the levels are many. The weight is a compromise: more
    // suits tables whose neighbours share their codes, and less those whose neighbours do not.
    constexpr float kCodeWeight = 20;
    for (Index axis = space.numbers; axis < flags; ++axis) {
      const float share_equal = 1 - spreads[axis] / (count + 1);
      if (uncut_codes_ >> (axis - space.numbers) & 1) spreads[axis] = 0;
      spreads[axis] *= kCodeWeight * share_equal * space.mismatch * space.mismatch;
    }
    // A flag's two sides lie a whole step apart too. Rare flags may have long steps, but a cut by
    // one rules out few rows, so steps count only up to a limit.
    add_up(flags, all, [&](const float* a, const float* b, Index at) {
      const Index word = flags + (at - flags) / kWordFlags, bit = (at - flags) % kWordFlags;
      const Integers differing = broadcast((Word(a[word]) ^ Word(b[word])) >> bit);
      const Floats steps = minimum(load(&space.flags->steps()[at - flags]),
                                   broadcast(3 * space.flags->usual_step()));
      return (differing & 1 << lane_numbers()) != 0 ? kCodeWeight * steps * steps : Floats{};
    });
    const Index widest = std::max_element(spreads, spreads + all) - spreads;
    if (widest < flags) return {widest};
    return {flags + (widest - flags) / kWordFlags, static_cast<int>((widest - flags) % kWordFlags)};
  }

  std::uint32_t uncut_codes_;
  Buffer<std::int32_t> order_;
  Buffer<Score> keys_, spare_;  // for the cuts
  std::vector<std::uint8_t> cut_depths_;
};

}  // namespace
}  // namespace manifill
