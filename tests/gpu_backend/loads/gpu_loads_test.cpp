#include "gpu_backend/loads/gpu_loads.h"

#include <cmath>

#include "gpu_backend/gpu_backend.h"
#include "tests/gpu_backend/staging.h"

namespace trainmark {
namespace {

using enum GpuLoad;
using testing::AllOf;
using testing::DoubleNear;
using testing::Ge;
using testing::Le;

constexpr std::array kLoads{kGemmFp32,   kGemmTf32, kGemmBf16, kGemmFp16,
                            kMemoryCopy, kUpload,   kDownload};
constexpr double kMebibyte = 1 << 20;

auto within_a_percent_of(double value) { return DoubleNear(value, value / 100); }

// This runs on a real card too.
TEST(Loads, AHealthyCardPassesEveryCheck) {
  const auto loads = make_gpu_loads(0);
  for (const GpuLoad load : kLoads) {
    const LoadResult result = loads->measure(load, 0.1);
    EXPECT_FALSE(result.wrong_result) << static_cast<int>(load);
    EXPECT_GE(result.samples.size(), 3U);
  }
  const GpuSoakSample soaked = loads->soak(1);
  EXPECT_FALSE(soaked.wrong_gemm);
  EXPECT_FALSE(soaked.wrong_memory);
}

class StandinLoads : public Staging {
 protected:
  static LoadResult measure(GpuLoad load, int card = 0) {
    return make_gpu_loads(card)->measure(load, 0.3);
  }

  /// Returns a sample for each second.
  static std::vector<GpuSoakSample> soak(int seconds, int card = 0) {
    const auto loads = make_gpu_loads(card);
    std::vector<GpuSoakSample> samples;
    while (std::ssize(samples) < seconds) samples.push_back(loads->soak(1));
    return samples;
  }

  /// Returns the time of the first sample with that error, which must stay set, or NaN.
  static double first_time(const std::vector<GpuSoakSample>& samples, bool GpuSoakSample::* error) {
    const auto first = std::ranges::find_if(samples, error);
    EXPECT_TRUE(std::all_of(first, samples.end(), std::mem_fn(error)));
    return first == samples.end() ? NAN : first->elapsed_seconds;
  }
};

TEST_F(StandinLoads, MeasureTheRatesOfTheVirtualCard) {
  set("CARDS", "h100");
  constexpr double kClockShare = 1750.0 / 1980;
  const auto loads = make_gpu_loads(0);
  const auto rate = [&](GpuLoad load) { return loads->measure(load, 0.3).per_second; };
  EXPECT_THAT(rate(kGemmFp32), within_a_percent_of(0.8 * 66.9e12 * kClockShare));
  EXPECT_THAT(rate(kGemmTf32), within_a_percent_of(0.75 * 494.7e12 * kClockShare));
  EXPECT_THAT(rate(kGemmBf16), within_a_percent_of(0.75 * 989.4e12 * kClockShare));
  EXPECT_THAT(rate(kMemoryCopy), within_a_percent_of(0.88 * 3352e9));
  EXPECT_THAT(rate(kUpload), within_a_percent_of(0.8 * 63e9));
  EXPECT_THAT(rate(kDownload), within_a_percent_of(0.8 * 63e9));
}

TEST_F(StandinLoads, TakeAboutTheTimeThatIsAskedOnFastAndSlowCards) {
  for (const char* model : {"h100", "t4", "mig", "vgpu"}) {
    set("CARDS", model);
    const auto loads = make_gpu_loads(0);
    for (const GpuLoad load : {kGemmFp32, kGemmTf32, kMemoryCopy}) {
      const double began = loads->clock_seconds();
      const LoadResult result = loads->measure(load, 4);
      EXPECT_THAT(loads->clock_seconds() - began, AllOf(Ge(4), Le(5))) << model;
      EXPECT_THAT(result.samples.size(), AllOf(Ge(12U), Le(20U))) << model;
      EXPECT_FALSE(result.wrong_result) << model;
    }
  }
}

TEST_F(StandinLoads, ACardWithoutTf32RunsThatLoadInFp32) {
  set("CARDS", "rtx2080ti");
  EXPECT_THAT(measure(kGemmTf32).per_second, within_a_percent_of(measure(kGemmFp32).per_second));
}

TEST_F(StandinLoads, ASwitchSlowsItsOwnCardAndLoadAlone) {
  struct Case {
    const char* staged;
    GpuLoad load;
    double share;
  };
  set("CARDS", "rtx3090,rtx3090");
  for (const auto& [staged, load, share] : {Case{"speed=0.75", kGemmTf32, 0.75},
                                            {"clock=210", kGemmFp32, 210.0 / 1650},
                                            {"power_limit=175", kGemmFp32, std::sqrt(0.5)},
                                            {"others=40", kGemmFp32, 0.6},
                                            {"memory_clock=810", kMemoryCopy, 810.0 / 9751},
                                            {"memory_speed=0.5", kGemmFp32, 1},
                                            {"link_width=4", kUpload, 0.25},
                                            {"link_gen=3", kDownload, 0.5},
                                            {"link_gen=1", kMemoryCopy, 1}}) {
    set("HEALTH", std::string("1:") + staged);
    EXPECT_THAT(measure(load, 1).per_second / measure(load, 0).per_second,
                within_a_percent_of(share))
        << staged;
  }
}

TEST_F(StandinLoads, ReadTheCardUnderLoad) {
  set("CARDS", "rtx4090");
  set("HEALTH", "0:celsius=97:throttle=0x22:link_width=8");
  const GpuReading idle = NvmlCard::all().at(0).read();
  EXPECT_EQ(idle.pcie_generation, 1);
  EXPECT_EQ(idle.sm_clock_mhz, 210);
  for (const LoadSample& sample : measure(kUpload).samples) {
    EXPECT_EQ(sample.reading.pcie_generation, 4);
    EXPECT_EQ(sample.reading.pcie_width, 8);
    EXPECT_EQ(sample.reading.sm_clock_mhz, 2600);
    EXPECT_EQ(sample.reading.temperature_celsius, 97);
    const Throttling reasons = sample.reading.throttling.value();
    EXPECT_TRUE(reasons.thermal && reasons.clock_setting && !reasons.power_cap);
  }
}

TEST_F(StandinLoads, NoiseFollowsItsSeedAndDiffersByCard) {
  set("CARDS", "a100,a100");
  const double exact = measure(kMemoryCopy).per_second;
  set("NOISE", "2");
  EXPECT_EQ(measure(kMemoryCopy).per_second, measure(kMemoryCopy).per_second);
  EXPECT_NE(measure(kMemoryCopy, 0).per_second, measure(kMemoryCopy, 1).per_second);
  constexpr int kSeeds = 40;
  double squares = 0;
  for (int seed = 0; seed < kSeeds; ++seed) {
    set("SEED", std::to_string(seed));
    squares += std::pow(measure(kMemoryCopy).per_second / exact - 1, 2);
  }
  // The lasting 2% and what the median leaves of each sample's 2% come to 2.4%.
  EXPECT_THAT(std::sqrt(squares / kSeeds), DoubleNear(0.024, 0.008));
}

/// Runs on a real model, and on a card so small and slow that its loads can run without formulas.
class StandinLoadChecks : public StandinLoads, public testing::WithParamInterface<bool> {
 protected:
  StandinLoadChecks() {
    set("CARDS", GetParam() ? "rtx4090" : "8.6:16");
    set("FORMULAS", GetParam() ? "1" : "0");
  }
  void stage(const std::string& entry) {
    set("HEALTH", (GetParam() ? "0:speed=1,0:" : "0:speed=0.0001,0:") + entry);
  }
};

INSTANTIATE_TEST_SUITE_P(, StandinLoadChecks, testing::Bool(),
                         [](const auto& test) { return test.param ? "ByFormula" : "InFull"; });

TEST_P(StandinLoadChecks, EachLoadFindsAWrongWordOfItsOwnKindAlone) {
  const std::vector<std::pair<std::string, std::vector<GpuLoad>>> cases = {
      {"celsius=60", {}},
      {"wrong_gemm", {kGemmFp32, kGemmTf32, kGemmBf16, kGemmFp16}},
      // The download's source is a pattern in the card's memory.
      {"wrong_memory", {kMemoryCopy, kDownload}},
      {"wrong_transfer", {kUpload, kDownload}}};
  for (const auto& [staged, expected] : cases) {
    stage(staged);
    const auto loads = make_gpu_loads(0);
    std::vector<GpuLoad> wrong;
    for (const GpuLoad load : kLoads) {
      if (loads->measure(load, 0.01).wrong_result) wrong.push_back(load);
    }
    EXPECT_EQ(wrong, expected) << staged;
  }
}

TEST_P(StandinLoadChecks, TheSoakFindsOneWrongProductWhenItHappens) {
  stage("glitch@3.5");
  const std::vector<GpuSoakSample> samples = soak(6);
  EXPECT_THAT(first_time(samples, &GpuSoakSample::wrong_gemm), AllOf(Ge(3), Le(5)));
  EXPECT_FALSE(samples.back().wrong_memory);
}

TEST_P(StandinLoadChecks, TheSoakFindsWrongMemoryAtItsNextVisit) {
  stage("wrong_memory@2.5");
  const std::vector<GpuSoakSample> samples = soak(6);
  EXPECT_THAT(first_time(samples, &GpuSoakSample::wrong_memory), AllOf(Ge(2.5), Le(5.5)));
  EXPECT_FALSE(samples.back().wrong_gemm);
}

TEST_F(StandinLoads, TheHostFindsAProductThatIsAlwaysWrongInTheSameWay) {
  set("FAULT", "always_tf32");
  set("CARDS", "a100");
  EXPECT_TRUE(measure(kGemmFp32).wrong_result);
  EXPECT_FALSE(measure(kGemmTf32).wrong_result);
}

TEST_F(StandinLoads, TheSoakTestsMostOfTheFreeMemoryAtASteadyPace) {
  set("CARDS", "h100");
  set("TAKEN_MIB", "20000");
  const std::vector<GpuSoakSample> samples = soak(10);
  EXPECT_THAT(samples.back().tested_memory_bytes / kMebibyte / (81559 - 20000),
              AllOf(Ge(0.85), Le(0.9)));
  EXPECT_LT(samples.front().tested_memory_bytes, samples.back().tested_memory_bytes);
  EXPECT_THAT(samples.back().elapsed_seconds, DoubleNear(10, 0.2));
  for (const GpuSoakSample& sample : samples) {
    EXPECT_THAT(sample.flops_per_second, within_a_percent_of(samples.front().flops_per_second));
    EXPECT_FALSE(sample.wrong_gemm || sample.wrong_memory);
  }
}

TEST_F(StandinLoads, TheSoakLeavesAnIntegratedGpusMemoryToTheHost) {
  set("CARDS", "rtx3060");
  set("INTEGRATED", "1");
  const sandbox::Folder root;
  const sandbox::Variable system("TRAINMARK_SYSTEM_ROOT", root / "");
  root.write("proc/meminfo", "MemAvailable: 1048576 kB\n");
  EXPECT_THAT(make_gpu_backend({})->free_bytes() / kMebibyte, AllOf(Ge(600), Le(768)));
  root.write("proc/meminfo", "MemAvailable: 12582912 kB\n");
  EXPECT_THAT(soak(1).back().tested_memory_bytes / kMebibyte / 12288, AllOf(Ge(0.1), Le(0.2)));
}

TEST_F(StandinLoads, TheSoakShowsADecayInSpeedAndClock) {
  set("CARDS", "rtx3060");
  set("HEALTH", "0:decay=300@4");
  const std::vector<GpuSoakSample> samples = soak(10);
  EXPECT_THAT(samples[2].flops_per_second, within_a_percent_of(samples[0].flops_per_second));
  EXPECT_EQ(samples[2].reading.sm_clock_mhz, 1850);
  EXPECT_LT(samples[9].flops_per_second, 0.85 * samples[0].flops_per_second);
  EXPECT_THAT(samples[9].reading.sm_clock_mhz.value() / 1850.0, DoubleNear(0.72, 0.05));
}

TEST_F(StandinLoads, ACardThatFaultsInTheSoakThrows) {
  set("CARDS", "rtx3060");
  set("HEALTH", "0:fault=719@2.5");
  {
    const auto loads = make_gpu_loads(0);
    loads->soak(2);
    EXPECT_THAT([&] { loads->soak(2); },
                testing::ThrowsMessage<GpuError>(testing::HasSubstr("error 719")));
  }
  EXPECT_THAT(take_refusals(), testing::HasSubstr("the card has faulted"));
}

TEST_F(StandinLoads, AFullCardIsOutOfMemory) {
  set("CARDS", "rtx3060");
  const auto loads = make_gpu_loads(0);
  set("TAKEN_MIB", "12288");
  for (const GpuLoad load : kLoads) EXPECT_THROW(loads->measure(load, 1), OutOfMemory);
  EXPECT_THROW(loads->soak(1), OutOfMemory);
}

}  // namespace
}  // namespace trainmark
