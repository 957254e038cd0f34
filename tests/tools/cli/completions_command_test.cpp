#include <filesystem>

#include "tests/tools/cli/command.h"

namespace trainmark {
namespace {

TEST_F(Command, CompletesCommandsFlagsAndValues) {
  EXPECT_EQ(real("--complete=h").out, "health\nhistory\n");
  EXPECT_EQ(real("--complete=--qu").out, "--quick\n");
  EXPECT_EQ(real("--complete=--expected verify").out, "--expected\n");
  EXPECT_EQ(real("--complete= --quick --device").out, "cpu\ngpu\n");
  EXPECT_EQ(real("--complete=m list --suite").out, "modern\nmicro\n");
  EXPECT_EQ(real("--complete=z completions").out, "zsh\n");
  // With no answer the shell offers files.
  EXPECT_EQ(real("--complete= --json").out, "");
  EXPECT_EQ(real("--complete= import").out, "");
}

TEST_F(Command, BashAsksTheProgramForCompletions) {
  const std::string script = R"sh(PATH=$1:$PATH
    eval "$(trainmark completions bash)"
    COMP_WORDS=(trainmark run --math '$(echo a)' --math f) COMP_CWORD=5
    _trainmark trainmark f --math
    echo "${COMPREPLY[@]}")sh";
  const std::string folder = std::filesystem::path(TRAINMARK_EXECUTABLE).parent_path().string();
  EXPECT_EQ(sandbox::run({"bash", "-c", script, "bash", folder}).out, "fp32 fp16\n");
}

}  // namespace
}  // namespace trainmark
