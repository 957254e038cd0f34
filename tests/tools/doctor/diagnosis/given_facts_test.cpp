// These tests try the diagnosis alone, on facts that no made-up Linux machine can give.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "gpu_backend/nvidia/errors.h"
#include "tests/sandbox/sandbox.h"
#include "tools/doctor/diagnosis/advice.h"
#include "tools/doctor/examination.h"

namespace trainmark::doctor {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

/// These facts describe a healthy machine until a test changes them.
class GivenFacts : public Probes {
 public:
  Chain chain{
      .machine = {.system = {.kernel_module = "580.65.06"},
                  .pci_cards = {{"0000:41:00.0", "nvidia"}},
                  .own_library_folder = "libraries",
                  .toolkit = 13000,
                  .architectures = {75, 86, 120}},
      .driver = {.path = "libcuda",
                 .cuda = 13000,
                 .init_status = 0,
                 .cards = {{.name = "GeForce", .capability = 86, .memory_bytes = 8ULL << 30}},
                 .nvml_status = 0,
                 .release = "580.65.06",
                 .nvml_cards = 1},
      .libraries = {.installed = {.cudnn = {.path = "cudnn"},
                                  .parts = {{"graph", {.path = "graph"}}},
                                  .cudnn_version = 91900,
                                  .cudnn_cuda = 13000,
                                  .cublas = {.path = "cublas"},
                                  .cublas_major = 13,
                                  .nvrtc = {.path = "nvrtc"}}}};
  TrialFacts tried{.kernel_right = true,
                   .product_right = true,
                   .convolution_right = true,
                   .free_bytes = 100,
                   .needs = {{"1-train", true, 50}, {"1-infer", false, 60}}};
  LearningFacts learned{.first_loss = 2.3, .last_loss = 0.1, .held_out = 360, .recognised = 350};
  std::optional<HealthFacts> health_after_trial;
  bool was_tried = false;

  MachineFacts machine() override { return chain.machine; }
  DriverFacts driver() override { return chain.driver; }
  HealthFacts health() override {
    return was_tried && health_after_trial ? *health_after_trial : chain.health;
  }
  LibraryFacts libraries() override { return chain.libraries; }
  CollectiveFacts collectives(bool /*with_nccl*/) override { return {}; }
  TrialFacts trial(const CardFacts& /*card*/) override {
    was_tried = true;
    return tried;
  }
  LoadFacts load(const CardFacts& /*card*/) override { return {}; }
  LearningFacts learning(const std::optional<CardFacts>& /*card*/) override { return learned; }

  void move_to_windows() { chain.machine.system = {.os = platform::Os::kWindows}; }

  void fail_to_start(int status) {
    chain.driver.init_status = status;
    chain.driver.cards.clear();
  }

  void fail_trial(int status) {
    tried = {.probe = {.ending = Ending::kGpuError, .cause = "a call failed", .code = status}};
  }

  void use_cuda_12_libraries() {
    Installation& installed = chain.libraries.installed;
    installed.cudnn_version = 91002;
    installed.cudnn_cuda = 12090;
    installed.cublas_major = 12;
  }

  /// Returns every check with that status, as "name: found. fix".
  std::string said(Status status) {
    std::string text;
    examine(*this, Depth::kWithLearning, [&](const Check& check) {
      if (check.status == status) text += check.name + ": " + check.found + ". " + check.fix + "\n";
    });
    return text;
  }
};

class Diagnosis : public testing::Test, public GivenFacts {};

TEST_F(Diagnosis, AHealthyMachineHasNothingToExplain) {
  EXPECT_EQ(said(Status::kFault) + said(Status::kWarning), "");
  EXPECT_EQ(explain_gpu_failure(*this, 0), "");
}

TEST_F(Diagnosis, RemoteDesktopIsMentionedOnlyAfterAFailedProbe) {
  move_to_windows();
  chain.machine.system.remote_desktop = true;
  EXPECT_THAT(said(Status::kOk) + said(Status::kWarning), Not(HasSubstr("Remote Desktop")));
  chain.libraries.installed.cudnn = {};
  EXPECT_THAT(said(Status::kFault), AllOf(HasSubstr("cuDNN"), Not(HasSubstr("Remote Desktop"))));
  fail_to_start(100);
  EXPECT_THAT(said(Status::kFault), HasSubstr("Remote Desktop"));
  chain.machine.visible_devices = "-1";
  EXPECT_THAT(said(Status::kFault), AllOf(HasSubstr("Remove-Item Env:CUDA_VISIBLE_DEVICES"),
                                          Not(HasSubstr("Remote Desktop"))));
}

TEST_F(Diagnosis, WindowsGetsWindowsFixes) {
  move_to_windows();
  chain.machine.power_policy = "powersave";
  EXPECT_THAT(said(Status::kWarning), HasSubstr("powercfg"));
  chain.machine.own_library_folder = R"(C:\Users\O'Neil $x\libraries)";
  chain.libraries.installed.cudnn = {};
  EXPECT_THAT(said(Status::kFault), HasSubstr(R"(--target 'C:\Users\O''Neil $x\libraries')"));
  fail_to_start(999);
  EXPECT_THAT(said(Status::kFault), HasSubstr("Restart Windows"));
  chain.driver = {};
  EXPECT_THAT(said(Status::kFault), HasSubstr("NVIDIA's Windows driver"));
}

TEST_F(Diagnosis, AWheelsFirstCureIsItsExtra) {
  chain.machine.python = "/my venv/bin/python";
  const std::string advice = library_advice(chain);
  EXPECT_THAT(advice, testing::StartsWith(
                          "Run `'/my venv/bin/python' -m pip install 'trainmark[cuda13]'`."));
  EXPECT_THAT(closing_command(advice), testing::StartsWith("python3 -m pip install"));
}

TEST_F(Diagnosis, AFoldersNameStaysOneWordOfTheCommand) {
  chain.machine.own_library_folder = "/home/o'neil/$(echo a) `echo b` \"c\" *";
  const std::string advice = library_advice(chain);
  const std::string arguments = advice.substr(advice.find("--target ") + 9);
  EXPECT_THAT(sandbox::run({"sh", "-c", "printf '%s\\n' " + arguments}).out,
              testing::StartsWith(chain.machine.own_library_folder + "\nnvidia-cudnn-cu13==9.*\n"));
}

TEST_F(Diagnosis, ABuildWithoutTheGpuBackendStillChecksCardAndDriver) {
  chain.machine.toolkit = 0;
  chain.machine.architectures.clear();
  EXPECT_THAT(said(Status::kOk), HasSubstr("driver: 580.65.06"));
  EXPECT_THAT(said(Status::kFault), HasSubstr("build: this trainmark was built without its GPU"));
  fail_to_start(999);
  EXPECT_THAT(said(Status::kFault), HasSubstr("error 999"));
  chain.machine = {};
  chain.driver = {};
  EXPECT_EQ(said(Status::kFault), "");
}

TEST_F(Diagnosis, AnOldCardWithTheRightLibrariesNeedsAnOlderBuild) {
  use_cuda_12_libraries();
  chain.driver.cards[0].capability = 61;
  EXPECT_THAT(
      said(Status::kFault),
      AllOf(HasSubstr("6.1 is too old for this build, which has kernels for 7.5, 8.6, 12.0"),
            HasSubstr("TRAINMARK_CUDA=12 tools/run"), Not(HasSubstr("capability: "))));
  chain.machine.architectures = {50, 60, 120};
  EXPECT_EQ(said(Status::kFault), "");
}

TEST_F(Diagnosis, OlderLibrariesAreOfferedOnlyToABuildThatCanUseThem) {
  chain.driver.cuda = 12040;
  EXPECT_THAT(said(Status::kFault), AllOf(HasSubstr("TRAINMARK_CUDA=12"), Not(HasSubstr("pip"))));
  chain.machine.toolkit = 12090;
  EXPECT_THAT(said(Status::kFault), HasSubstr("'nvidia-cudnn-cu12==9.*'"));
  use_cuda_12_libraries();
  EXPECT_EQ(said(Status::kFault), "");
  chain.machine.toolkit = 13000;
  EXPECT_THAT(said(Status::kFault), HasSubstr("too old for this build's kernels"));
}

TEST_F(Diagnosis, ALibraryOfAnotherReleaseIsAFaultOnlyIfTheDriverFails) {
  chain.driver.release = "590.44.01";
  EXPECT_EQ(said(Status::kFault), "");
  fail_to_start(804);
  EXPECT_THAT(said(Status::kFault), HasSubstr("after an upgrade"));
  chain.driver.path = "/usr/local/cuda/compat/libcuda.so.590.44.01";
  EXPECT_THAT(said(Status::kFault), HasSubstr("forward-compatibility"));
}

TEST_F(Diagnosis, TooLittleMemoryIsAFaultOnceTrainingDoesNotFit) {
  tried.free_bytes = 55;
  EXPECT_EQ(said(Status::kFault), "");
  EXPECT_THAT(said(Status::kWarning), HasSubstr("will not fit: 1-infer"));
  tried.free_bytes = 49;
  EXPECT_THAT(said(Status::kFault), HasSubstr("will not fit: 1-train"));
  EXPECT_EQ(explain_gpu_failure(*this, 0), "");
}

TEST_F(Diagnosis, ADeviceMustRecogniseMoreThan95Percent) {
  learned.recognised = 343;
  EXPECT_EQ(said(Status::kFault), "");
  learned.recognised = 342;
  EXPECT_THAT(said(Status::kFault), AllOf(HasSubstr("gpu:0 learning: it did not learn"),
                                          HasSubstr("verify --device cpu")));
}

TEST_F(Diagnosis, TheUsualPowersaveGovernorOfModernProcessorsIsFine) {
  for (const char* policy : {"", "schedutil", "balanced", "powersave (balance_performance)"}) {
    chain.machine.power_policy = policy;
    EXPECT_EQ(said(Status::kWarning), "") << policy;
  }
  for (const char* policy : {"conservative", "powersave (power)", "powersave (balance_power)"}) {
    chain.machine.power_policy = policy;
    EXPECT_THAT(said(Status::kWarning), HasSubstr(policy));
  }
}

TEST_F(Diagnosis, NoErrorOfTheDriverIsBlamedOnTheLibraries) {
  for (int status = 1; status <= 1000; ++status) {
    for (const bool windows : {false, true}) {
      GivenFacts at_the_start, on_the_card;
      at_the_start.fail_to_start(status);
      on_the_card.fail_trial(status);
      for (GivenFacts* facts : {&at_the_start, &on_the_card}) {
        if (windows) facts->move_to_windows();
        if (windows && status == 34) continue;  // Windows has no stub of the driver.
        const std::string said = explain_gpu_failure(*facts, std::nullopt);
        ASSERT_THAT(said, AllOf(Not(IsEmpty()), Not(HasSubstr("pip install")),
                                Not(HasSubstr("looks for the evidence")),
                                Not(HasSubstr(windows ? "sudo" : "Windows"))))
            << status;
      }
    }
  }
}

// A test that fails in the middle of a run gets these words, without a diagnosis.
TEST(DriverErrors, NameNoSingleCauseWhereThereAreSeveral) {
  for (const int status : {2, 3, 46, 304, 702, 801, 802, 999}) {
    EXPECT_THAT(driver_error(status).cure, HasSubstr("several causes")) << status;
    EXPECT_THAT(driver_error(status).meaning, Not(testing::ContainsRegex("mode|display|suspend")));
  }
  EXPECT_THAT(driver_error(214).cure, HasSubstr("hardware"));
}

TEST_F(Diagnosis, TheEvidenceIsReadAgainAfterAFailure) {
  fail_trial(719);
  EXPECT_THAT(said(Status::kFault), HasSubstr("Likely causes"));
  was_tried = false;
  health_after_trial = {.cards = {{.status = 15}}};
  EXPECT_THAT(said(Status::kFault),
              HasSubstr("gpu:0 kernel: a call failed; gpu:0 has fallen off the bus"));
}

TEST_F(Diagnosis, ABlockedDeviceFileIsToldFromAForbiddenOne) {
  fail_to_start(100);
  chain.health.devices.cards = platform::FileAccess::kDenied;
  EXPECT_THAT(said(Status::kFault), HasSubstr("usermod"));
  chain.health.devices.cards = platform::FileAccess::kBlocked;
  EXPECT_THAT(said(Status::kFault), HasSubstr("a cgroup keeps this process"));
  chain.machine.system.container = true;
  EXPECT_THAT(said(Status::kFault), HasSubstr("daemon-reload"));
}

TEST_F(Diagnosis, ALimitIsNotTakenForABrokenLibrary) {
  chain.machine.limits.memory_bytes = size_t{1} << 30U;
  chain.libraries.probe = {.ending = Ending::kCrashed, .code = 137};
  EXPECT_THAT(said(Status::kFault),
              AllOf(HasSubstr("(1) It passed the 1.0 GiB of RAM"), Not(HasSubstr("pip"))));
  chain.libraries.probe = {};
  chain.machine.limits = {.address_space_bytes = size_t{1} << 30U};
  chain.libraries.installed.cublas.error =
      "libcublasLt.so.13: failed to map segment from shared object";
  EXPECT_THAT(said(Status::kFault), AllOf(HasSubstr("ulimit -v"), Not(HasSubstr("pip"))));
}

TEST_F(Diagnosis, SeveralMigInstancesAreAValidChoiceThoughAnOldDriverShowsOne) {
  use_cuda_12_libraries();
  chain.machine.toolkit = chain.driver.cuda = 12040;
  chain.machine.visible_devices = "MIG-a,MIG-b";
  chain.health.cards = {
      {.whole = {"GPU-c"}, .mig_mode = true, .mig_instances = {{"MIG-a"}, {"MIG-b"}}}};
  EXPECT_EQ(said(Status::kFault) + said(Status::kWarning), "");
  EXPECT_THAT(said(Status::kOk), HasSubstr("only one MIG instance before driver 570"));
}

TEST(AnyDiagnosis, GivesEachComplaintAFixForItsOs) {
  std::mt19937 random(5);
  const auto one_of = [&]<class T>(std::initializer_list<T> choices) {
    return *(choices.begin() + random() % choices.size());
  };
  const auto sometimes = [&] { return random() % 6 == 0; };
  for (int round = 0; round < 3000; ++round) {
    GivenFacts facts;
    auto& [machine, driver, libraries, health] = facts.chain;
    if (random() % 2 == 0) {
      facts.move_to_windows();
      machine.system.remote_desktop = sometimes();
    } else {
      machine.system.wsl = sometimes();
      machine.system.container = sometimes();
      machine.pci_cards[0].driver = one_of({"nvidia", "nvidia", "nouveau", ""});
    }
    if (sometimes()) machine.pci_cards.clear();
    if (sometimes()) machine.visible_devices = one_of({"", "-1", "0", "7", "0,0", ",", "GPU-"});
    if (sometimes()) machine.scheduler = "Slurm";
    if (sometimes()) health.cards = {{.uncorrected_ecc_errors = 1, .mig_mode = sometimes()}};
    if (sometimes()) machine.tf32_override = "0";
    driver.cuda = one_of({11040, 12040, 13000, 13000, 14000});
    driver.cards[0].capability = one_of({35, 61, 86, 86, 120, 130});
    if (sometimes()) facts.fail_to_start(one_of({0, 3, 36, 46, 100, 101, 802, 803, 804, 999}));
    if (sometimes()) driver.nvml_status = one_of({kNotCalled, 9, 18});
    if (sometimes()) driver = {};
    if (sometimes()) facts.use_cuda_12_libraries();
    if (sometimes()) libraries.installed.cudnn = {};
    if (sometimes()) libraries.installed.parts[0].state = {};
    if (sometimes()) libraries.probe.ending = Ending::kCrashed;
    if (sometimes()) {
      facts.tried = {.probe = {.ending = one_of({Ending::kGpuError, Ending::kHung}),
                               .cause = "a call failed",
                               .cure = "Cure.",
                               .code = one_of({46, 209, 222, 702, 999, 1})}};
    }

    bool gpu_fault = false;
    examine(facts, Depth::kWithLearning, [&](const Check& check) {
      gpu_fault = gpu_fault || check.status == Status::kFault;
      EXPECT_THAT(check.found, Not(IsEmpty()));
      EXPECT_EQ(check.fix.empty(), check.status == Status::kOk) << check.found;
      for (const char* foreign : {machine.windows() ? "sudo" : "PowerShell",
                                  machine.windows() ? "`unset" : "Remote Desktop"})
        EXPECT_THAT(check.fix, Not(HasSubstr(foreign))) << check.found;
      if (!machine.in_job()) return;
      EXPECT_THAT(check.fix, Not(testing::ContainsRegex("(unset |Env:)CUDA_VISIBLE_DEVICES")));
    });
    ASSERT_EQ(gpu_fault, !explain_gpu_failure(facts, std::nullopt).empty()) << "round " << round;
    ASSERT_FALSE(testing::Test::HasFailure()) << "round " << round;
  }
}

}  // namespace
}  // namespace trainmark::doctor
