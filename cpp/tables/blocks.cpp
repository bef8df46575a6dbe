#include "tables/blocks.hpp"

#include <atomic>
#include <cmath>
#include <cstring>
#include <stdexcept>
#include <utility>

namespace manifill {
namespace {

// A transposition keeps one cache line for each row of a tile in the first-level cache.
constexpr Index kTileRows = 256;
constexpr Index kFewestColumnsByRow = 8;
constexpr Index kFewestCellsByVector = 256;
constexpr Index kCellsPerScan = 1 << 16;

template <class T>
T read(const char* cell) {
  T value;
  std::memcpy(&value, cell, sizeof value);
  return value;
}

template <class From, class To>
void convert(const char* from, char* to) {
  From value = read<From>(from);
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    value = value == value ? value : 0;
  }
  const To converted = static_cast<To>(value);
  std::memcpy(to, &converted, sizeof converted);
}

template <class From, class To>
void convert_line(const char* __restrict from, Index from_step, char* __restrict to, Index to_step,
                  Index count) {
  if (from_step != sizeof(From) || to_step != sizeof(To)) {
    for (Index at = 0; at < count; ++at)
      convert<From, To>(from + at * from_step, to + at * to_step);
  } else if (std::is_same_v<From, To>) {
    std::memcpy(to, from, count * sizeof(To));
  } else {
    for (Index at = 0; at < count; ++at) {
      convert<From, To>(from + at * sizeof(From), to + at * sizeof(To));
    }
  }
}

bool lies_by_row(const Block& block) {
  return block.columns >= kFewestColumnsByRow && block.column_step == block.cell_bytes;
}

bool is_row_major(const Block& block) {
  return block.column_step == block.cell_bytes &&
         block.row_step == block.columns * block.cell_bytes;
}

// Columns that share one source block and one target block.
struct Strip {
  Block source, target;
  const Index* positions;
  void (*copy)(const Strip&, Index first, Index last);
};

template <class From, class To>
void copy_strip(const Strip& strip, Index first, Index last) {
  const Block source = strip.source, target = strip.target;
  const Index* positions = strip.positions;
  if (!positions && is_row_major(source) && is_row_major(target)) {
    convert_line<From, To>(source.cell(first, 0), sizeof(From), target.cell(first, 0), sizeof(To),
                           (last - first) * source.columns);
  } else if (lies_by_row(source) && lies_by_row(target)) {
    for (Index row = first; row < last; ++row) {
      convert_line<From, To>(source.cell(positions ? positions[row] : row, 0), sizeof(From),
                             target.cell(row, 0), sizeof(To), source.columns);
    }
  } else if (positions) {
    for (Index column = 0; column < source.columns; ++column) {
      for (Index row = first; row < last; ++row) {
        convert<From, To>(source.cell(positions[row], column), target.cell(row, column));
      }
    }
  } else {
    for (Index column = 0; column < source.columns; ++column) {
      convert_line<From, To>(source.cell(first, column), source.row_step,
                             target.cell(first, column), target.row_step, last - first);
    }
  }
}

template <class Call>
auto with_type(const Block& block, const Call& call) {
  const bool is_signed = block.kind == 'i';
  if (block.kind == 'f') return block.cell_bytes == 4 ? call(float{}) : call(double{});
  if (block.cell_bytes == 1) return is_signed ? call(std::int8_t{}) : call(std::uint8_t{});
  if (block.cell_bytes == 2) return is_signed ? call(std::int16_t{}) : call(std::uint16_t{});
  if (block.cell_bytes == 4) return is_signed ? call(std::int32_t{}) : call(std::uint32_t{});
  return is_signed ? call(std::int64_t{}) : call(std::uint64_t{});
}

template <class T>
constexpr bool kIsIndex = std::is_signed_v<T> && sizeof(T) >= 4;

decltype(Strip::copy) copier(const Block& source, const Block& target) {
  return with_type(source, [&](auto from) {
    return with_type(target, [](auto to) -> decltype(Strip::copy) {
      using From = decltype(from);
      using To = decltype(to);
      if constexpr (std::is_same_v<From, To> || std::is_floating_point_v<From> ||
                    std::is_floating_point_v<To> || (kIsIndex<From> && kIsIndex<To>)) {
        return copy_strip<From, To>;
      } else {
        throw std::invalid_argument("These integer types cannot be converted.");
      }
    });
  });
}

Block part_of(Block block, Index row, Index column, Index columns) {
  block.data = block.cell(row, column);
  block.columns = columns;
  return block;
}

std::vector<Strip> strips_of(const Blocks& sources, const Index* positions, Index start,
                             const Blocks& targets) {
  std::vector<Strip> strips;
  auto target = targets.begin();
  Index filled = 0;
  for (const Block& source : sources) {
    for (Index used = 0; used < source.columns;) {
      const Index columns = std::min(source.columns - used, target->columns - filled);
      strips.push_back({part_of(source, start, used, columns), part_of(*target, 0, filled, columns),
                        positions, copier(source, *target)});
      used += columns;
      filled += columns;
      if (filled == target->columns) {
        ++target;
        filled = 0;
      }
    }
  }
  return strips;
}

template <class T>
NonFinite scan_line(const char* cells, Index step, Index count) {
  if (count >= kFewestCellsByVector && step == sizeof(T) &&
      reinterpret_cast<std::uintptr_t>(cells) % sizeof(T) == 0) {
    Team alone(1);
    const Span<const T> values{reinterpret_cast<const T*>(cells), count};
    return dispatch([&](auto set) { return find_non_finite<set>(values, alone); });
  }
  NonFinite found;
  for (Index at = 0; at < count; ++at) {
    const T value = read<T>(cells + at * step);
    if (!std::isfinite(value)) (std::isnan(value) ? found.missing : found.infinite) = true;
  }
  return found;
}

// Cuts a block into tasks whose rows follow the layout in memory.
void add_scans(Block block, Blocks& scans) {
  if (block.columns == 1 || std::abs(block.row_step) < std::abs(block.column_step)) {
    std::swap(block.rows, block.columns);
    std::swap(block.row_step, block.column_step);
  }
  if (is_row_major(block)) block.columns *= std::exchange(block.rows, 1);
  const Index rows = divide_up(kCellsPerScan, std::max<Index>(1, block.columns));
  for (Index row = 0; row < block.rows; row += rows) {
    for (Index column = 0; column < block.columns; column += kCellsPerScan) {
      scans.push_back(part_of(block, row, column, std::min(kCellsPerScan, block.columns - column)));
      scans.back().rows = std::min(rows, block.rows - row);
    }
  }
}

template <class Filter, class Visit>
void for_each_line(const Blocks& blocks, const Filter& wanted, Team& team, const Visit& visit) {
  Blocks scans;
  Index cells = 0;
  for (const Block& block : blocks) {
    if (!wanted(block)) continue;
    add_scans(block, scans);
    cells += block.rows * block.columns;
  }
  const auto scan = [&](Index task, int) {
    for (Index row = 0; row < scans[task].rows; ++row) visit(scans[task], row);
  };
  team.for_each(scans.size(), scan, cells > kCellsPerScan);
}

}  // namespace

void copy_rows(const Blocks& sources, Span<const Index> positions, Index start,
               const Blocks& targets, Team& team) {
  if (targets.empty() || targets[0].rows == 0) return;
  const std::vector<Strip> strips = strips_of(sources, positions.data, start, targets);
  const Index rows = targets[0].rows;
  const bool by_column = std::all_of(strips.begin(), strips.end(), [](const Strip& strip) {
    return strip.source.row_step == strip.source.cell_bytes &&
           strip.target.row_step == strip.target.cell_bytes;
  });
  Index columns = 0;
  for (const Block& target : targets) columns += target.columns;
  if (by_column && columns >= kFewestColumnsByRow) {
    std::vector<Strip> singles;
    for (const Strip& strip : strips) {
      for (Index column = 0; column < strip.source.columns; ++column) {
        singles.push_back({part_of(strip.source, 0, column, 1), part_of(strip.target, 0, column, 1),
                           strip.positions, strip.copy});
      }
    }
    team.for_ranges(columns, rows, [&](Index from, Index to) {
      for (Index column = from; column < to; ++column)
        singles[column].copy(singles[column], 0, rows);
    });
    return;
  }
  // Tasks of a huge page or more, since threads that first touch the same one wait for each other.
  const Index weight = kTileRows * columns / 4;
  team.for_ranges(divide_up(rows, kTileRows), weight, [&](Index from, Index to) {
    for (Index first = from * kTileRows; first < to * kTileRows; first += kTileRows) {
      for (const Strip& strip : strips) strip.copy(strip, first, std::min(rows, first + kTileRows));
    }
  });
}

NonFinite scan_blocks(const Blocks& blocks, Team& team) {
  std::atomic<bool> missing{false}, infinite{false};
  const auto is_float = [](const Block& block) { return block.kind == 'f'; };
  for_each_line(blocks, is_float, team, [&](const Block& block, Index row) {
    const auto scan = block.cell_bytes == 4 ? scan_line<float> : scan_line<double>;
    const NonFinite found = scan(block.cell(row, 0), block.column_step, block.columns);
    if (found.missing) missing = true;
    if (found.infinite) infinite = true;
  });
  return {missing, infinite};
}

bool has_huge_integers(const Blocks& blocks, Team& team) {
  constexpr std::uint64_t kExact = std::uint64_t{1} << 53;
  std::atomic<bool> huge{false};
  const auto is_wide = [](const Block& block) {
    return block.kind != 'f' && block.cell_bytes == 8;
  };
  for_each_line(blocks, is_wide, team, [&](const Block& block, Index row) {
    const std::uint64_t shift =
        block.kind == 'i' ? kExact : 0;  // so that no exact value is negative
    std::uint64_t bits = 0;
    for (Index at = 0; at < block.columns; ++at)
      bits |= read<std::uint64_t>(block.cell(row, at)) + shift;
    if (bits >= kExact + shift) huge = true;
  });
  return huge;
}

}  // namespace manifill
