#pragma once

#include <string>
#include <string_view>

#include "benchmarks/harness.h"
#include "tools/cli/output/progress_bar.h"

namespace trainmark {

/// Shows the harness's messages and its progress bar on standard error.
class Console : public HarnessListener {
 public:
  void on_message(Severity severity, const std::string& text) override;
  void on_job_planned(const Job& job) override;
  void on_job_done(const Job& job, const TestResult& test, double seconds) override;
  void on_waiting(const Job& job, const Progress& progress) override;
  void on_output(const std::string& line) override;
  void on_end() override;

 private:
  ProgressBar bar_;
};

/// Works like `say`, but a command that ends doctor's advice can be copied even if it is wrapped.
void say_with_advice(std::string_view kind, std::string_view text);

/// Returns a line such as "gpu:0: NVIDIA H100, 79.2 GiB, tf32, driver 580.65.06, cuDNN 9.19.0".
std::string device_summary(const Device& device);

/// Runs the command, and with --together does so in the leading rank alone.
int on_all_ranks(const DeviceRequest& request, const HarnessHooks& hooks,
                 const std::function<int(const HarnessHooks&)>& command);

int exit_code_for(Conclusion conclusion);

}  // namespace trainmark
