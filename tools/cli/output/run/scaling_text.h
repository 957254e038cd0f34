#pragma once

#include <string>

#include "results/result.h"
#include "text/table.h"

namespace trainmark {

/// Returns the table of how well a result's ranks worked together. It is empty unless some test of
/// --together was timed.
std::string scaling_table(const Result& result, TableFormat format, size_t width);

/// Returns a line on the scaling efficiency of all the tests, and one on the slowest rank.
std::vector<std::string> scaling_lines(const Result& result);

}  // namespace trainmark
