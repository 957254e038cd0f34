#include <filesystem>

#include "results/store.h"
#include "tests/tools/cli_on_gpu/on_standins.h"

namespace trainmark {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::SizeIs;

MATCHER(IsAnUnusableGpu, "") {
  return arg.device.kind == "gpu" && !arg.error.empty() && !arg.tests.at(0).ok();
}

class Run : public OnStandins {
 protected:
  struct Finished : sandbox::Ended {
    std::vector<Result> results;
  };

  Finished quick_run(const std::string& options, const std::string& tests = "8-small") const {
    const std::string json = folder_ / "run.json";
    std::filesystem::remove(json);
    Finished finished{run({TRAINMARK_EXECUTABLE, "--json", json},
                          "--quick --threads 1 --tests " + tests + " " + options)};
    if (std::filesystem::exists(json)) finished.results = read_results(json);
    return finished;
  }
};

TEST_F(Run, TheFirstDeviceIsOneCardAndNeverTheCpuInItsPlace) {
  set("CARDS", CARD ":4096," CARD ":8192");
  const Finished first = quick_run("--first-device");
  ASSERT_THAT(first.results, SizeIs(1));
  EXPECT_EQ(first.results[0].selector, "gpu:0");

  set("FAIL", "cudnnBackendExecute=abort");
  const Finished broken = quick_run("--first-device");
  EXPECT_THAT(broken, ExitsWith(3));
  EXPECT_THAT(broken.results, ElementsAre(IsAnUnusableGpu()));
}

TEST_F(Run, ScoresEachCardAndTheCpuSideBySide) {
  set("CARDS", CARD ":4096," CARD ":8192");
  const Finished both = quick_run("--expect-gpus 2");
  EXPECT_THAT(both, ExitsWith(0));
  ASSERT_THAT(both.results, SizeIs(3));
  EXPECT_EQ(both.results[0].device.pci, "0000:41:00.0");
  EXPECT_EQ(both.results[1].device.pci, "0000:42:00.0");
  EXPECT_NE(both.results[0].device.id, both.results[1].device.id);
  EXPECT_EQ(both.results[2].device.kind, "cpu");
  EXPECT_EQ(both.results[0].setup_value("driver"), "580.65.06");
  EXPECT_THAT(both.out, ContainsRegex("Test +GPU 41:00.0 ms +GPU 42:00.0 ms +CPU ms +GPU 41"));
  EXPECT_THAT(both.out, ContainsRegex("8-small[^\n]*( +[0-9.]+){3}( +[0-9.]+x){2}\n"));
  EXPECT_THAT(both.out, ContainsRegex("GPU 42:00.0 speed-up: [0-9.]+x, TF32 GPU over fp32 CPU"));
}

TEST_F(Run, NumbersCardsByTheBusWhateverCudaDoes) {
  set("CARDS", CARD ":4096," CARD ":8192");
  environment_["CUDA_VISIBLE_DEVICES"] = "1";
  const sandbox::Ended second = trainmark("verify --device gpu:1 8");
  EXPECT_THAT(second, ExitsWith(0));
  EXPECT_THAT(second.out, ContainsRegex("gpu:1: [^\n]*8.0 GiB"));
  EXPECT_THAT(trainmark("verify --device gpu:0 8"), ExitsWith(3));
}

TEST_F(Run, GoesOnPastABrokenCardButExits3) {
  set("CARDS", CARD ":4096:46," CARD);
  const sandbox::Ended ended = trainmark("verify --device gpu 8");
  EXPECT_THAT(ended, ExitsWith(3));
  EXPECT_THAT(ended.err, HasSubstr("cannot use gpu:0"));
  EXPECT_THAT(ended.out, HasSubstr("1 of 1 verified on gpu:1"));
  EXPECT_THAT(trainmark("verify --device gpu --expect-gpus 2 8").out, Not(HasSubstr("verified")));
}

TEST_F(Run, WithNoCardSaysSoAndScoresTheCpu) {
  set("CARDS", "");
  const Finished bare = quick_run("");
  EXPECT_THAT(bare, ExitsWith(0));
  ASSERT_THAT(bare.results, SizeIs(1));
  EXPECT_EQ(bare.results[0].device.kind, "cpu");
  EXPECT_THAT(bare.err, HasSubstr("no NVIDIA card"));

  const Finished insisting = quick_run("--device gpu");
  EXPECT_THAT(insisting, ExitsWith(3));
  EXPECT_THAT(insisting.results, ElementsAre(IsAnUnusableGpu()));
}

TEST_F(Run, WithAnUnusableCardScoresTheCpuAndExits3) {
  set("FAIL", "cudnnBackendExecute=abort");
  const Finished bare = quick_run("");
  EXPECT_THAT(bare, ExitsWith(3));
  ASSERT_THAT(bare.results, ElementsAre(testing::_, IsAnUnusableGpu()));
  EXPECT_EQ(bare.results[0].device.kind, "cpu");
  EXPECT_TRUE(bare.results[0].tests.at(0).ok());
  EXPECT_THAT(bare.err, HasSubstr("cannot use"));
}

TEST_F(Run, NeverPutsTheCpuInPlaceOfAnUnusableCard) {
  for (const char* failure : {"cuInit=999", "cuModuleLoadData=209", "cudnnCreate=1008",
                              "cublasCreate=1", "cuLaunchKernel=702", "cuGraphLaunch=abort"}) {
    SCOPED_TRACE(failure);
    set("FAIL", failure);
    const Finished insisting = quick_run("--device gpu");
    EXPECT_THAT(insisting, ExitsWith(3));
    EXPECT_THAT(insisting.results, ElementsAre(IsAnUnusableGpu()));
  }
}

// This stages Windows, where an allocation beyond the free memory succeeds and is slow.
TEST_F(Run, SaysWhatATestNeededOfASmallCardAndGoesOn) {
  set("CARDS", CARD ":2048");
  set("TAKEN_MIB", "1536");
  set("SPILL", "1");
  const Finished ended = quick_run("--device gpu", "7-train,8-small");
  EXPECT_THAT(ended, ExitsWith(1));
  ASSERT_THAT(ended.results, SizeIs(1));
  const std::vector<TestResult>& tests = ended.results[0].tests;
  ASSERT_THAT(tests, SizeIs(2));
  EXPECT_EQ(tests[0].status, TestStatus::kOutOfMemory);
  EXPECT_THAT(tests[0].message, ContainsRegex("needs [0-9.]+ GiB of memory, and 0.[0-5]"));
  EXPECT_TRUE(tests[1].ok());
}

// STEP_MS is a floor that the driver sleeps up to, and the gap is wide enough for a busy machine.
class Compare : public Run {
 protected:
  void SetUp() override {
    set("STEP_MS", "100");
    ASSERT_THAT(quick_run("--device gpu"), ExitsWith(0));
  }

  Finished slow_run() {
    set("STEP_MS", "1500");
    return quick_run("--device gpu");
  }

  /// Returns the sentence that a user reads.
  std::string summary_of_slower() const {
    const sandbox::Ended ended = trainmark("compare --json -");
    EXPECT_THAT(ended, ExitsWith(1));
    EXPECT_THAT(ended.out, testing::StartsWith("{\n  \"verdict\": \"slower\""));
    const size_t start = ended.out.find("\"summary\"");
    return ended.out.substr(start, ended.out.find('\n', start) - start);
  }
};

TEST_F(Compare, NamesTheDriverThatMadeACardSlower) {
  set("DRIVER", "590.44.01");
  slow_run();
  EXPECT_THAT(summary_of_slower(), AllOf(HasSubstr("driver"), HasSubstr("580.65.06"),
                                         HasSubstr("590.44.01"), Not(HasSubstr("throttling"))));
}

TEST_F(Compare, DoesNotBlameThrottlingThatLeftTheClockAsItWas) {
  set("THROTTLE", "0x20");
  EXPECT_THAT(slow_run().out, HasSubstr("thermal throttling"));
  EXPECT_THAT(summary_of_slower(), Not(HasSubstr("Likely cause")));
}

TEST_F(Compare, GivesThermalThrottlingAsTheCause) {
  set("HEALTH", "0:clock=210");
  set("THROTTLE", "0x20");
  set("CELSIUS", "91");
  const Finished hot = slow_run();
  EXPECT_THAT(hot.out, HasSubstr("thermal throttling"));
  const TestResult& test = hot.results.at(0).tests.at(0);
  EXPECT_THAT(test.flags,
              AllOf(Contains(flag::kThermalThrottling), Not(Contains(flag::kOtherGpuProcess))));
  EXPECT_EQ(test.telemetry.at("temperature_celsius"), 91);
  EXPECT_GT(test.telemetry.at("joules_per_step"), 0);
  EXPECT_THAT(summary_of_slower(), ContainsRegex("Likely cause: .*B had [^.]*thermal throttling"));
}

TEST_F(Run, FlagsAnotherProcessAndNeedsNoTelemetry) {
  set("OTHER_PROCESSES", "1");
  EXPECT_THAT(quick_run("--device gpu").results.at(0).tests.at(0).flags,
              Contains(flag::kOtherGpuProcess));
  set("FAIL", "nvmlInit=9");
  const Finished blind = quick_run("--device gpu");
  EXPECT_THAT(blind, ExitsWith(0));
  EXPECT_FALSE(blind.results.at(0).tests.at(0).telemetry.contains("sm_clock_mhz"));
}

using FullRun = Run;

TEST_F(FullRun, ACardThatHasGoneMissingFailsTheComparison) {
  set("CARDS", CARD "," CARD);
  quick_run("--device gpu");
  set("CARDS", CARD);
  quick_run("--device gpu");
  const sandbox::Ended ended = trainmark("compare --json -");
  EXPECT_THAT(ended, ExitsWith(1));
  EXPECT_THAT(ended.out, testing::StartsWith("{\n  \"verdict\": \"failed\""));
  EXPECT_THAT(ended.out, HasSubstr("0000:42:00.0"));
}

}  // namespace
}  // namespace trainmark
