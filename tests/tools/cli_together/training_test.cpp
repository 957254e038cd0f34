#include "tests/tools/cli_together/under_mpi.h"

namespace trainmark {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class Training : public UnderMpi {
 protected:
  /// Lists --expected and the files in tests/models/split_batches whose names start so.
  static Words expected(const Words& starts = {""}) {
    Words words{"--expected"};
    for (const auto& file :
         std::filesystem::directory_iterator(SOURCE_FOLDER "/tests/models/split_batches")) {
      for (const std::string& start : starts) {
        if (file.path().filename().string().starts_with(start)) words.push_back(file.path());
      }
    }
    return words;
  }
};
INSTANTIATE_TEST_SUITE_P(Under, Training, both_kinds_of_mpi(), mpi_name);

// These have a summed loss, a mean loss, two biases with one gradient, and a tied embedding.
TEST_P(Training, AnUnevenSplitMeetsTheExpectedValues) {
  const sandbox::Ended ended =
      on_ranks(3, TRAINMARK_EXECUTABLE, "verify", expected({"srcnn", "vit", "pixel-rnn", "gpt-2"}));
  EXPECT_THAT(ended, HasExitCode(0));
  EXPECT_THAT(ended.out, HasSubstr("4 of 4 verified"));
}

TEST_P(Training, RanksWithoutSamplesCountForNothing) {
  EXPECT_THAT(on_ranks(4, TRAINMARK_EXECUTABLE, "verify 8-small"), HasExitCode(0));
}

TEST_P(Training, ARunIsStoredOnceAndNeverAsOneDevices) {
  const sandbox::Ended ended = on_ranks(2, FAULTY_EXECUTABLE, "run --repeat 2 --tests 1,2");
  ASSERT_THAT(ended, HasExitCode(0));
  EXPECT_THAT(ended.out, ContainsRegex("Scaling efficiency: [0-9.]+% on 2 ranks"));
  EXPECT_THAT(ended.out, ContainsRegex("Slowest: rank [01] \\(cpu on "));
  ASSERT_EQ(stored().size(), 1);
  const Result result = stored()[0];
  EXPECT_EQ(result.ranks, 2);
  EXPECT_THAT(result.device.name, ContainsRegex("^2 x .*, together$"));
  EXPECT_THAT(result.setup_value("mpi"), ContainsRegex("^(Open MPI v|MPICH )[0-9.]+$"));
  EXPECT_THAT(result.rank_places, testing::IsEmpty());
  for (const TestResult& test : result.tests) {
    EXPECT_DOUBLE_EQ(test.scaling_efficiency, test.alone_ms / test.ms);
    EXPECT_EQ(test.rank_ms.size(), 2);
    EXPECT_GT(test.bus_gb_per_second, 0);
  }
  EXPECT_THAT(real("show --json -", {result.id}).out, HasSubstr("\"schema\": 2"));
  EXPECT_THAT(real("show", {result.id}).out, Not(HasSubstr("cpu on ")));
  EXPECT_THAT(real("history").out, HasSubstr("together"));

  ASSERT_THAT(shrunk("run --device cpu --tests 1,2"), HasExitCode(0));
  const std::string alone = stored()[1].id;
  EXPECT_THAT(real("compare --match model --json -", {result.id, alone}).out,
              HasSubstr("\"different\""));
  EXPECT_THAT(real("report -o", {folder_ / "page.html"}), HasExitCode(0));
  const sandbox::Ended against = shrunk("run --against", {result.id});
  EXPECT_THAT(against, HasExitCode(2));
  EXPECT_THAT(against.err, HasSubstr("the baseline is of 2 ranks"));
}

TEST_P(Training, BadUsageIsSaidOnceAndEndsEveryRank) {
  const sandbox::Ended ended = on_ranks(3, TRAINMARK_EXECUTABLE, "run --inference");
  EXPECT_THAT(ended, HasExitCode(2));
  EXPECT_THAT(ended.err, HasSubstr("is inference, which has none"));
  EXPECT_EQ(ended.err.find("error:"), ended.err.rfind("error:"));
}

TEST_P(Training, DoctorNamesTheLibrary) {
  EXPECT_THAT(real("doctor --quick").out,
              ContainsRegex("ok +MPI +(Open MPI v|MPICH )[0-9.]+, .*env-" + GetParam()));
}

class FullTraining : public Training {};
INSTANTIATE_TEST_SUITE_P(Under, FullTraining, both_kinds_of_mpi(), mpi_name);

TEST_P(FullTraining, EveryNetworkVerifiesOnTwoThreeAndFourRanks) {
  for (const int ranks : {2, 3, 4}) {
    const sandbox::Ended ended = on_ranks(ranks, TRAINMARK_EXECUTABLE, "verify", expected());
    EXPECT_THAT(ended, HasExitCode(0));
    EXPECT_THAT(ended.out, HasSubstr("21 of 21 verified"));
  }
}

TEST_P(FullTraining, TheModernCasesVerifyInBf16AndResNetKeepsItsBatchWhole) {
  EXPECT_THAT(on_ranks(2, TRAINMARK_EXECUTABLE, "verify --suite modern --math bf16"),
              HasExitCode(0));
}

TEST_P(FullTraining, EveryNetworkVerifiesAcrossTwoNetworkNamespaces) {
  Words words = command(TRAINMARK_EXECUTABLE, "verify --together --threads 1 --json -", expected());
  words.insert(words.begin(), {SOURCE_FOLDER "/tests/tools/cli_together/two-nodes", mpirun()});
  const sandbox::Ended ended = sandbox::run(words, environment_);
  if (ended.status == 77) GTEST_SKIP() << "this needs root and iproute2";
  EXPECT_THAT(ended, HasExitCode(0));
  EXPECT_THAT(ended.out, HasSubstr(R"("nodes": "2")"));
  EXPECT_THAT(ended.err, HasSubstr("21 of 21 verified"));
}

class WithoutALauncher : public Command {};

TEST_F(WithoutALauncher, CpuRanksAreRefusedWithTheCommandToRun) {
  const sandbox::Ended ended = real("--together --device cpu");
  EXPECT_THAT(ended, HasExitCode(2));
  EXPECT_THAT(ended.err, HasSubstr("mpirun -n 2 --bind-to none trainmark --together"));
}

TEST_F(WithoutALauncher, AMissingMpiIsSaidInWords) {
  environment_.insert({{"PMI_SIZE", "2"}, {"TRAINMARK_MPI", folder_ / "libmpi.so"}});
  const sandbox::Ended ended = real("--together --device cpu");
  EXPECT_THAT(ended, HasExitCode(2));
  EXPECT_THAT(ended.err, ContainsRegex("MPI cannot be loaded .*Install Open MPI or MPICH"));
  EXPECT_THAT(real("doctor --quick").out, ContainsRegex("ok +MPI +none, .*apt install"));
}

}  // namespace
}  // namespace trainmark
