// One error has many causes. Each scene here differs from its neighbours in the evidence alone.

#include <gmock/gmock.h>

#include <filesystem>

#include "tests/tools/doctor/diagnosis/scenes.h"

namespace trainmark::doctor {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

constexpr const char* kFirstInstance = "MIG-a0fded01-2345-6789-abcd-ef000a80ff10";
constexpr const char* kRtx5090 = "0x2b85";
constexpr const char* kGtx1080Ti = "0x1b06";
constexpr const char* kLibraries = "pip install|cuDNN";
constexpr const char* kUnsetting = "[Uu]nset";

void fail_to_open(Machine& m, const std::string& status) {
  m.pretend("FAIL", "cuDevicePrimaryCtxRetain=" + status);
}

void fail_to_start(Machine& m, const std::string& status) { m.pretend("FAIL", "cuInit=" + status); }

void enter_job(Machine& m) { m.set("SLURM_JOB_ID", "17"); }

void enter_container(Machine& m) {
  m.write("root/.dockerenv");
  for (const char* file : {"nvidiactl", "nvidia-uvm", "nvidia0"})
    m.write(std::string("root/dev/") + file);
}

void enter_pod(Machine& m) { m.write("root/run/secrets/kubernetes.io/serviceaccount/namespace"); }

/// Puts in another card, which the driver does not bind to.
void swap_card(Machine& m, const std::string& device_id) {
  m.write("root/sys/bus/pci/devices/0000:41:00.0/device", device_id + "\n");
  m.pretend("CARDS", "");
}

void load_module(Machine& m, const std::string& release, const std::string& kind) {
  m.write("root/proc/driver/nvidia/version",
          "NVRM version: NVIDIA UNIX " + kind + "  " + release + "  Release Build\n");
  m.pretend("DRIVER", release);
}

void load_open_module(Machine& m) { load_module(m, "580.65.06", "Open Kernel Module for x86_64"); }

void unload_module(Machine& m, const std::string& installed_modules) {
  std::filesystem::remove_all(m.path("root/proc/driver"));
  m.plug_in_card("");
  m.pretend("CARDS", "");
  m.write("root/proc/sys/kernel/osrelease", "6.8.0-60-generic\n");
  m.write("root/lib/modules/6.8.0-60-generic/modules.dep",
          "kernel/drivers/video/fbdev/nvidia/nvidiafb.ko.zst:\n" + installed_modules);
}

void set_secure_boot(Machine& m, char state) {
  m.write("root/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c",
          std::string("\6\0\0\0", 4) + state);
}

void limit(Machine& m, const std::string& line) {
  m.write("root/proc/self/limits",
          "Max stack size            8388608              unlimited\n" + line);
}

void limit_address_space(Machine& m) {
  limit(m, "Max address space         8589934592           unlimited            bytes\n");
}

/// Moves the driver's library. The loader still finds it as lib/libcuda.so.1.
void move_libcuda(Machine& m, const std::string& file) {
  m.write(file);
  std::filesystem::rename(m.path("lib/libcuda.so.1"), m.path(file));
  std::filesystem::create_symlink(m.path(file), m.path("lib/libcuda.so.1"));
}

// clang-format off
constexpr Scene kFaultsWithEvidence[] = {
    {"EccError", [](Machine& m) { fail_to_open(m, "214"); },
     "gpu:0 kernel", "ECC could not correct", "hardware's fault", true, false, kLibraries},
    {"EccErrorThatNvmlCounts", [](Machine& m) { fail_to_open(m, "214"); m.pretend("HEALTH", "0:ecc"); },
     "gpu:0 kernel", "counts 2 uncorrected ECC errors", "nvidia-smi -r -i 0", true, false, kLibraries},
    {"EccErrorWithARepairPending",
     [](Machine& m) { fail_to_open(m, "214"); m.pretend("HEALTH", "0:repair_pending"); },
     "gpu:0 kernel", "waits for a reset", "nvidia-smi -r -i 0", true, false, kLibraries},
    {"EccErrorBehindALibrarysStatus",
     [](Machine& m) { m.pretend("FAIL", "cudnnCreate=4000"); m.pretend("HEALTH", "0:ecc"); },
     "gpu:0 kernel", "uncorrected ECC errors", "nvidia-smi -r -i 0", true, false, "pip install"},
    {"EccErrorInAJob",
     [](Machine& m) { fail_to_open(m, "214"); m.pretend("HEALTH", "0:ecc"); enter_job(m); },
     "gpu:0 kernel", "ECC", "Slurm job, so leave what needs root to the cluster's administrators"},
    {"NvlinkError", [](Machine& m) { fail_to_open(m, "220"); },
     "gpu:0 kernel", "NVLink", "nvidia-smi nvlink", true, false, kLibraries},
    {"KernelCrashes", [](Machine& m) { m.pretend("FAIL", "cuLaunchKernel=719"); },
     "gpu:0 kernel", "a kernel crashed", "in order: (1) If other CUDA programs work", true, false, "pip"},
    {"FallenOffTheBus", [](Machine& m) { fail_to_start(m, "999"); m.pretend("HEALTH", "0:15"); },
     "driver", "gpu:0 has fallen off the bus", "Power the machine off", true, false, "suspend"},
    {"FallenOffTheBusWithoutNvml",
     [](Machine& m) {
       m.uninstall("libnvidia"); m.pretend("CARDS", "");
       m.write("root/sys/bus/pci/devices/0000:41:00.0/config", std::string(64, '\xff'));
     },
     "driver", "0000:41:00.0 has fallen off the bus", "Power the machine off"},
    {"DriverDiesOfALostCard", [](Machine& m) { fail_to_start(m, "abort"); m.pretend("HEALTH", "0:999"); },
     "driver", "gpu:0 does not answer", "Power the machine off"},
    {"PowerCableLoose", [](Machine& m) { m.pretend("HEALTH", "0:8"); },
     "driver", "gpu:0 lacks power", "power cables"},
    {"NoInterrupts", [](Machine& m) { m.pretend("HEALTH", "0:11"); },
     "driver", "gets no interrupts", "firmware"},
    {"ResetRequired", [](Machine& m) { m.pretend("HEALTH", "0:16"); },
     "driver", "gpu:0 needs a reset", "nvidia-smi -r -i 0"},

    {"ProhibitedMode", [](Machine& m) { m.pretend("COMPUTE_MODE", "2"); },
     "gpu:0 kernel", "its compute mode is Prohibited", "nvidia-smi -i 0 -c DEFAULT"},
    {"ExclusiveModeWithAnUnseenHolder",
     [](Machine& m) { m.pretend("COMPUTE_MODE", "3"); fail_to_open(m, "46"); },
     "gpu:0 kernel", "Exclusive Process", "(1) A process that does not show here"},
    {"UnavailableInTheDefaultMode", [](Machine& m) { fail_to_open(m, "46"); },
     "gpu:0 kernel", "though its compute mode is Default", "in order: (1) The card has had a fault",
     true, false, "xclusive|-c DEFAULT|licence"},
    {"UnavailableWithoutNvml", [](Machine& m) { fail_to_open(m, "46"); m.uninstall("libnvidia"); },
     "gpu:0 kernel", "Default", "(2) This is a virtual GPU without a licence"},
    {"UnlicensedVgpu", [](Machine& m) { fail_to_open(m, "46"); m.pretend("HEALTH", "0:unlicensed"); },
     "gpu:0 kernel", "this virtual GPU has no licence", "vGPU licence", true, false, "xclusive|-c DEFAULT"},
    {"UnlicensedVgpuAtTheStart",
     [](Machine& m) { fail_to_start(m, "801"); m.pretend("HEALTH", "0:unlicensed"); },
     "driver", "this virtual GPU has no licence", "vGPU licence"},
    {"LicensedVgpuWithoutCuda", [](Machine& m) { fail_to_open(m, "801"); m.pretend("HEALTH", "0:vgpu"); },
     "gpu:0 kernel", "error 801", "(1) This virtual GPU's profile", true, false, "licence"},
    {"DisplayWatchdog", [](Machine& m) { m.pretend("FAIL", "cuLaunchKernel=702"); m.pretend("WATCHDOG", "1"); },
     "gpu:0 kernel", "while it drives a display", "drive the display from another"},
    {"TimeoutWithoutADisplay", [](Machine& m) { m.pretend("FAIL", "cuLaunchKernel=702"); },
     "gpu:0 kernel", "no display's watchdog is on", "dmesg", true, false, "drive the display"},
    {"MpsServerGone", [](Machine& m) { fail_to_start(m, "805"); m.set("CUDA_MPS_PIPE_DIRECTORY", "/tmp/mps"); },
     "driver", "CUDA_MPS_PIPE_DIRECTORY is /tmp/mps", "nvidia-cuda-mps-control", true, false, "eboot"},
    {"JitForbidden", [](Machine& m) { m.pretend("FAIL", "cuModuleLoadData=223"); },
     "gpu:0 kernel", "forbidden to compile", "CUDA_DISABLE_PTX_JIT", true, false, kLibraries},
    {"NvswitchOnTheBus",
     [](Machine& m) {
       fail_to_start(m, "802");
       m.write("root/sys/bus/pci/devices/0000:05:00.0/vendor", "0x10de\n");
       m.write("root/sys/bus/pci/devices/0000:05:00.0/class", "0x068000\n");
     },
     "driver", "this machine has an NVSwitch", "nvidia-fabricmanager", true, false, "Likely"},
    {"UnknownStateWithoutASuspend",
     [](Machine& m) { fail_to_start(m, "999"); m.write("root/sys/power/suspend_stats/success", "0\n"); },
     "driver", "error 999", "(1) The card has had a fault", true, false, "suspend"},
    {"UnknownStateAfterASuspend",
     [](Machine& m) { fail_to_start(m, "999"); m.write("root/sys/power/suspend_stats/success", "2\n"); },
     "driver", "the machine has been suspended", "(1) A suspend"},
    {"NoUvmFile", [](Machine& m) { fail_to_start(m, "999"); m.write("root/dev/nvidiactl"); },
     "driver", "/dev/nvidia-uvm is missing", "nvidia-modprobe -u", true, false, "suspend"},

    {"Rtx50UnderTheClosedModule", [](Machine& m) { swap_card(m, kRtx5090); },
     "driver", "needs NVIDIA's open kernel module, and the proprietary one is loaded",
     "nvidia-driver-580-open", true, false, "may not support"},
    {"Rtx50UnderTheOpenModule", [](Machine& m) { swap_card(m, kRtx5090); load_open_module(m); },
     "devices", "sees no device", "Above 4G Decoding", true, false, "open kernel module"},
    {"Rtx50UnderAnOldDriver",
     [](Machine& m) { swap_card(m, kRtx5090); load_module(m, "550.54.14", "Open Kernel Module for x86_64"); },
     "driver", "needs driver 570 with the open kernel module, and this is 550", "570 or newer"},
    {"Rtx50WithNoDriver", [](Machine& m) { swap_card(m, kRtx5090); remove_driver(m); m.plug_in_card(""); },
     "driver", "the card has no driver", "570 or newer with the open kernel module", true, true, "525"},
    {"Gtx10UnderTheOpenModule", [](Machine& m) { swap_card(m, kGtx1080Ti); load_open_module(m); },
     "driver", "needs NVIDIA's proprietary kernel module", "580 with the proprietary"},
    {"Gtx10UnderTooNewADriver",
     [](Machine& m) { swap_card(m, kGtx1080Ti); unload_module(m, ""); m.pretend("DRIVER", "590.44.01"); },
     "driver", "its last driver is 580, and this is 590", "580 with the proprietary", true, false, "or newer"},
    {"TeslaK80", [](Machine& m) { swap_card(m, "0x102d"); },
     "driver", "no driver for CUDA 12 supports it", "--device cpu"},
    {"KernelWithoutTheModule", [](Machine& m) { unload_module(m, ""); set_secure_boot(m, 1); },
     "driver", "the running kernel has none", "dkms autoinstall", true, false, "Secure Boot"},
    {"SecureBootOn",
     [](Machine& m) { unload_module(m, "updates/dkms/nvidia.ko.zst:\n"); set_secure_boot(m, 1); },
     "driver", "Secure Boot is on", "(1) Secure Boot refuses", true, false, "dkms"},
    {"SecureBootOff",
     [](Machine& m) { unload_module(m, "updates/nvidia-current-uvm.ko: x.ko\n"); set_secure_boot(m, 0); },
     "driver", "module is not loaded", "modprobe nvidia", true, false, "Secure Boot|dkms"},
    {"StrayLibcuda", [](Machine& m) { move_libcuda(m, "old/libcuda.so.535.54.03"); fail_to_start(m, "803"); },
     "driver", "old/libcuda.so.535.54.03 is of another version than the rest of the driver (580.65.06)",
     "Remove that file", true, false, "eboot"},
    {"CompatLibraryOlderThanTheHost",
     [](Machine& m) { move_libcuda(m, "compat/libcuda.so.570.26"); fail_to_start(m, "803"); },
     "driver", "forward-compatibility library that does not suit", "cuda/compat", true, false, "eboot"},

    {"MigModeWithoutInstances", [](Machine& m) { m.pretend("MIG", "0:0"); },
     "devices", "gpu:0 is in MIG mode, with no instance", "nvidia-smi -i 0 -mig 0"},
    {"ValidMigInstanceThatCudaCannotOpen",
     [](Machine& m) {
       enter_job(m); m.pretend("MIG", "0:4096"); fail_to_start(m, "100");
       m.set("CUDA_VISIBLE_DEVICES", kFirstInstance);
     },
     "devices", "the variable is right", "/dev/nvidia-caps", true, false, "[Uu]nset|not a list"},
    {"MigInstanceInTheOldSpelling",
     [](Machine& m) {
       m.pretend("MIG", "0:4096");
       m.set("CUDA_VISIBLE_DEVICES", "MIG-GPU-a0feed01-2345-6789-abcd-ef000a80ff10/7/0");
     },
     "devices", "the variable is right", "/dev/nvidia-caps", true, false, "[Uu]nset|not a list"},
    {"MigInstanceThatNvmlCannotCheck",
     [](Machine& m) { m.uninstall("libnvidia"); m.set("CUDA_VISIBLE_DEVICES", kFirstInstance); },
     "devices", "CUDA cannot open the MIG instance", "(1) That UUID", true, false, "[Uu]nset|is right"},
    {"StaleMigInstanceInAJob",
     [](Machine& m) { enter_job(m); m.pretend("MIG", "0:4096"); m.set("CUDA_VISIBLE_DEVICES", "MIG-0123"); },
     "devices", "names a MIG instance that is not here", "as Slurm sets it", true, false, kUnsetting},
    {"AnotherMachinesUuid", [](Machine& m) { m.set("CUDA_VISIBLE_DEVICES", "GPU-0123"); },
     "devices", "names a card that is not here", "unset CUDA_VISIBLE_DEVICES"},
    {"HiddenUnderAForwardCompatibleLibrary",
     [](Machine& m) { move_libcuda(m, "usr/libcuda.so.590.44.01"); m.set("CUDA_VISIBLE_DEVICES", "-1"); },
     "devices", "hides every card", "unset CUDA_VISIBLE_DEVICES"},
    {"ACardNamedTwice", [](Machine& m) { m.set("CUDA_VISIBLE_DEVICES", "0,0"); fail_to_start(m, "101"); },
     "devices", "names a card twice", "unset CUDA_VISIBLE_DEVICES"},
    {"HostsNumberInAJob", [](Machine& m) { enter_job(m); m.set("CUDA_VISIBLE_DEVICES", "3"); },
     "devices", "this job has 1 card, numbered from 0", "take that line out", true, false, kUnsetting},
    {"JobWithAnEmptyVariable", [](Machine& m) { m.set("LSB_JOBID", "5"); m.set("CUDA_VISIBLE_DEVICES", ""); },
     "devices", "a job that was given no GPU", "Ask LSF for a GPU (`-gpu num=1`)", true, false, kUnsetting},
    {"JobWithNoDevFiles", [](Machine& m) { enter_job(m); m.set("CUDA_VISIBLE_DEVICES", "NoDevFiles"); },
     "devices", "a job that was given no GPU", "--gres=gpu:1", true, false, kUnsetting},
    {"JobWithoutAGpu", [](Machine& m) { enter_job(m); m.pretend("CARDS", ""); },
     "driver", "this Slurm job was given no GPU", "--gres=gpu:1", true, false, "sudo"},

    {"PodWithoutAGpu", [](Machine& m) { enter_pod(m); remove_driver(m); },
     "driver", "this pod was started without a GPU", "nvidia.com/gpu: 1", true, true, "docker run"},
    {"ContainerWithoutCompute",
     [](Machine& m) { enter_container(m); m.uninstall("libcuda"); m.set("NVIDIA_DRIVER_CAPABILITIES", "utility"); },
     "driver", "NVIDIA_DRIVER_CAPABILITIES is 'utility'", "compute,utility", true, true},
    {"ApptainerWithoutNv", [](Machine& m) { enter_container(m); m.uninstall("libcuda"); },
     "driver", "device files, but not the driver's library", "apptainer run --nv", true, true},
    {"PodThatLostItsGpu",
     [](Machine& m) { enter_container(m); enter_pod(m); m.pretend("FAIL", "cuInit=100,nvmlInit=999"); },
     "driver", "has lost its access to the GPU", "daemon-reload"},
    {"FaultSeenFromAContainer", [](Machine& m) { enter_container(m); m.pretend("HEALTH", "0:16"); },
     "driver", "needs a reset", "to be done on the host"},
    {"BlockedByACgroup", [](Machine& m) { m.pretend("FAIL", "cuInit=100,nvmlInit=17"); },
     "driver", "a cgroup keeps this process from the driver", "inside a job that has a GPU"},
    {"NotInTheVideoGroup", [](Machine& m) { m.pretend("FAIL", "cuInit=100,nvmlInit=4"); },
     "driver", "this user may not read and write /dev/nvidia*", "usermod"},
    {"AddressSpaceLimit", [](Machine& m) { limit_address_space(m); fail_to_start(m, "2"); },
     "driver", "error 2", "(1) The address space is limited to 8.0 GiB"},
    {"FewOpenFiles",
     [](Machine& m) { limit(m, "Max open files            32     4096   files\n"); fail_to_start(m, "304"); },
     "driver", "error 304", "(1) Only 32 files may be open"},
    {"FewThreads",
     [](Machine& m) {
       m.write("root/proc/self/cgroup", "0::/\n"); m.write("root/sys/fs/cgroup/pids.max", "16\n");
       fail_to_open(m, "304");
     },
     "gpu:0 kernel", "error 304", "(1) Only 16 processes and threads", true, false, kLibraries},

    {"NearlyFull", [](Machine& m) { m.pretend("TAKEN_MIB", "16383"); m.pretend("OTHER_PROCESSES", "2"); },
     "gpu:0 kernel", "nearly full: 1.0 MiB of its 16.0 GiB is free, and 2 other processes",
     "Wait for the card", false, false, "0\\.0+ GiB"},
    {"TooFullForAContext", [](Machine& m) { m.pretend("TAKEN_MIB", "16300"); fail_to_open(m, "2"); },
     "gpu:0 kernel", "84.0 MiB of its 16.0 GiB is free, though no other compute process shows", "fuser"},
    // This leaves room to reach cuBLAS, whose workspace is 32 MiB a stream on the newest cards.
    {"TooFullForCublas", [](Machine& m) { m.pretend("TAKEN_MIB", "15800"); m.pretend("FAIL", "cublasCreate=1"); },
     "gpu:0 kernel", "the card is nearly full", "nvidia-smi", true, false, "pip install"},
    {"OutOfMemoryOnAnEmptyCard", [](Machine& m) { limit_address_space(m); fail_to_open(m, "2"); },
     "gpu:0 kernel", "yet 16.0 GiB of the card's memory is free", "(1) The address space is limited",
     true, false, "programs that use the card|hold the card"},
    {"OutOfMemoryOnABusyCard", [](Machine& m) { m.pretend("TAKEN_MIB", "15360"); fail_to_open(m, "2"); },
     "gpu:0 kernel", "error 2", "(1) Other programs hold the card's memory", true, false, "yet"},
    {"RemappingFailed", [](Machine& m) { m.pretend("HEALTH", "0:remapping_failed"); },
     "gpu:0 health", "has failed to remap bad memory", "have the card replaced", false},
};

constexpr Scene kWarningsWithEvidence[] = {
    {"EccErrorsOnAWorkingCard", [](Machine& m) { m.pretend("HEALTH", "0:ecc"); },
     "gpu:0 health", "counts 2 uncorrected ECC errors", "nvidia-smi -r -i 0"},
    {"UnlicensedVgpuThatWorks", [](Machine& m) { m.pretend("HEALTH", "0:unlicensed"); },
     "gpu:0 licence", "slows it down", "vGPU licence"},
    {"APartOfTheCardUnderMps", [](Machine& m) { m.set("CUDA_MPS_ACTIVE_THREAD_PERCENTAGE", "25"); },
     "MPS", "is 25", "ask for all of it"},
    {"NvmlForbidden", [](Machine& m) { m.pretend("FAIL", "nvmlInit=4"); },
     "driver", "error 4: this user may not use the driver", "administrator", true, false, "install"},
    {"PartlyWrongVariableInAJob", [](Machine& m) { enter_job(m); m.set("CUDA_VISIBLE_DEVICES", "0,3"); },
     "devices", "its entry 2 is out of range", "as Slurm sets it", true, false, kUnsetting},
    {"Rtx50BesideAnotherCard",
     [](Machine& m) {
       const std::string slot = "root/sys/bus/pci/devices/0000:42:00.0/";
       m.write(slot + "vendor", "0x10de\n"); m.write(slot + "class", "0x030000\n");
       m.write(slot + "device", kRtx5090);
     },
     "devices", "1 of the 2 cards on the bus, since the card at 0000:42:00.0 is of the RTX 50",
     "open kernel module"},
};
// clang-format on

INSTANTIATE_TEST_SUITE_P(Evidence, Fault, testing::ValuesIn(kFaultsWithEvidence));
INSTANTIATE_TEST_SUITE_P(Evidence, Warning, testing::ValuesIn(kWarningsWithEvidence));

class Evidence : public testing::Test {
 protected:
  void SetUp() override {
    if (!has_standins()) GTEST_SKIP() << "this build has no stand-ins";
    machine_.make_healthy();
    machine_.set("TRAINMARK_GPU_UNTUNED", "1");
  }

  Machine machine_;
};

TEST_F(Evidence, OfOneCardIsNeverHeldAgainstAnother) {
  const std::string card = supported_capability();
  machine_.pretend("CARDS", card + "," + card + ":16384:46," + card);
  machine_.pretend("HEALTH", "0:15,2:ecc,2:unlicensed");
  const Visit visit = machine_.doctor();
  EXPECT_THAT(visit.names(Status::kFault), ElementsAre("gpu:1 kernel", "gpu:0 health"));
  EXPECT_THAT(visit.check("gpu:1 kernel").found,
              AllOf(Not(HasSubstr("ECC")), Not(HasSubstr("licence")), Not(HasSubstr("the bus"))));

  machine_.set("CUDA_VISIBLE_DEVICES", "GPU-a2");
  EXPECT_THAT(machine_.doctor().names(Status::kFault), IsEmpty());
}

TEST_F(Evidence, AFreeCardInExclusiveModeIsHealthy) {
  machine_.pretend("COMPUTE_MODE", "3");
  machine_.pretend("HEALTH", "0:vgpu");
  const Visit visit = machine_.doctor();
  EXPECT_THAT(visit.names(Status::kFault), IsEmpty());
  EXPECT_THAT(visit.names(Status::kWarning), Not(testing::Contains(testing::StartsWith("gpu"))));
}

TEST_F(Evidence, ARunOnANearlyFullCardSaysSoInUnitsThatShow) {
  machine_.pretend("TAKEN_MIB", "16383");
  const sandbox::Ended run = machine_.trainmark({"--device", "gpu", "--tests", "8-small"});
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.err, HasSubstr("note: gpu:0: the card is nearly full: 1.0 MiB of its 16.0 GiB"));
  EXPECT_THAT(run.out + run.err, AllOf(HasSubstr("out of memory"), Not(HasSubstr("0.00 GiB"))));
}

}  // namespace
}  // namespace trainmark::doctor
