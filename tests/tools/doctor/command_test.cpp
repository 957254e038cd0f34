// These tests try the command as a whole, and the search for libraries, on made-up machines.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <csignal>
#include <filesystem>

#include "benchmarks/devices/device.h"
#include "platform/files.h"
#include "tests/tools/doctor/made_up_machine.h"

namespace trainmark::doctor {
namespace {

using testing::Contains;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsSupersetOf;
using testing::Not;

constexpr const char* kLearned =
    "cross-entropy 2\\.[23][0-9] -> 0\\.0[0-9], and 9[6-9]\\.[0-9]% of 360 held-out digits right";

class NoCard : public testing::Test {
 protected:
  void SetUp() override {
    if (has_real_driver()) GTEST_SKIP() << "a driver is installed here";
  }

  MadeUpMachine machine_;
};

class WithCard : public testing::Test {
 protected:
  void SetUp() override {
    if (!has_standins()) GTEST_SKIP() << "this build has no stand-ins";
    machine_.make_healthy();
  }

  MadeUpMachine machine_;
};

TEST_F(NoCard, IsHealthyAndItsCpuLearns) {
  if (!has_cpu_backend()) GTEST_SKIP() << "this build has no CPU backend";
  const sandbox::Ended ended = machine_.trainmark({"doctor"});
  EXPECT_EQ(ended.status, 0);
  EXPECT_THAT(ended.out, ContainsRegex("ok +card +no NVIDIA card"));
  EXPECT_THAT(ended.out, ContainsRegex(std::string("ok +cpu learning +") + kLearned));
  EXPECT_THAT(ended.out, HasSubstr("Alpaydin"));
  EXPECT_THAT(ended.out, HasSubstr("Found no faults and no warnings."));
  EXPECT_EQ(ended.err, "");
}

TEST_F(NoCard, IsHealthyInAContainerAndInWsl) {
  machine_.write("root/.dockerenv");
  machine_.set("CUDA_VISIBLE_DEVICES", "-1");
  EXPECT_EQ(machine_.doctor().ended.status, 0);
  machine_.write("root/dev/dxg");
  const Visit visit = machine_.doctor();
  EXPECT_EQ(visit.ended.status, 0);
  EXPECT_THAT(visit.check("card").found, HasSubstr("WSL2"));
}

TEST_F(NoCard, IsHealthyWithADriverOrItsStub) {
  if (!has_standins()) GTEST_SKIP() << "this build has no stand-ins";
  machine_.install_driver();
  machine_.pretend("CARDS", "");
  EXPECT_EQ(machine_.doctor().ended.status, 0);
  machine_.pretend("FAIL", "cuInit=34");
  const Visit visit = machine_.doctor();
  EXPECT_EQ(visit.ended.status, 0);
  EXPECT_THAT(visit.names(Status::kWarning), Contains("card"));
}

TEST_F(NoCard, JsonGoesToAFileBesideTheText) {
  const std::string file = machine_.path("report.json");
  const sandbox::Ended ended = machine_.trainmark({"doctor", "--quick", "--json", file});
  EXPECT_THAT(ended.out, HasSubstr("no NVIDIA card"));
  EXPECT_EQ(platform::read_file(file), machine_.doctor().ended.out);
}

TEST_F(NoCard, BadUsageExits2BeforeAnyCheck) {
  for (const auto& [flag, value] : std::map<std::string, std::string>{
           {"--json", machine_.path("absent/report.json")}, {"--timeout", "0"}, {"--fix", "it"}}) {
    const sandbox::Ended ended = machine_.trainmark({"doctor", flag, value});
    EXPECT_EQ(ended.status, 2) << flag;
    EXPECT_THAT(ended.err, HasSubstr(flag));
    EXPECT_EQ(ended.out, "");
  }
}

TEST_F(WithCard, EveryLinkPassesTheCardLearnsAndNothingIsWritten) {
  const Visit visit = machine_.doctor({});
  EXPECT_EQ(visit.ended.status, 0) << visit.ended.err;
  EXPECT_THAT(visit.names(Status::kOk),
              IsSupersetOf({"card", "driver", "devices", "CUDA", "gpu:0 capability", "cuBLAS",
                            "cuDNN", "cuDNN graph", "cuDNN engines_precompiled", "build",
                            "gpu:0 kernel", "gpu:0 product", "gpu:0 convolution", "gpu:0 memory"}));
  EXPECT_EQ(visit.check("driver").found, "580.65.06, " + machine_.path("lib/libcuda.so.1"));
  EXPECT_THAT(visit.check("cuDNN").found,
              HasSubstr("9.19.0 for CUDA 13, " + machine_.path("lib/libcudnn.so.9")));
  EXPECT_THAT(visit.check("gpu:0 learning").found, ContainsRegex(kLearned));
  EXPECT_FALSE(std::filesystem::exists(machine_.path("trainmark home")));
  EXPECT_FALSE(std::filesystem::exists(machine_.path("home")));
}

TEST_F(WithCard, AMissingNvrtcIsAWarningThatNamesAttention) {
  EXPECT_THAT(machine_.doctor().names(Status::kOk), Contains("NVRTC"));
  machine_.uninstall("libnvrtc");
  const Visit visit = machine_.doctor();
  EXPECT_EQ(visit.ended.status, 0);
  EXPECT_THAT(visit.names(Status::kWarning), Contains("NVRTC"));
  EXPECT_THAT(visit.check("NVRTC").found, HasSubstr("cuDNN has no attention"));
  EXPECT_THAT(visit.check("NVRTC").fix, HasSubstr("nvidia-cuda-nvrtc"));
}

TEST_F(WithCard, ABrokenCardDoesNotCondemnTheOther) {
  const std::string card = supported_capability();
  machine_.pretend("CARDS", card + ":16384:46," + card);
  const Visit visit = machine_.doctor();
  EXPECT_THAT(visit.names(Status::kFault), ElementsAre("gpu:0 kernel"));
  EXPECT_THAT(visit.names(Status::kOk), Contains("gpu:1 convolution"));

  machine_.set("CUDA_VISIBLE_DEVICES", "1");
  const Visit chosen = machine_.doctor();
  EXPECT_EQ(chosen.ended.status, 0) << chosen.ended.err;
  EXPECT_THAT(chosen.names(Status::kOk), Contains("gpu:1 convolution"));
}

TEST_F(WithCard, AHungDriverIsGivenUp) {
  machine_.pretend("FAIL", "cuInit=hang");
  const Visit visit = machine_.doctor({"--quick", "--timeout", "2"});
  EXPECT_EQ(visit.ended.status, 1);
  EXPECT_THAT(visit.check("driver").found, HasSubstr("there was no answer for 2 s"));
  EXPECT_THAT(visit.check("driver").fix, HasSubstr("--timeout"));
}

TEST_F(WithCard, CtrlCEndsAHungProbeWithoutBlamingIt) {
  sandbox::Process doctor(
      {TRAINMARK_EXECUTABLE, "doctor", "--timeout", "3600"},
      {{"LD_LIBRARY_PATH", machine_.path("lib")}, {"TRAINMARK_STANDIN_FAIL", "cuInit=hang"}});
  ASSERT_TRUE(doctor.wait_for("trainmark"));
  kill(doctor.id(), SIGINT);
  const sandbox::Ended ended = doctor.finish();
  EXPECT_EQ(ended.status, 130);
  EXPECT_THAT(ended.out, Not(HasSubstr("fault")));
}

TEST_F(WithCard, TextFromTheEnvironmentCannotDriveTheTerminal) {
  machine_.set("CUDA_VISIBLE_DEVICES", "\x1b[2J\xff");
  const Visit visit = machine_.doctor();
  EXPECT_THAT(visit.names(Status::kFault), ElementsAre("devices"));
  EXPECT_THAT(visit.ended.err, Not(HasSubstr("\x1b")));
}

TEST_F(WithCard, WslsOwnDriverIsFoundOffThePath) {
  if (has_real_driver()) GTEST_SKIP() << "a driver is installed here";
  machine_.uninstall("libcuda");
  machine_.uninstall("libnvidia");
  machine_.install_driver("root/usr/lib/wsl/lib");
  machine_.write("root/dev/dxg");
  const Visit visit = machine_.doctor();
  EXPECT_EQ(visit.ended.status, 0) << visit.ended.err;
  EXPECT_EQ(visit.check("driver").status, Status::kOk);
}

TEST_F(WithCard, LibrariesOffThePathAreFoundUsedAndNamed) {
  const struct {
    std::string variable, value, cudnn, cublas, origin;
  } places[] = {
      {"CUDNN_HOME", "cü dnn", "cü dnn/lib", "cü dnn/lib", "CUDNN_HOME"},
      {"TRAINMARK_WHEELS", "site", "site/nvidia/cudnn/lib", "site/nvidia/cu13/lib",
       "pip's NVIDIA wheels"},
      {"CUDA_PATH", "toolkit", "toolkit/lib64", "toolkit/targets/x86_64-linux/lib", "CUDA_PATH"},
      {"CONDA_PREFIX", "conda", "conda/lib", "conda/lib", "a conda environment"},
      {"VIRTUAL_ENV", "venv", "venv/lib/python3.12/site-packages/nvidia/cudnn/lib",
       "venv/lib/python3.12/site-packages/nvidia/cu13/lib", "pip's NVIDIA wheels"},
      {"HOME", "home", "home/.local/lib/python3.9/site-packages/nvidia/cudnn/lib",
       "home/.local/lib/python3.9/site-packages/nvidia/cublas/lib", "pip's NVIDIA wheels"},
      {"HOME", "home", "root/usr/local/cuda-13.1/lib64", "root/usr/local/cuda-13.1/lib64",
       "NVIDIA's default folders"},
  };
  for (const auto& place : places) {
    SCOPED_TRACE(place.cudnn);
    MadeUpMachine machine;
    machine.make_healthy();
    machine.uninstall("libcudnn");
    machine.uninstall("libcublas");
    machine.install_cudnn(place.cudnn);
    machine.install_cublas(place.cublas);
    machine.set(place.variable, machine.path(place.value));
    const Visit visit = machine.doctor();
    EXPECT_EQ(visit.ended.status, 0) << visit.ended.err;
    const std::string from = " (not on the path; found through " + place.origin + ")";
    EXPECT_THAT(visit.check("cuDNN").found,
                HasSubstr(machine.path(place.cudnn + "/libcudnn.so.9") + from));
    EXPECT_THAT(visit.check("cuBLAS").found,
                HasSubstr(machine.path(place.cublas + "/libcublas.so.13") + from));
    if (&place != places) continue;
    const sandbox::Ended verify = machine.trainmark({"verify", "--device", "gpu", "8-small"});
    EXPECT_EQ(verify.status, 0) << verify.err;
  }
}

TEST_F(WithCard, TheSystemsLibraryPathIsRead) {
  machine_.uninstall("libcudnn");
  machine_.install_cudnn("root/opt/nvidia");
  machine_.write("root/etc/ld.so.conf.d/cudnn.conf", "# cuDNN\n/opt/nvidia\n");
  EXPECT_THAT(machine_.doctor().check("cuDNN").found,
              HasSubstr("opt/nvidia/libcudnn.so.9 (found through the system's library path)"));
}

TEST_F(WithCard, WhatTheFixInstallsMendsABrokenInstallation) {
  machine_.uninstall("libcudnn_ops");
  EXPECT_THAT(machine_.doctor().check("cuDNN ops").fix,
              HasSubstr("--target '" + machine_.path("trainmark home/libraries") + "'"));
  machine_.install_cudnn("trainmark home/libraries/nvidia/cudnn/lib");
  const Visit visit = machine_.doctor();
  EXPECT_THAT(visit.names(Status::kFault), IsEmpty());
  EXPECT_THAT(visit.check("cuDNN").found, HasSubstr("trainmark's own copy"));
}

TEST_F(WithCard, OfSeveralToolkitsTheNewestThatTheDriverRunsIsTaken) {
  machine_.uninstall("libcudnn");
  machine_.uninstall("libcublas");
  for (const auto& [release, major] :
       std::map<std::string, int>{{"12.9", 12}, {"12.10", 12}, {"13.0", 13}}) {
    machine_.install_cudnn("root/usr/local/cuda-" + release + "/lib64");
    machine_.install_cublas("root/usr/local/cuda-" + release + "/lib64", major);
  }
  EXPECT_THAT(machine_.doctor().check("cuDNN").found, HasSubstr("cuda-13.0/"));
  machine_.pretend("CUDA", "12.9");
  machine_.pretend("CUDNN_CUDA", "12.9");
  const Visit visit = machine_.doctor();
  EXPECT_THAT(visit.check("cuDNN").found, HasSubstr("cuda-12.10/"));
  EXPECT_THAT(visit.check("cuBLAS").found, HasSubstr("cuda-12.10/lib64/libcublas.so.12"));
}

}  // namespace
}  // namespace trainmark::doctor
