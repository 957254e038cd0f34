#include "gpu_backend/stream_plan.h"

#include <gtest/gtest.h>

#include <set>

#include "tests/support/random.h"

namespace trainmark::gpu {
namespace {

Access reads(uintptr_t cell) { return {cell, cell + 1, false}; }
Access writes(uintptr_t cell) { return {cell, cell + 1, true}; }

/// Returns, for each task, all those that finish before it starts.
std::vector<std::set<size_t>> predecessors(const std::vector<Placement>& plan) {
  std::vector<std::set<size_t>> before(plan.size());
  for (size_t task = 0; task < plan.size(); ++task) {
    for (size_t earlier = 0; earlier < task; ++earlier) {
      const bool waits = std::ranges::count(plan[task].waits, earlier) > 0;
      if (!waits && plan[earlier].stream != plan[task].stream) continue;
      before[task].insert(earlier);
      before[task].insert(before[earlier].begin(), before[earlier].end());
    }
  }
  return before;
}

bool touches(const Access& access, uintptr_t byte) {
  return access.begin <= byte && byte < access.end &&
         (access.pitch == 0 || (byte - access.begin) % access.pitch < access.width);
}

bool must_keep_order(const Accesses& first, const Accesses& second) {
  for (const Access& a : first) {
    for (const Access& b : second) {
      for (uintptr_t byte = a.begin; byte < a.end; ++byte) {
        if (touches(a, byte) && touches(b, byte) && (a.writes || b.writes)) return true;
      }
    }
  }
  return false;
}

TEST(StreamPlan, AChainStaysInOneStream) {
  const auto plan =
      plan_streams({{writes(0)}, {reads(0), writes(1)}, {reads(1), writes(2)}}, {}, 4);
  for (const Placement& placement : plan) {
    EXPECT_EQ(placement.stream, plan[0].stream);
    EXPECT_TRUE(placement.waits.empty());
  }
}

TEST(StreamPlan, BranchesDoNotWaitForEachOther) {
  const auto before = predecessors(plan_streams({{writes(0)},
                                                 {reads(0), writes(1)},
                                                 {reads(0), writes(2)},
                                                 {reads(0), writes(3)},
                                                 {reads(1), reads(2), reads(3), writes(4)}},
                                                {}, 4));
  for (const size_t branch : {1, 2, 3}) EXPECT_EQ(before[branch], std::set<size_t>{0});
  EXPECT_EQ(before[4].size(), 4U);
}

TEST(StreamPlan, OnlyItsReadersWaitForTheSecondUpload) {
  const auto before = predecessors(plan_streams({{writes(0)},
                                                 {writes(1)},
                                                 {reads(0), writes(2)},
                                                 {writes(3)},
                                                 {writes(4)},
                                                 {reads(1), reads(2)}},
                                                {true, true}, 3));
  EXPECT_EQ(before[1], std::set<size_t>{0});
  for (const size_t task : {2, 3, 4}) EXPECT_FALSE(before[task].contains(1));
  EXPECT_TRUE(before[5].contains(1));
}

TEST(StreamPlan, BandsOfOneTensorsChannelsAreWrittenSideBySide) {
  const Access left{0, 24, true, 10, 4}, right{4, 30, true, 10, 6};
  EXPECT_FALSE(conflict({left}, {right}));
  EXPECT_TRUE(conflict({right}, {{0, 30, false}}));
}

TEST(StreamPlan, NothingQueuesBehindAnUpdate) {
  std::vector<Accesses> tasks{{writes(0)}, {reads(0), writes(1)}};
  for (uintptr_t cell = 2; cell < 9; ++cell) tasks.push_back({reads(0), writes(cell)});
  for (const auto& earlier : predecessors(plan_streams(tasks, {false, true}, 3))) {
    EXPECT_FALSE(earlier.contains(1));
  }
}

TEST(StreamPlan, AllReducesHaveAStreamOfTheirOwn) {
  // A gradient, its sum and its update are followed by the next gradient and its sum.
  const auto plan = plan_streams({{writes(0)}, {writes(0)}, {reads(0)}, {writes(1)}, {writes(1)}},
                                 {false, false, true}, 3, {false, true, false, false, true});
  for (size_t task = 0; task < plan.size(); ++task)
    EXPECT_EQ(plan[task].stream == 3, task == 1 || task == 4);
  EXPECT_FALSE(predecessors(plan)[3].contains(1));
  EXPECT_FALSE(predecessors(plan)[4].contains(2));
}

TEST(StreamPlan, RandomTasksKeepTheOrderOfEveryConflict) {
  Random random(1);
  for (int round = 0; round < 100; ++round) {
    std::vector<Accesses> tasks(random.between(1, 40));
    for (Accesses& task : tasks) {
      task.resize(random.between(1, 3));
      for (Access& access : task) {
        const auto begin = static_cast<uintptr_t>(random.between(0, 60));
        access = {begin, begin + random.between(1, 5), random.one_in(3)};
        if (random.one_in(2)) continue;
        access.pitch = random.pick({6, 6, 7});
        access.width = access.end - access.begin;
        access.end += random.between(0, 3) * access.pitch;
      }
    }
    std::vector<bool> background;
    while (background.size() < tasks.size()) background.push_back(random.one_in(8));
    const auto before = predecessors(plan_streams(tasks, background, random.between(2, 5)));
    for (size_t task = 0; task < tasks.size(); ++task) {
      for (size_t earlier = 0; earlier < task; ++earlier) {
        if (!must_keep_order(tasks[earlier], tasks[task])) continue;
        ASSERT_TRUE(before[task].contains(earlier))
            << "round " << round << ": " << task << " may pass " << earlier;
      }
    }
  }
}

}  // namespace
}  // namespace trainmark::gpu
