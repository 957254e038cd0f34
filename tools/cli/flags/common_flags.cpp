#include "tools/cli/flags/common_flags.h"

#include <fmt/format.h>

#include <memory>

#include "benchmarks/devices/device_choice.h"
#include "benchmarks/devices/setup.h"
#include "platform/environment.h"
#include "text/usage_error.h"
#include "text/whole_number.h"

namespace trainmark {
namespace {

void add_backend_flags(Flags& flags, BackendOptions& options) {
  // This binding stops compiling when BackendOptions gains a field. Name the field here, and give
  // it a flag below.
  auto& [math, retune] = options;
  flags.add_choice(
      "--math", {"tf32", "fp32", "bf16", "fp16"},
      [&mode = math](const std::string& name) { mode = math_named(name); },
      "By default a card's fastest for the suite, and fp32 on the CPU");
  flags.add_switch("--retune", retune, "Choose the GPU's algorithms anew, not from the cache");
}

void add_threads_flag(Flags& flags, DeviceRequest& request) {
  flags.add_number("--threads", request.threads, {1, kMaxThreads},
                   "CPU threads; by default one for each physical core");
}

}  // namespace

TableFormat table_format(const std::string& name) {
  if (name == "markdown") return TableFormat::kMarkdown;
  return name == "csv" ? TableFormat::kCsv : TableFormat::kText;
}

void add_format_flag(Flags& flags, TableFormat& format) {
  flags.add_choice(
      "--format", {"text", "markdown", "csv"},
      [&format](const std::string& name) { format = table_format(name); },
      "How tables are printed");
}

void add_json_flag(Flags& flags, std::string& file) {
  flags.add_text("--json", file, "FILE|-", "Also write JSON; with -, to standard output alone");
}

void add_machine_flag(Flags& flags) {
  // The callback keeps the parsed string alive.
  const auto name = std::make_shared<std::string>();
  flags.add_text("--machine", *name, "NAME", "A name for this machine, where its host name changes")
      .on_value([name](const std::string& text) {
        platform::set_environment_variable(kMachineVariable, text);
      });
}

void add_together_flag(Flags& flags, DeviceRequest& request) {
  flags.add_switch("--together", request.together, "One model on all cards, or on all MPI ranks");
}

void add_identify_flag(Flags& flags, bool& identify) {
  flags.add_switch("--identify", identify, "Record the host name, and each card's index and UUID");
}

void add_device_choice_flags(Flags& flags, DeviceRequest& request) {
  flags.add_text("--device", request.selector, "cpu|gpu|gpu:N",
                 "The CPU, every GPU, or one, numbered as in nvidia-smi");
  flags.add_number("--expect-gpus", request.expected_gpus, {0, 1024},
                   "Exit 3 unless that many GPUs are usable");
  add_threads_flag(flags, request);
}

void add_device_flags(Flags& flags, DeviceRequest& request) {
  add_device_choice_flags(flags, request);
  add_backend_flags(flags, request.options);
}

void add_setup_flags(Flags& flags, DeviceRequest& request) {
  add_threads_flag(flags, request);
  add_backend_flags(flags, request.options);
}

void add_threshold_flag(Flags& flags, double& percent) {
  flags.add_percent("--threshold", percent, "The smallest change that counts (5)");
}

void add_match_flag(Flags& flags, DeviceMatch& match) {
  flags.add_choice(
      "--match", {"id", "model"},
      [&match](const std::string& name) {
        match = name == "model" ? DeviceMatch::kModel : DeviceMatch::kId;
      },
      "With model, like devices count as one, as in a pool of runners");
}

void add_suite_flag(Flags& flags, const Suite*& suite) {
  std::vector<std::string> names;
  for (const Suite* each : all_suites()) names.emplace_back(each->name);
  flags.add_choice(
      "--suite", names, [&suite](const std::string& name) { suite = &suite_named(name); },
      "Modern is ResNet-50, ViT, GPT-2 and Llama; micro is inference at batch 1");
}

void add_resizing_flags(Flags& flags, Resizing& resizing) {
  const auto store_batch = [&resizing](const std::string& text) {
    resizing.largest_batch = text == "max";
    resizing.batch = whole_number(text, 1, kLargestBatch);
    if (resizing.batch || resizing.largest_batch) return;
    throw UsageError(
        fmt::format("'{}' is not a whole number from 1 to {}, or max", text, kLargestBatch));
  };
  flags.add_value("--batch", store_batch, "N|max",
                  "Another batch size, or the largest that fits: no check or score");
  const auto store_input = [&resizing](const std::string& text) {
    try {
      resizing.input = parse_shape(text);
    } catch (const UsageError&) {
      throw UsageError(fmt::format(
          "'{}' is not a length such as 512, or rows and columns such as 224x320", text));
    }
  };
  flags.add_value("--input", store_input, "SIZE",
                  "Another image size or sequence length, likewise");
}

}  // namespace trainmark
