#include "benchmarks/many_cores/replay.h"

#include <gtest/gtest.h>

namespace trainmark::many_cores {
namespace {

OpTrace cut_into(int tasks) {
  return {.loops = {{.tasks = std::vector<double>(tasks, 64.0 / tasks)}}};
}

TEST(Replay, ChargesTheSerialPartTheLoopAndTheSlowestThread) {
  const Machine machine{.cores = 2, .loop_seconds = 0.5, .bytes_per_second = 1};
  EXPECT_EQ(
      replay({.serial_seconds = 1, .loops = {{.tasks = {3, 1, 1}}, {.tasks = {2, 2, 2}}}}, machine),
      1 + 3.5 + 4.5);
}

TEST(Replay, FinerSlicesAreNotFree) {
  const Machine machine{.cores = 64, .task_seconds = 0.01, .bytes_per_second = 1};
  EXPECT_EQ(replay(cut_into(64), machine), 1);
  EXPECT_GT(replay(cut_into(1024), machine), 9);
}

TEST(Replay, ASlowCoreHoldsUpOneTaskEachButNotMany) {
  const Machine machine{.cores = 4, .slow_cores = 2, .bytes_per_second = 1};
  EXPECT_EQ(replay(cut_into(4), machine), 32);
  EXPECT_NEAR(replay(cut_into(64), machine), 64 / machine.capacity(), 1);
}

TEST(Replay, AGroupWaitsAtEachStepForItsOwnMembersOnly) {
  const Machine machine{.cores = 4, .loop_seconds = 0.5, .bytes_per_second = 1};
  const LoopTrace loop{{1, 4, 2, 1, 1, 1, 1, 3}, {.groups = 2, .steps = 2, .members = 2}};
  EXPECT_EQ(replay({.loops = {loop}}, machine), 0.5 + (4 + 0.25) + (2 + 0.25));
}

TEST(Replay, NoOpOutrunsItsMemory) {
  EXPECT_EQ(
      replay({.loops = {{.tasks = {1, 1}}}, .bytes = 30}, {.cores = 2, .bytes_per_second = 10}), 3);
}

}  // namespace
}  // namespace trainmark::many_cores
