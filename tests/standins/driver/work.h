#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

namespace standin {

/// Covers a run of bytes in device memory.
struct Range {
  uintptr_t begin = 0;
  size_t bytes = 0;

  static Range at(const void* start, size_t bytes) {
    return {.begin = reinterpret_cast<uintptr_t>(start), .bytes = bytes};
  }
  uintptr_t end() const { return begin + bytes; }
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver's API passes addresses as integers.
  std::byte* data() const { return reinterpret_cast<std::byte*>(begin); }
  bool contains(const Range& other) const { return begin <= other.begin && other.end() <= end(); }
  bool overlaps(const Range& other) const {
    return bytes > 0 && other.bytes > 0 && begin < other.end() && other.begin < end();
  }
};

class Formulas;

/// Describes one item in a stream. It holds copies of its arguments, so a graph can replay it.
struct Work {
  enum class Effects : uint8_t {
    kDeviceOnly,  ///< It touches only its ranges, so it can wait until someone needs the result.
    kHost,        ///< It touches its ranges and host memory.
    kUnknown,     // It is a kernel, which may touch anything, or fault.
  };
  Effects effects = Effects::kDeviceOnly;
  /// A range that is written only in part is listed among the reads too.
  std::vector<Range> reads;
  std::vector<Range> writes;
  std::function<void()> run;
  /// Does the work on formulas in place of bytes, or returns false to have it run.
  std::function<bool(Formulas&)> shortcut;

  /// The work takes `amount` FLOP or bytes of this part of the card, by the virtual clock.
  /// Work that waits for other cards gives its own time, in kSeconds.
  enum class Unit : uint8_t { kNone, kFp32, kTf32, kHalf, kMemory, kLink, kSeconds };
  Unit unit = Unit::kNone;
  double amount = 0;
  /// A card that is staged to err spoils a word in this range, which may be the host's.
  Range result;
  /// A transfer reads from this address.
  uintptr_t source = 0;
  /// An event is work that does nothing but get the virtual time here.
  std::shared_ptr<std::optional<double>> timestamp;
};

/// Fills the range with bytes that are NaN as floats or doubles, and -1 as integers.
Work poison(const Range& range);
/// Does the same for an allocation that can hold a formula.
Work poison_by_formula(const Range& allocation);

}  // namespace standin
