#include "results/merging.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <set>
#include <tuple>

#include "results/statistics.h"

namespace trainmark {
namespace {

using OpKey = std::tuple<std::string, std::string, std::string>;

OpKey key_of(const OpTime& op) { return {op.kind, op.shapes, op.implementation}; }

std::vector<OpTime> summed(std::span<const OpTime> ops) {
  std::map<OpKey, OpTime> sums;
  for (const OpTime& op : ops) {
    const auto [found, is_new] = sums.emplace(key_of(op), op);
    if (is_new) continue;
    found->second.count += op.count;
    found->second.ms += op.ms;
  }
  std::vector<OpTime> rows;
  rows.reserve(sums.size());
  for (auto& [key, op] : sums) rows.push_back(std::move(op));
  std::ranges::stable_sort(rows, std::greater(), &OpTime::ms);
  return rows;
}

size_t json_bytes(const OpTime& op) {
  constexpr size_t kNumbersAndPunctuation = 28;
  return op.kind.size() + op.shapes.size() + op.implementation.size() + kNumbersAndPunctuation;
}

// An op's share of its step is steadier than its time, and the median ignores a disturbed round.
std::vector<OpTime> median_ops(std::span<const TestResult> rounds) {
  std::map<OpKey, std::pair<OpTime, std::vector<double>>> shares;
  std::vector<double> totals;
  for (const TestResult& round : rounds) {
    if (round.ops.empty()) continue;
    double& total = totals.emplace_back();
    for (const OpTime& op : round.ops) total += op.ms;
    for (const OpTime& op : round.ops) {
      auto& [row, seen] = shares[key_of(op)];
      row = op;
      seen.push_back(op.ms / total);
    }
  }
  std::vector<OpTime> ops;
  for (auto& [key, entry] : shares) {
    auto& [row, seen] = entry;
    seen.resize(totals.size());
    row.ms = median(seen) * median(totals);
    if (row.ms > 0) ops.push_back(row);
  }
  return compact_ops(ops);
}

double merged_reading(const std::string& name, const std::vector<double>& values) {
  // The mean of two links' generations or widths would be no link at all.
  if (name.starts_with("pcie_")) return std::ranges::max(values);
  // These are set beside the test's time, which is a median too.
  const bool explains_time =
      name == kCoreShare || name == kControlGflops || name == kControlBandwidth;
  return explains_time ? median(values) : mean(values);
}

void append(std::vector<double>& all, const std::vector<double>& more) {
  all.insert(all.end(), more.begin(), more.end());
}

void merge_scaling(std::span<const TestResult> rounds, TestResult& total) {
  const auto median_of = [&](const auto& figure) {
    std::vector<double> values;
    for (const TestResult& round : rounds) {
      if (round.rank_ms.size() == total.rank_ms.size())
        values.push_back(std::invoke(figure, round));
    }
    return median(values);
  };
  total.alone_ms = median_of(&TestResult::alone_ms);
  total.bus_gb_per_second = median_of(&TestResult::bus_gb_per_second);
  for (size_t rank = 0; rank < total.rank_ms.size(); ++rank)
    total.rank_ms[rank] =
        median_of([rank](const TestResult& round) { return round.rank_ms[rank]; });
  derive_scaling(total);
}

}  // namespace

std::vector<OpTime> compact_ops(std::span<const OpTime> ops) {
  std::vector<OpTime> rows = summed(ops);
  size_t bytes = 0;
  std::set<std::string_view> kinds;
  for (const OpTime& op : rows) {
    if (kinds.insert(op.kind).second) bytes += json_bytes({.kind = op.kind});
  }
  for (OpTime& op : rows) {
    if (!op.shapes.empty()) bytes += json_bytes(op);
    if (bytes > kMostOpBytes) op.shapes = op.implementation = "";
  }
  rows = summed(rows);
  for (OpTime& op : rows) op.ms = std::max(std::round(op.ms * 1e4), 1.0) / 1e4;
  return rows;
}

void add_flags(const std::vector<std::string>& flags, TestResult& test) {
  for (const std::string& name : flags) {
    if (std::ranges::count(test.flags, name) == 0) test.flags.push_back(name);
  }
}

TestResult merge_rounds(std::span<const TestResult> rounds) {
  if (const auto failed = std::ranges::find_if_not(rounds, &TestResult::ok); failed != rounds.end())
    return *failed;
  TestResult total = rounds.front();
  if (rounds.size() == 1) return total;
  total.rounds_ms.clear();
  total.samples_ms.clear();
  std::map<std::string, std::vector<double>> readings;
  for (const TestResult& round : rounds) {
    append(total.rounds_ms, round.rounds_ms.empty() ? std::vector{round.ms} : round.rounds_ms);
    append(total.samples_ms, round.samples_ms);
    total.peak_bytes = std::max(total.peak_bytes, round.peak_bytes);
    add_flags(round.flags, total);
    for (const auto& [name, value] : round.telemetry) readings[name].push_back(value);
  }
  total.ms = median(total.rounds_ms);
  for (const auto& [name, values] : readings) total.telemetry[name] = merged_reading(name, values);
  total.ops = median_ops(rounds);
  if (!total.rank_ms.empty()) merge_scaling(rounds, total);
  return total;
}

}  // namespace trainmark
