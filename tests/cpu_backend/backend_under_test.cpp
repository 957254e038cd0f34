#include "tests/ops/backend_under_test.h"

#include <cstdlib>
#include <string>

#include "cpu_backend/cpu_backend.h"

namespace trainmark {

BackendUnderTest backend_under_test(std::optional<Math> half_mode) {
  const char* threads = std::getenv("TRAINMARK_TEST_THREADS");
  return {
      make_cpu_backend({.threads = threads == nullptr ? 1 : std::stoi(threads),
                        .placement = {.hybrid = std::getenv("TRAINMARK_TEST_HYBRID") != nullptr},
                        .avoids_onednn = std::getenv("TRAINMARK_TEST_AVOID_ONEDNN") != nullptr,
                        .common = {.math = half_mode}}),
      half_mode ? half_tolerance(*half_mode) : Tolerance{}};
}

}  // namespace trainmark
