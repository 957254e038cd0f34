#include "tests/standins/driver/timeline.h"

#include <chrono>
#include <cmath>
#include <cstdlib>
#include <initializer_list>
#include <numbers>
#include <thread>
#include <utility>

#include "tests/standins/common/conditions.h"
#include "tests/standins/common/entry.h"
#include "tests/standins/driver/formulas.h"

namespace standin {
namespace {

using Unit = Work::Unit;

/// Leaves the small copies alone, by which a caller sets up its work and reads its verdicts.
constexpr size_t kLeastSpoiledTransferBytes = size_t{1} << 20;

uint64_t hash(std::initializer_list<uint64_t> parts) {
  uint64_t x = 0;
  for (const uint64_t part : parts) {
    x = (x + part + 0x9e3779b97f4a7c15);
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
    x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
    x ^= x >> 31;
  }
  return x;
}

/// Returns a standard normal number that depends on the key alone, in any standard library.
double normal(uint64_t key) {
  const auto unit = [&](uint64_t which) {
    return (static_cast<double>(hash({key, which}) >> 11) + 1) * 0x1p-53;
  };
  return std::sqrt(-2 * std::log(unit(0))) * std::cos(2 * std::numbers::pi * unit(1));
}

/// Each rate has one lasting error for the card, and another for each wait.
Rates with_noise(Rates rates, const Card& card, uint64_t wait) {
  const double spread = std::stod(setting("NOISE", "0")) / 100;
  if (spread == 0) return rates;
  uint64_t key = hash({static_cast<uint64_t>(number_setting("SEED", 0)),
                       static_cast<uint64_t>(card.index), static_cast<uint64_t>(card.instance)});
  for (double* rate :
       {&rates.fp32, &rates.tf32, &rates.memory, &rates.link, &rates.launches, &rates.half}) {
    key = hash({key});
    *rate *= std::exp(spread * (normal(hash({key, 0})) + normal(hash({key, wait + 1}))));
  }
  return rates;
}

double seconds_of(const Work& work, const Rates& rates) {
  const double launch = 1 / rates.launches;
  switch (work.unit) {
    case Unit::kNone:
      break;
    case Unit::kFp32:
      return launch + work.amount / rates.fp32;
    case Unit::kTf32:
      return launch + work.amount / rates.tf32;
    case Unit::kHalf:
      return launch + work.amount / rates.half;
    case Unit::kMemory:
      return launch + work.amount / rates.memory;
    case Unit::kLink:
      return launch + work.amount / rates.link;
    case Unit::kSeconds:
      return launch + work.amount;
  }
  return work.effects == Work::Effects::kUnknown ? launch : 0;
}

void break_down_if_due(const Switches& switches) {
  if (switches.has("abort")) std::abort();
  while (switches.has("hang")) std::this_thread::sleep_for(std::chrono::hours(1));
  require(!switches.has("fault"), static_cast<int>(switches.value_or("fault", 719)),
          "the card has faulted, as the HEALTH setting asks");
}

bool is_gemm(const Work& work) {
  return work.unit == Unit::kFp32 || work.unit == Unit::kTf32 || work.unit == Unit::kHalf;
}

bool goes_wrong(const Work& work, const Switches& switches) {
  if (is_gemm(work)) return switches.has("wrong_gemm");
  if (work.unit == Unit::kMemory) return switches.has("wrong_memory");
  return work.result.bytes >= kLeastSpoiledTransferBytes && switches.has("wrong_transfer");
}

/// Flips a bit in one word of the work's result.
Work spoil(const Work& work, uint64_t key) {
  const size_t index = hash({key}) % (work.result.bytes / sizeof(uint32_t));
  const Range word{.begin = work.result.begin + index * sizeof(uint32_t),
                   .bytes = sizeof(uint32_t)};
  const auto flip = [word] { *reinterpret_cast<uint32_t*>(word.data()) ^= kFlippedBit; };
  const bool is_download = work.unit == Unit::kLink && work.writes.empty();
  if (is_download) return {.effects = Work::Effects::kHost, .run = flip};
  return {.reads = {word}, .writes = {word}, .run = flip, .shortcut = [word](Formulas& formulas) {
            return formulas.flip(word);
          }};
}

/// A transfer that the next one repeats leaves no trace, and so need not run.
bool is_repeated_by(const Work& work, const Work& next) {
  return work.unit == Unit::kLink && next.unit == Unit::kLink && work.source == next.source &&
         work.result.begin == next.result.begin && work.result.bytes == next.result.bytes;
}

}  // namespace

std::vector<Work> Timeline::pass(const Card& card, std::vector<Work> works) {
  const std::vector<Switch> staged = staged_switches(card);
  double now = activity(card).seconds;
  const Rates rates = with_noise(rates_of(card, Switches(staged, now)), card, waits_++);
  std::vector<Work> passed;
  for (size_t i = 0; i < works.size(); ++i) {
    Work& work = works[i];
    if (work.timestamp) {
      *work.timestamp = now;
      continue;
    }
    const double seconds = seconds_of(work, rates);
    activity(card).seconds = now += seconds;
    const Switches switches(staged, now);
    if (seconds > 0) break_down_if_due(switches);
    if (i + 1 < works.size() && is_repeated_by(work, works[i + 1])) continue;

    const bool can_err = work.result.bytes >= sizeof(uint32_t);
    const bool glitches =
        can_err && is_gemm(work) && switches.has("glitch") && !std::exchange(has_glitched_, true);
    const bool errs = glitches || (can_err && goes_wrong(work, switches));
    passed.push_back(std::move(work));
    if (errs) passed.push_back(spoil(passed.back(), errors_++));
  }
  return passed;
}

}  // namespace standin
