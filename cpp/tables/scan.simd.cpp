#include "tables/scan.hpp"

#include <type_traits>

#include "infra/simd/vector.hpp"

namespace manifill {
namespace {

template <class T>
class FloatScan {
 public:
  using Cells = Vector<T>;

  void add(Cells cells) {
    missing_ |= cells != cells;
    // cells - cells is 0 unless a cell is NaN or infinite.
    infinite_ |= (cells - cells != 0) ^ (cells != cells);
  }

  ScanFlags flags() const {
    return (lane_bits(missing_) ? kMissing : 0) | (lane_bits(infinite_) ? kInfinite : 0);
  }

 private:
  decltype(Cells{} != 0) missing_{}, infinite_{};
};

template <class T>
class IntegerScan {
 public:
  using Cells = Vector<std::uint64_t>;

  void add(Cells cells) { bits_ |= cells + kShift; }

  ScanFlags flags() const { return lane_bits(bits_ >= kExact + kShift) ? kHuge : 0; }

 private:
  static constexpr std::uint64_t kExact = std::uint64_t{1} << 53;
  static constexpr std::uint64_t kShift = std::is_signed_v<T> ? kExact : 0;  // to no negative value
  Cells bits_{};
};

}  // namespace

template <InstructionSet, class T>
ScanFlags scan_line(const char* cells, Index count) {
  std::conditional_t<std::is_integral_v<T>, IntegerScan<T>, FloatScan<T>> scan;
  const auto visit = [&](Index at, Index length) {
    typename decltype(scan)::Cells values{};
    std::memcpy(&values, cells + at, length);
    scan.add(values);
  };
  const Index bytes = count * sizeof(T);
  if (bytes < kVectorBytes) {
    visit(0, bytes);
  } else {
    for (Index at = 0; at < bytes - kVectorBytes; at += kVectorBytes) visit(at, kVectorBytes);
    visit(bytes - kVectorBytes, kVectorBytes);  // overlaps the vector before it
  }
  return scan.flags();
}

template ScanFlags scan_line<kCompiledSet, float>(const char*, Index);
template ScanFlags scan_line<kCompiledSet, double>(const char*, Index);
template ScanFlags scan_line<kCompiledSet, std::int64_t>(const char*, Index);
template ScanFlags scan_line<kCompiledSet, std::uint64_t>(const char*, Index);

}  // namespace manifill
