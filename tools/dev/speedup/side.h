#pragma once

// A side is a child process that trains one test, and runs its next ops only when it is told to.

#include <string>
#include <vector>

#include "platform/child_process.h"
#include "suites/cases.h"

namespace trainmark::speedup {

struct TimedOp {
  double seconds = 0;
  std::string name;
};

class Side {
 public:
  /// Several threads keep to the first cores. The child starts with a whole step, whose ops
  /// `finish` returns.
  Side(const Case& test, int threads);

  /// Starts the next `count` ops. The first follows the step's last. A lone thread moves to `core`.
  void start(size_t count, int core = 0);
  /// Waits for the ops that were started. Throws if the child has ended.
  std::vector<TimedOp> finish();

 private:
  platform::ChildProcess child_;
};

/// This is the child's part. It returns when its standard input ends.
void serve(const Case& test, int threads);

}  // namespace trainmark::speedup
