#include <gmock/gmock.h>

#include "benchmarks/ranks/mpi.h"
#include "benchmarks/ranks/rank_devices.h"
#include "benchmarks/ranks/rank_session.h"
#include "tests/sandbox/sandbox.h"
#include "text/usage_error.h"

namespace trainmark {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(Ranks, BusBandwidthIsThatOfNcclTests) {
  EXPECT_DOUBLE_EQ(bus_bandwidth(1'000'000'000, 0.5, 2), 2);
  EXPECT_DOUBLE_EQ(bus_bandwidth(1'000'000'000, 0.5, 8), 3.5);
}

TEST(Ranks, EachLearnsItsPlaceOnItsNodeAndWhoSharesItsCores) {
  using Places = std::vector<std::array<int, 3>>;
  const auto places = [](const std::vector<Greeting>& greetings) {
    Places found;
    for (const auto& [devices, suite] : rank_requests({}, greetings))
      found.push_back(
          {devices.nth_gpu.value_or(-1), devices.core_share.count, devices.core_share.index});
    return found;
  };
  EXPECT_EQ(places({{"a", {0, 1}}, {"b", {0, 1}}, {"a", {0, 1}}, {"a", {2, 3}}}),
            (Places{{0, 2, 0}, {0, 1, 0}, {1, 2, 1}, {2, 1, 0}}));
  EXPECT_EQ(places({{"a", {0, 1}}, {"a", {1, 2}}}), (Places{{0, 2, -1}, {1, 2, -1}}));
}

TEST(Ranks, OneTaskOfSrunIsNoMpiJob) {
  const auto launched = [](const std::optional<std::string>& tasks,
                           const std::optional<std::string>& pmi) {
    const sandbox::Variable of_srun("SLURM_STEP_NUM_TASKS", tasks), of_pmi("PMI_SIZE", pmi);
    return launched_processes();
  };
  EXPECT_EQ(launched({}, {}), std::nullopt);
  EXPECT_EQ(launched("1", {}), std::nullopt);
  EXPECT_EQ(launched("1", "1"), std::nullopt);
  EXPECT_EQ(launched("16", {}), 16);
  EXPECT_EQ(launched("1", "4"), 4);
  EXPECT_EQ(launched({}, "1"), 1);
}

RankDevice card(const std::string& pci, int capability, const std::string& nccl = "2.28.9") {
  return {.device = {.gpu = Gpu{.info = {.pci = pci, .compute_capability = capability}}},
          .host = "node",
          .nccl_version = nccl};
}

TEST(Ranks, UnlikeOnesAreRefusedByName) {
  const auto refusal = [](const char* text) { return ThrowsMessage<UsageError>(HasSubstr(text)); };
  EXPECT_THAT([] { group_of({card("a", 90), {.host = "bare"}}, ""); },
              refusal("rank 1 (cpu on bare) has another kind of device"));
  EXPECT_THAT([] { group_of({card("a", 90), card("b", 70)}, ""); },
              refusal("would compute in fp32, and rank 0 in tf32"));
  EXPECT_THAT([] { group_of({card("a", 90), card("a", 90)}, ""); }, refusal("the same card"));
  EXPECT_THAT([] { group_of({card("a", 90), card("b", 90, "2.21.5")}, ""); },
              refusal("has NCCL 2.21.5, and rank 0 has 2.28.9"));
  EXPECT_EQ(group_of({card("a", 90), card("b", 80)}, "").selector(), "gpu");
}

}  // namespace
}  // namespace trainmark
