#include "platform/processor_model.h"

#include "platform/arm_cores.h"
#include "tests/platform/made_up_system.h"

namespace trainmark::platform {
namespace {

using MadeUpProcessor = MadeUpSystem;

TEST_F(MadeUpProcessor, HasItsModelAndItsHypervisorReadFromCpuinfo) {
  root_.write("proc/cpuinfo",
              "processor\t: 0\nvendor_id\t: AuthenticAMD\ncpu family\t: 26\nmodel\t\t: 2\n"
              "model name\t: AMD EPYC\nflags\t\t: fpu avx2 hypervisor\n");
  EXPECT_EQ(processor_model().vendor, "AuthenticAMD");
  EXPECT_EQ(processor_model().family, 26);
  EXPECT_EQ(processor_model().model, 2);
  EXPECT_TRUE(is_virtual_machine());
  root_.write("proc/cpuinfo", "flags\t\t: fpu avx2\n");
  EXPECT_FALSE(is_virtual_machine());
}

TEST(ArmCores, AreNamedOnlyWhereArmItselfMadeThem) {
  EXPECT_EQ(arm_core_name("0x41", "0xd4f"), "Arm Neoverse V2");
  EXPECT_EQ(arm_core_name("0xc0", "0xd4f"), "Arm CPU (implementer 0xc0, part 0xd4f)");
}

TEST_F(MadeUpProcessor, HasItsBaseClockReadFromTheBestSourceThatThereIs) {
  EXPECT_EQ(base_clock_mhz(), 0);
  root_.write("proc/cpuinfo", "model name\t: Intel(R) Xeon(R) Gold 6148 CPU @ 2.40GHz\n");
  root_.write("sys/devices/system/cpu/cpu0/acpi_cppc/nominal_freq", "0\n");
  EXPECT_EQ(base_clock_mhz(), 2400);
  root_.write("sys/devices/system/cpu/cpu0/acpi_cppc/nominal_freq", "2450\n");
  EXPECT_EQ(base_clock_mhz(), 2450);
  root_.write("sys/devices/system/cpu/cpu0/cpufreq/base_frequency", "2500000\n");
  EXPECT_EQ(base_clock_mhz(), 2500);
}

}  // namespace
}  // namespace trainmark::platform
