#pragma once

// These functions sum many measurements up in one.

#include <span>
#include <vector>

#include "results/result.h"

namespace trainmark {

/// A test's ops take at most this much JSON, so that those of 42 tests stay under 200 kB.
inline constexpr size_t kMostOpBytes = 4500;

/// Sums like ops, and puts the slowest first. Those for which there is no room are summed by their
/// kind alone, so each kind keeps its whole time.
std::vector<OpTime> compact_ops(std::span<const OpTime> ops);

/// Gives the test those of the flags that it lacks.
void add_flags(const std::vector<std::string>& flags, TestResult& test);

/// Returns one test from its rounds, of which there must be at least one. Each may itself hold
/// several. One failed round fails the test.
TestResult merge_rounds(std::span<const TestResult> rounds);

}  // namespace trainmark
