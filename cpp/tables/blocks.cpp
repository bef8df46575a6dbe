#include "tables/blocks.hpp"

#include <atomic>
#include <cstring>
#include <stdexcept>
#include <utility>

namespace manifill {
namespace {

// A transposition keeps one cache line for each row of a tile in the first-level cache.
constexpr Index kTransposedRows = 128;
constexpr Index kCellsPerTile = 1 << 11;  // of rows that are not transposed
constexpr Index kFewestColumnsByRow = 8;
constexpr Index kCellsPerPiece = 1 << 16;
constexpr Index kRowsFetchedAhead = 16;
constexpr Index kLineBytes = 64;

// NumPy's bool: any byte but 0 is true, and images hold 255.
enum class Flag : std::uint8_t {};

template <class From, class To>
void convert(const char* from, char* to) {
  From value;
  std::memcpy(&value, from, sizeof value);
  if constexpr (std::is_floating_point_v<From> && !std::is_floating_point_v<To>) {
    value = value == value ? value : 0;
  } else if constexpr (std::is_same_v<From, Flag> && std::is_floating_point_v<To>) {
    value = Flag{value != Flag{}};
  }
  const To converted = static_cast<To>(value);
  std::memcpy(to, &converted, sizeof converted);
}

template <class From, class To>
void convert_line(const char* __restrict from, Index from_step, char* __restrict to, Index to_step,
                  Index count) {
  if (from_step != sizeof(From) || to_step != sizeof(To)) {
#pragma GCC unroll 4
    for (Index at = 0; at < count; ++at)
      convert<From, To>(from + at * from_step, to + at * to_step);
  } else if (std::is_same_v<From, To>) {
    std::memcpy(to, from, count * sizeof(To));
  } else {
#pragma GCC unroll 4
    for (Index at = 0; at < count; ++at) {
      convert<From, To>(from + at * sizeof(From), to + at * sizeof(To));
    }
  }
}

bool lies_by_row(const Block& block) {
  return block.columns >= kFewestColumnsByRow && block.column_step == block.cell_bytes;
}

bool lies_by_column(const Block& block) { return block.row_step == block.cell_bytes; }

// Fetches the next tile's part of a column: there are more columns than the processor can follow.
__attribute__((always_inline)) inline void prefetch_next(const Block& tile, Index column) {
  if (!lies_by_column(tile) || tile.rows != kTransposedRows) return;
  for (Index at = 0; at < tile.rows * tile.cell_bytes; at += kLineBytes) {
    __builtin_prefetch(tile.cell(tile.rows, column) + at, 0, 2);
  }
}

template <class From, class To>
void copy_block(Block source, const Index* positions, Block target) {
  if (!positions && source.is_row_major() && target.is_row_major()) {
    convert_line<From, To>(source.data, sizeof(From), target.data, sizeof(To),
                           target.rows * target.columns);
  } else if (lies_by_row(source) && lies_by_row(target)) {
    for (Index row = 0; row < target.rows; ++row) {
      convert_line<From, To>(source.cell(positions ? positions[row] : row, 0), sizeof(From),
                             target.cell(row, 0), sizeof(To), target.columns);
    }
  } else if (positions) {
    for (Index column = 0; column < target.columns; ++column) {
      for (Index row = 0; row < target.rows; ++row) {
        convert<From, To>(source.cell(positions[row], column), target.cell(row, column));
      }
    }
  } else {
    for (Index column = 0; column < target.columns; ++column) {
      prefetch_next(lies_by_column(target) ? target : source, column);
      convert_line<From, To>(source.cell(0, column), source.row_step, target.cell(0, column),
                             target.row_step, target.rows);
    }
  }
}

template <class Call>
auto with_type(const Block& block, const Call& call) {
  const bool is_signed = block.kind == 'i';
  if (block.kind == 'f') return block.cell_bytes == 4 ? call(float{}) : call(double{});
  if (block.kind == 'b') return call(Flag{});
  if (block.cell_bytes == 1) return is_signed ? call(std::int8_t{}) : call(std::uint8_t{});
  if (block.cell_bytes == 2) return is_signed ? call(std::int16_t{}) : call(std::uint16_t{});
  if (block.cell_bytes == 4) return is_signed ? call(std::int32_t{}) : call(std::uint32_t{});
  return is_signed ? call(std::int64_t{}) : call(std::uint64_t{});
}

template <class T>
constexpr bool kIsIndex = std::is_signed_v<T> && sizeof(T) >= 4;

Strip strip_of(const Block& source, const Block& target) {
  return with_type(source, [&](auto from) {
    return with_type(target, [&](auto to) -> Strip {
      using From = decltype(from);
      using To = decltype(to);
      if constexpr (std::is_same_v<From, To> || std::is_floating_point_v<From> ||
                    std::is_floating_point_v<To> || (kIsIndex<From> && kIsIndex<To>)) {
        return {source, target, copy_block<From, To>};
      } else {
        throw std::invalid_argument("These integer types cannot be converted.");
      }
    });
  });
}

// Some of a strip's cells, which lie in the same place on both sides.
struct Piece {
  Index row, rows, column, columns;

  Block of(const Block& block) const { return block.part(row, rows, column, columns); }
};

// Calls visit(strip, piece) on all threads, in an order that follows the targets' layout.
template <class Visit>
void for_each_piece(const std::vector<Strip>& strips, Index height, Team& team,
                    const Visit& visit) {
  if (strips.empty()) return;
  const Index rows = strips[0].target.rows;
  bool by_column = true;
  Index width = 0;
  for (const Strip& strip : strips) {
    by_column &= lies_by_column(strip.source) && lies_by_column(strip.target);
    width += strip.target.columns;
  }
  if (!by_column) {
    team.for_ranges(divide_up(rows, height), height * width, [&](Index from, Index to) {
      for (Index row = from * height; row < to * height; row += height) {
        for (const Strip& strip : strips) {
          visit(strip, Piece{row, std::min(height, rows - row), 0, strip.target.columns});
        }
      }
    });
    return;
  }
  std::vector<std::pair<const Strip*, Index>> columns;
  columns.reserve(width);
  for (const Strip& strip : strips) {
    for (Index column = 0; column < strip.target.columns; ++column) {
      columns.emplace_back(&strip, column);
    }
  }
  const Index pieces = divide_up(rows, kCellsPerPiece);
  team.for_ranges(width * pieces, std::min(rows, kCellsPerPiece), [&](Index from, Index to) {
    for (Index at = from; at < to; ++at) {
      const auto [strip, column] = columns[at / pieces];
      const Index row = at % pieces * kCellsPerPiece;
      visit(*strip, Piece{row, std::min(kCellsPerPiece, rows - row), column, 1});
    }
  });
}

ScanFlags scan_adjacent(const Block& block, const char* cells, Index count, char* copy = nullptr) {
  return dispatch([&](auto set) {
    if (block.cell_bytes == 4) return scan_line<set, float>(cells, count, copy);
    return scan_line<set, double>(cells, count, copy);
  });
}

ScanFlags scan_block(Block block) {
  if (block.is_row_major()) {
    return scan_adjacent(block, block.data, block.rows * block.columns);
  }
  if (!lies_by_row(block)) {
    std::swap(block.rows, block.columns);
    std::swap(block.row_step, block.column_step);
  }
  const auto pack = block.cell_bytes == 4 ? convert_line<float, float> : convert_line<Index, Index>;
  ScanFlags found = 0;
  for (Index row = 0; row < block.rows; ++row) {
    if (block.column_step == block.cell_bytes) {
      found |= scan_adjacent(block, block.cell(row, 0), block.columns);
      continue;
    }
    for (Index first = 0; first < block.columns; first += kTransposedRows) {
      char packed[kTransposedRows * sizeof(double)];
      const Index count = std::min(kTransposedRows, block.columns - first);
      pack(block.cell(row, first), block.column_step, packed, block.cell_bytes, count);
      found |= scan_adjacent(block, packed, count);
    }
  }
  return found;
}

// In one pass where the cells need no converting or rearranging, which saves a tenth of the time.
ScanFlags copy_and_scan(const Strip& strip, Block source, const Index* positions, Block target) {
  const bool is_same_type = source.kind == target.kind && source.cell_bytes == target.cell_bytes;
  if (!positions && is_same_type && source.is_row_major() && target.is_row_major()) {
    return scan_adjacent(target, source.data, target.rows * target.columns, target.data);
  }
  strip.copy(source, positions, target);
  return scan_block(target);
}

// Atomic operations are slow, and nearly always there is nothing to add.
void add(std::atomic<ScanFlags>& all, ScanFlags found) {
  if (found) all |= found;
}

}  // namespace

std::vector<Strip> strips_of(const Blocks& sources, const Blocks& targets) {
  std::vector<Strip> strips;
  strips.reserve(std::max(sources.size(), targets.size()));
  auto target = targets.begin();
  Index filled = 0;
  for (const Block& source : sources) {
    for (Index used = 0; used < source.columns;) {
      const Index columns = std::min(source.columns - used, target->columns - filled);
      strips.push_back(strip_of(source.part(0, source.rows, used, columns),
                                target->part(0, target->rows, filled, columns)));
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

Index tile_rows(const Blocks& blocks) {
  if (blocks.size() != 1 || !lies_by_row(blocks[0])) return kTransposedRows;
  return divide_up(kCellsPerTile, blocks[0].columns);
}

ScanFlags copy_rows(const Blocks& sources, Span<const Index> positions, const Blocks& targets,
                    bool scan, Team& team) {
  std::atomic<ScanFlags> found{0};
  for_each_piece(strips_of(sources, targets), std::max(tile_rows(sources), tile_rows(targets)),
                 team, [&](const Strip& strip, Piece piece) {
                   const Index first = positions.data ? 0 : piece.row;
                   const Block target = piece.of(strip.target);
                   const Block source =
                       strip.source.part(first, piece.rows, piece.column, piece.columns);
                   const Index* own = positions.data ? &positions[piece.row] : nullptr;
                   if (!scan || target.kind != 'f') return strip.copy(source, own, target);
                   add(found, copy_and_scan(strip, source, own, target));
                 });
  return found;
}

void place_rows(const Block& source, Span<const Index> positions, const Block& target,
                Span<const Index> slots, Team& team) {
  const Index bytes = source.columns * source.cell_bytes;
  const auto row = [&](Index at) { return source.cell(positions.data ? positions[at] : at, 0); };
  team.for_ranges(slots.size, source.columns + 8, [&](Index from, Index to) {
    for (Index at = from; at < to; ++at) {
      const char* ahead = row(std::min(at + kRowsFetchedAhead, to - 1));
      __builtin_prefetch(ahead);
      __builtin_prefetch(ahead + std::min(bytes - 1, kLineBytes));
      __builtin_prefetch(ahead + std::min(bytes - 1, 2 * kLineBytes));
      std::memcpy(target.cell(slots[at], 0), row(at), bytes);
    }
  });
}

ScanFlags scan_blocks(const Blocks& blocks, Team& team) {
  std::vector<Strip> strips;
  Index width = 0;
  for (const Block& block : blocks) {
    if (block.kind != 'f') continue;
    strips.push_back({block, block, nullptr});
    width += block.columns;
  }
  std::atomic<ScanFlags> found{0};
  for_each_piece(
      strips, divide_up(kCellsPerPiece / 4, std::max<Index>(1, width)), team,
      [&](const Strip& strip, Piece piece) { add(found, scan_block(piece.of(strip.source))); });
  return found;
}

}  // namespace manifill
