#include "results/compare/shifted_op.h"

#include <algorithm>

namespace trainmark {
namespace {

// Other guests of a host slow memory more than arithmetic, so a smaller shift could be their doing.
constexpr double kLeastFactor = 1.5;
constexpr double kLeastPoints = 10;

}  // namespace

std::vector<KindChange> shifted_op(const TestResult& a, const TestResult& b) {
  std::string kind;
  double most_points = kLeastPoints;
  TestResult scaled = b;
  for (const KindChange& each : op_changes(a, b)) {
    const double rest_a = a.ms - each.all.a_ms, rest_b = b.ms - each.all.b_ms;
    if (each.all.a_ms == 0 || rest_a <= 0 || rest_b <= 0) continue;
    const double own_ms = each.all.b_ms * rest_a / rest_b;
    const double points = 100 * (own_ms - each.all.a_ms) / a.ms;
    if (own_ms < kLeastFactor * each.all.a_ms || points < most_points) continue;
    kind = each.all.kind;
    most_points = points;
    scaled.ms = rest_a + own_ms;
  }
  if (kind.empty()) return {};
  std::vector<KindChange> kinds = op_changes(a, scaled);
  std::erase_if(kinds, [&](const KindChange& each) { return each.all.kind != kind; });
  return kinds;
}

}  // namespace trainmark
