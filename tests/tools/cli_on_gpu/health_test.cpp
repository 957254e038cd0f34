// These tests run `trainmark health` on stand-in cards, whose loads take a virtual clock's time.

#include <iterator>
#include <regex>

#include "results/health/health_json.h"
#include "tests/tools/cli_on_gpu/on_standins.h"

namespace trainmark {
namespace {

using enum HealthVerdict;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

struct Checked : sandbox::Ended {
  HealthResult result;
};

std::vector<std::string> codes(const DeviceHealth& device) {
  std::vector<std::string> all;
  all.reserve(device.findings.size());
  for (const HealthFinding& finding : device.findings) all.push_back(finding.code);
  return all;
}

class Health : public OnStandins {
 protected:
  void SetUp() override {
    if (std::string_view(CARD) != "9.0") GTEST_SKIP() << "this build has no code for older cards";
    environment_.erase("CUDA_VISIBLE_DEVICES");
  }

  /// The impatient build has one tiny training test, in place of three that are slow to emulate.
  Checked check(const std::string& cards, const std::string& staged, const std::string& flags = "",
                const char* program = IMPATIENT_EXECUTABLE) {
    set("CARDS", cards);
    set("HEALTH", staged);
    Checked checked{run({program}, "health --device gpu --json - " + flags)};
    // The stand-ins log a staged fault as they do a mistake.
    const std::regex staged_fault(".*as the HEALTH setting asks\n");
    const std::string log = platform::read_file(folder_ / "refusals").value_or("");
    folder_.write("refusals", std::regex_replace(log, staged_fault, ""));
    checked.result = parse_health_results(checked.out).at(0);
    return checked;
  }
};

TEST_F(Health, SetsEachFigureOfASoundCardBesideItsPeakAndItsSiblings) {
  const Checked checked = check("rtx4090,rtx4090,t4", "", "--identify");
  EXPECT_THAT(checked, ExitsWith(0));
  ASSERT_EQ(checked.result.devices.size(), 3);
  const DeviceHealth &card = checked.result.devices[1], &old = checked.result.devices[2];
  const std::pair<const char*, double> peaks[] = {
      {measure::kFp32, 82'600},       {measure::kTf32, 82'600},
      {measure::kBf16, 165'200},      {measure::kMemoryBandwidth, 1008},
      {measure::kHostToDevice, 31.5}, {measure::kDeviceToHost, 31.5}};
  for (const auto& [name, peak] : peaks) {
    SCOPED_TRACE(name);
    const HealthMeasure* rate = card.find_measure(name);
    ASSERT_NE(rate, nullptr);
    EXPECT_NEAR(rate->expected.value(), peak, 0.01 * peak);
    EXPECT_NEAR(rate->value, 0.8 * peak, 0.15 * peak);
    EXPECT_NEAR(rate->siblings.value(), rate->value, 0.01 * peak);
  }
  EXPECT_EQ(card.measures.back().unit, "samples/s");
  EXPECT_EQ(card.telemetry.at("pcie_generation"), 4);
  EXPECT_EQ(card.setup.at("gpu_index"), "1");
  EXPECT_EQ(old.find_measure(measure::kTf32), nullptr);
  EXPECT_NE(old.find_measure(measure::kFp16), nullptr);
  EXPECT_FALSE(old.find_measure(measure::kFp32)->siblings);
}

class HealthOfLinks : public Health {
 protected:
  HealthOfLinks() { environment_.insert({{"TRY_LINKS", "1"}, {"TMPDIR", folder_.path()}}); }
};

TEST_F(HealthOfLinks, EachPairIsHeldToItsNvlinksAndTheSlowCardAloneIsBlamed) {
  const Checked checked =
      check("h100,h100,h100", "0:nvlinks=18,1:nvlinks=18:peer_speed=0.1,2:nvlinks=18");
  EXPECT_THAT(checked, ExitsWith(1));
  const std::vector<DeviceHealth>& cards = checked.result.devices;
  EXPECT_THAT(codes(cards.at(0)), IsEmpty());
  EXPECT_THAT(codes(cards.at(1)), ElementsAre("slow_peer_link"));
  EXPECT_THAT(cards[1].cause, HasSubstr("2 slow links, to gpu:0, gpu:2."));
  const HealthMeasure* sound = cards[0].find_measure("link_gpu:2");
  const HealthMeasure* ring = cards[2].find_measure(measure::kAllReduce);
  ASSERT_TRUE(sound != nullptr && ring != nullptr);
  EXPECT_EQ(sound->expected, 450);
  EXPECT_NEAR(sound->value, 360, 60);
  EXPECT_NEAR(ring->value, 36, 2);
}

TEST_F(HealthOfLinks, AWrongSumIsAFault) {
  set("FAULT", "all_reduce_errs");
  const Checked checked = check("rtx4090,rtx4090", "");
  EXPECT_THAT(codes(checked.result.devices.at(0)), IsEmpty());
  EXPECT_THAT(codes(checked.result.devices.at(1)), Contains("wrong_results"));
  EXPECT_NEAR(checked.result.devices[0].find_measure("link_gpu:1")->expected.value(), 31.5, 0.1);
}

TEST_F(HealthOfLinks, AFailureOfNcclEndsTheTrialAndIsNoFaultOfACard) {
  set("FAIL", "ncclGetUniqueId=2");
  const Checked checked = check("rtx4090,rtx4090", "");
  EXPECT_THAT(checked, ExitsWith(4));
  EXPECT_TRUE(checked.result.finished);
  EXPECT_THAT(codes(checked.result.devices.at(0)), ElementsAre("links_failed"));
  EXPECT_THAT(codes(checked.result.devices.at(1)), IsEmpty());
}

TEST_F(HealthOfLinks, WithoutNcclANoteSaysHowToGetIt) {
  set("NCCL", "2.8.4");
  const Checked checked = check("rtx4090,rtx4090", "");
  EXPECT_THAT(checked, ExitsWith(0));
  EXPECT_THAT(checked.result.devices.at(0).notes, Contains(HasSubstr("libnccl2")));
}

struct Cause {
  const char *name, *staged;
  HealthVerdict verdict;
  const char *code, *cause, *fix;
};

void PrintTo(const Cause& cause, std::ostream* stream) { *stream << cause.name; }

constexpr Cause kCauses[] = {
    {"StuckClock", "1:clock=210", kSlow, "low_clocks", "210 MHz", "-i 1 -rgc"},
    {"LockedClock", "1:clock=1000:throttle=0x2", kSlow, "locked_clocks", "1000 MHz", "-i 1 -rac"},
    {"Heat", "1:celsius=97:throttle=0x20:clock=400", kSlow, "heat", "97 C", "fans"},
    {"PowerBrake", "1:throttle=0x80:clock=400", kSlow, "hardware_slowdown", "power brake",
     "power supply"},
    {"PowerLimit", "1:power_limit=150", kSlow, "power_limit", "150 W", "-i 1 -pl 400"},
    {"MemoryClock", "1:memory_clock=405", kSlow, "low_memory_clock", "405 MHz", "-i 1 -rmc"},
    {"NarrowLink", "1:link_width=4", kSlow, "narrow_link", "PCIe 4 x4", "riser"},
    {"SlowLink", "1:link_gen=1", kSlow, "slow_link", "PCIe 1 x16", "ASPM"},
    {"BelowItsSibling", "1:speed=0.8", kSlow, "below_siblings", "20% slower", "Swap it"},
    {"AnotherProcess", "1:others=40", kUnclear, "other_process", "40%", "nvidia-smi -i 1"},
    {"OldEccErrors", "1:ecc", kFaulty, "ecc_errors", "2 uncorrected ECC errors since", "-i 1 -r"},
    {"NewEccError", "1:ecc=1@1", kFaulty, "ecc_errors", "1 uncorrected ECC error under", "-i 1 -r"},
    {"CorrectedEccErrors", "1:corrected_ecc=500@1", kFaulty, "corrected_ecc_errors", "500", "soak"},
    {"RemappedRows", "1:remapped_rows=3@1", kFaulty, "remapped_rows", "3 more rows", "more rows"},
    {"RepairPending", "1:repair_pending", kFaulty, "repair_pending", "next reset", "-i 1 -r"},
    {"RemappingFailed", "1:remapping_failed", kFaulty, "remapping_failed", "remap", "replaced"},
    {"Xid", "1:xid=79@3", kFaulty, "xid", "Xid 79", "power cables"},
    {"WrongProduct", "1:wrong_gemm@1", kFaulty, "wrong_results",
     "gpu:1 gave a wrong result in fp32", "overclock"},
    {"WrongTransfer", "1:wrong_transfer@1", kFaulty, "wrong_results", "wrong result in copies",
     "Do not train"},
    {"Fault", "1:fault=719@5", kFaulty, "crashed", "gpu:1 crashed under load", "power supply"},
};

class HealthCause : public Health, public testing::WithParamInterface<Cause> {};

TEST_P(HealthCause, GetsItsOwnVerdictAndCureAndLeavesTheSiblingHealthy) {
  const Cause& row = GetParam();
  const Checked checked = check("a100,a100", row.staged);
  EXPECT_THAT(checked, ExitsWith(row.verdict == kUnclear ? 4 : 1));
  EXPECT_THAT(codes(checked.result.devices.at(0)), IsEmpty());
  const DeviceHealth& card = checked.result.devices.at(1);
  EXPECT_EQ(to_string(card.verdict), to_string(row.verdict));
  EXPECT_THAT(codes(card), testing::Each(row.code));
  EXPECT_THAT(card.cause, HasSubstr(row.cause));
  EXPECT_THAT(card.fix, HasSubstr(row.fix));
}

INSTANTIATE_TEST_SUITE_P(Staged, HealthCause, testing::ValuesIn(kCauses),
                         testing::PrintToStringParamName());

TEST_F(Health, HoldsALoneCardToItsPeak) {
  EXPECT_THAT(check("rtx3090", "0:speed=0.8"), ExitsWith(0));
  const Checked checked = check("rtx3090", "0:speed=0.4");
  EXPECT_THAT(checked, ExitsWith(1));
  EXPECT_THAT(codes(checked.result.devices.at(0)), ElementsAre("below_limit"));
}

TEST_F(Health, CallsNoLaptopMigInstanceOrVirtualGpuSick) {
  const Checked checked = check("laptop,mig,vgpu", "", "--soak 1");
  EXPECT_THAT(checked, ExitsWith(0));
  ASSERT_EQ(checked.result.devices.size(), 3);
  const DeviceHealth &mig = checked.result.devices[1], &vgpu = checked.result.devices[2];
  EXPECT_EQ(mig.device, "gpu:1:0");
  EXPECT_FALSE(mig.find_measure(measure::kMemoryBandwidth)->expected);
  EXPECT_THAT(vgpu.notes, Contains(HasSubstr("a virtual GPU takes turns")));
}

TEST_F(Health, TakesWhatDoctorFinds) {
  const Checked checked = check("vgpu", "0:unlicensed");
  EXPECT_THAT(checked, ExitsWith(1));
  EXPECT_THAT(checked.result.devices.at(0).cause, HasSubstr("no licence"));
}

TEST_F(Health, ReportsADeadCardBesideTheSoundOne) {
  const Checked checked = check("a100,a100", "1:15");
  EXPECT_THAT(checked, ExitsWith(3));
  ASSERT_EQ(checked.result.devices.size(), 2);
  EXPECT_EQ(checked.result.devices[0].verdict, kHealthy);
  EXPECT_EQ(checked.result.devices[1].device, "gpu:1");
  EXPECT_FALSE(checked.result.devices[1].usable);
  EXPECT_THAT(checked.result.devices[1].cause, HasSubstr("bus"));
}

TEST_F(Health, GivesAVerdictWhenNoCardCanBeUsedOrOneIsMissing) {
  const Checked missing = check("a100", "", "--expect-gpus 2");
  EXPECT_THAT(missing, ExitsWith(3));
  EXPECT_THAT(missing.result.devices.at(1).cause, HasSubstr("--expect-gpus is 2"));

  set("FAIL", "cuInit=803");
  const Checked broken = check("a100", "");
  EXPECT_THAT(broken, ExitsWith(3));
  EXPECT_EQ(broken.result.verdict, kFaulty);
  ASSERT_EQ(broken.result.devices.size(), 1);
  EXPECT_NE(broken.result.devices[0].fix, "");
}

TEST_F(Health, ASoakNamesTheCardThatErrsAndWhen) {
  const Checked checked =
      check("a100,a100,a100,a100", "1:glitch@40,2:wrong_memory@75,3:xid=48@100", "--soak 2");
  EXPECT_THAT(checked, ExitsWith(1));
  const std::vector<DeviceHealth>& cards = checked.result.devices;
  EXPECT_THAT(codes(cards.at(0)), IsEmpty());
  EXPECT_NEAR(cards[0].soak.back().seconds, 120, 1);
  EXPECT_TRUE(cards[0].soak.back().power_watts && cards[0].soak.back().temperature_celsius);
  EXPECT_THAT(cards.at(1).cause, HasSubstr("gpu:1 gave a wrong result in arithmetic 4"));
  EXPECT_NEAR(cards[1].findings.at(0).at_seconds.value(), 40, 2);
  EXPECT_THAT(cards.at(2).cause, HasSubstr("gpu:2 gave a wrong result in memory traffic 1 min"));
  // A wrong word is found when it is read back, one pass over the memory after it was written.
  EXPECT_THAT(cards[2].findings.at(0).at_seconds.value(),
              testing::AllOf(testing::Ge(75), testing::Le(90)));
  EXPECT_THAT(cards.at(3).cause, HasSubstr("Xid 48"));
  EXPECT_NEAR(cards[3].findings.at(0).at_seconds.value(), 100, 2);
}

TEST_F(Health, ASoakNamesTheCardThatSlowsDownOrDiesAndWhen) {
  const Checked checked =
      check("a100,a100,a100",
            "0:decay=20@30,1:celsius=95:throttle=0x20:clock=700@60,2:fault=719@50", "--soak 2");
  EXPECT_THAT(checked, ExitsWith(1));
  const std::vector<DeviceHealth>& cards = checked.result.devices;
  EXPECT_THAT(codes(cards.at(0)), ElementsAre("decay"));
  EXPECT_THAT(cards[0].cause, HasSubstr("gpu:0 slowed down 1 min"));
  EXPECT_THAT(codes(cards.at(1)), ElementsAre("heat"));
  // The time is the end of the first slow sample, and a sample lasts up to two seconds.
  EXPECT_THAT(cards[1].findings.at(0).at_seconds.value(),
              testing::AllOf(testing::Ge(60), testing::Le(64)));
  EXPECT_THAT(codes(cards.at(2)), ElementsAre("crashed"));
  EXPECT_NEAR(cards[2].findings.at(0).at_seconds.value(), 50, 2);
  EXPECT_TRUE(checked.result.finished);
}

constexpr const char* kModels[] = {"t4",      "rtx2080ti", "rtx3060", "rtx3090", "rtx4090",
                                   "rtx5090", "a100",      "l4",      "l40s",    "h100"};

TEST_F(Health, RaisesNoAlarmOnAnyOfTenModelsWithNoise) {
  std::string cards;
  for (const char* model : kModels) cards += (cards.empty() ? "" : ",") + std::string(model);
  set("NOISE", "2");
  const Checked checked = check(cards, "");
  EXPECT_THAT(checked, ExitsWith(0));
  EXPECT_EQ(checked.result.devices.size(), std::size(kModels));
}

using FullHealth = Health;

// A pair is the hardest case, since a card's one sibling is as noisy as the card itself.
TEST_F(FullHealth, RaisesNoAlarmInTwoHundredNoisyRunsOfPairsOfTenModels) {
  set("NOISE", "2");
  for (size_t seed = 0; seed < 200; ++seed) {
    const std::string model = kModels[seed % std::size(kModels)];
    set("SEED", std::to_string(seed));
    const Checked checked = check(model + "," + model, "");
    EXPECT_THAT(checked, ExitsWith(0)) << model << ", seed " << seed;
    const HealthMeasure& rate = checked.result.devices.at(0).measures.at(0);
    EXPECT_NE(rate.value, rate.siblings.value());
  }
}

TEST_F(FullHealth, VerifiesAndTimesItsTrainingTests) {
  const Checked checked = check("rtx3090", "", "", TRAINMARK_EXECUTABLE);
  EXPECT_THAT(checked, ExitsWith(0));
  for (const char* test : {"1-small", "8-small", "17-small"})
    EXPECT_NE(checked.result.devices.at(0).find_measure(test), nullptr) << test;
}

}  // namespace
}  // namespace trainmark
