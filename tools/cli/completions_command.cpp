// `completions` prints a few lines for a shell. They ask `trainmark --complete=START WORD...` what
// may come next, so they stay right when trainmark is upgraded.

#include <fmt/format.h>

#include <map>
#include <memory>

#include "tools/cli/commands.h"
#include "tools/cli/exit_codes.h"

namespace trainmark {
namespace {

constexpr const char* kBashCompletion = R"sh(_trainmark() {
  mapfile -t COMPREPLY < <(trainmark "--complete=$2" "${COMP_WORDS[@]:1:COMP_CWORD-1}")
}
complete -o default -F _trainmark trainmark
)sh";

constexpr const char* kZshCompletion = R"sh(_trainmark() {
  local -a found=(${(f)"$(trainmark "--complete=$PREFIX" "${(@)words[2,CURRENT-1]}")"})
  if (($#found)); then compadd -a found; else _files; fi
}
compdef _trainmark trainmark
)sh";

constexpr const char* kFishCompletion =
    R"sh(complete -c trainmark -a '(trainmark --complete=(commandline -ct) (commandline -opc)[2..])'
)sh";

constexpr const char* kPowerShellCompletion =
    R"sh(Register-ArgumentCompleter -Native -CommandName trainmark -ScriptBlock {
    param($start, $command, $cursor)
    $before = $command.CommandElements | Select-Object -Skip 1 |
        Where-Object { $_.Extent.EndOffset -lt $cursor } | ForEach-Object { $_.Extent.Text }
    trainmark "--complete=$start" $before
}
)sh";

constexpr const char* kCompletionExamples = R"sh(Add the line for your shell to its start-up file:
  eval "$(trainmark completions bash)"
  eval "$(trainmark completions zsh)"       after compinit
  trainmark completions fish | source
  trainmark completions powershell | Out-String | Invoke-Expression)sh";

}  // namespace

Action define_completions(Flags& flags) {
  const std::map<std::string, const char*> scripts{{"bash", kBashCompletion},
                                                   {"fish", kFishCompletion},
                                                   {"powershell", kPowerShellCompletion},
                                                   {"zsh", kZshCompletion}};
  std::vector<std::string> shells;
  shells.reserve(scripts.size());
  for (const auto& [shell, script] : scripts) shells.push_back(shell);
  auto chosen = std::make_shared<std::string>();
  flags
      .add_choice(
          "SHELL", shells, [=](const std::string& shell) { *chosen = scripts.at(shell); },
          "The shell to print them for")
      .required();
  flags.set_footer(kCompletionExamples);
  return [chosen] {
    fmt::print("{}", *chosen);
    return exit_code::kFine;
  };
}

}  // namespace trainmark
