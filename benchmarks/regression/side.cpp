#include "benchmarks/regression/side.h"

#include "benchmarks/devices/setup.h"
#include "benchmarks/worker/protocol.h"
#include "benchmarks/worker/worker.h"
#include "results/result_json.h"
#include "suites/cases.h"
#include "text/dates.h"
#include "text/usage_error.h"

namespace trainmark {
namespace {

void pass_on(const Progress& progress) {
  protocol::send_progress(
      SideProgress{.phase = progress.phase, .slowest_step_seconds = progress.slowest_step_seconds});
}

/// Passes on what the harness says while it tries the devices.
class Relay final : public HarnessListener {
 public:
  void on_message(Severity /*severity*/, const std::string& text) override {
    notes.push_back(text);
  }
  void on_job_planned(const Job& /*job*/) override {}
  void on_job_done(const Job& /*job*/, const TestResult& /*test*/, double /*seconds*/) override {}
  void on_waiting(const Job& /*job*/, const Progress& progress) override { pass_on(progress); }
  void on_output(const std::string& line) override { protocol::send_line("", line); }
  void on_end() override {}

  std::vector<std::string> notes;
};

SideOutcome choose(const DeviceRequest& request, const HarnessHooks& hooks) {
  Relay relay;
  const Harness harness(request, hooks, relay);
  if (!harness.choice().faults.empty()) throw DeviceUnusable(harness.choice().faults.front());
  SideOutcome outcome{.notes = std::move(relay.notes)};
  std::vector<Result> headings;
  for (const Device& device : harness.devices()) {
    headings.push_back(result_heading(device));
    headings.back().date = current_date();
    outcome.devices.push_back(Codec<Device>::encode(device));
  }
  outcome.headings = to_json(headings);
  return outcome;
}

[[noreturn]] void take_turns(Session& session) {
  session.warm_up();
  protocol::send_progress(SideProgress{.phase = "timing", .ops = session.ops()});
  for (;;) {
    protocol::wait_at_barrier();
    protocol::send_progress(SideProgress{.phase = "timing", .turn_ms = session.take_turn()});
  }
}

SideOutcome work(const std::string& case_id, const SideRequest& request, const HarnessHooks& hooks,
                 const BackendFactory& make_backend) {
  const Case* known = find_case(case_id);
  if (known == nullptr) throw UsageError("this build has no test " + case_id);
  Job job =
      on_device(make_job(suite_of_case(known->id), *known), Codec<Device>::decode(request.device));
  if (!request.is_first_round) job.device.options.retune = false;
  // The other side's worker has kept the device warm, or will before the first turn.
  job.timing = TimingRule{.warm_up_seconds = 0.25};
  hooks.adjust_job(job);
  const Outcome outcome = do_job(job, make_backend, pass_on, take_turns);
  return {.failure = std::string(to_string(outcome.test.status)), .message = outcome.test.message};
}

}  // namespace

int side_main(const std::function<SideArguments()>& parse, const HarnessHooks& hooks,
              const BackendFactory& make_backend) {
  const auto request = protocol::receive_request<SideRequest>();
  SideOutcome outcome;
  try {
    SideArguments arguments = parse();
    arguments.devices.selector = request.selector;
    outcome = arguments.case_id.empty() ? choose(arguments.devices, hooks)
                                        : work(arguments.case_id, request, hooks, make_backend);
  } catch (const UsageError& error) {
    outcome = {.failure = "usage", .message = error.what()};
  } catch (const DeviceUnusable& error) {
    outcome = {.failure = "unusable", .message = error.what()};
  }
  protocol::send_outcome(outcome);
  return 0;
}

}  // namespace trainmark
