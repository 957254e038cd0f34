#pragma once

// This is the one list of a stored result's fields, in the order in which they are written. The
// writer and the reader both walk it, and it does not compile unless it has every member of each
// struct.

#include <boost/pfr/tuple_size.hpp>
#include <cstdint>
#include <string_view>
#include <tuple>

#include "results/result.h"

namespace trainmark::stored {

/// Says what stands in the JSON for a member that is empty, or a number that is not above zero.
/// A file that lacks a required field is refused. Any other field that it lacks keeps its default.
enum class IfEmpty : std::uint8_t {
  kRequired,
  kWritten,
  kNull,
  kOmitted,
};

template <class Record, class Member>
struct Field {
  std::string_view name;
  Member Record::* member;
  IfEmpty if_empty;
};

template <class Record, class Member>
constexpr Field<Record, Member> field(std::string_view name, Member Record::* member,
                                      IfEmpty if_empty = IfEmpty::kWritten) {
  return {name, member, if_empty};
}

constexpr auto fields(const DeviceIdentity* /*tag*/) {
  return std::tuple{field("kind", &DeviceIdentity::kind, IfEmpty::kRequired),
                    field("name", &DeviceIdentity::name, IfEmpty::kRequired),
                    field("id", &DeviceIdentity::id),
                    field("pci", &DeviceIdentity::pci, IfEmpty::kOmitted)};
}

constexpr auto fields(const Scores* /*tag*/) {
  return std::tuple{field("training", &Scores::training, IfEmpty::kNull),
                    field("inference", &Scores::inference, IfEmpty::kNull),
                    field("ai", &Scores::ai, IfEmpty::kNull),
                    field("modern", &Scores::modern, IfEmpty::kOmitted),
                    field("micro", &Scores::micro, IfEmpty::kOmitted)};
}

constexpr auto fields(const TestResult* /*tag*/) {
  return std::tuple{
      field("case", &TestResult::case_id, IfEmpty::kRequired),
      field("status", &TestResult::status, IfEmpty::kRequired),
      field("message", &TestResult::message, IfEmpty::kOmitted),
      field("ms", &TestResult::ms, IfEmpty::kNull),
      field("deviation_ms", &TestResult::deviation_ms, IfEmpty::kOmitted),
      field("batch", &TestResult::batch, IfEmpty::kOmitted),
      field("size", &TestResult::size, IfEmpty::kOmitted),
      field("flops", &TestResult::flops, IfEmpty::kOmitted),
      field("scaling_efficiency", &TestResult::scaling_efficiency, IfEmpty::kOmitted),
      field("alone_ms", &TestResult::alone_ms, IfEmpty::kOmitted),
      field("exposed_all_reduce_ms", &TestResult::exposed_all_reduce_ms, IfEmpty::kOmitted),
      field("bus_gb_per_second", &TestResult::bus_gb_per_second, IfEmpty::kOmitted),
      field("slowest_rank", &TestResult::slowest_rank, IfEmpty::kOmitted),
      field("rank_ms", &TestResult::rank_ms, IfEmpty::kOmitted),
      field("verified", &TestResult::verified),
      field("peak_bytes", &TestResult::peak_bytes),
      field("flags", &TestResult::flags),
      field("telemetry", &TestResult::telemetry, IfEmpty::kOmitted),
      field("rounds_ms", &TestResult::rounds_ms, IfEmpty::kOmitted),
      field("samples_ms", &TestResult::samples_ms),
      field("ops", &TestResult::ops, IfEmpty::kOmitted)};
}

constexpr auto fields(const Result* /*tag*/) {
  return std::tuple{field("id", &Result::id, IfEmpty::kRequired),
                    field("run_id", &Result::run_id),
                    field("date", &Result::date, IfEmpty::kRequired),
                    field("label", &Result::label),
                    field("runtime", &Result::runtime, IfEmpty::kRequired),
                    field("version", &Result::version),
                    field("machine_id", &Result::machine_id),
                    field("device", &Result::device, IfEmpty::kRequired),
                    field("selector", &Result::selector, IfEmpty::kOmitted),
                    field("ranks", &Result::ranks, IfEmpty::kOmitted),
                    field("rank_places", &Result::rank_places, IfEmpty::kOmitted),
                    field("memory_bytes", &Result::memory_bytes, IfEmpty::kOmitted),
                    field("peak_gflops", &Result::peak_gflops, IfEmpty::kOmitted),
                    field("peak_basis", &Result::peak_basis, IfEmpty::kOmitted),
                    field("setup", &Result::setup),
                    field("nonstandard", &Result::nonstandard),
                    field("precise", &Result::precise, IfEmpty::kOmitted),
                    field("finished", &Result::finished),
                    field("scores", &Result::scores),
                    field("error", &Result::error, IfEmpty::kOmitted),
                    field("tests", &Result::tests, IfEmpty::kRequired)};
}

/// A Record is a struct that is stored as a JSON object.
template <class T>
concept Record = requires(const T* tag) { fields(tag); };

/// Calls `visit(name, member, if_empty)` for each member of the record.
template <Record T, class Visit>
void for_each_field(T& record, const Visit& visit) {
  constexpr auto kFields = fields(static_cast<const T*>(nullptr));
  static_assert(std::tuple_size_v<decltype(kFields)> == boost::pfr::tuple_size_v<T>,
                "Give each member of the struct a line in results/result_fields.h.");
  std::apply(
      [&](const auto&... each) { (visit(each.name, record.*each.member, each.if_empty), ...); },
      kFields);
}

}  // namespace trainmark::stored
