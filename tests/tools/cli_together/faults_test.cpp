#include "tests/tools/cli_together/under_mpi.h"

namespace trainmark {
namespace {

using testing::Contains;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class Faults : public UnderMpi {
 protected:
  void be_impatient() { environment_["PATIENCE"] = "5"; }
};
INSTANTIATE_TEST_SUITE_P(Under, Faults, both_kinds_of_mpi(), mpi_name);

class FullFaults : public Faults {};
INSTANTIATE_TEST_SUITE_P(Under, FullFaults, both_kinds_of_mpi(), mpi_name);

TEST_P(Faults, ASlowRankIsNamed) {
  const sandbox::Ended ended = with_fault("slow", 2, "--identify");
  ASSERT_THAT(ended, HasExitCode(0));
  const Result result = stored().at(0);
  const TestResult& test = result.tests.at(1);
  EXPECT_TRUE(test.verified);
  EXPECT_EQ(test.slowest_rank, 2);
  EXPECT_THAT(test.flags, Contains(flag::kStraggler));
  EXPECT_THAT(result.rank_places.at(2), HasSubstr("cpu on "));
}

TEST_P(Faults, OneRanksWrongGradientFailsTheTestAlone) {
  EXPECT_THAT(with_fault("gradient", 1), HasExitCode(1));
  EXPECT_EQ(outline(stored().at(0)), "1-train 2-train:wrong 3-train");
}

TEST_P(Faults, WeightsThatDriftApartAreCaught) {
  const sandbox::Ended ended = with_fault("late_drift", 1);
  EXPECT_THAT(ended, HasExitCode(1));
  EXPECT_THAT(ended.err, HasSubstr("the weights of rank 1 differ"));
}

TEST_P(Faults, ARankWithoutMemoryFailsTheTestAlone) {
  EXPECT_THAT(with_fault("memory", 2), HasExitCode(1));
  EXPECT_EQ(outline(stored().at(0)), "1-train 2-train:out_of_memory 3-train");
}

TEST_P(Faults, AKilledWorkerEndsTheJob) {
  const sandbox::Ended ended = with_fault("kill", 1);
  EXPECT_THAT(ended, HasExitCode(1));
  EXPECT_THAT(ended.err, HasSubstr("rank 1: its process was killed"));
  EXPECT_THAT(ended.err, HasSubstr("rank 1 is cpu on "));
  const Result result = stored().at(0);
  EXPECT_EQ(outline(result), "1-train 2-train:crashed");
  EXPECT_FALSE(result.finished);
  EXPECT_THAT(result.tests[1].message, Not(HasSubstr("cpu on ")));
}

TEST_P(Faults, AKilledSupervisorEndsTheJob) {
  EXPECT_THAT(with_fault("kill_supervisor", 2), Not(HasExitCode(0)));
  EXPECT_THAT(outline(stored().at(0)), ContainsRegex("^1-train( 2-train:interrupted)?$"));
}

TEST_P(Faults, AStoppedWorkerEndsTheJob) {
  be_impatient();
  const sandbox::Ended ended = with_fault("stop", 2);
  EXPECT_THAT(ended, HasExitCode(1));
  EXPECT_THAT(ended.err, HasSubstr("rank 2: its process did nothing for"));
  EXPECT_EQ(outline(stored().at(0)), "1-train 2-train:timed_out");
}

TEST_P(FullFaults, AStoppedSupervisorEndsTheJob) {
  be_impatient();
  const sandbox::Ended ended = with_fault("stop_supervisor", 1);
  EXPECT_THAT(ended, HasExitCode(1));
  EXPECT_THAT(ended.err, HasSubstr("rank 1: its process has not answered"));
  EXPECT_EQ(outline(stored().at(0)), "1-train 2-train:timed_out");
}

TEST_P(FullFaults, AStoppedLeaderIsNamedByAFollower) {
  be_impatient();
  const sandbox::Ended ended = with_fault("stop_supervisor", 0);
  EXPECT_THAT(ended, HasExitCode(1));
  EXPECT_THAT(ended.err, HasSubstr("rank 0: its process has not answered"));
  EXPECT_EQ(outline(stored().at(0)), "1-train");
}

TEST_P(Faults, AnotherVersionIsRefused) {
  const sandbox::Ended ended = with_fault("version", 2);
  EXPECT_THAT(ended, HasExitCode(2));
  EXPECT_THAT(ended.err, HasSubstr("rank 2 is trainmark 0.0.1"));
}

}  // namespace
}  // namespace trainmark
