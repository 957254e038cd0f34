#include "kernels/cpu/threads.h"

#include <gtest/gtest.h>

#include <atomic>
#include <stdexcept>
#include <vector>

#include "tests/ops/backend_under_test.h"

namespace trainmark::cpu {
namespace {

class Threads : public testing::Test {
 protected:
  static void expect_each_task_once() {
    for (int count = 0; count < 100; ++count) {
      std::vector<std::atomic<int>> calls(size_t{2} * count);
      parallel_for(count,
                   [&](int64_t i) { parallel_for(2, [&](int64_t j) { ++calls[2 * i + j]; }); });
      ASSERT_EQ(std::count(calls.begin(), calls.end(), 1), calls.size());
    }
  }

  BackendUnderTest started_ = backend_under_test();
};

TEST_F(Threads, EveryTaskRunsOnceWhetherOrNotTheyAreHeld) {
  for (int turn = 0; turn < 3; ++turn) {
    expect_each_task_once();
    hold_threads(expect_each_task_once);
  }
}

TEST_F(Threads, NoMemberStartsAStepBeforeItsGroupHasEndedTheLast) {
  for (int64_t members = 1; members <= thread_count(); ++members) {
    const Lockstep shape{.groups = thread_count() / members, .steps = 50, .members = members};
    std::vector<std::atomic<int64_t>> ended(shape.groups);
    std::atomic<int64_t> in_turn = 0;
    parallel_steps(shape, [&](int64_t group, int64_t step, int64_t /*member*/) {
      in_turn += ended[group]++ / members == step ? 1 : 0;
    });
    EXPECT_EQ(in_turn, shape.tasks()) << members;
  }
}

TEST(Spans, FollowEachOtherAndNoneIsEmpty) {
  for (const int64_t each : {1, 2, 3, 64}) {
    for (const int64_t least : {1, 2, 100}) {
      for (int64_t items = 0; items < 100'000; items += 1 + items / 9) {
        const Spans spans(items, least, each);
        int64_t end = 0;
        for (int64_t i = 0; i < spans.count(); end = spans[i++].end) {
          ASSERT_EQ(spans[i].begin, end);
          ASSERT_GT(spans[i].size(), 0);
        }
        ASSERT_EQ(end, items) << each << " a round, down to " << least;
      }
    }
  }
}

TEST(Spans, LetASlowCoreEndWithAFastOne) {
  constexpr int64_t kItems = 10'000;
  const Spans spans(kItems, 1, 2);
  for (const double slowness : {1.0, 1.1, 1.5, 2.0}) {
    double fast = 0, slow = 0;
    for (int64_t i = 0; i < spans.count(); ++i) {
      const auto work = static_cast<double>(spans[i].size());
      fast <= slow ? fast += work : slow += slowness * work;
    }
    EXPECT_LT(std::max(fast, slow), 1.01 * kItems / (1 + 1 / slowness)) << slowness;
  }
}

TEST_F(Threads, SpansComeInWholeRounds) {
  for (int64_t floats = 1 << 16; floats < 1 << 24; floats += floats / 7)
    EXPECT_EQ(Spans::of_floats(floats, 1).count() % thread_count(), 0) << floats;
}

TEST_F(Threads, AnErrorWhileTheyAreHeldReachesTheCaller) {
  EXPECT_THROW(hold_threads([] { throw std::runtime_error("lost a rank"); }), std::runtime_error);
  expect_each_task_once();
}

TEST_F(Threads, EachTakesADenormalForZero) {
  std::atomic<int> flushed = 0;
  on_each_thread([&](int /*thread*/) {
    const volatile float small = 1e-30F;
    flushed += small * 1e-10F == 0 ? 1 : 0;
  });
  EXPECT_EQ(flushed, thread_count());
}

}  // namespace
}  // namespace trainmark::cpu
