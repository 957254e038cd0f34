#include "benchmarks/devices/binding.h"

#include <gmock/gmock.h>

#include "benchmarks/devices/device.h"
#include "platform/processor.h"
#include "tests/sandbox/sandbox.h"

namespace trainmark {
namespace {

class Binding : public testing::Test {
 protected:
  void SetUp() override {
    if (cores_.size() < 2) GTEST_SKIP() << "this needs two cores";
  }

  std::vector<std::vector<int>> cores_ = platform::allowed_cores();
  int count_ = static_cast<int>(cores_.size());
};

TEST_F(Binding, ThreadsArePinnedOnlyIfTheyFillTheirCores) {
  EXPECT_EQ(place_threads(count_).cores, cores_);
  EXPECT_EQ(placement_setup(place_threads(count_)).at("pinning"), "a core each");
  for (const int threads : {count_ - 1, count_ + 1})
    EXPECT_EQ(placement_setup(place_threads(threads)).at("pinning"), "none");
}

TEST_F(Binding, RanksDivideTheCoresThatTheyShare) {
  for (int rank = 0; rank < count_; ++rank)
    EXPECT_THAT(place_threads(1, {count_, rank}).cores, testing::ElementsAre(cores_[rank]));
  EXPECT_TRUE(place_threads(1, {count_, -1}).cores.empty());
}

TEST_F(Binding, TheUsersOwnStands) {
  if (!cpu_uses_openmp()) GTEST_SKIP() << "this build has no OpenMP";
  const sandbox::Variable binding("OMP_PROC_BIND", "false");
  EXPECT_EQ(placement_setup(place_threads(count_)).at("pinning"), "the user's");
}

TEST_F(Binding, ABackendsThreadsStayOnTheirCores) {
  if (!has_cpu_backend()) GTEST_SKIP() << "this build has no CPU backend";
  const auto backend = make_backend({.threads = count_, .placement = place_threads(count_)});
  EXPECT_EQ(platform::thread_affinity(), cores_[0]);
  EXPECT_EQ(survey_cpu({.threads = count_}).cores, count_);
  platform::restore_startup_affinity();
}

// A process reads the layout once, and ctest gives each test a process of its own.
TEST(BindingOnTwoNodes, MemoryIsInterleavedOverTheNodesOfTheCoresInUse) {
  const sandbox::Variable machine("HWLOC_SYNTHETIC", "pack:2 numa:1 core:1 pu:1");
  if (platform::allowed_cores() != std::vector<std::vector<int>>{{0}, {1}})
    GTEST_SKIP() << "this needs processors 0 and 1";
  EXPECT_EQ(placement_setup(place_threads(2)).at("numa"), "interleaved over 2 nodes");
  EXPECT_FALSE(placement_setup(place_threads(1, {2, 1})).contains("numa"));
}

TEST_F(Binding, ACardsWorkerKeepsToItsNodeWithinTheAffinity) {
  const sandbox::Folder root;
  const sandbox::Variable variable("TRAINMARK_SYSTEM_ROOT", root / "");
  const auto binding_if = [&](const std::string& near) {
    root.write("sys/bus/pci/devices/0000:41:00.0/local_cpulist", near + "\n");
    return binding_for_card("0000:41:00.0");
  };
  const int last = platform::startup_affinity().back();
  EXPECT_THAT(binding_if(std::to_string(last) + "-5000,6000"), testing::ElementsAre(last));
  EXPECT_THAT(binding_if("0-5000"), testing::IsEmpty());
  EXPECT_THAT(binding_if("5000-5001"), testing::IsEmpty());
  EXPECT_THAT(binding_for_card("0000:42:00.0"), testing::IsEmpty());
}

}  // namespace
}  // namespace trainmark
