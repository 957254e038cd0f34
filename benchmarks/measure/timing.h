#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace trainmark {

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }
  void restart() { start_ = Clock::now(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

/// Says how long a test is timed. Only the seconds spent in steps count.
struct TimingRule {
  /// The checked steps count towards the warm-up, and the first step is never timed.
  double warm_up_seconds = 1;
  int min_steps = 3;
  double min_seconds = 3;
  /// Once both minimums are met, timing ends when the median is steady, or at about this time.
  double max_seconds = 10;
};

/// The flags --quick and --precise choose how long each test is timed.
enum class TimingMode : uint8_t { kQuick, kNormal, kPrecise };

inline constexpr TimingRule kQuickTiming{.min_steps = 1, .min_seconds = 1, .max_seconds = 1};
inline constexpr TimingRule kPreciseTiming{.min_steps = 30, .min_seconds = 30, .max_seconds = 100};

/// Converts a time to the milliseconds that a result stores.
double stored_ms(double seconds);

/// Collects one test's step times, and decides when there are enough.
class StepTimes {
 public:
  explicit StepTimes(const TimingRule& rule) : rule_(rule) {}

  void add(double seconds);
  bool enough() const { return enough_; }
  /// Returns true if the median is too uncertain to trust.
  bool unsteady() const;
  const std::vector<double>& samples_ms() const { return samples_ms_; }

 private:
  bool newly_steady();

  TimingRule rule_;
  std::vector<double> samples_ms_;
  double total_seconds_ = 0;
  size_t next_check_ = 5;  // Fewer samples can agree by luck.
  bool enough_ = false;
};

}  // namespace trainmark
