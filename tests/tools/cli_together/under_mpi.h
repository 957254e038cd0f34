#pragma once

#include <filesystem>
#include <fstream>
#include <string>
#include <thread>

#include "platform/environment.h"
#include "tests/tools/cli/command.h"

namespace trainmark {

/// Runs the command under the real MPI that the parameter names, as tools/test installs it.
class UnderMpi : public Command, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(mpirun())) GTEST_SKIP() << "tools/test installs " << mpirun();
    environment_.insert(
        {{"PATH", bin() + ":" + platform::environment_variable("PATH").value_or("")},
         {"OMPI_ALLOW_RUN_AS_ROOT", "1"},
         {"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"},
         {"PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe"},
         {"OMPI_MCA_hwloc_base_binding_policy", "none"}});
  }

  // Every process of the job has this test's own folder in its environment.
  void TearDown() override {
    for (int tries = 0; tries < 100 && !processes_left().empty(); ++tries)
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    EXPECT_THAT(processes_left(), testing::IsEmpty());
  }

  static std::string bin() { return SOURCE_FOLDER "/.env-" + GetParam() + "/bin"; }
  static std::string mpirun() { return bin() + "/mpirun"; }

  sandbox::Ended on_ranks(int ranks, const char* program, const std::string& arguments,
                          const Words& more = {}) const {
    Words words{mpirun(), "-n", std::to_string(ranks)};
    for (const std::string& word : command(program, arguments + " --together --device cpu", more))
      words.push_back(word);
    return sandbox::run(words, environment_);
  }

  /// Runs tests 1, 2 and 3, of which the second meets the fault on that rank.
  sandbox::Ended with_fault(const std::string& fault, int rank, const std::string& flags = "") {
    environment_.insert(
        {{"FAULT", fault}, {"FAULT_RANK", std::to_string(rank)}, {"FAULT_CASE", "2-train"}});
    return on_ranks(3, FAULTY_EXECUTABLE, "run --tests 1,2,3 " + flags);
  }

 private:
  std::vector<std::string> processes_left() const {
    std::vector<std::string> found;
    for (const auto& process : std::filesystem::directory_iterator("/proc")) {
      std::ifstream variables(process.path() / "environ");
      for (std::string entry; std::getline(variables, entry, '\0');) {
        if (entry == "TRAINMARK_HOME=" + folder_ / "home") found.push_back(process.path());
      }
    }
    return found;
  }
};

inline auto both_kinds_of_mpi() { return testing::Values("openmpi", "mpich"); }
inline std::string mpi_name(const testing::TestParamInfo<std::string>& info) { return info.param; }

MATCHER_P(HasExitCode, status, "") {
  *result_listener << "\nwhich exits with " << arg.status << " after\n" << arg.out << arg.err;
  return arg.status == status;
}

}  // namespace trainmark
